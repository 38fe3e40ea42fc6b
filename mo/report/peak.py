"""The most bytes of activations that are alive at once, when nodes run in their order and none works in place."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from math import prod
from typing import TypeAlias

from ..graph import Graph, Node, Tensor
from ..symbolic import Dim, Scope
from ..symbolic.division import without
from ..symbolic.expr import Monomial, Polynomial, from_polynomial, polynomial

Ports: TypeAlias = Mapping[Node, tuple[Sequence[Tensor], Sequence[Tensor]]]

# Past either, the formula would be of no use, and the peak is left open.
_MAX_CANDIDATES = 64
_MAX_TERMS = 256


def peak_candidates(graph: Graph, ports: Ports, size_of: Callable[[Tensor], Dim | None]) -> dict[Node, Dim]:
    """The live bytes at each node where they may peak, depending on the sizes. Open sizes are not counted."""
    scope = graph.context.scope
    covers = _comparison(scope)
    found: dict[Node, Polynomial] = {}
    seen = set()  # the layers of a model repeat
    for node, live in _live_bytes(graph, ports, size_of):
        if (key := frozenset(live.items())) in seen:
            continue
        seen.add(key)
        if not any(covers(other, live) for other in found.values()):
            found = {at: other for at, other in found.items() if not covers(live, other)} | {node: dict(live)}
        if len(found) > _MAX_CANDIDATES or len(live) > _MAX_TERMS:
            return {}
    return {node: from_polynomial(scope, live) for node, live in found.items()}


def _live_bytes(
    graph: Graph, ports: Ports, size_of: Callable[[Tensor], Dim | None]
) -> Iterator[tuple[Node, Polynomial]]:
    """At each node after which something is freed, and at the last."""
    last_use = {tensor: node for node, (inputs, outputs) in ports.items() for tensor in (*outputs, *inputs)}
    freed: dict[Node, list[Tensor]] = {node: [] for node in list(ports)[-1:]}
    for tensor, node in last_use.items():
        if tensor.data is None and not tensor.is_output:
            freed.setdefault(node, []).append(tensor)
    live: Polynomial = {}
    terms = cache(lambda size: tuple(polynomial(0 if size is None else size).items()))

    def count(tensors: Sequence[Tensor], sign: int) -> None:
        for tensor in tensors:
            for monomial, factor in terms(size_of(tensor)):
                live[monomial] = live.get(monomial, 0) + sign * factor
                if not live[monomial]:
                    del live[monomial]

    count(graph.inputs, 1)
    for node, (_, outputs) in ports.items():
        count(outputs, 1)
        if node in freed:
            yield node, live
            count(freed[node], -1)


def _comparison(scope: Scope) -> Callable[[Polynomial, Polynomial], bool]:
    """A quick proof that one sum is at least another: each term that it lacks, a larger term makes up for."""

    @cache
    def least(monomial: Monomial) -> int:
        lows = [scope.prover.interval(scope.atoms[serial])[0] for serial in monomial]
        return -1 if min(lows, default=0) < 0 else prod(lows)

    @cache
    def worth(large: Monomial, small: Monomial) -> int:
        """How many times `small` fits into `large` at least."""
        rest = without(large, small)
        return least(rest) if len(rest) == len(large) - len(small) else 0

    def covers(a: Polynomial, b: Polynomial) -> bool:
        gaps = {monomial: gap for monomial in a | b if (gap := a.get(monomial, 0) - b.get(monomial, 0))}
        spare = {monomial: gap for monomial, gap in gaps.items() if gap > 0}
        for small in sorted(gaps.keys() - spare.keys(), key=len, reverse=True):
            large = next((m for m in spare if spare[m] * worth(m, small) >= -gaps[small]), None)
            if large is None:
                return False
            spare[large] += gaps[small] // worth(large, small)
        return all(least(monomial) >= 0 for monomial in gaps)

    return covers
