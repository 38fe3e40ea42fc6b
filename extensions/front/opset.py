"""The way from the source's opset to the newest."""

from mo.graph import Graph
from mo.middle import graph_pass

from ..opsets import upgrade


@graph_pass
def upgrade_opset(graph: Graph) -> None:
    """Brings every node to the form that the newest opset gives its operator."""
    upgrade(graph, graph.context.source.opset)
