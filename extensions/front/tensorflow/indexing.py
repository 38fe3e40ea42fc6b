"""Gathers, scatters, searches and segment reductions."""

from functools import reduce

import numpy as np

from mo.graph import ABSENT, DType, Tensor, dtypes
from mo.ops import require

from ...building.basics import number
from ..tf_common import arithmetic, indexing, slicing
from ..translate import Translator
from .table import translation

_SCATTERS = {"Update": "none", "Add": "add", "Sub": "add", "Max": "max", "Min": "min"}
_SEGMENTS = {"Sum": "add", "Prod": "mul", "Max": "max", "Min": "min"}

translation("GatherNd", "ResourceGatherNd")(indexing.gather_nd)
translation("ScatterNd")(indexing.scatter_nd)
translation("SparseToDense")(indexing.sparse_to_dense)
translation("Where")(indexing.coordinates)
translation("Bucketize")(arithmetic.bucketize)


@translation("Gather", "GatherV2")
def gather(new: Translator, x: Tensor, indices: Tensor, axis: int = 0, *, batch_dims: int = 0) -> Tensor:
    return indexing.gather(new, x, indices, axis, batch_dims)


@translation("ResourceGather")
def gather_variable(new: Translator, x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    return indexing.gather(new, x, indices, batch_dims + indices.rank * (batch_dims < 0), batch_dims)


@translation(*(f"TensorScatter{kind}" for kind in _SCATTERS))
def scatter_into(new: Translator, x: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    kind = new.operator.removeprefix("TensorScatter")
    updates = new.Neg(updates) if kind == "Sub" else updates
    return new.ScatterND(x, new.cast(indices, dtypes.INT64), updates, reduction=_SCATTERS[kind])


@translation("OneHot")
def one_hot(new: Translator, indices: Tensor, depth: Tensor, on: Tensor, off: Tensor, *, axis: int = -1) -> Tensor:
    return indexing.one_hot(new, indices, depth, on, off, axis)


@translation("TopK", "TopKV2", ignores="sorted")
def top_k(new: Translator, x: Tensor, k: Tensor, *, index_type: DType = dtypes.INT32) -> tuple[Tensor, Tensor]:
    return indexing.top_k(new, x, k, index_type)


@translation("InTopKV2")
def in_top_k(new: Translator, scores: Tensor, targets: Tensor, k: Tensor) -> Tensor:
    """A target out of range is not in the top, and nor is any in a row with an infinity or a NaN."""
    targets = new.cast(targets, dtypes.INT64)
    within = new.Min(new.Max(targets, 0), new.Sub(new.size(scores, 1), 1))
    own = new.GatherElements(scores, new.Unsqueeze(within, [1]), axis=1)
    better = new.ReduceSum(new.cast(new.Greater(scores, own), k.dtype), [1], keepdims=0)
    is_finite = arithmetic.reduce(new, "ReduceMin", new.Less(new.Abs(scores), np.inf), [1], keep_dims=False)
    return new.And(new.Less(better, k), new.And(new.Equal(within, targets), is_finite))


@translation("ReverseSequence")
def reverse_sequence(new: Translator, x: Tensor, lengths: Tensor, *, seq_dim: int, batch_dim: int = 0) -> Tensor:
    return indexing.reverse_sequence(new, x, lengths, seq_dim, batch_dim)


@translation("Unique", "UniqueWithCounts")
def unique(new: Translator, x: Tensor, *, out_idx: DType = dtypes.INT32) -> tuple[Tensor, ...]:
    wide = new.cast(x, dtypes.INT64) if dtypes.is_integer(x.dtype) else x  # ONNX Runtime has no kernel for int32
    values, _, *numbers = new.node("Unique", wide, sorted=0, outputs=4).outputs
    return new.cast(values, x.dtype), *(new.cast(each, out_idx) for each in numbers)


@translation("ListDiff")
def list_difference(new: Translator, x: Tensor, y: Tensor, *, out_idx: DType = dtypes.INT32) -> tuple[Tensor, Tensor]:
    matches = new.ReduceSum(new.cast(new.Equal(new.Unsqueeze(x, [1]), y), dtypes.INT64), [1], keepdims=0)
    places = new.Squeeze(new.NonZero(new.Equal(matches, 0)), [0])
    return new.Gather(x, places), new.cast(places, out_idx)


@translation("LowerBound", "UpperBound")
def search_sorted(new: Translator, rows: Tensor, values: Tensor, *, out_type: DType = dtypes.INT32) -> Tensor:
    rows, values = new.Unsqueeze(rows, [1]), new.Unsqueeze(values, [2])
    is_before = new.Less(rows, values) if new.operator == "LowerBound" else new.Not(new.Less(values, rows))
    return new.ReduceSum(new.cast(is_before, out_type), [2], keepdims=0)


@translation("Bincount", "DenseBincount")
def bincount(new: Translator, ids: Tensor, size: Tensor, weights: Tensor, *, binary_output: bool = False) -> Tensor:
    """Empty weights count as ones. DenseBincount counts each row of a matrix apart."""
    if weights.size == 0 or binary_output:
        weights = new.filled(1, weights.dtype, new.Shape(ids))
    else:
        require(new.source, weights.size, "==", ids.size, "the number of weights")
    if new.operator == "Bincount":
        ids, weights = new.Reshape(ids, [-1]), new.Reshape(weights, [-1])
    size = new.cast(size, dtypes.INT64)
    zeros = new.filled(0, weights.dtype, new.vector(new.sizes(ids, range(ids.rank - 1)), new.Add(size, 1)))
    sums = new.ScatterElements(zeros, new.Min(new.cast(ids, dtypes.INT64), size), weights, axis=-1, reduction="add")
    counts = new.part(sums, -1, 0, -1)
    return new.Min(counts, number(new, 1, counts)) if binary_output else counts


@translation(*(f"UnsortedSegment{kind}" for kind in _SEGMENTS))
def unsorted_segments(new: Translator, x: Tensor, ids: Tensor, count: Tensor) -> Tensor:
    return indexing.segment_reduce(new, _SEGMENTS[new.operator.removeprefix("UnsortedSegment")], x, ids, count)


@translation(*(f"Segment{kind}" for kind in (*_SEGMENTS, "Mean")))
def segments(new: Translator, x: Tensor, ids: Tensor) -> Tensor:
    return _segments(new, x, ids, indexing.segment_count(new, ids))


@translation(
    *(f"SparseSegment{kind}{end}" for kind in ("Sum", "Mean", "SqrtN") for end in ("", "WithNumSegments")),
    ignores="sparse_gradient",
)
def sparse_segments(new: Translator, x: Tensor, indices: Tensor, ids: Tensor, count: Tensor = ABSENT) -> Tensor:
    return _segments(new, new.Gather(x, indices), ids, count or indexing.segment_count(new, ids))


def _segments(new: Translator, x: Tensor, ids: Tensor, count: Tensor) -> Tensor:
    """An empty segment gives 0, or 1 in a product."""
    kind = new.operator.removesuffix("WithNumSegments").rpartition("Segment")[2]
    y = indexing.segment_reduce(new, _SEGMENTS.get(kind, "add"), x, ids, count)
    if kind in ("Sum", "Prod"):
        return y
    sizes = new.along(
        indexing.segment_reduce(new, "add", new.filled(1, x.dtype, new.Shape(ids)), ids, count), 0, y.rank
    )
    if kind in ("Max", "Min"):
        return new.Where(new.Equal(sizes, number(new, 0, x)), number(new, 0, x), y)
    sizes = new.Max(sizes, number(new, 1, x))
    return new.Div(y, new.Sqrt(sizes) if kind == "SqrtN" else sizes)


@translation("DynamicPartition")
def partition(new: Translator, x: Tensor, ids: Tensor, *, num_partitions: int) -> tuple[Tensor, ...]:
    require(new.source, len(new.source.outputs), "==", num_partitions, "the number of outputs")
    rows, ids = _rows(new, x, ids), new.Reshape(ids, [-1])
    places = (new.Squeeze(new.NonZero(new.Equal(ids, np.int32(id_))), [0]) for id_ in range(num_partitions))
    return tuple(new.Gather(rows, each) for each in places)


@translation("DynamicStitch", "ParallelDynamicStitch")
def stitch(new: Translator, *operands: Tensor) -> Tensor:
    """The first half of the operands are the indices of the second half's rows. A later part overwrites."""
    half = len(operands) // 2
    places = [new.Reshape(new.cast(ids, dtypes.INT64), [-1, 1]) for ids in operands[:half]]
    parts = [_rows(new, x, ids) for ids, x in zip(operands, operands[half:])]
    count = new.Add(new.ReduceMax(new.Concat(np.array([[-1]]), *places, axis=0), keepdims=0), 1)
    zeros = new.filled(0, parts[0].dtype, new.vector(count, new.sizes(parts[0], range(1, parts[0].rank))))
    return reduce(lambda y, pair: new.ScatterND(y, *pair), zip(places, parts), zeros)


def _rows(new: Translator, x: Tensor, ids: Tensor) -> Tensor:
    """Merges the axes that `ids` has into one."""
    return slicing.reshape(new, x, new.vector(new.Size(ids), new.sizes(x, range(ids.rank, x.rank))))
