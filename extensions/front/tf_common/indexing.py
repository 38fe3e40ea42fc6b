"""Gathers, scatters, selections and segment reductions."""

from functools import partial, reduce

import numpy as np

from mo.graph import MAX_RANK, Array, DType, Tensor, dtypes
from mo.ops import require

from ...building.basics import moved
from ..translate import Integers, Translator


def gather(new: Translator, x: Tensor, indices: Tensor, axis: int, batch_dims: int = 0) -> Tensor:
    axis, batch_dims = new.source.axis(x.rank, axis), batch_dims + indices.rank * (batch_dims < 0)
    if not batch_dims:
        return new.Gather(x, indices if indices.dtype == dtypes.INT32 else new.cast(indices, dtypes.INT64), axis=axis)
    require(new.source, batch_dims, "<=", min(axis, indices.rank), "the number of batch axes")
    indices = new.cast(indices, dtypes.INT64)
    if x.rank == indices.rank == batch_dims + 1:
        return new.GatherElements(x, indices, axis=axis)
    y = new.GatherND(moved(new, x, axis, batch_dims), new.Unsqueeze(indices, [-1]), batch_dims=batch_dims)
    passed = range(indices.rank, indices.rank + axis - batch_dims)  # the axes between the batch and `axis`
    order = [*range(batch_dims), *passed, *range(batch_dims, indices.rank), *range(passed.stop, y.rank)]
    return new.Transpose(y, perm=order) if passed else y


def gather_nd(new: Translator, x: Tensor, indices: Tensor) -> Tensor:
    return new.GatherND(x, new.cast(indices, dtypes.INT64))


def scatter_nd(new: Translator, indices: Tensor, updates: Tensor, shape: Tensor) -> Tensor:
    """Adds the updates to zeros of this shape."""
    if updates.dtype == dtypes.BOOL:
        return new.cast(scatter_nd(new, indices, new.cast(updates, dtypes.INT32), shape), dtypes.BOOL)
    zeros = new.filled(0, updates.dtype, new.vector(shape))
    return new.ScatterND(zeros, new.cast(indices, dtypes.INT64), updates, reduction="add")


def one_hot(new: Translator, indices: Tensor, depth: Tensor, on: Tensor, off: Tensor, axis: int) -> Tensor:
    """Unlike in ONNX's OneHot, a negative index marks nothing."""
    axis, dtype = new.source.axis(indices.rank + 1, axis), np.promote_types(indices.dtype, dtypes.INT32)
    classes = new.along(new.cast(new.count_to(new.number(depth, dtypes.INT64)), dtype), axis, indices.rank + 1)
    is_hit = new.Equal(new.Unsqueeze(new.cast(indices, dtype), [axis]), classes)
    if on.data is not None and off.data is not None and (on.tolist(), off.tolist()) == ([1], [0]):
        return new.cast(is_hit, on.dtype)
    return new.chosen(is_hit, on, off)


def select_rows(new: Translator, condition: Tensor, then: Tensor, otherwise: Tensor) -> Tensor:
    """The first version of Select, in which a vector chooses along the first axis."""
    return new.chosen(new.along(condition, 0, then.rank) if condition.rank == 1 else condition, then, otherwise)


def coordinates(new: Translator, x: Tensor) -> Tensor:
    """Lists the coordinates of the non-zero elements, one row each."""
    if not x.rank:
        return new.part(coordinates(new, new.Unsqueeze(x, [0])), 1, 0, 0)
    x = new.cast(x, dtypes.BOOL) if x.dtype.itemsize < 4 else x  # ONNX Runtime has few kernels for narrow types
    return new.Transpose(new.NonZero(x), perm=[1, 0])


def top_k(new: Translator, x: Tensor, k: Tensor, index_type: DType = dtypes.INT32) -> tuple[Tensor, Tensor]:
    values, indices = new.node("TopK", x, new.vector(k), axis=-1, outputs=2).outputs
    return values, new.cast(indices, index_type)


def segment_reduce(new: Translator, reduction: str, x: Tensor, ids: Tensor, count: Tensor) -> Tensor:
    """Reduces the rows of each id by `add`, `mul`, `max` or `min`. Rows with a negative id are dropped."""
    limits = np.iinfo(x.dtype) if x.dtype.kind in "iu" else np.finfo(x.dtype)
    start = {"add": 0, "mul": 1, "max": limits.min, "min": limits.max}[reduction]
    ids, count = new.cast(ids, dtypes.INT64), new.number(count, dtypes.INT64)
    length = 0 if count.data is None else count.tolist()[0]
    if x.symbolic is not None and x.rank == ids.rank == 1 and ids.data is not None and 0 < length <= MAX_RANK:
        return _reduced_sizes(new, reduction, x, [np.flatnonzero(ids.array() == at) for at in range(length)], start)
    drops = not (ids.data is not None and (ids.array() >= 0).all())
    if drops:  # into a spare row
        ids = new.Where(new.Less(ids, 0), count, ids)
    shape = new.vector(new.Add(count, 1) if drops else count, new.sizes(x, range(ids.rank, x.rank)))
    y = new.ScatterND(new.filled(start, x.dtype, shape), new.Unsqueeze(ids, [-1]), x, reduction=reduction)
    return new.part(y, 0, 0, -1) if drops else y


def _reduced_sizes(new: Translator, reduction: str, x: Tensor, groups: list[Array], start: int) -> Tensor:
    """Reduces sizes one by one, which keeps their formulas."""
    op = partial(new.call, reduction.title())
    parts = [[new.Gather(x, [at]) for at in group.tolist()] or [new.constant([start], x.dtype)] for group in groups]
    return new.Concat(*(reduce(op, terms) for terms in parts), axis=0)


def segment_count(new: Translator, sorted_ids: Tensor) -> Tensor:
    """Returns the last id plus 1, or 0 if there is none."""
    return new.Add(new.Gather(new.Concat([-1], new.cast(sorted_ids, dtypes.INT64), axis=0), -1), 1)


def reverse_sequence(new: Translator, x: Tensor, lengths: Tensor, sequence_axis: int, batch_axis: int) -> Tensor:
    first = new.source.axes(x.rank, [batch_axis, sequence_axis])
    order = [*first, *(axis for axis in range(x.rank) if axis not in first)]
    y = new.ReverseSequence(new.Transpose(x, perm=order), new.cast(lengths, dtypes.INT64), batch_axis=0, time_axis=1)
    return new.Transpose(y, perm=np.argsort(order).tolist())


def sparse_to_dense(new: Translator, indices: Tensor, shape: Integers, values: Tensor, default: Tensor) -> Tensor:
    rows = new.cast(indices if indices.rank == 2 else new.Reshape(indices, [-1, 1]), dtypes.INT64)
    return new.ScatterND(new.filled(default, default.dtype, shape), rows, new.Expand(values, new.sizes(rows, [0])))


def select(new: Translator, condition: Tensor, then: Tensor, otherwise: Tensor) -> Tensor:
    return new.chosen(condition, then, otherwise)
