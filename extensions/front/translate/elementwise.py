"""Elementwise functions that several formats define alike, and ONNX in another form or not at all."""

import math

from mo.graph import Tensor, dtypes

from ...building.basics import number
from .translator import Translator


def floor_div(new: Translator, a: Tensor, b: Tensor) -> Tensor:
    if dtypes.is_float(a.dtype):
        return new.Floor(new.Div(a, b))
    if a.dtype.kind == "u" or (_is_natural(new, a) and _is_natural(new, b)):
        return new.Div(a, b)
    return new.Div(new.Sub(a, new.Mod(a, b)), b)


def _is_natural(new: Translator, x: Tensor) -> bool:
    """Whether no element can be negative."""
    return bool((x.array() >= 0).all()) if x.data is not None else new.is_at_least(x, 0)


def floor_mod(new: Translator, a: Tensor, b: Tensor) -> Tensor:
    """The remainder has the divisor's sign."""
    if not dtypes.is_float(a.dtype):
        return new.Mod(a, b)
    rest = new.Mod(a, b, fmod=1)
    return new.Where(new.Less(new.Mul(rest, new.Sign(b)), 0.0), new.Add(rest, b), rest)


def atan2(new: Translator, y: Tensor, x: Tensor) -> Tensor:
    """The reciprocals tell -0 from 0."""
    is_left, is_below = (new.Or(new.Less(each, 0.0), new.Less(new.Reciprocal(each), 0.0)) for each in (x, y))
    angle = new.Where(new.Equal(y, 0.0), y, new.Atan(new.Div(y, x)))
    half_turn = new.Where(is_below, number(new, -math.pi, x), number(new, math.pi, x))
    return new.Where(is_left, new.Add(angle, half_turn), angle)


def gelu(new: Translator, x: Tensor, *, approximate: bool = False) -> Tensor:
    return new.Gelu(x, approximate="tanh" if approximate else None)


def square(new: Translator, x: Tensor) -> Tensor:
    return new.Mul(x, x)


def squared_difference(new: Translator, a: Tensor, b: Tensor) -> Tensor:
    return square(new, new.Sub(a, b))


def rsqrt(new: Translator, x: Tensor) -> Tensor:
    return new.Reciprocal(new.Sqrt(x))
