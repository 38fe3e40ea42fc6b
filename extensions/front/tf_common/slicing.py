"""Slices, pads, stacks and reversals."""

from collections.abc import Sequence
from typing import NamedTuple

from mo.errors import Error
from mo.graph import Tensor, dtypes
from mo.ops import pinned, require
from mo.symbolic import at_least

from ..translate import Translator
from ..translate.translator import Integer

_LAST_SAFE_END = 2**31 - 2  # ONNX Runtime reads the next as "to the front" if the step is negative


class Masks(NamedTuple):
    """Bit i of each belongs to the i-th index expression of a StridedSlice."""

    begin: int = 0
    end: int = 0
    ellipsis: int = 0
    new_axis: int = 0
    shrink_axis: int = 0


class Range(NamedTuple):
    """`start:end:step` along an axis, in the terms of ONNX's Slice."""

    start: Integer
    end: Integer
    axis: int
    step: int


class Indexing(NamedTuple):
    ranges: list[Range]
    picks: dict[int, Integer]  # the index along each axis that is dropped
    new_axes: list[int]  # in the result


def items(new: Translator, vector: Tensor) -> list[Integer]:
    """Takes a short integer tensor apart, into numbers where they are known and int64 scalars elsewhere."""
    entries = new.entries(vector)
    if all(isinstance(entry, int) for entry in entries):
        return list(entries)  # type: ignore[arg-type]
    flat = new.vector(vector)
    return [entry if isinstance(entry, int) else new.Gather(flat, at) for at, entry in enumerate(entries)]


def indexing(new: Translator, x: Tensor, begin: Tensor, end: Tensor, strides: Sequence[int], masks: Masks) -> Indexing:
    """Resolves numpy's index expressions, as a StridedSlice encodes them, to the axes of `x`."""
    if masks.ellipsis & (masks.ellipsis - 1):
        raise Error("it has more than one ellipsis")
    found, axis = Indexing([], {}, []), 0
    named = sum(not (masks.ellipsis | masks.new_axis) >> at & 1 for at in range(len(strides)))
    require(new.source, named, "<=", x.rank, "the number of indexed axes")
    for at, (start, stop, step) in enumerate(zip(items(new, begin), items(new, end), strides, strict=True)):
        bits = Masks(*(mask >> at & 1 for mask in masks))
        if bits.ellipsis:
            axis += x.rank - named
            continue
        if bits.new_axis:
            found.new_axes.append(axis - len(found.picks) + len(found.new_axes))
            continue
        if bits.shrink_axis:
            found.picks[axis] = start
        elif not (bits.begin and bits.end and step == 1):
            found.ranges.append(_range(new, x, axis, None if bits.begin else start, None if bits.end else stop, step))
        axis += 1
    return found


def _range(new: Translator, x: Tensor, axis: int, start: Integer | None, end: Integer | None, step: int) -> Range:
    if step > 0:
        return Range(start or 0, dtypes.INT64_MAX if end is None else end, axis, step)
    end = dtypes.INT64_MIN if end is None else min(end, _LAST_SAFE_END) if isinstance(end, int) else end
    if start is None:
        return Range(-1, end, axis, step)
    if not at_least(new.entries(new.vector(start))[0] + x.shape[axis] + (start == -1), 0):
        # A start before the front gives nothing, where ONNX would clamp it to the first element.
        end = new.Where(new.Less(new.Add(new.size(x, axis), start), 0), 0, end)
    return Range(start, end, axis, step)


def ranged(new: Translator, x: Tensor, ranges: Sequence[Range]) -> Tensor:
    if not ranges:
        return x
    starts, ends, axes, steps = zip(*ranges)
    return new.Slice(x, new.vector(*starts), new.vector(*ends), axes, None if set(steps) == {1} else steps)


def strided_slice(
    new: Translator, x: Tensor, begin: Tensor, end: Tensor, strides: Sequence[int], masks: Masks
) -> Tensor:
    ranges, picks, new_axes = indexing(new, x, begin, end, strides, masks)
    x = ranged(new, x, ranges)
    for axis, index in reversed(picks.items()):
        x = new.Gather(x, index, axis=axis)
    return new.unsqueezed(x, new_axes)


