"""Large operators in terms of plain ONNX ones. These run before the simplification, which then tidies their results."""

from __future__ import annotations

from mo.graph import Graph
from mo.middle import rewrite, rules_in

from ..custom import decompositions
from . import attention, empties, functions, fused, integers, loops, ml

RULES = rules_in(attention, functions, fused, integers, loops, ml)
DECOMPOSED = {op for rule in RULES for op in rule.ops}


def decompose(graph: Graph) -> None:
    ops = DECOMPOSED | graph.context.operators.custom
    if any(node.op in ops for body in graph.with_bodies() for node in body.nodes):
        rewrite(graph, [*decompositions(graph), *RULES])
    if any(empties.touches_empty(node) for body in graph.with_bodies() for node in body.nodes):
        rewrite(graph, rules_in(empties))
