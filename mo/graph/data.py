"""Constant data. Small values are arrays; large ones are read or computed lazily."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from math import prod
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper

from ..errors import Error
from . import dtypes
from .dtypes import DType

__all__ = ["Array", "DType", "Data", "Lazy", "Recipe", "Stored", "Stream", "chunks", "decode", "load", "slabs"]

Array: TypeAlias = NDArray[Any]

CHUNK_BYTES = 2**20
_SLAB_BYTES = 2**25
_SHORT_GAP = 2**15  # bytes


class Lazy:  # no ABC, which would slow down each `isinstance`
    """An array that is not in memory. The result of `load` is not cached."""

    steps = 0  # how many computations a load takes

    def __init__(self, dtype: DType, shape: tuple[int, ...]) -> None:
        self.dtype = dtype
        self.shape = shape
        self.size = prod(shape)

    @abstractmethod
    def load(self) -> Array: ...

    def head(self, count: int) -> bytes:
        """The first bytes."""
        return bytes(next(chunks(self), b"")[:count])


Data: TypeAlias = Array | Lazy


class Stored(Lazy):
    """Little-endian bytes that lie in a file from `offset` on."""

    def __init__(self, dtype: DType, shape: tuple[int, ...], path: Path, offset: int) -> None:
        super().__init__(dtype, shape)
        self.path = path
        self.offset = offset
        self.length = dtypes.byte_count(dtype, self.size)

    def load(self) -> Array:
        return decode(b"".join(self.read(max(self.length, 1))), self.dtype, self.shape)

    def head(self, count: int) -> bytes:
        return next(self.read(count), b"")

    def part(self, axis: int, start: int, count: int) -> Array:
        """Some entries along one axis. The elements must be whole bytes."""
        before, size, after = prod(self.shape[:axis]), self.shape[axis], prod(self.shape[axis + 1 :])
        whole, first, length = (entries * after * self.dtype.itemsize for entries in (size, start, count))
        runs = np.empty((before, length), np.uint8)
        # Reading through a short gap is quicker than seeking past it.
        step = max(CHUNK_BYTES // whole, 1) if before > 1 and length and whole - length <= _SHORT_GAP else 1
        with self.path.open("rb") as file:
            for index in range(0, before, step):
                file.seek(self.offset + index * whole + first)
                rows = runs[index : index + step]
                spanned = rows if step == 1 else np.empty((len(rows), whole), np.uint8)
                wanted = (len(rows) - 1) * whole + length
                if file.readinto(spanned.reshape(-1)[:wanted].data) < wanted:
                    raise Error(f"{self.path} became shorter while it was being read")
                if step > 1:
                    rows[:] = spanned[:, :length]
        return runs.view(self.dtype).reshape(*self.shape[:axis], count, *self.shape[axis + 1 :])

    def read(self, step: int) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            for start in range(0, self.length, step):
                wanted = min(step, self.length - start)
                chunk = file.read(wanted)
                if len(chunk) < wanted:
                    raise Error(f"{self.path} became shorter while it was being read")
                yield chunk


class Recipe(Lazy):
    """The result of `function` on other data."""

    def __init__(
        self, dtype: DType, shape: tuple[int, ...], function: Callable[..., Any], sources: Sequence[Data]
    ) -> None:
        super().__init__(dtype, shape)
        self.function = function
        self.sources = sources
        self.steps = 1 + sum(source.steps for source in sources if isinstance(source, Lazy))

    def load(self) -> Array:
        # Overflow, division by zero and NaN are results like any other here.
        with np.errstate(all="ignore"):
            return np.asarray(self.function(*map(load, self.sources))).astype(self.dtype, copy=False)


class Pointwise(Recipe):
    """An elementwise recipe, whose sources broadcast."""

    def has_rows(self) -> bool:
        """Whether `rows` can avoid loading a whole source."""
        lazy = [source for source in self.sources if isinstance(source, Lazy)]
        return bool(self.shape and self.size) and all(self._spans(source) and _has_rows(source) for source in lazy)

    def rows(self, start: int, count: int) -> Array:
        parts = [_rows(source, start, count) if self._spans(source) else source for source in self.sources]
        return Recipe(self.dtype, (count, *self.shape[1:]), self.function, parts).load()

    def _spans(self, source: Data | None) -> bool:
        return source is not None and len(source.shape) == len(self.shape) and source.shape[0] == self.shape[0]


def _has_rows(data: Lazy) -> bool:
    return data.has_rows() if isinstance(data, Pointwise) else isinstance(data, Stored) and dtypes.bits(data.dtype) >= 8


def _rows(data: Any, start: int, count: int) -> Any:
    if isinstance(data, Stored):
        return data.part(0, start, count)
    return data.rows(start, count) if isinstance(data, Pointwise) else data[start : start + count]


class Stream(Recipe):
    """Data whose bytes `function` yields piece by piece, so that writing it takes no memory."""

    def __init__(self, dtype: DType, shape: tuple[int, ...], function: Callable[[], Iterator[bytes]]) -> None:
        super().__init__(dtype, shape, function, ())

    def load(self) -> Array:
        return decode(b"".join(self.function()), self.dtype, self.shape)


def load(data: Data) -> Array:
    return data.load() if isinstance(data, Lazy) else data


def decode(raw: bytes | memoryview, dtype: DType, shape: tuple[int, ...]) -> Array:
    if dtypes.bits(dtype) < 8:
        return numpy_helper.to_array(TensorProto(data_type=dtypes.to_onnx(dtype), dims=shape, raw_data=bytes(raw)))
    return np.frombuffer(raw, dtype).reshape(shape)


def chunks(data: Data) -> Iterator[bytes | memoryview]:
    """Yields the bytes of numeric data as files store them, in chunks of whole elements."""
    if isinstance(data, Stored):
        yield from data.read(CHUNK_BYTES)
    elif isinstance(data, Stream):
        yield from data.function()
    elif dtypes.bits(data.dtype) < 8:
        yield numpy_helper.from_array(load(data)).raw_data
    else:
        for part in _parts(data):
            raw = np.ascontiguousarray(part).reshape(-1).view(np.uint8).data
            yield from (raw[start : start + CHUNK_BYTES] for start in range(0, len(raw), CHUNK_BYTES))


def _parts(data: Data) -> Iterator[Array]:
    """Yields the data whole, or a few rows at a time if that avoids a full copy."""
    if isinstance(data, Pointwise) and data.has_rows():
        yield from (data.rows(start, count) for start, count in _runs(data))
    elif (array := load(data)).flags.c_contiguous or array.nbytes <= CHUNK_BYTES:
        yield array
    else:  # a transpose is several times as fast once its rows lie together in the cache
        yield from (array[start : start + count].copy("K") for start, count in _runs(array))


def _runs(data: Data) -> Iterator[tuple[int, int]]:
    """The start and the count of each run of rows that fills about one chunk."""
    rows = data.shape[0]
    step = max(CHUNK_BYTES * rows // (data.size * data.dtype.itemsize), 1)
    return ((start, min(step, rows - start)) for start in range(0, rows, step))


def slabs(data: Data, axis: int) -> Iterator[Array]:
    """Yields batches of slices along an axis, with that axis first. Data in a file is read incrementally."""
    size = data.shape[axis]
    step = max(_SLAB_BYTES * size // (data.size * data.dtype.itemsize), 1)
    if isinstance(data, Stored):
        parts = (data.part(axis, start, min(step, size - start)) for start in range(0, size, step))
    else:
        parts = (part for part in np.split(load(data), range(step, size, step), axis))
    return (np.moveaxis(part, axis, 0) for part in parts)
