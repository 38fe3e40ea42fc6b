"""Substitutes for data movement, and for the ranks and options that a device lacks."""

from itertools import groupby
from math import prod

import numpy as np

from mo.back.tflite.builtins import become, builtin, name_of
from mo.graph import Node, Tensor, dtypes
from mo.ops import pinned
from mo.rewrite import Builder, Replacement
from mo.schemas.tflite import VALID

from ....building.basics import unsqueeze
from ..fusion import again
from .gpu import SLICES_AND_PADS
from .micro import MOST_JOINED
from .substitution import substitute

_MOST_RUNS = 64  # of consecutive indices, each of which becomes a slice
_ACTIVATIONS = {1: (0.0, np.inf), 2: (-1.0, 1.0), 3: (0.0, 6.0)}


def _sizes(node: Node, x: Tensor) -> list[int]:
    return [pinned(node, size) for size in x.shape]


def _at_rank(new: Builder, x: Tensor, rank: int) -> Tensor:
    return unsqueeze(new, x, range(rank - x.rank))


@substitute("TILE")
def tile_by_doubling(node: Node, new: Builder) -> Replacement:
    x = node.input(0)
    for axis, count in enumerate(node.input(1).tolist()):
        doubled = [x]
        while 2 ** len(doubled) <= count:
            doubled.append(new.Concat(doubled[-1], doubled[-1], axis=axis))
        x = new.Concat(*(part for bit, part in enumerate(doubled) if count >> bit & 1), axis=axis)
    return x