def slice_by_size(new: Translator, x: Tensor, begin: Tensor, size: Tensor) -> Tensor:
    """Takes `size` elements from `begin` on. A size of -1 reaches the end."""
    ranges = []
    for axis, (start, count, formula) in enumerate(zip(items(new, begin), items(new, size), new.entries(size))):
        if count == -1:
            end: Integer = dtypes.INT64_MAX
        elif at_least(formula, 0):
            end = new.Add(start, count)
        else:
            end = new.Where(new.Less(count, 0), new.size(x, axis), new.Add(start, count))
        if (start, count) != (0, -1):
            ranges.append(Range(start, end, axis, 1))
    return ranged(new, x, ranges)


def reverse(new: Translator, x: Tensor, axes: list[int]) -> Tensor:
    return ranged(new, x, [Range(-1, dtypes.INT64_MIN, axis, -1) for axis in new.source.axes(x.rank, axes)])


def stack(new: Translator, parts: Sequence[Tensor], axis: int) -> Tensor:
    axis = new.source.axis(parts[0].rank + 1, axis)
    rows = [new.Unsqueeze(part, [axis]) for part in parts]
    return rows[0] if len(rows) == 1 else new.Concat(*rows, axis=axis)


def output_count(new: Translator, parts: int) -> int:
    """Returns the number of parts that an attribute gives, if the node has that many outputs."""
    require(new.source, parts, "==", len(new.source.outputs), "the number of parts")
    return parts


def unstack(new: Translator, x: Tensor, axis: int, count: int) -> list[Tensor]:
    axis = new.source.axis(x.rank, axis)
    require(new.source, x.shape[axis], "==", count, f"the size of axis {axis}")
    return [new.Gather(x, index, axis=axis) for index in range(count)]


def split(new: Translator, x: Tensor, axis: int, count: int, sizes: Tensor | None = None) -> list[Tensor]:
    """Splits into equal parts, or into parts of these sizes, of which one may be -1."""
    axis = new.source.axis(x.rank, axis)
    if sizes is None:
        require(new.source, x.shape[axis] % count, "==", 0, f"what {count} equal parts leave over")
        lengths = new.Expand(new.Div(new.sizes(x, [axis]), count), [count])
    elif not new.is_at_least(lengths := new.vector(sizes), 0):
        rest = new.Sub(new.size(x, axis), new.Add(new.ReduceSum(lengths), 1))
        lengths = new.Where(new.Less(lengths, 0), rest, lengths)
    return [x] if count == 1 else new.node("Split", x, lengths, axis=axis, outputs=count).outputs


def pad(new: Translator, x: Tensor, paddings: Tensor, value: Tensor | None = None, mode: str = "constant") -> Tensor:
    """Pads by a table that has a row for each axis."""
    amounts = items(new, paddings)
    fill = new.number(value, x.dtype) if value else None
    return new.Pad(x, new.vector(*amounts[::2], *amounts[1::2]), fill, mode=mode) if x.rank else x


def mirror_pad(new: Translator, x: Tensor, paddings: Tensor, repeats_edge: bool) -> Tensor:
    """Pads with a reflection. TensorFlow's SYMMETRIC repeats the edge, and REFLECT does not."""
    amounts = items(new, paddings)
    if not repeats_edge or set(amounts) <= {0, 1}:
        return pad(new, x, paddings, mode="edge" if repeats_edge else "reflect")
    for axis, (before, after) in enumerate(zip(amounts[::2], amounts[1::2])):
        if (before, after) != (0, 0):
            size = new.size(x, axis)
            places = new.Range(new.Neg(before), new.Add(size, after), 1)
            mirrored = new.Min(new.Max(places, new.Sub(-1, places)), new.Sub(new.Sub(new.Mul(size, 2), 1), places))
            x = new.Gather(x, mirrored, axis=axis)
    return x


def squeeze(new: Translator, x: Tensor, axes: list[int]) -> Tensor:
    """Drops these axes, or without any, all of size 1."""
    if not axes:
        axes = [at for at, size in enumerate(x.shape) if not at_least(size, 2) and pinned(new.source, size) == 1]
    return new.Squeeze(x, sorted({new.source.axis(x.rank, axis) for axis in axes})) if axes else x


def reshape(new: Translator, x: Tensor, shape: Tensor) -> Tensor:
    """Reshapes to sizes of which one may be -1. A 0 is a size, and copies nothing."""
    shape = new.vector(shape)
    # Beside a -1, a size of 0 is an error anyway.
    is_plain = any(entry == -1 for entry in new.entries(shape)) or new.is_at_least(shape, 1)
    return new.Reshape(x, shape, allowzero=None if is_plain else 1)
