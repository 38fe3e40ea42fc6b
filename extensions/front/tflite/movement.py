"""Operators that reshape, slice, join and pad."""

from contextlib import suppress

import numpy as np

from mo.errors import Error
from mo.graph import ABSENT, Tensor, Unknown, dtypes

from ..tf_common import blocks, slicing
from ..tf_common.indexing import reverse_sequence
from ..translate import Integers, MaybeComplex, is_complex, one_of
from .loops import with_row_replaced
from .translator import Translator, translation

translation("REVERSE_V2")(slicing.reverse)
translation("SPACE_TO_BATCH_ND")(blocks.space_to_batch)
translation("BATCH_TO_SPACE_ND")(blocks.batch_to_space)


@translation("RESHAPE")
def reshape(new: Translator, x: MaybeComplex, shape: Tensor = ABSENT, *, new_shape: list[int]) -> Tensor:
    """LiteRT takes the option unless the operand is a vector of int32. Old files spell a scalar as `[0]`."""
    if not shape or shape.rank != 1 or (shape.dtype != dtypes.INT32 and new_shape):
        shape = new.vector(*([] if new_shape == [0] else new_shape))
    return slicing.reshape(new, x, new.vector(shape, 2) if is_complex(x) else shape)


@translation("SQUEEZE")
def squeeze(new: Translator, x: MaybeComplex, *, axes: list[int]) -> Tensor:
    return slicing.squeeze(new, x, [new.source.axis(x.rank - is_complex(x), axis) for axis in axes])


@translation("EXPAND_DIMS")
def expand_dims(new: Translator, x: MaybeComplex, axis: int) -> Tensor:
    return new.Unsqueeze(x, [new.source.axis(x.rank + 1 - is_complex(x), axis)])


@translation("TRANSPOSE")
def transpose(new: Translator, x: MaybeComplex, perm: list[int]) -> Tensor:
    order = new.source.axes(x.rank - is_complex(x), perm)
    return new.Transpose(x, perm=[*order, len(order)] if is_complex(x) else order) if order else x


@translation("BROADCAST_TO")
def broadcast_to(new: Translator, x: Tensor, sizes: Integers) -> Tensor:
    return new.Expand(x, sizes)


@translation("TILE")
def tile(new: Translator, x: Tensor, repeats: Integers) -> Tensor:
    return new.Tile(x, repeats)


@translation("CONCATENATION")
def concatenation(new: Translator, *parts: Tensor, axis: int, activation: int) -> Tensor:
    one_of("fused activation", activation, {0: None})  # LiteRT's kernels disagree on any other
    if not parts[0].rank:
        return slicing.stack(new, parts, 0)
    if len(parts) == 3 and new.source.axis(parts[0].rank, axis) == 0:
        with suppress(Unknown):
            return with_row_replaced(new, *parts)
    return new.Concat(*parts, axis=new.source.axis(parts[0].rank, axis))


@translation("PACK", ignores="values_count")
def pack(new: Translator, *parts: Tensor, axis: int) -> Tensor:
    return slicing.stack(new, parts, axis)


@translation("UNPACK")
def unpack(new: Translator, x: Tensor, *, num: int, axis: int) -> tuple[Tensor, ...]:
    return tuple(slicing.unstack(new, x, axis, slicing.output_count(new, num)))


@translation("SPLIT")
def split(new: Translator, axis: int, x: Tensor, *, num_splits: int) -> tuple[Tensor, ...]:
    return tuple(slicing.split(new, x, axis, slicing.output_count(new, num_splits)))


@translation("SPLIT_V")
def split_v(new: Translator, x: Tensor, sizes: Tensor, axis: int, *, num_splits: int) -> tuple[Tensor, ...]:
    return tuple(slicing.split(new, x, axis, slicing.output_count(new, num_splits), sizes))


@translation("STRIDED_SLICE")
def strided_slice(
    new: Translator,
    x: Tensor,
    begin: Tensor,
    end: Tensor,
    strides: list[int],
    *,
    begin_mask: int,
    end_mask: int,
    ellipsis_mask: int,
    new_axis_mask: int,
    shrink_axis_mask: int,
    offset: bool,
) -> Tensor:
    masks = slicing.Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    if ignored := begin_mask & (-1 if offset else shrink_axis_mask):  # TensorFlow would use a single index anyway
        begin = new.Mul(begin, np.array([not ignored >> at & 1 for at in range(len(strides))], begin.dtype))
    if offset and not (new.is_at_least(begin, 0) and min(strides) > 0 and new.is_at_least(end, 0)):
        raise Error("its ends are offsets, and its starts, ends or strides may be negative")
    return slicing.strided_slice(new, x, begin, new.Add(begin, end) if offset else end, strides, masks)


@translation("REVERSE_SEQUENCE")
def reverse_each(new: Translator, x: Tensor, lengths: Tensor, *, seq_dim: int, batch_dim: int) -> Tensor:
    return reverse_sequence(new, x, lengths, seq_dim, batch_dim)


@translation("PAD", "PADV2")
def pad(new: Translator, x: Tensor, paddings: Tensor, value: Tensor = ABSENT) -> Tensor:
    return slicing.pad(new, x, paddings, value)


@translation("MIRROR_PAD")
def mirror_pad(new: Translator, x: Tensor, paddings: Tensor, *, mode: int) -> Tensor:
    return slicing.mirror_pad(new, x, paddings, one_of("mode", mode, {0: False, 1: True}))


@translation("DEPTH_TO_SPACE")
def depth_to_space(new: Translator, x: Tensor, *, block_size: int) -> Tensor:
    return blocks.depth_to_space(new, x, block_size)


@translation("SPACE_TO_DEPTH")
def space_to_depth(new: Translator, x: Tensor, *, block_size: int) -> Tensor:
    return blocks.space_to_depth(new, x, block_size)
