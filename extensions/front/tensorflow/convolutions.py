"""Convolutions, pools and patches."""

from functools import reduce

import numpy as np

from mo.errors import Error
from mo.graph import Tensor
from mo.ops import pinned, require

from ..tf_common import windows
from ..tf_common.windows import Padding
from ..translate import NONE, Translator, one_of
from .table import translation

_LAYOUTS = {"NHWC": "NHWC", "NDHWC": "NHWC", "CHANNELS_LAST": "NHWC"}
_LAYOUTS |= {"NCHW": "NCHW", "NCDHW": "NCHW", "CHANNELS_FIRST": "NCHW"}


class _Axes:
    """Picks the entries of the spatial axes from attributes that have one for every axis."""

    def __init__(self, rank: int, data_format: str) -> None:
        self.rank, self.layout = rank, one_of("data_format", data_format, _LAYOUTS)
        self.spatial = range(1, rank - 1) if self.layout == "NHWC" else range(2, rank)

    def pick(self, name: str, values: list[int], neutral: int = 1) -> list[int]:
        values = values or [neutral] * self.rank
        if len(values) != self.rank or any(x != neutral for axis, x in enumerate(values) if axis not in self.spatial):
            raise Error(f"its '{name}' is {values}, and only the spatial axes of {self.rank} can be translated")
        return [values[axis] for axis in self.spatial]

    def padding(self, padding: str, explicit: list[int]) -> Padding:
        if padding != "EXPLICIT":
            return padding
        return [amount for side in (0, 1) for amount in self.pick("explicit_paddings", explicit[side::2], 0)]


def _channels_first(new: Translator, filters: Tensor) -> Tensor:
    """Turns `[*kernel, a, b]` into `[b, a, *kernel]`."""
    return new.Transpose(filters, perm=[filters.rank - 1, filters.rank - 2, *range(filters.rank - 2)])


@translation("Conv2D", "Conv3D", "Conv", "DepthwiseConv2dNative", ignores="groups")
def conv(
    new: Translator,
    x: Tensor,
    filters: Tensor,
    *,
    strides: list[int],
    padding: str,
    explicit_paddings: list[int] = NONE,
    data_format: str = "NHWC",
    dilations: list[int] = NONE,
    batch_dims: int = 1,
) -> Tensor:
    require(new.source, batch_dims, "==", 1, "the number of batch axes")
    if new.operator == "DepthwiseConv2dNative":
        *kernel, channels, multiplier = (pinned(new.source, size) for size in filters.shape)
        filters = new.Reshape(filters, [*kernel, 1, channels * multiplier])
    axes = _Axes(filters.rank, data_format)
    return windows.conv(
        new,
        x,
        _channels_first(new, filters),
        strides=axes.pick("strides", strides),
        dilations=axes.pick("dilations", dilations),
        padding=axes.padding(padding, explicit_paddings),
        layout=axes.layout,
    )


@translation("Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput")
def conv_transpose(
    new: Translator,
    shape: Tensor,
    filters: Tensor,
    x: Tensor,
    *,
    strides: list[int],
    padding: str,
    explicit_paddings: list[int] = NONE,
    data_format: str = "NHWC",
    dilations: list[int] = NONE,
) -> Tensor:
    axes, groups, shape = _Axes(filters.rank, data_format), 1, new.vector(shape)
    if new.operator.startswith("Depthwise"):
        *kernel, groups, multiplier = (pinned(new.source, size) for size in filters.shape)
        filters = new.Reshape(filters, [*kernel, 1, groups * multiplier])
    elif shape.size == axes.rank and isinstance(
        channels := new.entries(shape)[-1 if axes.layout == "NHWC" else 1], int
    ):
        groups = channels // pinned(new.source, filters.shape[-2])
    return windows.conv_transpose(
        new,
        x,
        _channels_first(new, filters),
        new.Gather(shape, list(axes.spatial)) if shape.size == axes.rank else shape,
        strides=axes.pick("strides", strides),
        dilations=axes.pick("dilations", dilations),
        padding=axes.padding(padding, explicit_paddings),
        layout=axes.layout,
        groups=groups,
    )


@translation("MaxPool", "MaxPoolV2", "MaxPool3D", "AvgPool", "AvgPool3D")
def pool(
    new: Translator,
    x: Tensor,
    ksize: list[int],
    strides: list[int],
    *,
    padding: str,
    explicit_paddings: list[int] = NONE,
    data_format: str = "NHWC",
) -> Tensor:
    axes, op = _Axes(len(ksize), data_format), "MaxPool" if new.operator.startswith("Max") else "AveragePool"
    window = axes.pick("ksize", ksize), axes.pick("strides", strides), axes.padding(padding, explicit_paddings)
    return windows.pool(new, op, x, kernel=window[0], strides=window[1], padding=window[2], layout=axes.layout)


def _taps(
    new: Translator, x: Tensor, kernel: list[int], strides: list[int], rates: list[int], padding: str, value: float
) -> list[Tensor]:
    """Returns what each tap of a window sees of an NHWC image, row by row."""
    axes = _Axes(4, "NHWC")
    strides, rates = axes.pick("strides", strides), axes.pick("rates", rates)
    spans = [(size - 1) * rate + 1 for size, rate in zip(kernel, rates, strict=True)]
    require(new.source, kernel[0] * kernel[1], "<=", 2**12, "the size of the window")
    if one_of("padding", padding, {"SAME": True, "VALID": False}):
        x = new.in_layout(windows.same_padded(new, new.channels_first(x, "NHWC"), spans, strides, value), "NHWC")
    reach = new.Sub(new.sizes(x, [1, 2]), [span - 1 for span in spans])
    starts = (np.multiply(tap, rates) for tap in np.ndindex(*kernel))
    return [new.Slice(x, start, new.Add(reach, start), [1, 2], strides) for start in starts]


@translation("ExtractImagePatches")
def patches(
    new: Translator, x: Tensor, *, ksizes: list[int], strides: list[int], rates: list[int], padding: str
) -> Tensor:
    kernel = _Axes(4, "NHWC").pick("ksizes", ksizes)
    if ksizes == strides and set(rates) == {1} and padding == "VALID" and kernel[0] == kernel[1]:
        whole = new.Slice(x, [0, 0], new.Mul(new.Div(new.sizes(x, [1, 2]), kernel), kernel), [1, 2])
        return new.in_layout(new.SpaceToDepth(new.channels_first(whole, "NHWC"), blocksize=kernel[0]), "NHWC")
    return new.Concat(*_taps(new, x, kernel, strides, rates, padding, 0), axis=3)


@translation("Dilation2D")
def dilation(
    new: Translator, x: Tensor, filters: Tensor, *, strides: list[int], rates: list[int], padding: str
) -> Tensor:
    kernel = [pinned(new.source, size) for size in filters.shape[:2]]
    taps = _taps(new, x, kernel, strides, rates, padding, -np.inf)
    rows = new.Reshape(filters, [len(taps), -1])
    return reduce(new.Max, (new.Add(tap, new.Gather(rows, at)) for at, tap in enumerate(taps)))
