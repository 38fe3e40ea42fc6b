"""The constants' bytes. They follow all tables, so that they stream into the file one by one."""

from collections.abc import Hashable, Iterator
from typing import Any, BinaryIO

import numpy as np

from ...graph import Data, Recipe, dtypes
from ..streaming import write_data
from .tables import ALIGNMENT, OFFSET, Tables

_SMALL_BYTES = 2**16  # of an array that is compared by its content


class Buffers:
    """Constant buffers. Each is preceded by its four-byte length, so it is a valid flatbuffer vector in place."""

    def __init__(self) -> None:
        self._indices: dict[Hashable, int] = {}
        self._data: list[Data] = []

    def index(self, data: Data) -> int:
        """Returns the index of the data's buffer. Buffer 0 is the empty one."""
        key = _identity(data)
        if key not in self._indices:
            self._data.append(data)
            self._indices[key] = len(self._data)
        return self._indices[key]

    @property
    def size(self) -> int:
        return max((start + length for _, start, length in self._places()), default=0)

    def describe(self, tables: Tables, origin: int | None) -> list[int]:
        """Builds the buffer tables: as vectors after the tables, or as file offsets counted from `origin`."""
        described = [tables.table()]
        for _, start, length in self._places():
            if origin is None:
                described.append(tables.table((0, OFFSET, 4 - start)))
            else:
                described.append(tables.table((1, "Uint64", origin + start), (2, "Uint64", length)))
        return described

    def write(self, file: BinaryIO) -> None:
        end = 0
        for data, start, length in self._places():
            file.write(bytes(start - end - 4) + (length % 2**32).to_bytes(4, "little"))
            write_data(file, data)
            end = start + length

    def _places(self) -> Iterator[tuple[Data, int, int]]:
        end = 0
        for data in self._data:
            start, length = end + 4 + -(end + 4) % ALIGNMENT, dtypes.byte_count(data.dtype, data.size)
            yield data, start, length
            end = start + length


def _identity(data: Any) -> Hashable:
    """Returns a deduplication key, without reading large data."""
    if isinstance(data, np.ndarray) and data.nbytes <= _SMALL_BYTES:
        return data.dtype, data.tobytes()
    if isinstance(data, Recipe):
        sources = tuple((_identity(source), getattr(source, "shape", None)) for source in data.sources)
        return data.function, data.dtype, sources
    return id(data)
