"""Data movement operators whose pattern does not depend on the data."""

from mo.graph import ABSENT, Tensor, dtypes
from mo.ops import divide
from mo.symbolic import Dim, default_of, differ, simplify, symbols_of

from ..translate import Integers, MaybeComplex, check_size, is_complex, one_of
from .table import translation
from .translator import Translator

_PAD_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "edge": "edge", "circular": "wrap"}


@translation(
    *("assign", "fetch", "share_data", "share_data_", "memcpy", "memcpy_d2h", "memcpy_h2d"), ignores="dst_place_type"
)
def copy(new: Translator, x: Tensor) -> Tensor:
    return x


@translation("assign_out_", legacy="")
def assign_out(new: Translator, x: Tensor, old: Tensor) -> Tensor:
    return x


@translation(
    "print",
    legacy="(In)",
    ignores="first_n message summarize print_phase is_forward "
    + " ".join(f"print_tensor_{part}" for part in ("name", "type", "shape", "layout", "lod")),
)
def print_(new: Translator, x: Tensor) -> Tensor:
    return x


@translation("reshape", legacy="reshape reshape2(X, ShapeTensor|Shape|shape)")
def reshape(new: Translator, x: Tensor, shape: Integers) -> Tensor:
    return new.Reshape(x, shape)


@translation("flatten", legacy="flatten_contiguous_range(X)")
def flatten(new: Translator, x: Tensor, *, start_axis: int, stop_axis: int) -> Tensor:
    start, stop = new.axis(x, start_axis), new.axis(x, stop_axis) + 1
    if not x.rank or (start, stop) == (0, x.rank):
        return new.Reshape(x, [-1])
    if (start, stop) == (1, x.rank):
        return new.Flatten(x, axis=1)
    after = new.sizes(x, range(stop, x.rank))
    # Beside a -1 no size may be 0, as a count of detections can be.
    if all(symbol.is_input for size in x.shape for symbol in symbols_of(size)):
        return new.Reshape(x, new.vector(*[0] * start, -1, after))
    return new.reshaped(x, new.sizes(x, range(start)), new.ReduceProd(new.sizes(x, range(start, stop))), after)


@translation(legacy="flatten flatten2(X)")
def flatten_to_matrix(new: Translator, x: Tensor, *, axis: int = 1) -> Tensor:
    return new.Flatten(x, axis=axis)


@translation("squeeze", legacy="squeeze squeeze2(X, axes)")
def squeeze(new: Translator, x: Tensor, axis: list[int]) -> Tensor:
    """Skips axes that are not 1, as Paddle does. For a dynamic dimension, the program declares which it expects."""
    named = sorted({new.axis(x, entry) for entry in axis}) if axis and x.rank else range(x.rank)
    sizes = {entry: default_of(x.shape[entry]) for entry in named}
    sure = [entry for entry, size in sizes.items() if size == 1]
    unsure = [entry for entry, size in sizes.items() if size is None and not differ(x.shape[entry], 1)]
    declared = new.source.output.declared
    rank = None if declared is None or declared.shape is None else len(declared.shape)
    drops = rank != x.rank - len(sure) if axis else rank == x.rank - len(sure) - len(unsure)
    for entry in unsure:
        check_size(new, x, entry, "==" if drops else "!=", 1, "Paddle's result would have another rank")
    for entry in reversed(unsure) if drops else ():
        x = new.Gather(x, 0, axis=entry)  # a Squeeze would constrain the size to 1, which would remove the check
        sure = [other - (other > entry) for other in sure]
    return new.Squeeze(x, sure) if sure else x


@translation("unsqueeze", legacy="unsqueeze unsqueeze2(X, AxesTensorList|AxesTensor|axes)")
def unsqueeze(new: Translator, x: Tensor, axis: list[int]) -> Tensor:
    """Inserts the axes one by one, each counted in the shape left by those before it."""
    is_new = [False] * x.rank
    for entry in axis:
        is_new.insert(new.source.axis(len(is_new) + 1, entry), True)
    return new.unsqueezed(x, (place for place, flag in enumerate(is_new) if flag))


