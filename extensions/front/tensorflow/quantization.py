"""Fake quantisation, as arithmetic that rounds as TensorFlow does, and Dequantize."""

import numpy as np

from mo.errors import Error
from mo.graph import DType, Tensor, dtypes
from mo.ops import require

from ..translate import Translator, one_of
from .table import translation


@translation("FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel")
def fake_quantize(
    new: Translator, x: Tensor, low: Tensor, high: Tensor, *, num_bits: int = 8, narrow_range: bool = False
) -> Tensor:
    """The range is shifted so that it has 0 on its grid. Halves round up, where QuantizeLinear rounds them to even."""
    require(new.source, num_bits, "<=", 16, "the number of bits")
    least, most = float(narrow_range), 2.0**num_bits - 1
    span = new.Sub(high, low)
    is_empty = new.Equal(span, 0.0)
    span = new.Where(is_empty, 1.0, span)
    scale = new.Div(span, most - least)
    zero = new.Floor(new.Add(new.Clip(new.Sub(least, new.Div(low, scale)), least, most), 0.5))
    first, last = (new.Where(is_empty, 0.0, new.Mul(new.Sub(end, zero), scale)) for end in (least, most))
    codes = new.Mul(new.Sub(new.Max(new.Min(x, last), first), first), new.Div(most - least, span))
    return new.Add(new.Mul(new.Floor(new.Add(codes, 0.5)), scale), first)


@translation("FakeQuantWithMinMaxArgs")
def fake_quantize_by_attributes(
    new: Translator, x: Tensor, *, min_: float = -6.0, max_: float = 6.0, num_bits: int = 8, narrow_range: bool = False
) -> Tensor:
    low, high = (new.constant(end, x.dtype) for end in (min_, max_))
    return fake_quantize(new, x, low, high, num_bits=num_bits, narrow_range=narrow_range)


@translation("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4")
def quantize_and_dequantize(
    new: Translator,
    x: Tensor,
    low: Tensor,
    high: Tensor,
    *,
    signed_input: bool = True,
    num_bits: int = 8,
    range_given: bool = False,
    round_mode: str = "HALF_TO_EVEN",
    narrow_range: bool = False,
    axis: int = -1,
) -> Tensor:
    """The zero point is 0, and the scale is the finest that covers both ends."""
    require(new.source, num_bits, "<=", 24, "the number of bits")
    most = 2.0 ** (num_bits - signed_input) - 1
    least = -most - (not narrow_range) if signed_input else 0.0
    if not range_given:
        others = [other for other in range(x.rank) if other != axis]
        low, high = (new.call(op, x, others, noop_with_empty_axes=1) for op in ("ReduceMin", "ReduceMax"))
    elif axis >= 0:
        low, high = new.along(low, axis, x.rank), new.along(high, axis, x.rank)
    huge = float(np.finfo(x.dtype).max)
    sides = [
        new.Where(new.Greater(new.Mul(end, code), 0.0), new.Div(code, end), huge)
        for end, code in ((low, least), (high, most))
    ]
    factor = new.Min(*sides)
    codes = new.Clip(new.Mul(x, factor), least, most)
    is_even = one_of("round_mode", round_mode, {"HALF_TO_EVEN": True, "HALF_UP": False})
    return new.Div(new.Round(codes) if is_even else new.Floor(new.Add(codes, 0.5)), factor)


@translation("Dequantize")
def dequantize(
    new: Translator,
    x: Tensor,
    low: Tensor,
    high: Tensor,
    *,
    mode: str = "MIN_COMBINED",
    narrow_range: bool = False,
    axis: int = -1,
    dtype: DType = dtypes.FLOAT32,
) -> Tensor:
    if x.dtype.itemsize > 2:
        raise Error(f"it has no translation for {x.dtype.name}")
    least, most = map(float, dtypes.integer_range(x.dtype))
    if axis >= 0:
        low, high = new.along(low, axis, x.rank), new.along(high, axis, x.rank)
    codes = new.cast(x, dtypes.FLOAT32)
    if one_of("mode", mode, {"SCALED": True, "MIN_COMBINED": False, "MIN_FIRST": False}):
        scale = new.Div(high, most)
        return new.cast(new.Mul(codes, new.Max(new.Div(low, least + narrow_range), scale) if least else scale), dtype)
    scale = new.Div(new.Sub(high, low), most - least)
    if mode == "MIN_FIRST":  # its range begins on the grid
        rounded = new.Mul(new.Mul(new.Sign(low), new.Floor(new.Add(new.Abs(new.Div(low, scale)), 0.5))), scale)
        low = new.Where(new.Equal(scale, 0.0), low, rounded)
    return new.cast(new.Add(new.Mul(new.Sub(codes, least), scale), low), dtype)
