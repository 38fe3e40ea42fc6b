"""The operators of a user's extension: decomposed if they say how, and else written as custom layers."""

from mo.back.ir.layers import CUSTOM_LAYER, decline
from mo.graph import Graph, Node
from mo.middle import Builder, Replacement, Rule

from .building import become


def decompositions(graph: Graph) -> list[Rule]:
    operators = graph.context.operators
    return [Rule("decompose_custom", (op,), operators[op].decompose) for op in sorted(operators.custom)]


def custom_layers(graph: Graph) -> list[Rule]:
    return [Rule("lower_custom", (op,), _lower_custom) for op in sorted(graph.context.operators.custom)]


def _lower_custom(node: Node, new: Builder) -> Replacement:
    attrs = {**node.graph.context.operators.defaults(node.op), **node.attrs}
    kind, attrs = attrs.get(CUSTOM_LAYER) or (f"{node.op.rpartition(':')[2]}-extension", attrs)
    if node.bodies or not all(node.inputs) or not all(map(_is_plain, attrs.values())):
        decline(node, "a custom layer has no bodies, no gaps in its inputs, and only numbers and text as attributes")
    return become(node, new, kind, *node.inputs, **attrs)


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list) else isinstance(value, int | float | str)
