"""The back phase for OpenVINO IR. Its rules are imported only when an IR is written."""

from mo.graph import Graph
from mo.middle import graph_pass


@graph_pass
def decompose_for_ir(graph: Graph) -> None:
    """Spells out, in plainer ONNX operators, the large ones that OpenVINO lacks."""
    from .decompose import decompose

    decompose(graph)


@graph_pass
def lower_to_layers(graph: Graph) -> None:
    """Turns every node into OpenVINO layers, or refuses the model."""
    from .lowering import lower

    lower(graph)
