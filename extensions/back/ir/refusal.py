"""One error for all that an IR cannot hold."""

from collections.abc import Collection

from mo.back.ir.layers import DECLINED, DOMAIN, is_layer
from mo.back.ir.spelling import has_element_type
from mo.errors import Error
from mo.graph import Graph, Node, Tensor, dtypes

_NODES_SHOWN = 3
_OPEN_RANK = "the rank of its output is only known at run time, which OpenVINO cannot compile"
_HINT = (
    "Cut these nodes off with --input or --output, give the input shapes with --input_shape, lower the operator in"
    " an extension (--extensions), or write ONNX instead (--output_format onnx)."
)


def refuse_leftovers(graph: Graph, lowerable: Collection[str]) -> None:
    """Raises an error unless the graph holds only layers, and only tensors that OpenVINO can compile."""
    faults: dict[tuple[str, str], list[str]] = {}
    for tensor in graph.inputs:
        if why := _tensor_fault(tensor) or ("its rank is not given" if tensor.known_shape is None else None):
            faults.setdefault(("Input", why), []).append(tensor.name)
    for tensor, name in zip(graph.outputs, graph.output_names):
        if tensor.is_constant and (why := _tensor_fault(tensor)):
            faults.setdefault(("Output", why), []).append(name)
    left = [node for body in graph.with_bodies() for node in body.nodes if _is_faulty(node)]
    explained = [(node, why) for node in left if (why := _node_fault(node, lowerable))]
    if not faults and not explained:
        explained = [(node, "the type or the rank of an input is not known") for node in left]
    for node, why in explained:
        faults.setdefault((node.op.removeprefix(DOMAIN), why), []).append(node.label)
    if faults:
        lines = [f"  {op} ({len(labels)}): {why}; at {_listed(labels)}" for (op, why), labels in sorted(faults.items())]
        raise Error("\n".join(["this model cannot be written as OpenVINO IR:", *lines]), hint=_HINT)


def _is_faulty(node: Node) -> bool:
    return not is_layer(node) or not all(has_element_type(tensor.dtype) for tensor in (*node.inputs, *node.outputs))


def _node_fault(node: Node, lowerable: Collection[str]) -> str | None:
    """None for a node that merely suffers from a fault before it."""
    if not is_layer(node) and node.op not in lowerable:
        return "this operator has no lowering"
    inputs = [tensor for tensor in node.inputs if tensor]
    if any(tensor.known_shape is None or tensor.dtype == dtypes.UNDEFINED for tensor in inputs):
        return None
    if why := node.attrs.get(DECLINED) or next(filter(None, map(_tensor_fault, (*inputs, *node.outputs))), None):
        return str(why)
    if any(tensor.known_shape is None for tensor in node.outputs):
        return _OPEN_RANK
    return "a size or a value that OpenVINO needs in advance is only known at run time"


def _tensor_fault(tensor: Tensor) -> str | None:
    if has_element_type(tensor.dtype):
        return None
    return "OpenVINO has only tensors" if tensor.dtype.kind == "V" else f"OpenVINO has no type {tensor.dtype.name}"


def _listed(labels: list[str]) -> str:
    shown = ", ".join(f"'{label}'" for label in labels[:_NODES_SHOWN])
    return shown if len(labels) <= _NODES_SHOWN else f"{shown} and {len(labels) - _NODES_SHOWN} more"