@translation("transpose", legacy="transpose transpose2(X, perm=axis)", ignores="data_format")
def transpose(new: Translator, x: MaybeComplex, *, perm: list[int]) -> Tensor:
    order = [*new.source.axes(len(perm), perm), *[len(perm)] * is_complex(x)]
    return new.Transpose(x, perm=order) if order else x


@translation("concat", legacy="(X, AxisTensor|axis)")
def concat(new: Translator, parts: list[Tensor], axis: int) -> Tensor:
    if parts[0].container:
        return new.ConcatFromSequence(*parts, axis=axis)
    # Paddle ignores an empty vector, whatever the rank of the other inputs.
    parts = [x for x in parts if x.shape != (0,)] or parts
    return new.Concat(*(x if x.rank else new.Unsqueeze(x, [0]) for x in parts), axis=axis)


@translation("stack", legacy="(X) -> Y")
def stack(new: Translator, parts: list[Tensor], *, axis: int = 0) -> Tensor:
    return new.Concat(*(new.Unsqueeze(x, [axis]) for x in parts), axis=axis)


@translation("split", "split_with_num", legacy="")
def split_in_pir(new: Translator, x: Tensor, first: Integers, axis: Integers = ABSENT, *, num: int = 0) -> list[Tensor]:
    """`split_with_num` has no sections, so its axis comes first."""
    sections, (number,) = (first, axis.tolist()) if axis else (ABSENT, first.tolist())
    return split(new, x, sections, number, num=num)


@translation(legacy="split(X, SectionsTensorList|sections, AxisTensor|axis)")
def split(new: Translator, x: Tensor, sections: Integers, axis: int, *, num: int = 0) -> list[Tensor]:
    if not sections or sections.size == 0:
        count = len(new.source.outputs)
        divide(new.source, x.shape[axis], num, f"the size of axis {axis}")
        return new.node("Split", x, axis=axis, num_outputs=num, outputs=count).outputs
    lengths: list[Dim] = new.entries(sections)
    if -1 in map(simplify, lengths):
        place = list(map(simplify, lengths)).index(-1)
        rest = new.Sub(new.size(x, axis), new.Add(new.ReduceSum(sections), 1))
        sections = new.vector(*(rest if at == place else new.item(sections, at) for at in range(len(lengths))))
    return new.node("Split", x, sections, axis=axis, outputs=len(lengths)).outputs


@translation("unbind", "unstack", legacy="unbind(X); unstack(X) -> Y", ignores="num")
def unbind(new: Translator, x: Tensor, *, axis: int = 0) -> list[Tensor]:
    count = len(new.source.outputs)
    return [new.Squeeze(part, [axis]) for part in new.node("Split", x, [1] * count, axis=axis, outputs=count).outputs]


@translation("expand", legacy="expand_v2(X, Shape|expand_shapes_tensor|shape)")
def expand(new: Translator, x: Tensor, shape: Integers) -> Tensor:
    """A -1 keeps the input's size, as 1 does in ONNX."""
    if new.is_at_least(shape, 0):
        return new.Expand(x, shape)
    sizes = [new.item(shape, place) for place in range(len(new.entries(shape)))]
    return new.Expand(x, new.vector(*(size if new.is_at_least(size, 0) else new.Abs(size) for size in sizes)))


@translation("expand_as", legacy="expand_as_v2(X, Y)")
def expand_as(new: Translator, x: Tensor, y: Tensor = ABSENT, *, target_shape: Integers = ABSENT) -> Tensor:
    return expand(new, x, new.Shape(y) if y else target_shape)


@translation("broadcast_tensors")
def broadcast_tensors(new: Translator, tensors: list[Tensor]) -> list[Tensor]:
    widest = tensors[0]
    for x in tensors[1:]:
        widest = new.Expand(widest, new.Shape(x))
    return [new.Expand(x, new.Shape(widest)) for x in tensors]


