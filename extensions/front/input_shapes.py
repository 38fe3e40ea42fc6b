"""The user's shapes for the model's inputs."""

from mo.errors import Error
from mo.graph import Graph
from mo.middle import graph_pass


@graph_pass
def override_input_shapes(graph: Graph) -> None:
    """Gives the inputs the shapes of --input_shape."""
    shapes = graph.context.options.input_shapes
    if not shapes:
        return
    if len(shapes) != len(graph.inputs):
        names = ", ".join(f"'{tensor.name}'" for tensor in graph.inputs)
        raise Error(
            f"--input_shape gives {len(shapes)} shape(s), but the model has {len(graph.inputs)} input(s): {names}",
            hint="Give one shape per input, in that order, such as [1,3,224,224],[1,10].",
        )
    for tensor, shape in zip(graph.inputs, shapes):
        assert tensor.declared is not None
        old = tensor.declared.shape
        # A size that stays open keeps its name.
        names_kept = [dim if isinstance(dim, str) else None for dim in old] if old and len(old) == len(shape) else None
        merged = tuple(names_kept[axis] if dim is None and names_kept else dim for axis, dim in enumerate(shape))
        tensor.declared = tensor.declared._replace(shape=merged)
    # The other declarations describe the model at its old sizes.
    for tensor in graph.source_tensors.values():
        if tensor.declared and tensor.declared.shape and tensor not in graph.inputs:
            tensor.declared = tensor.declared._replace(shape=(None,) * len(tensor.declared.shape))
    graph.output_declarations = [tensor.declared for tensor in graph.outputs]
