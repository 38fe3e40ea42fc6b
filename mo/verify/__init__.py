"""--verify: runs the source and each written model on the same inputs, compares what they give, and finds a fault."""

from __future__ import annotations

import heapq
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from math import inf
from pathlib import Path

from ..back.files import Staging
from ..branch import Branch
from ..host.runtimes import RunFailed
from ..host.workers import release_workers
from ..pipeline import Pipeline
from ..samples import Samples
from . import lines
from .baseline import Baseline
from .comparison import Case, Comparison
from .fault import Fault
from .feeds import save_feed
from .findings import Verification
from .settings import FileCheck
from .trials import Trials

_SEARCHED = 8  # of the worst samples, on which a fault is looked for


def verify(
    pipeline: Pipeline,
    analyzed: Branch,
    files: Mapping[Path, Branch],
    samples: Samples | None,
    *,
    finds_fault: bool,
    staging: Staging | None = None,
    on_line: Callable[[str], None] = lambda line: None,
) -> Verification:
    """Judges each file. Made-up inputs on which one fails are saved beside it, if there is a `staging`."""

    def tell(new: Iterable[str], log: list[str] | None = None) -> None:
        for line in new:
            found.lines.append(line)
            on_line(line)
            if log is not None:
                log.append(line.removeprefix("  "))

    try:
        baseline = Baseline(analyzed, samples)
        found = Verification(len(baseline.cases), samples is None, samples.passed_over if samples else 0)
        tell(lines.about_samples(found, list(baseline.sizes) if samples else [x.sizes for x in baseline.cases]))
        tell(lines.about_kinds(baseline.meter.kinds))
        checks = [FileCheck(baseline, written, path) for path, written in files.items()]
        for check in checks:
            found.files[str(check.written.format)] = check.findings
            for run in check.runs():
                tell(lines.about_run(check.path.name, run))
            tell(lines.about_speed(check.findings))
        faults = [_Search(pipeline, check) for check in checks if finds_fault and not check.findings.ok]
        if staging is not None:
            with staging:
                for search in faults:
                    search.save_inputs(staging)
        for search in faults:
            tell([f"Looking for the fault in {search.check.path.name}"])
            tell((f"  {line}" for line in search.lines()), search.check.findings.diagnosis)
        return found
    finally:
        release_workers()


class _Search:
    """Looks for a fault under the setting at which the file failed, on its worst samples."""

    def __init__(self, pipeline: Pipeline, check: FileCheck) -> None:
        self.check, self.run = check, check.findings.runs[-1]
        excused = [name for name, found in self.run.outputs.items() if found.excuse]
        comparison = Comparison(check.baseline.meter, check.setting.precision, excused)
        self.trials = Trials(pipeline, comparison, str(check.written.format), check.setting)
        self.trials.ports[check.path] = check.ports
        ranked = heapq.nlargest(_SEARCHED, self._excesses(), key=lambda pair: pair[0])
        self.cases = [case for _, case in ranked]
        self.wrong = [case for excess, case in ranked if excess > 1] or self.cases[:1]
        self.saved: Path | None = None

    def _excesses(self) -> Iterator[tuple[float, Case]]:
        session = None
        with suppress(RunFailed):
            session = self.trials.start(self.check.path)
        for case in self.check.setting.cases:
            excess = inf if session is None else self.trials.comparison.excess(session, [case])
            yield excess, case
            if excess == inf and self.run.failure:
                return

    def save_inputs(self, staging: Staging) -> None:
        if not self.wrong[0].number:
            feed = {self.check.ports.input(name).name: array for name, array in self.wrong[0].feed.items()}
            self.saved = save_feed(feed, self.check.path, staging)

    def lines(self) -> Iterator[str]:
        worst, *others = dict.fromkeys(case.sizes for case in self.wrong)
        yield f"Sizes: wrong at {worst}"
        yield from (f"       and at {sizes}" for sizes in others)
        if self.wrong[0].number and len(self.check.setting.cases) > 1:
            yield f"Worst: sample(s) {', '.join(str(case.number) for case in self.wrong)}"
        if self.saved:
            yield f"Again: --verify_inputs {shlex.quote(str(self.saved))}"
        yield from Fault(self.trials, self.check.path, self.check.written, self.cases, not self.run.failure).lines()
