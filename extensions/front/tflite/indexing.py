"""Gathers, scatters, selections and lookups."""

import numpy as np

from mo.errors import Error
from mo.graph import Tensor, dtypes
from mo.symbolic import same

from ..tf_common import indexing
from ..tf_common.slicing import items, stack
from .quantization import codes_of, dequantized
from .translator import Translator, translation

_SEGMENTS = {
    f"UNSORTED_SEGMENT_{name}": how for name, how in (("SUM", "add"), ("PROD", "mul"), ("MAX", "max"), ("MIN", "min"))
}

translation("GATHER_ND")(indexing.gather_nd)
translation("SCATTER_ND")(indexing.scatter_nd)
translation("SPARSE_TO_DENSE", ignores="validate_indices")(indexing.sparse_to_dense)
translation("WHERE")(indexing.coordinates)


@translation("GATHER")
def gather(new: Translator, x: Tensor, indices: Tensor, *, axis: int, batch_dims: int) -> Tensor:
    return indexing.gather(new, x, indices, axis, batch_dims)


@translation("EMBEDDING_LOOKUP")
def embedding_lookup(new: Translator, ids: Tensor, table: Tensor) -> Tensor:
    """Of a quantised table, it dequantises only the rows that are looked up."""
    found = codes_of(new.weights(1)) if dtypes.is_float(new.declared_type(table.dtype)) else None
    if found is None or found[1].axis:
        return new.Gather(table if found is None else new.weights(1), ids)
    codes, given = found
    if dtypes.bits(codes.dtype) < 8:  # no runtime gathers packed codes
        return new.Gather(new.weights(1), ids)
    if given.is_per_tensor:
        return dequantized(new, new.Gather(codes, ids), given)
    scales = given.scale.reshape(-1, *[1] * (codes.rank - 1))
    return new.Mul(new.cast(new.Gather(codes, ids), dtypes.FLOAT32), new.Gather(scales, ids))


@translation("DYNAMIC_UPDATE_SLICE")
def dynamic_update_slice(new: Translator, x: Tensor, update: Tensor, starts: Tensor) -> Tensor:
    """The starts are clamped, so that the update lies within `x`."""
    axes = range(max((axis + 1 for axis in range(x.rank) if not same(x.shape[axis], update.shape[axis])), default=0))
    if not axes:
        return update
    places = []
    for axis, start in zip(axes, items(new, starts)):
        first = new.Max(new.Min(start, new.Sub(new.size(x, axis), new.size(update, axis))), 0)
        along = new.along(new.Add(new.count_to(new.size(update, axis)), first), axis, len(axes))
        places.append(new.Expand(along, new.sizes(update, axes)))
    return new.ScatterND(x, stack(new, places, -1), update)


@translation("SELECT", "SELECT_V2")
def select(new: Translator, condition: Tensor, then: Tensor, otherwise: Tensor) -> Tensor:
    """Among single elements, LiteRT takes the result's rank from the file."""
    y = (indexing.select_rows if new.operator == "SELECT" else indexing.select)(new, condition, then, otherwise)
    declared = new.source.output.declared
    shape = (declared and declared.shape) or ()
    is_single = y.size == 1 and set(shape) <= {1, None}
    return new.reshaped(y, *[1] * len(shape)) if is_single and y.rank != len(shape) else y


@translation("ONE_HOT")
def one_hot(new: Translator, indices: Tensor, depth: Tensor, on: Tensor, off: Tensor, *, axis: int) -> Tensor:
    return indexing.one_hot(new, indices, depth, on, off, axis)


@translation("TOPK_V2")
def top_k(new: Translator, x: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
    return indexing.top_k(new, x, k, dtypes.INT64)


@translation("UNIQUE", ignores="index_type")
def unique(new: Translator, x: Tensor) -> tuple[Tensor, Tensor]:
    """ONNX Runtime has a kernel for few integer types."""
    values, _, places = new.node(
        "Unique", new.cast(x, dtypes.INT64) if x.dtype.kind in "iu" else x, sorted=0, outputs=3
    ).outputs
    return new.cast(values, x.dtype), places


@translation(*_SEGMENTS)
def unsorted_segments(new: Translator, x: Tensor, ids: Tensor, count: Tensor) -> Tensor:
    return indexing.segment_reduce(new, _SEGMENTS[new.operator], x, ids, count)


@translation("SEGMENT_SUM")
def segment_sum(new: Translator, x: Tensor, ids: Tensor) -> Tensor:
    return indexing.segment_reduce(new, "add", x, ids, indexing.segment_count(new, ids))


@translation("MATRIX_DIAG")
def matrix_diag(new: Translator, diagonal: Tensor) -> Tensor:
    count = new.count_to(new.size(diagonal, diagonal.rank - 1))
    is_diagonal = new.Equal(new.Unsqueeze(count, [1]), count)
    return new.chosen(is_diagonal, new.Unsqueeze(diagonal, [-1]), new.number(0, diagonal.dtype))


@translation("MATRIX_SET_DIAG")
def matrix_set_diag(new: Translator, x: Tensor, diagonal: Tensor) -> Tensor:
    rows, columns = (new.count_to(new.size(x, axis)) for axis in (x.rank - 2, x.rank - 1))
    spread = new.Gather(diagonal, new.Min(columns, new.Sub(new.size(diagonal, x.rank - 2), 1)), axis=-1)
    return new.chosen(new.Equal(new.Unsqueeze(rows, [1]), columns), new.Unsqueeze(spread, [-2]), x)


@translation("HASHTABLE_LOOKUP")
def hashtable_lookup(new: Translator, wanted: Tensor, keys: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """A key that is missing gives zeros."""
    matches = new.cast(new.Equal(new.Unsqueeze(wanted, [1]), keys), dtypes.INT32)
    is_found = new.cast(new.ReduceMax(matches, [1], keepdims=0), dtypes.BOOL)
    found = new.Gather(rows, new.ArgMax(matches, axis=1, keepdims=0))
    return indexing.select_rows(new, is_found, found, new.number(0, rows.dtype)), new.cast(is_found, np.dtype(np.uint8))


@translation("HASHTABLE_FIND")
def hashtable_find(new: Translator, keys: Tensor, values: Tensor, wanted: Tensor, default: Tensor) -> Tensor:
    """The reader has put the table's contents in the place of its handle. The first of equal keys counts."""
    table = dict(reversed(list(zip(keys.tolist(), values.tolist(), strict=True))))
    if {keys.dtype, values.dtype} != {dtypes.INT64, dtypes.STRING}:
        raise Error("its table maps neither strings to int64, nor int64 to strings")
    sides = (table, table.values()) if keys.dtype == dtypes.STRING else (table.values(), table)
    fallback = {"default_string" if values.dtype == dtypes.STRING else "default_int64": default.tolist()[0]}
    return new.call("ai.onnx.ml::CategoryMapper", wanted, cats_strings=[*sides[0]], cats_int64s=[*sides[1]], **fallback)


@translation("HASHTABLE_SIZE")
def hashtable_size(new: Translator, keys: Tensor, values: Tensor) -> Tensor:
    return new.vector(len(set(keys.tolist())))
