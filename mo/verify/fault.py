"""Reports why and where a written model is wrong, and how to fix it. Each suggested fix has been tested."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..branch import Branch
from ..graph import Array, Node
from ..graph.schemas import split_op
from ..host.runtimes import Feed, RunFailed
from ..rewrite.lineage import names_of
from .batches import reference_of
from .comparison import Case
from .edits import Edit, faulty_edit
from .locating import MOST_MERGED, Step, locate, locate_failure
from .sensitive_weights import fewest_to_keep
from .sessions import file_session
from .translations import faulty_translation
from .trials import Trials, is_right, is_wrong

_MOST_EDITS = 4  # that it blames, one after the other
_MARGIN = 0.75  # of the tolerance. A fix that barely passes would fail on other inputs.
_NUDGE = 2.0**-21  # a few FP32 ULPs
_NUDGES = 8  # one alone may happen to move little
_NEARLY_ALL, _NAMES_WORTH_TYPING = 0.9, 8


class Fault:
    def __init__(self, trials: Trials, path: Path, written: Branch, cases: Sequence[Case], does_run: bool) -> None:
        """The worst of the `cases` comes first."""
        self.trials, self.comparison = trials, trials.comparison
        self.path, self.written, self.cases, self.does_run = path, written, cases, does_run
        self.options = written.options
        self.compressed = written.notes.compressed
        self.uncompressed = replace(self.options, keep_precision=("*",)) if self.compressed else self.options
        self.blamed: list[Edit] = []

    def lines(self) -> Iterator[str]:
        if self._is_exported_wrongly():
            yield "Cause: the framework's exporter. Its own result already differs from the model, before mo reads it."
            yield "       A trace keeps Python's numbers and branches as they were for the example."
        elif self.compressed and is_right(self.trials.excess(self.uncompressed, self.cases)):
            yield from self._about_the_place()
            yield from self._about_weights()
        else:
            causes = list(self._about_computing())
            yield from self._about_the_place()
            yield from causes

    def _is_exported_wrongly(self) -> bool:
        analyzed = self.comparison.analyzed
        if analyzed.source.exported is None:
            return False
        try:
            exported = reference_of(replace(analyzed, source=analyzed.source.exported))
        except RunFailed:
            return False
        return self.comparison.excess(exported.run, self.cases) > 1

    def _about_computing(self) -> Iterator[str]:
        if self._is_unstable():
            yield "Cause: rounding in the runtime."
            yield "       The source's own result moves about as far when its inputs change in their last digits."
            yield "Cure:  none is needed, if other inputs verify. Give real ones with --verify_inputs."
            return
        how = self._plain_run()
        edits, is_cured = self._faulty_edits()
        skipped = tuple(edit.name for edit in edits)
        if how:
            yield f"Cause: the runtime. The same file is right {how}."
        elif is_cured:
            self.blamed = edits
            yield f"Cause: {' and '.join(map(str, edits))}."
        elif edits:
            yield f"Cause: {edits[0]}, or what follows from it. Leaving it out does not give a right model either."
        elif translation := faulty_translation(self.trials, self.uncompressed, self.cases):
            self.blamed = [translation]
            yield f"Cause: {translation}, which computes something other than the source's operator."
        else:
            yield "Cause: the runtime's way to compute the operator, or mo's way to write it."
            yield "       The model is as wrong with no optimisation and no compression."
        if is_cured:
            yield f"Cure:  --skip {_listed(skipped)}"
            self.options = replace(self.options, skip=(*self.options.skip, *skipped))
            if self.compressed and is_wrong(self.trials.excess(self.options, self.cases)):
                yield from self._about_weights()

    def _faulty_edits(self) -> tuple[list[Edit], bool]:
        """Returns the faulty edits, and whether the model is correct without them."""
        edits: list[Edit] = []
        options = self.uncompressed
        while len(edits) < _MOST_EDITS and (edit := faulty_edit(self.trials, options, self.cases)):
            edits.append(edit)
            options = replace(options, skip=(*options.skip, edit.name))
            if is_right(self.trials.excess(options, self.cases)):
                return edits, True
        return edits, False

    def _plain_run(self) -> str | None:
        """Describes a runtime setting under which the same file is correct, if there is one."""
        writer, setting = self.trials.writer, self.trials.setting
        ways = {f"except {setting.title}": writer.run} if setting.title else {}
        for how, run in (*ways.items(), *writer.plain_runs.items()):
            with suppress(RunFailed):
                session = file_session(writer, run, self.path, self.comparison.analyzed, self.written.interface.ports)
                if self.comparison.excess(session, self.cases) <= 1:
                    return how
        return None

    def _is_unstable(self) -> bool:
        """Whether rounding alone explains each case. Otherwise any rule that reorders a sum would be blamed."""
        rng, reference = np.random.default_rng(0), reference_of(self.comparison.analyzed)

        def nudged(array: Array) -> Array:
            is_float = array.dtype.kind == "f" and not np.array_equal(array, array.round())  # whole ones are exact
            return (
                np.asarray(array * rng.uniform(1 - _NUDGE, 1 + _NUDGE, array.shape), array.dtype) if is_float else array
            )

        def run_nudged(feed: Feed) -> list[Any]:
            return reference.run({name: nudged(array) for name, array in feed.items()})

        is_explained = False
        for case in self.cases:
            error = self.trials.excess(self.uncompressed, [case])
            if error is None or error == np.inf:
                return False
            if error > 1 and all(error > 4 * self.comparison.excess(run_nudged, [case]) for _ in range(_NUDGES)):
                return False
            is_explained |= error > 1
        return is_explained

    def _about_weights(self) -> Iterator[str]:
        sizes = dict.fromkeys(self.compressed, 0)
        for tensor in {x for body in self.written.graph.with_bodies() for x in body.tensors() if x.is_constant}:
            if name := next((name for name in names_of(tensor) if name in sizes), None):
                sizes[name] += tensor.nbytes

        def excess(names: Sequence[str]) -> float:
            options = replace(self.options, keep_precision=(*self.options.keep_precision, *names))
            found = self.trials.excess(options, self.cases)
            return np.inf if found is None else found

        least = excess(list(sizes))
        if least > 1:
            yield "Cause: compression."
            yield "Cure:  --keep_precision '*'"
            return
        bar = max(_MARGIN, (least + 1) / 2)
        kept = fewest_to_keep(sizes, lambda names: excess(names) <= bar)
        kinds = " and ".join(sorted({self.compressed[name] for name in kept}))
        share = sum(sizes[name] for name in kept) / max(sum(sizes.values()), 1)
        where = f"{len(kept)} of {len(sizes)} places, which hold {100 * share:.3g}% of the compressed weights"
        yield f"Cause: compression to {kinds} in {where}."
        is_hopeless = max(share, len(kept) / len(sizes)) > _NEARLY_ALL and len(kept) > _NAMES_WORTH_TYPING
        yield f"Cure:  --keep_precision {_listed(['*'] if is_hopeless else kept)}"

    def _about_the_place(self) -> Iterator[str]:
        named = (self._nodes[place] for edit in self.blamed[:1] for place in edit.places if place in self._nodes)
        options, verb = self.written.options, "the error arises" if self.does_run else "the run fails"
        if node := next(named, None):
            yield f"Node:  the error arises at {_named(node)}."
        elif found := (locate if self.does_run else locate_failure)(self.trials, options, self.cases):
            yield f"Node:  {verb} at {self._spelt(found.origin)}."
            for step, before, after in found.growths:
                yield f"       It grows from {before:.2g} to {after:.2g} at {self._spelt(step)}."
        else:
            yield "Node:  not found, since the inner tensors cannot be compared without changing the result."

    @cached_property
    def _nodes(self) -> dict[str, Node]:
        """Maps node and output names to the nodes of the source file."""
        analyzed = self.comparison.analyzed
        graph = analyzed.source.build_graph(analyzed.graph.workspace)
        nodes = [node for body in reversed(list(graph.with_bodies())) for node in body.nodes]
        found = {node.name: node for node in nodes} | {x.name: node for node in nodes for x in node.outputs}
        return {name: node for name, node in found.items() if name}

    def _spelt(self, step: Step) -> str:
        nodes = list(dict.fromkeys(self._nodes[name] for name in (*step.merged, step.last) if name in self._nodes))
        names = [_named(node) for node in nodes if node.op != "Identity" or len(nodes) == 1]
        if len(names) < 2:
            return names[0] if names else f"the tensor '{step.last}'"
        if len(names) > MOST_MERGED:
            names[1:-1] = [f"{len(names) - 2} more"]
        return f"{', '.join(names[:-1])} and {names[-1]}, which were merged"


def _named(node: Node) -> str:
    return f"{split_op(node.op)[1]} node '{node.label}'"


def _listed(names: Sequence[str]) -> str:
    """Formats the names as a flag's value, quoted for a shell."""

    def quoted(name: str) -> str:
        if name and name.strip() == name and not set(name) & set(",[](){}'\""):
            return name
        return f"'{name}'" if '"' in name else f'"{name}"'

    return shlex.quote(",".join(map(quoted, names)))
