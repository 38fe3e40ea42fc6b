"""Finds the translation whose result differs from the source operator's.

Translations cannot be skipped. So it bisects, running the unoptimised translation and the source up to each one.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from ..errors import Error
from ..formats import READERS
from ..graph import Node, Tensor
from ..host.runtimes import RunFailed
from ..plugins.loader import Extensions
from ..request.options import Options
from ..rewrite import Builder, Replacement, Rule
from .comparison import Case
from .edits import Edit, FirstEdits
from .locating import plain_translation
from .probes import inner_tensors
from .reference import Reference
from .trials import Trials


class _Translations(FirstEdits):
    """Blocks all optional edits, and records which rule produces each tensor of the source's main graph."""

    def __init__(self, extensions: Extensions) -> None:
        super().__init__(extensions, 0)
        self.makers: dict[str, Edit] = {}
        self.operands: dict[str, list[str]] = {}

    def watched(self, rule: Rule) -> Rule:
        def noted(node: Node, new: Builder) -> Replacement:
            if node.op in node.graph.operators:
                return optional.function(node, new)
            replacement = rule.function(node, new)
            for name in _names(node.outputs) if replacement is not None and not node.graph.is_body else ():
                self.makers.setdefault(name, Edit(rule.name, True, rule in self.extensions.own_rules, (name,)))
                self.operands.setdefault(name, _names(node.inputs))
            return replacement

        optional = super().watched(rule)
        return replace(rule, function=noted)

    def ancestors(self, name: str) -> set[str]:
        found = {name}
        for each in reversed(self.operands):
            if each in found:
                found.update(self.operands[each])
        return found - {name}


def _names(tensors: Sequence[Tensor]) -> list[str]:
    return [tensor.name for tensor in tensors if tensor.name]


def faulty_translation(trials: Trials, options: Options, cases: Sequence[Case]) -> Edit | None:
    """Returns a translation with correct operands and a wrong result, or None if the model is correct."""
    comparison, analyzed = trials.comparison, trials.comparison.analyzed
    if READERS[analyzed.source.format].translate is None or analyzed.interface.batch is not None:
        return None
    watcher = _Translations(trials.pipeline.extensions)
    with suppress(Error, RunFailed), plain_translation(trials, options, watcher) as translated:
        if comparison.excess(Reference(translated).run, cases) <= 1:
            return None

        @cache
        def is_wrong(name: str) -> bool | None:
            """Whether the tensor differs from the source's. None if the source cannot expose it."""
            try:
                ours, theirs = (Reference(branch, outputs=[name]) for branch in (translated, analyzed))
                pairs = ((*ours.run(case.feed), *theirs.run(case.feed)) for case in cases)
                return any(comparison.inner_error(*pair) > comparison.inner_limit for pair in pairs)
            except (Error, RunFailed):
                return None

        shown = inner_tensors(translated.graph, analyzed)
        names = [name for name in watcher.makers if name in shown]
        suspects, culprit = [name for name in translated.graph.output_names if name in shown], None
        while wrong := next(filter(is_wrong, suspects), None):
            ancestors = watcher.ancestors(wrong)
            earlier = [name for name in names if name in ancestors]
            culprit = [*earlier, wrong][bisect_left(earlier, True, key=lambda name: bool(is_wrong(name)))]
            # Its error may come along another path than the one on which bisection found it.
            suspects = [name for name in watcher.operands[culprit] if name in shown]
            if any(name in watcher.makers and is_wrong(name) is None for name in suspects):
                return None
        return watcher.makers[culprit] if culprit else None
    return None
