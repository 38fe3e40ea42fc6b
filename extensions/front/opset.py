"""The way from the source's opset to the newest."""

from mo.graph import Graph
from mo.middle import Builder, graph_pass

from ..opsets import changes_after


@graph_pass
def upgrade_opset(graph: Graph) -> None:
    """Brings every node to the form that the newest opset gives its operator."""
    upgrade(graph, graph.context.source.opset)


def upgrade(graph: Graph, opset: int) -> None:
    for body in graph.with_bodies():
        for node in list(body.nodes):
            for change in changes_after(node.op, opset):
                change.forwards(node, Builder(body, node.name, infers=False))
