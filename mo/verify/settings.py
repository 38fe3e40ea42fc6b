"""Runs one written file under each setting of its runtime that matters, and decides who is to blame."""

from __future__ import annotations

import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import NamedTuple

from ..branch import Branch
from ..branch.ports import Ports
from ..formats import WRITERS, Writer
from ..host.runtimes import RunFailed, Runner
from ..host.workers import Crashed
from ..measures import Finding, Precision
from ..samples import Spool
from .baseline import Baseline
from .comparison import Case, Comparison
from .feeds import saturating_feed
from .findings import FileFindings, Run
from .precision import precision_of, rounds_data
from .sessions import Session, file_session

_AS_FAR = 3  # times the source's own disagreement, since two roundings of one result differ by more than each does
_HOPELESS = 30  # times the limit. A source that disagrees with itself by more says nothing about a plain run.
_SOURCE_DISAGREES = "the source's own runs differ as much"


class Setting(NamedTuple):
    title: str
    run: Callable[[Path, Branch], Runner]
    cases: Sequence[Case] | Spool[Case]
    precision: Precision
    environment: Mapping[str, str] = {}
    excuse: str = ""  # for any difference

    def start(self, writer: Writer, path: Path, analyzed: Branch, ports: Ports) -> Session:
        return file_session(writer, self.run, path, analyzed, ports, self.environment)


class FileCheck:
    def __init__(self, baseline: Baseline, written: Branch, path: Path) -> None:
        self.baseline, self.written, self.path = baseline, written, path
        self.ports = written.interface.ports
        self.analyzed, self.writer = baseline.analyzed, WRITERS[str(written.format)]
        self._file = self.writer, path, self.analyzed, self.ports
        self.findings = FileFindings(path.name, precision := precision_of(self.analyzed.graph, written), [])
        self.setting = self.first = Setting("", self.writer.run, baseline.cases, precision)  # the last that has run

    def runs(self) -> Iterator[Run]:
        """Yields each run as it ends, up to the first that fails."""
        for setting in self._settings():
            self.setting = setting
            self.findings.runs.append(run := self._judged(setting))
            yield run
            if not run.ok:
                break
        if self.findings.seconds is None and self.writer.defaults and not run.failure:
            with suppress(RunFailed):
                self._time(self.first._replace(run=self.writer.defaults.run).start(*self._file))

    def _time(self, session: Session) -> None:
        self.findings.seconds, self.findings.source_seconds = self.baseline.seconds_beside(session)

    def _settings(self) -> Iterator[Setting]:
        yield (usual := self.first)
        target, is_quantized = self.written.graph.target, rounds_data(self.analyzed.graph)
        if is_quantized and usual.precision in ("exact", "fp16"):  # fused kernels round at other places
            usual = usual._replace(precision="requantized")
        if defaults := self.writer.defaults:
            # Where the defaults trade accuracy for speed, the user hears only of a loss that matters for the task.
            precision = "int8" if defaults.excuse and usual.precision != "int4" else usual.precision
            setting = Setting(defaults.title, defaults.run, usual.cases, precision, excuse=defaults.excuse)
            yield setting
            usual = usual if defaults.excuse else setting
        if not (target and target.int8_saturates and (is_quantized or self.written.options.quantize)):
            return
        if self.writer.without_vnni and platform.machine() in ("x86_64", "AMD64"):
            yield (usual := usual._replace(title="without VNNI", environment=self.writer.without_vnni))
        if case := self._saturating_case(is_quantized):
            title = f"{usual.title}, on inputs that fill the int8 range".lstrip(", ")
            yield usual._replace(title=title, cases=[case], precision="int8")

    def _saturating_case(self, is_quantized: bool) -> Case | None:
        """A float source does not clip such inputs as the file does, so the file's own plain run stands in for it."""
        if (feed := saturating_feed(self.baseline.cases[0].feed)) is not None:
            with suppress(RunFailed):
                if is_quantized:
                    return self.baseline.case(feed)
                return Case(feed, self.first.start(*self._file)(feed))
        return None

    def _measured(self, setting: Setting) -> dict[str, Finding]:
        session, defaults = setting.start(*self._file), self.writer.defaults
        outputs = Comparison(self.baseline.meter, setting.precision).findings(session, setting.cases)
        if self.findings.seconds is None and setting.run is (defaults.run if defaults else self.writer.run):
            self._time(session)
        return outputs

    def _judged(self, setting: Setting) -> Run:
        try:
            outputs = self._measured(setting)
        except RunFailed as error:
            return Run(setting.title, failure=str(error), excuse=self._excuse_for_failure(setting, error))
        if all(found.ok for found in outputs.values()):
            return Run(setting.title, outputs)
        meter = None if setting.excuse else self.baseline.disagreement(setting.cases)
        own = meter.findings(setting.precision) if meter else {}
        return Run(setting.title, {name: self._excused(setting, x, own.get(name)) for name, x in outputs.items()})

    def _excused(self, setting: Setting, found: Finding, of_source: Finding | None) -> Finding:
        if found.ok:
            return found
        own = of_source.excess if of_source else 0
        is_credible = own < _HOPELESS or setting is not self.first or rounds_data(self.analyzed.graph)
        is_as_far = own > 1 and found.excess <= _AS_FAR * own < inf and is_credible
        return replace(found, excuse=setting.excuse or (_SOURCE_DISAGREES if is_as_far else ""))

    def _excuse_for_failure(self, setting: Setting, error: RunFailed) -> str:
        if setting.environment and isinstance(error, Crashed):
            return "the runtime can crash on any file while it imitates another processor"
        if setting is not self.first and self.baseline.disagreement(setting.cases) is None:
            return "the source does not run with its runtime's default settings either"
        return ""
