"""Convolutions and pools with TensorFlow's padding, each between the Transposes that put its channels first."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from mo.errors import Error
from mo.graph import Tensor
from mo.ops import divide, pinned
from mo.symbolic import Dim, default_of, maximum, simplify

from ..translate import Translator, one_of

Padding: TypeAlias = str | list[int]  # SAME, VALID, or the pads of the spatial axes in ONNX's order


def conv(
    new: Translator,
    x: Tensor,
    filters: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Sequence[int],
    dilations: Sequence[int],
    padding: Padding,
    layout: str = "NHWC",
) -> Tensor:
    """Convolves with filters `[O, I / groups, *kernel]`. The number of groups follows from the channels."""
    # Only SAME's pads depend on the kernel's size, which may otherwise be dynamic.
    x, kernel = new.channels_first(x, layout), _kernel(new, filters) if padding == "SAME" else [1] * len(strides)
    per_group = pinned(new.source, filters.shape[1])
    is_open = default_of(simplify(x.shape[1])) is None
    groups = 1 if is_open else divide(new.source, pinned(new.source, x.shape[1]), per_group, "the number of channels")
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]
    window = _window(x, spans, strides, padding, is_dense=set(dilations) == {1})
    if window is None:
        x, window = same_padded(new, x, spans, strides, 0), {}
    y = new.Conv(x, filters, bias, strides=list(strides), dilations=list(dilations), group=groups, **window)
    return new.in_layout(y, layout)


def conv_transpose(
    new: Translator,
    x: Tensor,
    filters: Tensor,
    sizes: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Sequence[int],
    dilations: Sequence[int],
    padding: Padding,
    layout: str = "NHWC",
    groups: int = 1,
) -> Tensor:
    """Spreads `x` through filters `[I, O / groups, *kernel]`. `sizes` holds those of the result's spatial axes."""
    x, axes = new.channels_first(x, layout), range(2, x.rank)
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(_kernel(new, filters), dilations, strict=True)]
    window = {"strides": list(strides), "dilations": list(dilations), "group": groups}
    given = _explicit(padding, len(axes))
    surplus: list[Any] = []
    for size, wanted, span, stride in zip(x.shape[2:], new.entries(sizes), spans, strides, strict=True):
        if isinstance(wanted, int) and default_of(simplify(size)) is not None:
            size = pinned(new.source, size)
        surplus.append(simplify((size - 1) * stride + span - wanted))
    if all(isinstance(amount, int) for amount in surplus):
        before = [max(amount, 0) // 2 for amount in surplus] if given is None else given[: len(axes)]
        after = [amount - first for amount, first in zip(surplus, before)]
        if any(-amount >= stride for amount, stride in zip(after, strides)):
            raise Error("the size that it is to give does not fit its input")
        pads, extra = [*before, *(max(amount, 0) for amount in after)], [max(-amount, 0) for amount in after]
        return new.in_layout(new.ConvTranspose(x, filters, bias, pads=pads, output_padding=extra, **window), layout)
    # The result is a part of the largest one that these strides allow.
    spare, sizes = [stride - 1 for stride in strides], new.vector(sizes)
    whole = new.ConvTranspose(x, filters, bias, output_padding=spare, **window)
    if given is None:
        starts = new.Div(new.Max(new.Sub(new.Sub(new.sizes(whole, axes), spare), sizes), 0), 2)
    else:
        starts = new.vector(*given[: len(axes)])
    return new.in_layout(new.Slice(whole, starts, new.Add(starts, sizes), list(axes)), layout)


def pool(
    new: Translator,
    op: str,
    x: Tensor,
    *,
    kernel: Sequence[int],
    strides: Sequence[int],
    padding: Padding,
    layout: str = "NHWC",
) -> Tensor:
    """Builds a MaxPool or an AveragePool. An average leaves the padding out."""
    x, attrs = new.channels_first(x, layout), {"kernel_shape": list(kernel), "strides": list(strides)}
    if (window := _window(x, kernel, strides, padding, is_dense=True)) is not None:
        y = new.call(op, x, **attrs, **window)
    elif op == "MaxPool":
        lowest = np.iinfo(x.dtype).min if x.dtype.kind in "iu" else -np.inf
        y = new.MaxPool(same_padded(new, x, kernel, strides, lowest), **attrs)
    else:
        ones = new.filled(1, x.dtype, new.vector(1, 1, new.sizes(x, range(2, x.rank))))
        y = new.Div(*(new.call(op, same_padded(new, each, kernel, strides, 0), **attrs) for each in (x, ones)))
    return new.in_layout(y, layout)


def local_response_normalization(
    new: Translator, x: Tensor, radius: int, bias: float, alpha: float, beta: float
) -> Tensor:
    """Normalises across the last axis. Unlike ONNX, TensorFlow does not divide `alpha` by the size."""
    size = 2 * radius + 1
    y = new.LRN(new.channels_first(x, "NHWC"), size=size, alpha=alpha * size, beta=beta, bias=bias)
    return new.in_layout(y, "NHWC")


def _kernel(new: Translator, filters: Tensor) -> list[int]:
    return [pinned(new.source, size) for size in filters.shape[2:]]


def _explicit(padding: Padding, count: int) -> list[int] | None:
    """Returns the pads, or None for SAME."""
    if isinstance(padding, list):
        return padding
    return None if one_of("padding", padding, {"SAME": True, "VALID": False}) else [0] * 2 * count


def _window(
    x: Tensor, spans: Sequence[int], strides: Sequence[int], padding: Padding, is_dense: bool
) -> dict[str, Any] | None:
    """Returns the attributes that pad so, or None where runtimes disagree on `auto_pad`."""
    if min(*strides, *spans) < 1:
        raise Error("its strides, dilations and window sizes must be positive")
    if (pads := _explicit(padding, len(spans))) is not None:
        return {"pads": pads}
    totals: list[Any] = [_same_total(*axis) for axis in zip(x.shape[2:], spans, strides, strict=True)]
    if all(isinstance(total, int) for total in totals):
        return {"pads": [*(total // 2 for total in totals), *(total - total // 2 for total in totals)]}
    is_agreed = is_dense and all(span >= stride for span, stride in zip(spans, strides))
    return {"auto_pad": "SAME_UPPER"} if is_agreed else None


def _same_total(size: Dim, span: int, stride: int) -> Dim:
    return 0 if span == 1 else simplify(maximum(span - 1 - (simplify(size) - 1) % stride, 0))


def same_padded(new: Translator, x: Tensor, spans: Sequence[int], strides: Sequence[int], value: float) -> Tensor:
    rest = new.Mod(new.Sub(new.sizes(x, range(2, x.rank)), 1), list(strides))
    total = new.Max(new.Sub([span - 1 for span in spans], rest), 0)
    before = new.Div(total, 2)
    return new.Pad(x, new.vector(0, 0, before, 0, 0, new.Sub(total, before)), new.number(value, x.dtype))