@translation(
    "tile",
    legacy="(X, RepeatTimes|repeat_times_tensor|repeat_times); expand(X, ExpandTimes|expand_times_tensor|expand_times)",
)
def tile(new: Translator, x: Tensor, repeat_times: Integers) -> Tensor:
    surplus = len(new.entries(repeat_times)) - x.rank
    x = new.unsqueezed(x, range(surplus))
    return new.Tile(x, new.vector(*[1] * -surplus, repeat_times)) if x.rank else x


@translation("meshgrid")
def meshgrid(new: Translator, vectors: list[Tensor]) -> list[Tensor]:
    vectors = [x if x.rank else new.Unsqueeze(x, [0]) for x in vectors]
    shape = new.vector(*(new.size(x, 0) for x in vectors))
    return [new.Expand(new.along(x, axis, len(vectors)), shape) for axis, x in enumerate(vectors)]


@translation("flip", "reverse", legacy="(X, axis)")
def flip(new: Translator, x: Tensor, axis: list[int]) -> Tensor:
    count = len(axis)
    return new.Slice(x, [-1] * count, [dtypes.INT64_MIN] * count, axis, [-1] * count) if count and x.rank else x


@translation("roll", legacy="(X, ShiftsTensor|shifts)")
def roll(new: Translator, x: Tensor, shifts: Integers, *, axis: list[int]) -> Tensor:
    if not axis:
        return new.reshaped(roll(new, new.Reshape(x, [-1]), shifts, axis=[0]), new.Shape(x))
    for place, entry in enumerate(axis):
        size, shift = new.size(x, entry), new.item(shifts, place)
        cut = new.Mod(new.Neg(shift), new.Max(size, 1))
        shape = new.Shape(x)
        x = new.reshaped(new.Concat(new.part(x, entry, cut), new.part(x, entry, 0, cut), axis=entry), shape)
    return x


@translation("tril", legacy="tril_triu(X)")
def tril(new: Translator, x: Tensor, *, diagonal: int = 0, lower: bool = True) -> Tensor:
    return new.Trilu(x, diagonal, upper=int(not lower))


@translation("triu", legacy="")
def triu(new: Translator, x: Tensor, *, diagonal: int = 0) -> Tensor:
    return new.Trilu(x, diagonal)


@translation("pad", legacy="(X, pad_value)")
def pad(new: Translator, x: Tensor, pad_value: Tensor, *, paddings: list[int]) -> Tensor:
    return new.Pad(x, [*paddings[::2], *paddings[1::2]], new.number(pad_value, x.dtype))


@translation("pad3d", legacy="(X, Paddings|paddings, pad_value=value)")
def pad3d(new: Translator, x: Tensor, paddings: Integers, *, mode: str, pad_value: float, data_format: str) -> Tensor:
    """The paddings begin with the last axis."""
    return _pad_spatial(new, x, new.Gather(paddings, [4, 2, 0, 5, 3, 1]), mode, pad_value, data_format)


@translation(legacy="pad2d(X, Paddings|paddings)")
def pad2d(new: Translator, x: Tensor, paddings: Integers, *, mode: str, pad_value: float, data_format: str) -> Tensor:
    return _pad_spatial(new, x, new.Gather(paddings, [0, 2, 1, 3]), mode, pad_value, data_format)


def _pad_spatial(new: Translator, x: Tensor, pads: Tensor, mode: str, value: float, layout: str) -> Tensor:
    count, mode = x.rank - 2, one_of("mode", mode, _PAD_MODES)
    every = new.vector(0, 0, new.part(pads, 0, 0, count), 0, 0, new.part(pads, 0, count))
    filler = new.number(value, x.dtype) if mode == "constant" else None
    return new.in_layout(new.Pad(new.channels_first(x, layout), every, filler, mode=mode), layout)
