"""Traces an output back to the operator that computes it, and to the nodes that it depends on."""

from __future__ import annotations

from collections.abc import Callable

from ..graph import Graph, Node, Tensor

MOVERS = frozenset(
    """Cast DequantizeLinear Dropout Flatten Identity QuantizeLinear Reshape Slice Squeeze Transpose
    Unsqueeze""".split()  # noqa: SIM905
)
_PRODUCTS = "MatMul", "Gemm", "Conv"


def maker(tensor: Tensor) -> Node | None:
    """Returns the last operator that does more than move, pick or convert the values."""
    node = tensor.producer
    while node and (node.op in MOVERS or (node.op == "Gather" and node.input(0).data is None)):
        node = node.input(0).producer
    return node


def is_product(node: Node) -> bool:
    return any(word in node.op for word in _PRODUCTS)


def layer_behind(node: Node | None) -> Node | None:
    """Looks through a bias and a scale, for the operator that they belong to."""
    for _ in range(3):
        if node is None or node.op not in ("Add", "Mul", "Div"):
            break
        large = [x for x in node.inputs if x.data is None and x.known_shape and x.known_shape[1:]]
        if len(large) != 1:
            break
        node = maker(large[0])
    return node


def dependents(
    graph: Graph, is_start: Callable[[Node], bool], stops: Callable[[Node], bool] | None = None
) -> set[Tensor]:
    """Returns the tensors that follow from such nodes, or from bodies that hold one, without passing a stop."""

    def starts(node: Node) -> bool:
        return is_start(node) or any(starts(inner) for body in node.bodies.values() for inner in body.nodes)

    found: set[Tensor] = set()
    for node in graph.ordered():
        if starts(node) or (not found.isdisjoint(node.inputs) and not (stops and stops(node))):
            found.update(node.outputs)
    return found


def random_tensors(graph: Graph) -> set[Tensor]:
    operators = graph.operators
    return dependents(
        graph, lambda node: not node.bodies and node.op in operators and operators[node.op].is_random(node)
    )
