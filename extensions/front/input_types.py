"""The check that a model can take the input types that the user gave it."""

from mo.errors import Error
from mo.graph import Graph, Node, Tensor, dtypes
from mo.middle import graph_pass
from mo.ops.schemas import find_schema


@graph_pass
def check_input_types(graph: Graph) -> None:
    """Refuses a type in --input that some operator cannot take. As in the classic tool, no Cast is inserted."""
    options = graph.context.options
    if all(item.type is None for item in options.inputs):
        return
    opset = graph.context.source.opset
    for body in graph.with_bodies():
        for node in body.ordered():
            if fault := _type_fault(node, opset):
                hint = "Leave the {type} out of --input, or export the model with inputs of that type."
                raise Error(f"with the types given in --input, {fault}", node=node, hint=hint)


def _type_fault(node: Node, opset: int) -> str | None:
    schema = find_schema(node.op)
    if schema is None or not schema.inputs:
        return None
    # A written ONNX model has the source's opset, where an operator may take fewer types.
    is_onnx = node.graph.context.target is not None and node.graph.context.target.format == "onnx"
    oldest = (find_schema(node.op, opset) if is_onnx else None) or schema
    first: dict[str, Tensor] = {}
    for port, tensor in enumerate(node.operands):
        formal = schema.inputs[min(port, len(schema.inputs) - 1)]
        if tensor.dtype == dtypes.UNDEFINED or not formal.is_homogeneous:
            continue
        allowed = oldest.inputs[0].types if port == 0 else formal.types
        if any(name.startswith("tensor") for name in allowed) and dtypes.schema_name(tensor.dtype) not in allowed:
            return f"input {port} is {tensor.dtype.name}, which the operator does not take"
        if (other := first.setdefault(formal.type_str, tensor)).dtype != tensor.dtype:
            return f"it gets both {other.dtype.name} and {tensor.dtype.name}"
    return None
