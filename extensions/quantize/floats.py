"""Chooses the layers to leave in floats: those that cost the most error for their time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import fsum
from typing import NamedTuple, TypeAlias

from mo.graph import Node

from .scaling import Scaling

Group: TypeAlias = frozenset[Node]

# Time is counted in multiply-adds. These are the costs of moving an element and a weight through memory.
_ELEMENT, _WEIGHT = 16, 4
_WORTH = 2  # the share of the squared error that floats must remove, per share of the time
_LEAST_GAIN = 0.015  # of the squared error
_GOOD_ENOUGH = 0.01**2
_MOST_IN_FLOATS = 0.19  # of the multiply-adds, of the time and of the weights


class Price(NamedTuple):
    """A node's shares of the whole model's."""

    work: float
    time: float
    weights: float


def times_of(scaling: Scaling, work: Mapping[Node, float]) -> dict[Node, float]:
    """Estimates the time of each node that multiplies or runs on integers."""
    times, measured = defaultdict(float, work), scaling.measured
    for node, kernel in scaling.kernels.items():
        tensors = (x for x in (*kernel.operands, *kernel.results) if x in scaling.sites)
        times[node] += _ELEMENT * sum(measured.profile(x, False).elements for x in tensors)
        times[node] += _WEIGHT * kernel.layer.size if kernel.layer else 0
    return dict(times)


def price_of_an_element(times: Mapping[Node, float]) -> float:
    """Returns the share of the squared error that one more pass over an element must remove."""
    return _WORTH * _ELEMENT / max(sum(times.values()), 1)


def errors_of(scaling: Scaling) -> dict[Group, float]:
    """Returns each source of squared error, by the nodes that must all be in floats for it to vanish."""
    needs = defaultdict[object, set[Node]](set)
    for x, site in scaling.sites.items():
        kernels = [*(kernel for kernel, _ in site.readers), *filter(None, [site.writer])]
        needs[scaling.leader(x)].update(kernel.node for kernel in kernels)
    errors = defaultdict[Group, float](float)
    for x, found in scaling.ranges.items():
        errors[frozenset(needs[x])] += found.cost
    for node, kernel in scaling.kernels.items():
        errors[frozenset([node])] += scaling.weight_cost(kernel) if kernel.layer else 0
    return dict(errors)


def float_groups(errors: Mapping[Group, float], prices: Mapping[Node, Price], spent: Price | None) -> Iterator[Group]:
    """Yields groups of nodes to leave in floats, the most rewarding first.

    `spent` is what is in floats already. With it they end where they no longer pay, and otherwise with the nodes.
    """
    order = {node: index for index, node in enumerate(prices)}
    left = _Errors(errors)

    def price(nodes: Group) -> Price:
        return Price(*map(sum, zip(*(prices[node] for node in sorted(nodes, key=order.__getitem__)))))

    while left.errors:
        total = sum(left.errors.values())
        least = _LEAST_GAIN * total if spent else min(_LEAST_GAIN * total, max(left.gains.values()))
        offers = [(nodes, gain, price(nodes)) for nodes, gain in left.gains.items() if gain >= least]
        if spent:
            offers = [offer for offer in offers if total > _GOOD_ENOUGH and _pays(offer[1] / total, offer[2], spent)]
        if not offers:
            return
        chosen, _, paid = max(offers, key=lambda offer: offer[1] / (offer[2].time + 1e-9))
        yield chosen
        spent = spent and Price(*map(sum, zip(spent, paid)))
        left.remove(sorted(chosen, key=order.__getitem__))


class _Errors:
    """The squared errors that remain, and each group's gain: the sum of those that vanish with its nodes."""

    def __init__(self, errors: Mapping[Group, float]) -> None:
        self.errors: dict[Group, float] = {}
        self.gains: dict[Group, float] = {}
        self._groups_of = defaultdict[Node, dict[Group, None]](dict)
        self._add(errors.items())

    def remove(self, nodes: Sequence[Node]) -> None:
        """Takes nodes that go into floats out of their groups."""
        rests = []
        for group in self._overlapping(nodes):
            del self.gains[group]
            for node in group:
                del self._groups_of[node][group]
            rests.append((group.difference(nodes), self.errors.pop(group)))
        self._add([(rest, error) for rest, error in rests if rest])

    def _add(self, errors: Collection[tuple[Group, float]]) -> None:
        for group, error in errors:
            self.errors[group], self.gains[group] = self.errors.get(group, 0) + error, 0
            for node in group:
                self._groups_of[node][group] = None
        changed = {node for group, _ in errors for node in group}
        for group in self._overlapping(changed):
            self.gains[group] = fsum(self.errors[part] for part in self._overlapping(group) if part <= group)

    def _overlapping(self, nodes: Iterable[Node]) -> list[Group]:
        return list(dict.fromkeys(group for node in nodes for group in self._groups_of[node]))


def _pays(gain: float, price: Price, spent: Price) -> bool:
    return gain >= _WORTH * price.time and all(
        not more or before + more <= _MOST_IN_FLOATS for before, more in zip(spent, price)
    )
