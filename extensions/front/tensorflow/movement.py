"""Operators that reshape, join, slice and pad."""

from mo.graph import ABSENT, Tensor, dtypes

from ..tf_common import blocks, slicing
from ..tf_common.slicing import Masks
from ..translate import NONE, Integers, Translator, one_of
from .table import translation

translation("Reshape")(slicing.reshape)
translation("Slice")(slicing.slice_by_size)
translation("SpaceToBatchND")(blocks.space_to_batch)
translation("BatchToSpaceND")(blocks.batch_to_space)


@translation("ExpandDims")
def expand_dims(new: Translator, x: Tensor, axis: int) -> Tensor:
    return new.Unsqueeze(x, [new.source.axis(x.rank + 1, axis)])


@translation("Squeeze")
def squeeze(new: Translator, x: Tensor, *, squeeze_dims: list[int] = NONE) -> Tensor:
    return slicing.squeeze(new, x, squeeze_dims)


@translation("Transpose", "ConjugateTranspose")
def transpose(new: Translator, x: Tensor, perm: list[int]) -> Tensor:
    return new.Transpose(x, perm=new.source.axes(x.rank, perm)) if x.rank else x


@translation("ConcatV2")
def concat(new: Translator, *operands: Tensor) -> Tensor:
    return concat_v1(new, operands[-1].tolist()[0], *operands[:-1])


@translation("Concat")
def concat_v1(new: Translator, axis: int, *parts: Tensor) -> Tensor:
    return new.Concat(*parts, axis=new.source.axis(parts[0].rank, axis))


@translation("Pack")
def pack(new: Translator, *parts: Tensor, axis: int = 0) -> Tensor:
    return slicing.stack(new, parts, axis)


@translation("Unpack")
def unpack(new: Translator, x: Tensor, *, num: int, axis: int = 0) -> tuple[Tensor, ...]:
    return tuple(slicing.unstack(new, x, axis, slicing.output_count(new, num)))


@translation("Split")
def split(new: Translator, axis: int, x: Tensor, *, num_split: int) -> tuple[Tensor, ...]:
    return tuple(slicing.split(new, x, axis, slicing.output_count(new, num_split)))


@translation("SplitV")
def split_by_sizes(new: Translator, x: Tensor, sizes: Tensor, axis: int, *, num_split: int) -> tuple[Tensor, ...]:
    return tuple(slicing.split(new, x, axis, slicing.output_count(new, num_split), sizes))


_MASKS = [f"{name}_mask" for name in Masks._fields]


@translation("StridedSlice", ignores=" ".join(_MASKS))
def strided_slice(new: Translator, x: Tensor, begin: Tensor, end: Tensor, strides: list[int]) -> Tensor:
    return slicing.strided_slice(new, x, begin, end, strides, Masks(*(new.source.attrs.get(x, 0) for x in _MASKS)))


@translation("TensorStridedSliceUpdate", ignores=" ".join(_MASKS))
def update_slice(new: Translator, x: Tensor, begin: Tensor, end: Tensor, strides: list[int], value: Tensor) -> Tensor:
    """Slices the elements' positions, and scatters the value to those."""
    places = strided_slice(new, new.reshaped(new.count_to(new.Size(x)), new.Shape(x)), begin, end, strides)
    flat = (new.Reshape(each, [-1]) for each in (x, places, new.Expand(value, new.Shape(places))))
    return new.reshaped(new.ScatterElements(*flat), new.Shape(x))


@translation("Reverse", "ReverseV2")
def reverse(new: Translator, x: Tensor, axes: list[int]) -> Tensor:
    is_mask = new.operator == "Reverse"
    return slicing.reverse(new, x, [axis for axis, flag in enumerate(axes) if flag] if is_mask else axes)


@translation("Roll")
def roll(new: Translator, x: Tensor, shifts: Tensor, axes: list[int]) -> Tensor:
    for shift, axis in zip(slicing.items(new, shifts), axes, strict=True):
        axis = new.source.axis(x.rank, axis)
        size = new.size(x, axis)
        cut = new.Sub(size, new.Mod(shift, new.Max(size, 1)))
        x = new.reshaped(new.Concat(new.part(x, axis, cut), new.part(x, axis, 0, cut), axis=axis), new.Shape(x))
    return x


@translation("Tile")
def tile(new: Translator, x: Tensor, repeats: Integers) -> Tensor:
    return new.Tile(x, repeats) if x.rank else x


@translation("BroadcastTo")
def broadcast_to(new: Translator, x: Tensor, shape: Integers) -> Tensor:
    return new.Expand(x, shape)


@translation("Pad", "PadV2")
def pad(new: Translator, x: Tensor, paddings: Tensor, value: Tensor = ABSENT) -> Tensor:
    return slicing.pad(new, x, paddings, value)


@translation("MirrorPad")
def mirror_pad(new: Translator, x: Tensor, paddings: Tensor, *, mode: str) -> Tensor:
    return slicing.mirror_pad(new, x, paddings, one_of("mode", mode, {"REFLECT": False, "SYMMETRIC": True}))


@translation("SpaceToBatch", "BatchToSpace")
def square_blocks(new: Translator, x: Tensor, amounts: Tensor, *, block_size: int) -> Tensor:
    build = blocks.space_to_batch if new.operator == "SpaceToBatch" else blocks.batch_to_space
    return build(new, x, [block_size] * 2, amounts)


@translation("DepthToSpace", "SpaceToDepth")
def depth_blocks(new: Translator, x: Tensor, *, block_size: int, data_format: str = "NHWC") -> Tensor:
    build = blocks.depth_to_space if new.operator == "DepthToSpace" else blocks.space_to_depth
    return build(new, x, block_size, data_format)


@translation("InvertPermutation")
def invert_permutation(new: Translator, order: Tensor) -> Tensor:
    places = new.cast(new.count_to(new.size(order, 0)), order.dtype)
    return new.ScatterElements(order, new.cast(order, dtypes.INT64), places)
