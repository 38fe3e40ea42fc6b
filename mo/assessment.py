"""Judges a calibrated model on the samples held aside, in its own runtime, and searches for --max_error."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from math import isfinite
from typing import NamedTuple

from .branch import Branch
from .calibrate import Calibration
from .calibrate.observing import observing
from .errors import Error
from .formats import WRITERS
from .host.runtimes import RunFailed, Runner
from .host.workers import release_workers
from .measures import Meter
from .pipeline import Pipeline, Watcher
from .request.options import Options
from .rewrite import Pass, Phase
from .verify.sessions import Session, file_session, require_runtime, temporary_file

_CALLS, _SECONDS = 8, 0.3  # at most, for a timing
_SLOWER = 1.1  # times the float model's time. Less may be noise.
_SHOWN_OUTPUTS = 3


class _Trial(NamedTuple):
    branch: Branch
    meter: Meter
    seconds: float | None

    @property
    def has_integers(self) -> bool:
        return bool(self.branch.notes.remarks.get("quantization", {}).get("integer_work"))


class _BeforeLowering(Watcher):
    def lets_run(self, phase: Phase, step: Pass, branch: Branch) -> bool:
        return phase != "back" or step.name == "quantize_to_int8"


class Assessment:
    def __init__(self, pipeline: Pipeline, analyzed: Branch, format: str) -> None:
        self.pipeline, self.analyzed, self.format = pipeline, analyzed, format
        self.writer, self.options = WRITERS[format], analyzed.options
        self.calibration = Calibration.of(analyzed)

    @cached_property
    def has_runtime(self) -> bool:
        with suppress(Error):
            require_runtime(self.writer)
            return True
        return False

    def convert(self) -> Branch:
        """Returns the converted model, with the findings in its notes."""
        try:
            limit = self.options.max_error
            trial = self._tried(self.options) if limit is None else self._fewest_floats(limit)
            if "quantization" in trial.branch.notes.remarks:
                target = trial.branch.graph.target
                is_timed = trial.seconds and not (target and target.needs_fixed_sizes)  # a device has its own speed
                self._note(trial, self._float_seconds() if is_timed else None)
            return trial.branch
        finally:
            release_workers()

    def _fewest_floats(self, limit: float) -> _Trial:
        """Doubles the number of groups in floats until the limit is met, and then bisects."""
        too_few, enough, least = -1, 0, float("inf")
        while (best := self._tried(replace(self.options, float_steps=enough))).has_integers:
            least = min(least, 100 * best.meter.error)
            if least <= limit or best.branch.notes.remarks["quantization"]["float_steps"] < enough:
                break
            too_few, enough = enough, max(2 * enough, 1)
        while enough - too_few > 1:
            trial = self._tried(replace(self.options, float_steps=(middle := (too_few + enough) // 2)))
            least = min(least, 100 * trial.meter.error) if trial.has_integers else least
            if not trial.has_integers or 100 * trial.meter.error <= limit:
                best, enough = trial, middle
            else:
                too_few = middle
        if not best.has_integers or 100 * best.meter.error > limit:
            reached = (
                f"the least error with any layer in int8 is {least:.3g}%"
                if isfinite(least)
                else "no layer is left in int8"
            )
            hint = "Allow more, or give --weight_format int8 or --precision fp16 in place of --quantize."
            raise Error(f"--max_error {limit:g} cannot be met in the {self.format} output: {reached}", hint=hint)
        return best

    def _tried(self, options: Options) -> _Trial:
        branch, meter = self.pipeline.convert(options, self.format), Meter(self.analyzed)
        if "quantization" not in branch.notes.remarks:
            return _Trial(branch, meter, None)
        try:
            with self._loaded(branch) if self.has_runtime else self._simulated(options) as run:
                feeds = self.calibration.feeds(branch, "judging", self.calibration.held_aside)
                for feed, expected in zip(feeds, self.calibration.expected):
                    meter.add(run(feed), expected, feed)
                return _Trial(branch, meter, self._seconds(run) if isinstance(run, Session) else None)
        except RunFailed as error:
            hint = "See with --verify, and without --quantize, whether the float model runs there."
            raise Error(f"the quantised {self.format} output does not run on the samples: {error}", hint=hint) from None

    @contextmanager
    def _loaded(self, branch: Branch) -> Iterator[Session]:
        """Writes the model to a temporary folder, and loads it with the runtime's default settings, as users will."""
        run = self.writer.defaults.run if self.writer.defaults else self.writer.run
        with temporary_file(branch) as path:
            yield file_session(self.writer, run, path, self.analyzed, branch.interface.ports)

    @contextmanager
    def _simulated(self, options: Options) -> Iterator[Runner]:
        """Runs the quantised graph in ONNX Runtime's floats, which round where the integer kernels do."""
        pipeline = Pipeline(self.pipeline.source, self.pipeline.extensions, lambda phase, step: None, _BeforeLowering())
        branch = pipeline.convert(options, self.format)
        outputs = branch.graph.outputs
        with observing(branch, outputs, {}, optimizes=False) as observe:
            yield lambda feed: list(map(observe(feed, outputs).__getitem__, outputs))

    def _seconds(self, session: Session) -> float:
        """Returns the shortest time of a few calls, which other programs disturb least."""
        feed, times = self.calibration.samples[self.calibration.held_aside[0]], list[float]()
        while len(times) < 2 or (len(times) < _CALLS and sum(times) < _SECONDS):
            start = session.seconds
            session(feed)
            times.append(session.seconds - start)
        return min(times)

    def _float_seconds(self) -> float | None:
        options = replace(self.options, quantize=None, calibration_data=None, max_error=None, io_type=None)
        pipeline = Pipeline(self.pipeline.source, self.pipeline.extensions, lambda phase, step: None)
        with suppress(Error, RunFailed), self._loaded(pipeline.convert(options, self.format)) as session:
            return self._seconds(session)
        return None

    def _note(self, trial: _Trial, float_seconds: float | None) -> None:
        notes, findings, error = trial.branch.notes, trial.meter.findings("int8"), 100 * trial.meter.error
        notes.remarks["quantization"] |= {
            "error": round(error, 4) if isfinite(error) else None,
            "outputs": {name: {"kind": x.kind, "summary": x.describe(), "ok": x.ok} for name, x in findings.items()},
            "simulated": not self.has_runtime,
            "seconds": trial.seconds,
            "float_seconds": float_seconds,
        }
        where = "" if self.has_runtime else ", simulated since the format's runtime is not installed"
        notes.summary.append(f"Error on {len(self.calibration.held_aside)} sample(s) held aside{where}: {error:.3g}%.")
        worst = sorted(findings.items(), key=lambda item: -item[1].excess)[:_SHOWN_OUTPUTS]
        notes.summary += [f"  '{name}', as {found.kind}: {found.describe()}" for name, found in worst]
        if worst and not worst[0][1].ok:
            notes.warn(
                f"The quantised {self.format} output is poor: '{worst[0][0]}' has {worst[0][1].describe()}. "
                "Give more samples like the real inputs, or keep more in floats with --max_error."
            )
        if trial.seconds and float_seconds:
            times = f"{1000 * trial.seconds:.3g} ms a call, against {1000 * float_seconds:.3g} ms in floats"
            notes.summary.append(f"On this processor: {times}.")
            if trial.seconds > _SLOWER * float_seconds:
                notes.warn(
                    f"The quantised {self.format} output is slower than floats on this processor: {times}. "
                    "If only the size matters, give --weight_format int8."
                )
