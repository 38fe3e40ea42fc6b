"""Substitutes for reductions, sorting and scatters."""

from itertools import pairwise

import numpy as np

from mo.back.tflite.builtins import become, name_of
from mo.graph import Node, Tensor, dtypes
from mo.ops import extremes, pinned
from mo.rewrite import Builder, Replacement

from ....building.basics import along, cast, moved, number, unsqueeze
from .substitution import substitute

EXACT_IN_FLOATS = 2**24
_LARGEST = float(np.finfo(np.float32).max)  # REDUCE_MAX and REDUCE_MIN start from it, and so may miss an infinity
_MOST_RANKED = 128  # each takes a search of its own
_MOST_COMPARED = 2**20  # elements, in a scatter that compares every update with every position
_SEGMENTS = {"MAX": ("Max", -np.inf), "MIN": ("Min", np.inf), "SUM": ("Sum", 0.0), "PROD": ("Prod", 1.0)}


def fits_floats(x: Tensor) -> bool:
    """Whether float32 holds each element exactly."""
    while source := x.made_by("tfl::CAST", "tfl::RESHAPE", "tfl::TRANSPOSE", "tfl::STRIDED_SLICE"):
        if dtypes.is_float(source.input(0).dtype):
            break
        x = source.input(0)
    if dtypes.is_float(x.dtype) or x.dtype.itemsize < 4 or x.made_by("tfl::ARG_MAX", "tfl::ARG_MIN"):
        return True
    known = extremes(x)
    return known is not None and all(isinstance(end, int) and abs(end) <= EXACT_IN_FLOATS for end in known)


@substitute("REDUCE_ANY REDUCE_ALL")
def logical_reduction(node: Node, new: Builder) -> Replacement:
    x, axes = node.inputs
    op = "ReduceMax" if name_of(node) == "REDUCE_ANY" else "ReduceMin"
    found = new.call(op, cast(new, x, dtypes.FLOAT32), axes.tolist(), keepdims=int(node.attrs["keep_dims"]))
    return new.Greater(found, 0.5)


@substitute("REDUCE_PROD")
def product_by_halves(node: Node, new: Builder) -> Replacement:
    x = node.input(0)
    for axis in node.input(1).tolist():
        while (length := pinned(node, x.shape[axis])) > 1:
            x = new.Pad(x, [0, 1], number(new, 1, x), [axis]) if length % 2 else x
            x = new.Mul(*(new.Slice(x, [a], [b], [axis]) for a, b in pairwise((0, -(-length // 2), length + 1))))
    return new.Reshape(x, [pinned(node, size) for size in node.output.shape])


@substitute("ARG_MAX ARG_MIN")
def position_of_extreme(node: Node, new: Builder) -> Replacement:
    x, (axis,) = node.input(0), node.input(1).tolist()
    if x.dtype != dtypes.FLOAT32 or pinned(node, x.shape[axis]) > EXACT_IN_FLOATS:
        return None
    is_max = name_of(node) == "ARG_MAX"
    x = new.Max(x, -_LARGEST) if is_max else new.Min(x, _LARGEST)
    best = new.call("ReduceMax" if is_max else "ReduceMin", x, [axis])
    first = _first_marked(node, new, cast(new, new.Equal(x, best), x.dtype), axis)
    return cast(new, new.Squeeze(first, [axis]), node.output.dtype)


def _first_marked(node: Node, new: Builder, marks: Tensor, axis: int) -> Tensor:
    """Returns the position of the first 1 among zeros, as a float."""
    length = pinned(node, marks.shape[axis])
    remaining = along(new, new.constant(length - np.arange(length), marks.dtype), axis, marks.rank)
    return new.Sub(float(length), new.ReduceMax(new.Mul(marks, remaining), [axis]))


@substitute("TOPK_V2")
def repeated_search(node: Node, new: Builder) -> Replacement:
    """Searches once for each result. Of equal elements the first wins, as in the kernel."""
    given, count = node.input(0), pinned(node, node.output.shape[-1])
    if not (0 < count <= _MOST_RANKED and fits_floats(given)):
        return None
    x = new.Max(cast(new, given, dtypes.FLOAT32), -_LARGEST)
    places = new.constant(np.arange(pinned(node, x.shape[-1])), x.dtype)
    free, values, indices = new.constant(np.ones(places.static_shape or ()), x.dtype), [], []
    for _ in range(count):
        values.append(new.ReduceMax(x, [-1]))
        is_best = cast(new, new.Equal(x, values[-1]), x.dtype)
        indices.append(_first_marked(node, new, new.Mul(is_best, free), x.rank - 1))
        is_taken = new.Equal(places, indices[-1])
        x, free = new.Where(is_taken, -_LARGEST, x), new.Where(is_taken, 0.0, free)
    return [cast(new, new.Concat(*parts, axis=-1), y.dtype) for parts, y in zip((values, indices), node.outputs)]


@substitute("CUMSUM")
def plain_cumulative_sum(node: Node, new: Builder) -> Replacement:
    x, (axis,) = node.input(0), node.input(1).tolist()
    if not dtypes.is_float(x.dtype) or not any(node.attrs.values()):
        return None
    order = np.arange(pinned(node, x.shape[axis]))[::-1].copy()
    x = new.Gather(x, order, axis=axis) if node.attrs["reverse"] else x
    if node.attrs["exclusive"]:
        x = new.Slice(new.Pad(x, [1, 0], None, [axis]), [0], [-1], [axis])
    sums = new.CumSum(x, axis)
    return new.Gather(sums, order, axis=axis) if node.attrs["reverse"] else sums


@substitute("SCATTER_ND", *(f"UNSORTED_SEGMENT_{kind}" for kind in _SEGMENTS))
def scatter_by_comparing(node: Node, new: Builder) -> Replacement:
    """Reduces, for each position, the updates that name it."""
    is_scatter, y = name_of(node) == "SCATTER_ND", node.output
    updates, places = node.inputs[1::-1] if is_scatter else node.inputs[:2]
    op, neutral = _SEGMENTS["SUM" if is_scatter else name_of(node).rpartition("_")[2]]
    count = pinned(node, y.shape[0])
    if count * pinned(node, updates.size) > _MOST_COMPARED or not fits_floats(updates):
        return None
    if op in ("Sum", "Prod") and not dtypes.is_float(y.dtype):
        return None
    named = new.Equal(new.Reshape(cast(new, places, dtypes.FLOAT32), [-1, 1]), np.arange(count, dtype=np.float32))
    rows = new.Reshape(cast(new, updates, dtypes.FLOAT32), [pinned(node, updates.shape[0]), 1, -1])
    found = new.call(f"Reduce{op}", new.Where(unsqueeze(new, named, [2]), rows, neutral), [0], keepdims=0)
    return cast(new, new.Reshape(found, [pinned(node, size) for size in y.shape]), y.dtype)


@substitute("BATCH_MATMUL")
def plain_product(node: Node, new: Builder) -> Replacement:
    """Builds the builtin itself, because the lowering of MatMul would absorb the Transpose again."""
    a, b = node.inputs
    if not dtypes.is_float(a.dtype):
        return None
    if node.attrs["adj_y"]:
        return become(node, new, "BATCH_MATMUL", a, moved(new, b, -1, -2), adj_x=False, adj_y=False)
    if a.is_constant and a.rank == 2:
        return moved(new, new.MatMul(moved(new, b, -1, -2), a.array().T.copy()), -1, -2)
    return None
