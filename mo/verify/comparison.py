"""Compares a model's outputs with the source's."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from math import inf
from typing import Any, NamedTuple

from ..branch import Branch
from ..host.runtimes import Feed, RunFailed, Runner
from ..measures import Finding, Meter, Precision
from ..measures.arrays import Spread, Unlike, finite, largest_difference, leaves, require_alike

# For inner tensors, while a fault is traced: on the largest difference, or for a quantised model the root mean square.
_INNER_LIMITS: dict[Precision, float] = {"exact": 1e-3, "fp16": 0.02, "requantized": 0.1, "int8": 0.2, "int4": 0.4}
_BEYOND_HOPE = 20  # an excess that the few other samples of a search cannot make up for


class Case(NamedTuple):
    feed: Feed
    expected: list[Any]
    repeatable: frozenset[str] = frozenset()  # the outputs that depend on random numbers, yet came out the same twice
    number: int = 0  # among the user's samples, from 1

    @property
    def sizes(self) -> str:
        return sizes_of(self.feed)


class Comparison:
    """`meter` has the outputs' kinds. The `excused` outputs do not count towards an excess."""

    def __init__(self, meter: Meter, precision: Precision, excused: Collection[str] = ()) -> None:
        self.meter, self.precision, self.excused = meter, precision, excused
        self.analyzed: Branch = meter.analyzed
        self.names = meter.names
        self.inner_limit = _INNER_LIMITS[precision]

    def findings(self, run: Runner, cases: Iterable[Case]) -> dict[str, Finding]:
        meter = self.meter.fresh()
        for case in cases:
            meter.add(run(case.feed), case.expected, case.feed, case.repeatable)
        return meter.findings(self.precision)

    def excesses(self, run: Runner, cases: Iterable[Case]) -> dict[str, float]:
        return self._counted(self.findings(run, cases))

    def excess(self, run: Runner, cases: Iterable[Case]) -> float:
        """Returns the worst figure as a multiple of its limit, so that over 1 fails."""
        meter, worst = self.meter.fresh(), 0.0
        for case in cases:
            try:
                meter.add(run(case.feed), case.expected, case.feed, case.repeatable)
            except RunFailed:
                return inf
            if (worst := max(self._counted(meter.findings(self.precision)).values(), default=0)) > _BEYOND_HOPE:
                break
        return worst

    def _counted(self, findings: dict[str, Finding]) -> dict[str, float]:
        return {name: 0 if name in self.excused else found.excess for name, found in findings.items()}

    def inner_error(self, actual: Any, expected: Any) -> float:
        """Returns the relative error of a tensor of no known kind."""
        try:
            return max((self._error(*pair) for pair in leaves(actual, expected)), default=0)
        except Unlike:
            return inf

    def _error(self, actual: Any, expected: Any) -> float:
        require_alike(actual, expected)
        if expected.dtype.kind != "f":
            return float((actual != expected).sum()) / max(expected.size, 1)
        actual, expected, is_finite = finite(actual, expected)
        actual, expected = actual[is_finite], expected[is_finite]
        if self.precision in ("exact", "fp16"):
            return largest_difference(actual, expected)
        spread = Spread()
        spread.add(actual - expected, expected)
        return spread.error


def sizes_of(feed: Feed) -> str:
    listed = [f"{name}[{','.join(map(str, array.shape))}]" for name, array in feed.items()]
    return ", ".join([*listed[:4], "..."] if len(listed) > 4 else listed) or "no inputs"
