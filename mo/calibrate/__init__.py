"""Calibration: runs the user's samples through the float model, and keeps statistics of a fixed size.

All formats of a job share one `Calibration`. Its statistics are filed under keys that mean the same tensor in each
format's graph, so a later format runs the samples again only for a tensor that the earlier graphs lacked.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from math import ceil
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..branch import Branch
from ..branch.source import Source
from ..host.runtimes import Feed, import_onnxruntime
from ..samples import Samples, Spool
from .checks import FLAG, checked_samples

_HELD_ASIDE, _HELD_ASIDE_FOR_A_LIMIT = 8, 4  # one sample in so many, without and with --max_error
_MOST_HELD_ASIDE = 64
_BY_SOURCE: WeakKeyDictionary[Source, Calibration] = WeakKeyDictionary()  # a source belongs to one job


class Calibration:
    """The samples, some of which are held aside to judge the result, and what has been measured on the others."""

    def __init__(self, branch: Branch) -> None:
        import_onnxruntime()
        given = Samples(branch.options.calibration_data, branch, FLAG)
        self.files = given.files
        self.samples, self.warnings = checked_samples(given, holds_some_aside=bool(branch.options.quantize))
        count = len(self.samples)
        wanted = ceil(count / (_HELD_ASIDE_FOR_A_LIMIT if branch.options.max_error else _HELD_ASIDE))
        self.held_aside = evenly(range(count), min(wanted, _MOST_HELD_ASIDE)) if branch.options.quantize else []
        self.calibrating = sorted(set(range(count)) - set(self.held_aside))
        self.statistics: dict[Hashable, Any] = {}
        self.expected: Spool[list[Any]] = Spool()  # the float model's outputs for the samples held aside

    @staticmethod
    def of(branch: Branch) -> Calibration:
        if branch.source not in _BY_SOURCE:
            _BY_SOURCE[branch.source] = Calibration(branch)
        for warning in _BY_SOURCE[branch.source].warnings:
            branch.notes.warn(warning)
        return _BY_SOURCE[branch.source]

    def feeds(self, branch: Branch, task: str, indices: Sequence[int]) -> Iterator[Feed]:
        """Yields some samples, and moves the progress bar."""
        for done, index in enumerate(indices):
            branch.on_progress(task, done, len(indices))
            yield self.samples[index]


def evenly(indices: Sequence[int], count: int) -> list[int]:
    """Picks at most `count` that are spread over all, since a folder may be sorted by class."""
    count = min(count, len(indices))
    return [indices[int(place)] for place in (np.arange(count) + 0.5) * len(indices) / max(count, 1)]
