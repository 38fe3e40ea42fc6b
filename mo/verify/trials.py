"""Converts the source again in other ways, to see which of them still go wrong."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import inf
from pathlib import Path

from ..branch import Branch
from ..branch.ports import Ports
from ..errors import Error
from ..formats import WRITERS, Writer
from ..host.runtimes import RunFailed, Runner
from ..pipeline import Pipeline, Watcher
from ..request.options import Options
from .comparison import Case, Comparison
from .sessions import temporary_file
from .settings import Setting


class Trials:
    def __init__(self, pipeline: Pipeline, comparison: Comparison, format: str, setting: Setting) -> None:
        self.pipeline = pipeline
        self.comparison = comparison
        self.format = format
        self.writer: Writer = WRITERS[format]
        self.setting = setting
        self.ports: dict[Path, Ports] = {}  # of each written file

    def start(self, path: Path, analyzed: Branch | None = None) -> Runner:
        return self.setting.start(self.writer, path, analyzed or self.comparison.analyzed, self.ports[path])

    @contextmanager
    def written(self, options: Options, watcher: Watcher | None = None, format: str = "") -> Iterator[Path]:
        """Yields a converted file that is deleted when the block ends."""
        source, format = self.pipeline.source, format or self.format
        # A trial may drop outputs, so it keeps the source's names.
        options = replace(options, rename={}, io_type=options.io_type if format == self.format else None)
        branch = Pipeline(source, self.pipeline.extensions, lambda phase, step: None, watcher).convert(options, format)
        with temporary_file(branch) as path:
            self.ports[path] = branch.interface.ports
            yield path

    def excess(self, options: Options, cases: Sequence[Case], watcher: Watcher | None = None) -> float | None:
        """As `Comparison.excess`. None if the model is refused."""
        try:
            with self.written(options, watcher) as path:
                return self.comparison.excess(self.start(path), cases)
        except RunFailed:
            return inf
        except Error:
            return None


def is_wrong(excess: float | None) -> bool:
    return excess is not None and excess > 1


def is_right(excess: float | None) -> bool:
    return excess is not None and excess <= 1
