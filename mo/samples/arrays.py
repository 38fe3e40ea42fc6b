"""Matches named arrays to a model's inputs, splits stacks into samples, and checks shapes and values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import Any

import numpy as np

from ..branch import Branch
from ..branch.layouts import layouts_of
from ..errors import Error
from ..graph import Array, DType, Tensor, dtypes
from ..host.runtimes import Feed
from ..symbolic import Dim
from .archives import StoredArray


class Inputs:
    """The inputs of the written model. `analyzed` is the source as analysed."""

    def __init__(self, analyzed: Branch) -> None:
        self.analyzed = analyzed
        self.tensors = {tensor.name: tensor for tensor in analyzed.graph.inputs}
        self.layouts = layouts_of(analyzed)
        renames, aliases = analyzed.options.rename, analyzed.interface.aliases
        self._written_names = {
            name: renames.get(name) or renames.get(aliases.get(name, ""), name) for name in self.tensors
        }

    def permutation(self, tensor: Tensor) -> list[int]:
        """Returns the source's axis for each axis of the written input."""
        layout = self.layouts.get(tensor.name)
        return layout.permutation(tensor.rank) if layout else list(range(tensor.rank))

    def feeds(self, arrays: Mapping[str, Any], place: str) -> Iterator[Feed]:
        """Yields the samples in `arrays`. An input that is not stacked has the same value in all of them."""
        found = {name: self._array(arrays, name, place) for name in self.tensors}
        counts = {name: self._count(self.tensors[name], array, place) for name, array in found.items()}
        stacked = {name: count for name, count in counts.items() if count is not None}
        if len(set(stacked.values())) > 1:
            listed = ", ".join(f"{count} for '{name}'" for name, count in stacked.items())
            raise Error(f"{place} has different numbers of samples: {listed}")
        total = next(iter(stacked.values()), 1)
        columns = {name: self._column(self.tensors[name], found[name], counts[name], place) for name in found}
        for _ in range(total):
            yield {name: next(column) for name, column in columns.items()}

    def _array(self, arrays: Mapping[str, Any], name: str, place: str) -> Array | StoredArray:
        """Finds an input's array by its written name, or else by a name in the source that no other input has now."""
        written, keys = self._written_names[name], list(arrays)
        in_source = name, self.analyzed.interface.aliases.get(name), name.removesuffix(":0"), f"{name}:0"
        spellings = written, *(key for key in in_source if key and key not in self._written_names.values())
        if (key := next((key for key in spellings if key in keys), None)) is None:
            hint = f"Its arrays: {', '.join(map(repr, keys)) or 'none'}."
            raise Error(f"{place} has no array named '{written}'", hint=hint)
        if isinstance(value := arrays[key], StoredArray):
            return value
        try:
            return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        except (TypeError, ValueError) as error:
            raise Error(f"'{name}' of {place} is not an array: {error}") from None

    def _shape(self, tensor: Tensor) -> list[Dim]:
        return [tensor.shape[axis] for axis in self.permutation(tensor)]

    def _count(self, tensor: Tensor, array: Array | StoredArray, place: str) -> int | None:
        """Returns the number of samples in a stack, and None for a single sample."""
        if tensor.known_shape is None:
            return None
        wanted, given = self._shape(tensor), array.shape
        if _fits(given, wanted):
            return None
        if given and _fits(given[1:], wanted):
            return int(given[0])
        if given and wanted[:1] == [1] and _fits(given[1:], wanted[1:]):  # joined along a batch axis of 1
            return int(given[0])
        raise Error(
            f"{array.dtype}{list(given)} in {place} does not fit the input '{tensor.name}', "
            f"which is {tensor.dtype}[{', '.join(map(str, wanted))}]",
            hint="Give one sample in the written model's layout, or many on a new first axis.",
        )

    def _column(self, tensor: Tensor, array: Array | StoredArray, count: int | None, place: str) -> Iterator[Array]:
        if isinstance(array, StoredArray):
            parts = array.parts(count or 1)
        else:
            parts = iter([array]) if count is None else (array[index : index + 1] for index in range(count))
        what = f"'{tensor.name}' of {place}"
        if count is None:
            yield from repeat(converted(next(parts), tensor.dtype, what))
        for part in parts:
            yield converted(part[0, ...] if part.ndim > tensor.rank else part, tensor.dtype, what)


def _fits(given: tuple[int, ...], wanted: list[Dim]) -> bool:
    return len(given) == len(wanted) and all(a == b for a, b in zip(given, wanted) if isinstance(b, int))


def converted(array: Array, dtype: DType, what: str) -> Array:
    """Returns a copy in the input's type. Floats may be rounded, but no value may change otherwise."""
    is_text = array.dtype.kind in "US" or (array.dtype == object and all(isinstance(x, str) for x in array.flat))
    is_whole = array.dtype == dtypes.BOOL or array.dtype.kind in "iu"
    if dtype == dtypes.STRING and is_text:
        return (np.char.decode(array, errors="replace") if array.dtype.kind == "S" else array).astype(object)
    if array.dtype == dtype != dtypes.STRING:
        return np.array(array, order="C")
    if dtypes.is_float(dtype) and (is_whole or array.dtype.kind == "f"):
        with np.errstate(over="ignore"):
            result = array.astype(dtype, order="C")
        wrong = np.isfinite(array) & ~np.isfinite(result)
    elif is_whole and (dtype == dtypes.BOOL or dtypes.is_integer(dtype)):
        low, high = (0, 1) if dtype == dtypes.BOOL else dtypes.integer_range(dtype)
        numbers = array.astype(np.uint8) if array.dtype == dtypes.BOOL else array
        result, wrong = array.astype(dtype, order="C"), (numbers < low) | (numbers > high)
    elif array.dtype.kind == dtype.kind == "c":
        return array.astype(dtype, order="C")
    else:
        raise Error(f"{what} is {array.dtype}, which does not fit the input's type, {dtype}")
    if wrong.any():
        raise Error(f"{what} holds {array[wrong].flat[0]}, which does not fit the input's type, {dtype}")
    return result
