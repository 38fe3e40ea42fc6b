"""How far a model's outputs are from the source's, by the measure of each output's task, over a stream of samples."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from math import inf
from typing import Any

from ..branch import Branch
from ..graph import Array
from ..host.runtimes import Feed
from .arrays import Unlike, leaves
from .dense import Embeddings, Labels, Logits, Measure, Parts, Probabilities, Random, Values
from .finding import Finding
from .kinds import Kind, output_kinds
from .limits import Precision, limits_for
from .sets import RowSets

__all__ = ["Finding", "Kind", "Meter", "Precision"]

_DENSE: dict[str, type[Measure]] = {
    "logits": Logits,
    "probabilities": Probabilities,
    "embedding": Embeddings,
    "values": Values,
    "labels": Labels,
    "random": Random,
}


class Meter:
    """Accumulates each output's figures in constant memory.

    The outputs' kinds are inferred from the source's graph, from --output_kind and from the first expected results.
    """

    def __init__(self, branch: Branch, kinds: dict[str, Kind] | None = None) -> None:
        self.analyzed = branch if branch.format is None else branch.analyze(branch.options)
        self.names = self.analyzed.graph.output_names
        self.kinds = kinds or {}
        self._measures: dict[str, Measure] = {}
        self._sets: dict[tuple[str, ...], RowSets] = {}
        self._faults: dict[str, str] = {}

    def fresh(self) -> Meter:
        """Returns an empty meter with the same kinds."""
        return Meter(self.analyzed, self.kinds)

    def add(
        self, actual: Sequence[Any], expected: Sequence[Any], feed: Feed | None = None, repeatable: Collection[str] = ()
    ) -> None:
        """Takes one sample's outputs, in the graph's order and the written model's layouts.

        With the sample's `feed`, tokens that its attention mask hides are left out of the task's figures.
        `repeatable` names the random outputs that came out the same in two runs, as when the noise is scaled by 0.
        """
        self.kinds = self.kinds or output_kinds(self.analyzed, expected)
        pairs, tokens = dict(zip(self.names, zip(actual, expected))), _real_tokens(feed or {})
        for name, kind in self.kinds.items():
            try:
                if kind.group[:1] == (name,):
                    rows = self._sets.setdefault(kind.group, RowSets(kind))
                    rows.add(*zip(*(pairs[member] for member in kind.group)))
                elif not kind.group:
                    measure = self._measures.setdefault(name, _measure(kind))
                    if isinstance(measure, Random):
                        measure.is_repeatable = name in repeatable
                    measure.tokens = tokens
                    for got, wanted in leaves(*pairs[name]):
                        measure.add(got, wanted)
            except Unlike as fault:
                self._faults = dict.fromkeys(kind.group or [name], str(fault)) | self._faults

    def findings(self, precision: Precision) -> dict[str, Finding]:
        """Returns each output's figures, with the limits for a model of this precision."""
        found = {}
        for name, kind in self.kinds.items():
            measure = self._sets[kind.group] if kind.group else self._measures[name]
            figures = {} if name in self._faults else measure.figures()
            limits = limits_for(kind.name, precision, figures, measure.counts())
            fault = self._faults.get(name) or (measure.inexact if precision == "exact" else "")
            found[name] = Finding(kind.name, kind.reason, figures, limits, fault, measure.remark())
        return found

    @property
    def error(self) -> float:
        """The worst output's `error`: 0 for the source's own results, and about 1 or more for unrelated ones."""
        errors = (inf if x.fault else x.figures.get("error", 0) for x in self.findings("int8").values())
        return max(errors, default=0)


def _real_tokens(feed: Feed) -> Array | None:
    masks = (x for name, x in feed.items() if re.fullmatch(r"(.*/|serving_default_)?(attention|input)_mask(:0)?", name))
    return next((x != 0 for x in masks if x.ndim == 2 and ((x == 0) | (x == 1)).all()), None)


def _measure(kind: Kind) -> Measure:
    return Parts(kind) if kind.cuts else _DENSE[kind.name](kind)
