"""Constant data. Small values are arrays; large ones stay in their file, or are a recipe, until someone needs them."""

from __future__ import annotations

from abc import ABC, abstractmethod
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

__all__ = ["Array", "DType", "Data", "Lazy", "Recipe", "Stored", "chunks", "decode", "load"]

Array: TypeAlias = NDArray[Any]

CHUNK_BYTES = 2**20


class Lazy(ABC):
    """An array that is not in memory. Nothing keeps what `load` returns."""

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


def load(data: Data) -> Array:
    return data.load() if isinstance(data, Lazy) else data


def decode(raw: bytes | memoryview, dtype: DType, shape: tuple[int, ...]) -> Array:
    if dtypes.bits(dtype) < 8:
        return numpy_helper.to_array(TensorProto(data_type=dtypes.to_onnx(dtype), dims=shape, raw_data=bytes(raw)))
    return np.frombuffer(raw, dtype).reshape(shape)


def chunks(data: Data) -> Iterator[bytes | memoryview]:
    """The bytes of numeric data as files hold them, in pieces of whole elements."""
    if isinstance(data, Stored):
        yield from data.read(CHUNK_BYTES)
    elif dtypes.bits(data.dtype) < 8:
        yield numpy_helper.from_array(load(data)).raw_data
    else:
        raw = np.ascontiguousarray(load(data)).reshape(-1).view(np.uint8).data
        yield from (raw[start : start + CHUNK_BYTES] for start in range(0, len(raw), CHUNK_BYTES))
