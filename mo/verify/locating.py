"""Finds the source node at which an output's error arises.

The first tensor that differs says little, since most differences fade. So the written model computes up to some
node, the source continues from there, and bisection finds the node that makes the output wrong.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..branch import Branch
from ..errors import Error
from ..front.recognition import read_source
from ..graph import Node, Tensor
from ..host.runtimes import RunFailed
from ..pipeline import Pipeline
from ..plugins.loader import Extensions
from ..request.options import Options
from .comparison import Case, Comparison
from .edits import FirstEdits
from .probes import inner_tensors, probed
from .reference import Reference
from .trials import Trials

_STAND_IN = "onnx"  # the format that can be run between any two tensors
MOST_MERGED = 3  # nodes that an answer may name at once. More are kept unfused for a second search.
_LEAST_GROWTH = 4  # in one step, to be worth a mention
_NOISE = 1e-6  # of FP32 arithmetic, which is not the error that grows

Values = dict[Tensor, Any]


class Step(NamedTuple):
    """The nodes between two tensors that both models have. Each goes by the name of an output."""

    last: str
    merged: list[str]  # the nodes before it, whose results the written model does not hold


class Growth(NamedTuple):
    step: Step
    before: float  # as a share of the values
    after: float


class Location(NamedTuple):
    origin: Step
    growths: list[Growth]  # of the cases, each node once


def locate(trials: Trials, options: Options, cases: Sequence[Case]) -> Location | None:
    """Locates the error. Returns None if intermediate tensors are unavailable, or exposing them hides the error."""
    origin: Step | None = None
    growths: dict[str, Growth] = {}
    with suppress(Error, RunFailed), _splittable_source(trials, options, cases) as source:
        for search in _searches(trials, options, source, cases):
            origin = origin or search.origin()
            if (growth := search.growth()) and growth.step != origin:
                growths.setdefault(growth.step.last, growth)
        if origin and len(origin.merged) >= MOST_MERGED:
            origin = next(map(_Search.origin, _searches(trials, options, source, cases, origin.merged)), origin)
    return origin and Location(origin, list(growths.values()))


def _searches(
    trials: Trials, options: Options, source: Branch, cases: Sequence[Case], pinned: Sequence[str] = ()
) -> Iterator[_Search]:
    tensors = inner_tensors(source.graph, trials.comparison.analyzed)
    with probed(trials, options, list(tensors), [name for name in pinned if name in tensors]) as run:
        for case in cases:
            results = run(case.feed)
            values = {tensor: np.asarray(results[name]) for name, tensor in tensors.items() if name in results}
            search = _Search(trials.comparison, source, case, values, [results[x] for x in trials.comparison.names])
            if search.is_wrong:
                yield search


def locate_failure(trials: Trials, options: Options, cases: Sequence[Case]) -> Location | None:
    """The first node up to which the written model does not run."""
    analyzed = trials.comparison.analyzed
    names = list(inner_tensors(analyzed.graph, analyzed))

    def fails(index: int) -> bool:
        try:
            with suppress(Error), probed(trials, options, names[: index + 1], are_alone=True) as run:
                for case in cases:
                    run(case.feed)
        except RunFailed:
            return True
        return False

    index = bisect_left(range(len(names)), True, key=fails)
    return Location(Step(names[index], []), []) if index < len(names) else None


@contextmanager
def _splittable_source(trials: Trials, options: Options, cases: Sequence[Case]) -> Iterator[Branch]:
    """Yields the source if its runtime can run parts of it, or else its unoptimised translation if that is correct."""
    analyzed = trials.comparison.analyzed
    if analyzed.interface.batch is None and _shows_inner_tensors(analyzed):
        yield analyzed
        return
    with plain_translation(trials, options, FirstEdits(trials.pipeline.extensions, 0)) as stand_in:
        if trials.comparison.excess(Reference(stand_in).run, cases) > 1:
            raise Error("the translation is wrong itself")
        yield stand_in


@contextmanager
def plain_translation(trials: Trials, options: Options, watcher: FirstEdits) -> Iterator[Branch]:
    """The source, written as ONNX with no compression and read back."""
    with trials.written(replace(options, keep_precision=("*",), opset=None), watcher, _STAND_IN) as path:
        options = Options(path)
        yield Pipeline(read_source(path, options), Extensions.load(), lambda phase, step: None).analyze(options)


def _shows_inner_tensors(analyzed: Branch) -> bool:
    """Whether the runtime exposes intermediate tensors. Paddle does not, nor does ONNX Runtime inside functions."""
    try:
        Reference(analyzed, outputs=list(inner_tensors(analyzed.graph, analyzed)))
    except (Error, RunFailed):
        return False
    return True


class _Search:
    """The search for one case's worst output. `values` are the written model's, for the source's tensors in order."""

    def __init__(self, comparison: Comparison, source: Branch, case: Case, values: Values, results: list[Any]) -> None:
        self.comparison, self.source, self.case, self.values = comparison, source, case, values
        excesses = comparison.excesses(lambda feed: results, [case])
        self.name = max(excesses, key=excesses.__getitem__)
        self.is_wrong, self.port = excesses[self.name] > 1, comparison.names.index(self.name)
        self.error = comparison.inner_error(results[self.port], case.expected[self.port])
        self.output = source.graph.outputs[self.port]
        ancestors = set(_ancestors(self.output, {})[1:])
        inner = [tensor for tensor in values if tensor in ancestors]
        expected = Reference(source, outputs=[tensor.name for tensor in inner]).run(case.feed) if inner else []
        self.errors = {x: comparison.inner_error(values[x], value) for x, value in zip(inner, expected)}

    def origin(self) -> Step:
        wrong = [tensor for tensor, error in self.errors.items() if error]
        index = bisect_left(range(len(wrong)), True, key=lambda index: self._make_output_wrong(wrong[: index + 1]))
        return self._step([*wrong, self.output][index])

    def _make_output_wrong(self, given: list[Tensor]) -> bool:
        """Whether the output is wrong when the source continues from the written model's values for `given`."""
        reference = Reference(self.source, given)
        case = self.case._replace(feed=self.case.feed | {tensor.name: self.values[tensor] for tensor in given})
        try:
            return self.comparison.excesses(reference.run, [case])[self.name] > 1
        except RunFailed:
            return True

    def growth(self) -> Growth | None:
        """Follows the largest errors back from the output while they are too large, to find the steepest increase."""
        steps, errors, tensor, error = [], self.errors, self.output, self.error
        limit = min(self.comparison.inner_limit, error / 2)
        while error > limit and (before := [x for x in _ancestors(tensor, self.values)[1:] if x in errors]):
            source = max(before, key=errors.__getitem__)
            if _NOISE < errors[source] < error / _LEAST_GROWTH:
                steps.append(Growth(self._step(tensor), errors[source], error))
            tensor, error = source, errors[source]
        return max(steps, key=lambda step: step.after / step.before, default=None)

    def _step(self, tensor: Tensor) -> Step:
        behind = reversed(_ancestors(tensor, self.values)[1:])
        return Step(tensor.name, [x.name for x in behind if x not in self.values and x.producer and x.data is None])


def _ancestors(tensor: Tensor, ends: Values) -> list[Tensor]:
    """The tensor and those that it is computed from, as far back as `ends`."""
    found, seen = [tensor], {tensor}
    for each in found:
        node: Node | None = each.producer if each is tensor or each not in ends else None
        for earlier in node.inputs if node else ():
            if earlier and earlier not in seen:
                seen.add(earlier)
                found.append(earlier)
    return found
