"""Decomposes the large operators, and removes sequences, for a format with its own operator set.

It runs before the simplification, which then also works on the pieces.
"""

from collections.abc import Sequence

from mo.graph import Graph, Mark
from mo.graph.schemas import find_schema
from mo.rewrite import Rule, rewrite, rules_in

from ..decompose import empties
from ..decompose.control_flow import functions, loops
from ..decompose.control_flow.ranks import settle_ranks
from ..decompose.control_flow.sequences import remove_sequences
from ..decompose.driver import custom_decompositions, decompose

COMMON_RULES = rules_in(functions, loops)
HAS_TREES: Mark[bool] = Mark()  # on the sink of a graph in which the last bit of a float may pick another leaf
_ON_INTEGERS = ("QLinearConv", "QLinearMatMul", "ConvInteger", "MatMulInteger")


def is_rare(op: str) -> bool:
    return not op.startswith("mo::") and ("::" in op or op in _ON_INTEGERS or find_schema(op) is None)


def rare_rules() -> list[Rule]:
    """Returns the rules for rare operators. They are imported lazily, so that other models do not pay for them."""
    from ..decompose import ml
    from ..decompose.contrib import RUNTIME_OPERATORS, growing_cache
    from ..decompose.trees import ensembles

    return [growing_cache.append_to_cache, *RUNTIME_OPERATORS, *rules_in(ml, ensembles)]


def decompose_large_operators(graph: Graph, rules: Sequence[Rule]) -> None:
    settle_ranks(graph)
    custom, ops = custom_decompositions(graph), {node.op for body in graph.with_bodies() for node in body.nodes}
    if any(op.startswith("ai.onnx.ml::TreeEnsemble") for op in ops):
        HAS_TREES.put(graph.sink, True)
    decompose(graph, [*custom, *(rare_rules() if custom or any(map(is_rare, ops)) else ()), *rules])
    remove_sequences(graph)
    if any(empties.touches_empty(node) for body in graph.with_bodies() for node in body.nodes):
        rewrite(graph, rules_in(empties))


def lowered_operators(rules: Sequence[Rule]) -> set[str]:
    """Returns the operators that have a rule, in `rules` or among the rare rules."""
    return {op for rule in (*rules, *rare_rules()) for op in rule.ops}
