"""The user's arrays and pictures as a stream of inputs, for verification and calibration."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from ..branch import Branch
from ..errors import Error
from ..host.runtimes import Feed
from .archives import opened_archive
from .arrays import Inputs
from .folders import Listing, listing
from .spool import Spool

SampleData: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Mapping[str, Any]]

__all__ = ["SampleData", "Samples", "Spool", "replayable"]


def replayable(data: SampleData | None) -> SampleData | None:
    """Lets several jobs read the items of a generator."""
    if not isinstance(data, Iterator):
        return data
    spool: Spool[Any] = Spool()
    for item in data:
        spool.append(dict(item) if isinstance(item, Mapping) else item)
    return spool


class Samples:
    """Yields one feed per sample, as the written model takes it: in its layout, and before its mean and scale.

    Only one sample is in memory at a time. It can be iterated again, even if `data` is a generator, and each iteration
    yields at least one sample or raises `Error`. `name` is the flag or the argument that messages blame.
    """

    def __init__(self, data: SampleData, branch: Branch, name: str) -> None:
        self.name = name
        # A target's branch has permuted its inputs, and may hold a static size as a symbol.
        self._inputs = Inputs(branch if branch.format is None else branch.analyze(branch.options))
        self._listing = Listing([], [], 0)
        self._items: Iterable[Any] = ()
        self._spool: Spool[Feed] | None = None
        self._failure: Error | None = None
        if isinstance(data, str | os.PathLike):
            try:
                self._listing = listing(Path(data))
            except Error as error:
                raise self._blamed(error) from None
        elif isinstance(data, Mapping):
            self._items = [data]
        elif isinstance(data, bytes) or not (isinstance(data, Iterable) or hasattr(data, "__getitem__")):
            raise Error(f"{name} takes a path, a dict of arrays or an iterable of those, not {type(data).__name__}")
        else:
            self._items = data
        if isinstance(self._items, Iterator):
            self._spool, self._unread = Spool(), self._read()

    @property
    def files(self) -> list[Path]:
        return [*self._listing.archives, *self._listing.pictures]

    @property
    def passed_over(self) -> int:
        """The number of files in the folder that hold no sample."""
        return self._listing.passed_over

    def __iter__(self) -> Iterator[Feed]:
        if self._failure:  # a generator that has failed would seem to have ended
            raise self._failure
        try:
            yield from self._read() if self._spool is None else self._spool.continued(self._unread)
        except Error as error:
            self._failure = self._blamed(error)
            raise self._failure from None

    def _read(self) -> Iterator[Feed]:
        is_empty = True
        for feed in self._feeds():
            is_empty = False
            yield feed
        if is_empty:
            raise Error("there is no sample in it")

    def _feeds(self) -> Iterator[Feed]:
        for path in self._listing.archives:
            with opened_archive(path) as arrays:
                yield from self._inputs.feeds(arrays, str(path))
        if self._listing.pictures:
            from .pictures import PictureInput

            yield from PictureInput(self._inputs).feeds(self._listing.pictures)
        for number, item in enumerate(self._items, 1):
            if not isinstance(item, Mapping):
                example = f"{{{next(iter(self._inputs.tensors), 'x')!r}: array}}"
                raise Error(f"item {number} is {type(item).__name__}, not a dict", hint=f"Give each as {example}.")
            yield from self._inputs.feeds(item, f"item {number}")

    def _blamed(self, error: Error) -> Error:
        return Error(f"{self.name}: {error.cause}", hint=error.hint)