@substitute("BROADCAST_TO FILL")
def broadcast_by_tiling(node: Node, new: Builder) -> Replacement:
    x = _at_rank(new, node.input(int(name_of(node) == "FILL")), node.output.rank)
    return new.Tile(x, [wanted // own for wanted, own in zip(_sizes(node, node.output), _sizes(node, x))])


@substitute("CONCATENATION")
def join_in_groups(node: Node, new: Builder) -> Replacement:
    parts, axis = node.inputs, node.attrs["axis"]
    if len(parts) <= MOST_JOINED:
        return None
    groups = (parts[start : start + MOST_JOINED] for start in range(0, len(parts), MOST_JOINED))
    return new.Concat(*(new.Concat(*group, axis=axis) for group in groups), axis=axis)


@substitute("GATHER")
def gather_by_a_vector(node: Node, new: Builder) -> Replacement:
    """Flattens the indices, or turns constant ones into slices."""
    (x, indices), axis = node.inputs, node.attrs["axis"]
    if prod(_sizes(node, indices)[: node.attrs.get("batch_dims", 0)]) > 1:
        return None
    if indices.rank != 1 or node.attrs.get("batch_dims"):
        # A builtin, since the lowering of Gather would wrap negative indices a second time.
        flat, shape = new.Reshape(indices, [-1]), (*x.shape[:axis], indices.size, *x.shape[axis + 1 :])
        picked = builtin(new, "GATHER", x.dtype, shape, x, flat, axis=axis, batch_dims=0)
        return new.Reshape(picked, _sizes(node, node.output))
    if indices.data is None:
        return None
    runs = [[index for _, index in run] for _, run in groupby(enumerate(indices.tolist()), lambda at: at[1] - at[0])]
    if not 0 < len(runs) <= _MOST_RUNS:
        return None
    return new.Concat(*(new.Slice(x, run[:1], [run[-1] + 1], [axis]) for run in runs), axis=axis)


@substitute(*SLICES_AND_PADS)
def at_rank_four(node: Node, new: Builder) -> Replacement:
    x, missing = node.input(0), 4 - node.input(0).rank
    if missing < 2:
        return None
    options, shape = dict(node.attrs), _sizes(node, node.output)
    if name_of(node) == "STRIDED_SLICE":
        others = [[*[first] * missing, *bounds.tolist()] for first, bounds in zip((0, 1, 1), node.inputs[1:])]
        operands = [*map(new.constant, others)]
        options["end_mask"] <<= missing
    else:
        operands = [new.constant(np.pad(node.input(1).array(), [(missing, 0), (0, 0)])), *node.inputs[2:]]
    wide = builtin(new, name_of(node), x.dtype, [*[1] * missing, *shape], _at_rank(new, x, 4), *operands, **options)
    return new.Reshape(wide, shape)


@substitute("STRIDED_SLICE")
def slice_axis_by_axis(node: Node, new: Builder) -> Replacement:
    """Slices one axis at a time, so that the others can merge, and gathers where it takes steps."""
    x, (starts, _, steps) = node.input(0), (bounds.tolist() for bounds in node.inputs[1:])
    if x.rank <= 4 and set(steps) == {1}:
        return None
    for axis, (start, step, count) in enumerate(zip(starts, steps, _sizes(node, node.output))):
        shape = _sizes(node, x)
        if (start, step, count) != (0, 1, shape[axis]):
            rows, first = new.Reshape(x, [prod(shape[:axis]), shape[axis], -1]), start % shape[axis]
            if step == 1:
                part = new.Slice(rows, [first], [first + count], [1])
            else:
                part = new.Gather(rows, first + step * np.arange(count), axis=1)
            x = new.Reshape(part, [*shape[:axis], count, *shape[axis + 1 :]])
    return x


@substitute("PAD PADV2 MIRROR_PAD")
def pad_axis_by_axis(node: Node, new: Builder) -> Replacement:
    x, shape = node.input(0), _sizes(node, node.input(0))
    if x.rank <= 4:
        return None
    for axis, pair in enumerate(node.input(1).array().tolist()):
        if any(pair):
            rows = new.Reshape(x, [1, prod(shape[:axis]), shape[axis], -1])
            shape[axis] += sum(pair)
            padded, pairs = (*rows.shape[:2], shape[axis], rows.shape[3]), [[0, 0], [0, 0], pair, [0, 0]]
            x = builtin(new, name_of(node), x.dtype, padded, rows, np.array(pairs), *node.inputs[2:], **node.attrs)
    return new.Reshape(x, shape)


@substitute("RESHAPE")
def merge_reshapes(node: Node, new: Builder) -> Replacement:
    inner = node.input(0).made_by("tfl::RESHAPE")
    return new.Reshape(inner.input(0), _sizes(node, node.output)) if inner else None


@substitute("TRANSPOSE")
def transpose_axis_by_axis(node: Node, new: Builder) -> Replacement:
    """Moves one axis at a time, which takes rank 4 whatever the tensor's is."""
    x, order = node.input(0), node.input(1).tolist()
    sizes, now = _sizes(node, x), list(range(x.rank))
    if x.rank <= 4:
        return None
    for place, axis in enumerate(order):
        at = now.index(axis)
        groups = [prod(sizes[other] for other in group) for group in (now[:place], now[place:at], [axis])]
        if 1 not in groups[1:]:
            x = new.Transpose(new.Reshape(x, [*groups, -1]), perm=[0, 2, 1, 3])
        now.insert(place, now.pop(at))
    return new.Reshape(x, _sizes(node, node.output))


@substitute("ADD MUL")
def at_equal_ranks(node: Node, new: Builder) -> Replacement:
    if len({x.rank for x in node.inputs}) == 1 or min(x.rank for x in node.inputs) < 2:
        return None
    return again(new, node, *(_at_rank(new, x, node.output.rank) for x in node.inputs))


@substitute("SELECT_V2")
def select_among_whole_tensors(node: Node, new: Builder) -> Replacement:
    shape = _sizes(node, node.output)
    if not dtypes.is_float(node.output.dtype) or all(x.size == 1 or _sizes(node, x) == shape for x in node.inputs):
        return None
    return become(node, new, "SELECT_V2", *(x if x.size == 1 else new.Expand(x, shape) for x in node.inputs))


@substitute("TRANSPOSE_CONV")
def unfuse_activation(node: Node, new: Builder) -> Replacement:
    if "activation" not in node.attrs or not dtypes.is_float(node.output.dtype):
        return None
    options = dict(node.attrs)
    limits = _ACTIVATIONS[options.pop("activation")]
    return new.Clip(become(node, new, "TRANSPOSE_CONV", *node.inputs, **options), *limits)


@substitute("DEPTH_TO_SPACE SPACE_TO_DEPTH")
def blocks_by_transposing(node: Node, new: Builder) -> Replacement:
    x, side = node.input(0), node.attrs["block_size"]
    batch, height, width, _ = _sizes(node, x if name_of(node) == "DEPTH_TO_SPACE" else node.output)
    inner = (width, side) if name_of(node) == "DEPTH_TO_SPACE" else (side, width)
    turned = new.Transpose(new.Reshape(x, [batch * height, *inner, -1]), perm=[0, 2, 1, 3])
    return new.Reshape(turned, _sizes(node, node.output))


@substitute("CONV_3D")
def convolve_plane_by_plane(node: Node, new: Builder) -> Replacement:
    """Sums a 2D convolution for each depth of the filter, with the planes as the batch."""
    (x, filters, bias), options = node.inputs, node.attrs
    (_, depth, *plane), (batch, count, *result) = _sizes(node, x), _sizes(node, node.output)
    taps, stride, dilation = pinned(node, filters.shape[0]), options["stride_d"], options["dilation_d"]
    padding = 0 if options["padding"] == VALID else max((count - 1) * stride + (taps - 1) * dilation + 1 - depth, 0)
    rows = new.Pad(new.Reshape(x, [batch, depth, 1, -1]), [padding // 2, padding - padding // 2], None, [1])
    flat = {name: value for name, value in options.items() if not name.endswith("_d") and name != "activation"}
    total = bias
    for tap in range(taps):
        planes = new.Slice(rows, [tap * dilation], [tap * dilation + (count - 1) * stride + 1], [1], [stride])
        weights = new.Transpose(new.Gather(filters, tap), perm=[3, 0, 1, 2])
        operands = new.Reshape(planes, [-1, *plane]), weights, np.zeros(result[-1], np.float32)
        total = new.Add(builtin(new, "CONV_2D", x.dtype, [batch * count, *result], *operands, **flat), total)
    total = new.Clip(total, *_ACTIVATIONS[options["activation"]]) if "activation" in options else total
    return new.Reshape(total, [batch, count, *result])
