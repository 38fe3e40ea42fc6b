"""The .bin file: the bytes of every constant, deduplicated."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import BinaryIO, NamedTuple

import numpy as np

from ...graph import Array, Data, DType, Stored, dtypes
from ...graph.data import CHUNK_BYTES, chunks, load
from ...host.threads import Background
from ..half import DoesNotFit, exact_types, halved, narrowed
from ..streaming import MOST_GATHERED, WORTH_A_THREAD, write_data

_SAMPLE_BYTES = 256


class Span(NamedTuple):
    offset: int
    size: int


class WeightsFile:
    """Writes each constant at once, and undoes the write if it is a duplicate or does not fit the type.

    The file is written in the `background`, while the next constants are converted.
    """

    def __init__(self, file: BinaryIO, background: Background) -> None:
        self._file = file
        self._background = background
        self._end = 0
        self._unwritten: list[tuple[int, bytes | memoryview]] = []  # small pieces, with their offsets
        self._short: dict[bytes, Span] = {}
        # Long constants are hashed only once a second one has the same size and starts alike.
        self._unhashed: dict[tuple[int, bytes], list[Span]] = {}
        self._hashed: dict[bytes, Span] = {}

    def add(self, data: Data) -> Span:
        if data.dtype == dtypes.STRING:
            data = _packed_strings(load(data))
        if isinstance(data, np.ndarray) and data.nbytes <= _SAMPLE_BYTES and dtypes.bits(data.dtype) >= 8:
            return self._add_short(data)
        if isinstance(data, Stored) and data.length >= WORTH_A_THREAD:
            span = Span(self._aligned(64), data.length)
            self._submit_unwritten()
            self._background.submit(partial(self._file.seek, span.offset))
            self._background.submit(partial(write_data, self._file, data))
            return self._keep(span, data.head(_SAMPLE_BYTES))
        return self._add_pieces(chunks(data), data.dtype.itemsize if data.size < 64 else 64)

    def add_narrowest(self, data: Data) -> tuple[DType, Span]:
        """Adds FP32 data as BF16 or FP16 if that changes no value, and otherwise as it is."""
        if isinstance(data, Stored):
            return self._add_exactly(data, data.head(_SAMPLE_BYTES)) or (data.dtype, self.add(data))
        pieces = chunks(data)  # reused below, so that a folded weight is not computed twice
        first = next(pieces)
        return self._add_exactly(data, first) or (data.dtype, self._add_pieces(chain([first], pieces)))

    def _add_exactly(self, data: Data, start: bytes | memoryview) -> tuple[DType, Span] | None:
        for dtype in exact_types(start):
            with suppress(DoesNotFit):
                return dtype, self._add_pieces(piece.view(np.uint8).data for piece in narrowed(data, dtype))
        return None

    def add_halved(self, data: Data) -> Span:
        """Adds FP32 data rounded to FP16, or else raises `DoesNotFit`."""
        return self._add_pieces(piece.view(np.uint8).data for piece in halved(data))

    def finish(self) -> None:
        self._wait()
        # OpenVINO cannot take even an empty constant from an empty file.
        self._file.truncate(max(self._end, 1))

    def _add_pieces(self, pieces: Iterable[bytes | memoryview], alignment: int = 64) -> Span:
        start = end = self._aligned(alignment)
        head = b""
        for piece in pieces:
            head += piece[: _SAMPLE_BYTES - len(head)]
            self._write(end, piece)
            end += len(piece)
        return self._keep(Span(start, end - start), head)

    def _add_short(self, value: Array) -> Span:
        raw = value.tobytes()
        span = self._short.get(raw)
        if span is None or span.offset % value.itemsize:
            span = self._short[raw] = Span(self._aligned(value.itemsize) if raw else 0, len(raw))
            self._write(span.offset, raw)
            self._end = max(self._end, sum(span))
        return span

    def _aligned(self, step: int) -> int:
        """Returns an aligned offset for the next constant, because OpenVINO uses the data in place."""
        if padding := -self._end % step:
            self._write(self._end, bytes(padding))
        return self._end + padding

    def _keep(self, span: Span, head: bytes) -> Span:
        """Returns the span that was just written, or that of an earlier copy."""
        found, key = span, (span.size, head)
        if key in self._unhashed:
            self._wait()
            self._hashed |= {self._digest(other): other for other in self._unhashed[key]}
            self._unhashed[key] = []
            found = self._hashed.setdefault(self._digest(span), span)
        else:
            self._unhashed[key] = [span]
        if found is span:
            self._end = sum(span)
        return found

    def _write(self, offset: int, piece: bytes | memoryview) -> None:
        self._unwritten.append((offset, piece))
        if len(piece) >= WORTH_A_THREAD or len(self._unwritten) >= MOST_GATHERED:
            self._submit_unwritten()

    def _submit_unwritten(self) -> None:
        def write() -> None:
            for offset, piece in pieces:
                self._file.seek(offset)
                self._file.write(piece)

        pieces, self._unwritten = self._unwritten, []
        self._background.submit(write)

    def _wait(self) -> None:
        self._submit_unwritten()
        self._background.wait()

    def _digest(self, span: Span) -> bytes:
        import hashlib

        digest = hashlib.sha256()
        self._file.seek(span.offset)
        for done in range(0, span.size, CHUNK_BYTES):
            digest.update(self._file.read(min(CHUNK_BYTES, span.size - done)))
        return digest.digest()


def _packed_strings(value: Array) -> Array:
    """Packs strings as their count, their offsets from 0 to the end, and then the text."""
    texts = [item.encode(errors="surrogateescape") if isinstance(item, str) else item for item in value.flat]
    header = np.array([len(texts), 0, *np.cumsum([len(text) for text in texts])], "<i4")
    return np.frombuffer(header.tobytes() + b"".join(texts), np.uint8)
