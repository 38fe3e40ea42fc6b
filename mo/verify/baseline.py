"""The source's side of a verification: the samples with their expected outputs, and how far its own runs agree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ..branch import Branch
from ..errors import Error
from ..formats import READERS
from ..host.runtimes import Feed, RunFailed, Runner
from ..measures import Meter
from ..measures.kinds import given_kinds, output_kinds
from ..measures.tracing import random_tensors
from ..samples import Samples, Spool
from .batches import reference_of
from .comparison import Case, sizes_of
from .feeds import made_up_feeds
from .reference import Reference
from .sessions import Session

_FEWEST_TO_REPEAT = 64  # elements; fewer could be the same by chance
_TURNS, _CALLS, _SECONDS = 4, 2, 1.5


class Baseline:
    def __init__(self, analyzed: Branch, samples: Samples | None) -> None:
        self.analyzed = analyzed
        given_kinds(analyzed)  # a wrong name is reported before the long runs
        try:
            self.reference = reference_of(analyzed)
        except RunFailed as error:
            raise Error(f"cannot verify, since the source's runtime does not load it: {error}") from None
        self._random = random_tensors(analyzed.graph)
        self.cases: Spool[Case] = Spool()
        self.sizes: dict[str, None] = {}
        for case in self._made_up() if samples is None else self._given(samples):
            self.cases.append(case)
            self.sizes[case.sizes] = None
        self._require_finite_results()
        self.meter = Meter(analyzed, output_kinds(analyzed, self.cases[0].expected))

    def case(self, feed: Feed, number: int = 0) -> Case:
        graph, expected = self.analyzed.graph, self.reference.run(feed)
        if self._random.isdisjoint(graph.outputs):
            return Case(feed, expected, number=number)
        pairs = zip(graph.output_names, expected, self.reference.run(feed))
        return Case(feed, expected, frozenset(name for name, *both in pairs if _repeats(*both)), number)

    def _given(self, samples: Samples) -> Iterator[Case]:
        for number, feed in enumerate(samples, 1):
            try:
                yield self.case(feed, number)
            except RunFailed as error:
                place = f"on sample {number}, at {sizes_of(feed)}"
                raise Error(f"cannot verify, since the source does not run {place}: {error}") from None

    def _made_up(self) -> Iterator[Case]:
        failure = "no input sizes meet its constraints"
        for choices in made_up_feeds(self.analyzed, self.reference):
            usable = None
            for feed in choices:
                try:
                    usable = self.case(feed)
                except RunFailed as error:
                    failure = f"at {sizes_of(feed)}: {error}"
                    continue
                if not any(map(_has_nan, usable.expected)):
                    break
            if usable is not None:
                yield usable
        if not self.cases:
            hint = "Give inputs on which it does with --verify_inputs FILE.npz."
            raise Error(f"cannot verify, since the source does not run: {failure}", hint=hint)

    def _require_finite_results(self) -> None:
        """NaN equals NaN in a comparison, so nearly any model would pass."""
        arrays = (x for case in self.cases for x in case.expected if _has_floats(x))
        if (first := next(arrays, None)) is not None and not any(np.isfinite(x).any() for x in chain([first], arrays)):
            hint = "Give inputs on which it gives numbers with --verify_inputs FILE.npz."
            raise Error("cannot verify, since the source gives only NaN or infinity on these inputs", hint=hint)

    @cached_property
    def by_default(self) -> Reference | None:
        """The source under its runtime's default settings, or None if it does not load so."""
        if READERS[self.analyzed.source.format].run_by_default is None:
            return self.reference
        with suppress(RunFailed):
            return reference_of(self.analyzed, by_default=True)
        return None

    def disagreement(self, cases: Sequence[Case] | Spool[Case]) -> Meter | None:
        """Measures the source's default run against its plain one. Returns None if the former fails."""
        if self.by_default is None:
            return None
        meter = self.meter.fresh()
        try:
            for case in cases:
                meter.add(self.by_default.run(case.feed), case.expected, case.feed, case.repeatable)
        except RunFailed:
            return None
        return meter

    def seconds_beside(self, session: Session) -> tuple[float | None, float | None]:
        """Returns the time per call of a written file and of the source, on the first sample.

        They take turns and the fastest call counts, so that other work on the machine slows neither alone.
        """
        feed, source = self.cases[0].feed, self.by_default
        times: list[list[float]] = [[], []]
        sides: list[tuple[Runner, Session]] = [(session, session)]
        sides += [(source.run, source.session)] if source else []
        for _ in range(_TURNS):
            for (run, clock), taken in zip(sides, times):
                with suppress(RunFailed):
                    for _ in range(_CALLS):
                        start = clock.seconds
                        run(feed)
                        taken.append(clock.seconds - start)
            if sum(map(sum, times)) > _SECONDS:
                break
        return min(times[0], default=None), min(times[1], default=None)


def _repeats(first: Any, second: Any) -> bool:
    return _has_floats(first) and first.size >= _FEWEST_TO_REPEAT and np.array_equal(first, second)


def _has_nan(value: Any) -> bool:
    return _has_floats(value) and bool(np.isnan(value).any())


def _has_floats(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.size > 0
