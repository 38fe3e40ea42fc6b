"""Arithmetic, comparisons and logic, element by element."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from mo.graph import ABSENT, DType, Tensor, dtypes

from ..translate import elementwise
from .activations import trunc
from .table import translation
from .translator import Translator

Binary: TypeAlias = Callable[[Translator, Tensor, Tensor], Tensor]


def _binary(name: str, legacy_name: str, build: Binary) -> None:
    @translation(name, legacy=f"{legacy_name}(X, Y)")
    def binary(new: Translator, x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
        if axis != -1:  # the operand of the lesser rank begins at this axis
            rank = max(x.rank, y.rank)
            x, y = (new.unsqueezed(z, range(z.rank, rank - axis)) for z in (x, y))
        dtype = _common_type(x, y)
        return build(new, new.cast(x, dtype), new.cast(y, dtype))


def _common_type(x: Tensor, y: Tensor) -> DType:
    """Promotes types: a float wins over an integer, and a tensor over a scalar."""
    return max(
        x, y, key=lambda z: (dtypes.is_float(z.dtype), z.dtype != dtypes.BOOL, z.rank > 0, z.dtype.itemsize)
    ).dtype


def _plain(op: str, for_booleans: str = "") -> Binary:
    def build(new: Translator, x: Tensor, y: Tensor) -> Tensor:
        if x.dtype != dtypes.BOOL:
            return new.call(op, x, y)
        if for_booleans:
            return new.call(for_booleans, x, y)
        return new.cast(new.call(op, new.cast(x, dtypes.INT32), new.cast(y, dtypes.INT32)), dtypes.BOOL)

    return build


def _logical(op: str) -> Binary:
    return lambda new, x, y: new.call(op, new.cast(x, dtypes.BOOL), new.cast(y, dtypes.BOOL))


def _divide(new: Translator, x: Tensor, y: Tensor) -> Tensor:
    dtype = x.dtype if dtypes.is_float(x.dtype) else new.declared_type(x.dtype)
    return new.Div(new.cast(x, dtype), new.cast(y, dtype))


def floor_divide(new: Translator, x: Tensor, y: Tensor) -> Tensor:
    if dtypes.is_float(x.dtype):
        return new.Round(new.Div(new.Sub(x, elementwise.floor_mod(new, x, y)), y))
    return elementwise.floor_div(new, x, y)


def equal(new: Translator, x: Tensor, y: Tensor) -> Tensor:
    """Compares floats with a small tolerance, as Paddle does."""
    exactly = new.Equal(x, y)
    if x.dtype not in (dtypes.FLOAT32, dtypes.FLOAT64):
        return exactly
    gap = 1e-15 if new.release >= (3, 1) else 1e-8
    for constant in (z.array() for z in (x, y) if z.is_constant and z.size == 1):
        if np.spacing(np.abs(constant)) > 2 * gap:  # no other float lies that near
            return exactly
    limit = np.asarray(gap, x.dtype)
    limit = np.nextafter(limit, np.ones_like(limit)) if float(limit) < gap else limit
    return new.Or(exactly, new.Less(new.Abs(new.Sub(x, y)), limit))


def _ignoring_nan(op: str) -> Binary:
    def build(new: Translator, x: Tensor, y: Tensor) -> Tensor:
        if dtypes.is_float(x.dtype):
            x, y = new.Where(new.IsNaN(x), y, x), new.Where(new.IsNaN(y), x, y)
        return new.call(op, x, y)

    return build


def _heaviside(new: Translator, x: Tensor, y: Tensor) -> Tensor:
    zero = new.number(0, x.dtype)
    return new.Where(new.Equal(x, zero), y, new.cast(new.Greater(x, zero), x.dtype))


def _copysign(new: Translator, x: Tensor, y: Tensor) -> Tensor:
    zero, size = new.number(0, x.dtype), new.Abs(x)
    signed = new.Add(y, new.Reciprocal(y)) if dtypes.is_float(y.dtype) else y  # which shows the sign of a zero
    return new.Where(new.Less(signed, zero), new.Neg(size), size)


for _name, _legacy_name, _build in (
    ("add", "elementwise_add", _plain("Add", "Or")),
    ("subtract", "elementwise_sub", _plain("Sub", "Xor")),
    ("multiply", "elementwise_mul", _plain("Mul", "And")),
    ("divide", "elementwise_div", _divide),
    ("floor_divide", "elementwise_floordiv", floor_divide),
    ("remainder", "elementwise_mod", elementwise.floor_mod),
    ("elementwise_pow", "", _plain("Pow")),
    ("maximum", "elementwise_max", _plain("Max", "Or")),
    ("minimum", "elementwise_min", _plain("Min", "And")),
    ("fmax", "elementwise_fmax", _ignoring_nan("Max")),
    ("fmin", "elementwise_fmin", _ignoring_nan("Min")),
    ("trunc_divide", "", lambda new, x, y: trunc(new, new.Div(x, y))),
    ("heaviside", "elementwise_heaviside", _heaviside),
    ("copysign", "", _copysign),
    ("equal", "", equal),
    ("not_equal", "", lambda new, x, y: new.Not(equal(new, x, y))),
    ("less_than", "", _plain("Less")),
    ("less_equal", "", _plain("LessOrEqual")),
    ("greater_than", "", _plain("Greater")),
    ("greater_equal", "", _plain("GreaterOrEqual")),
    *((f"logical_{op.lower()}", "", _logical(op)) for op in ("And", "Or", "Xor")),
    *((f"bitwise_{op.lower()}", "", _plain(f"Bitwise{op}", op)) for op in ("And", "Or", "Xor")),
):
    _binary(_name, _legacy_name, _build)


@translation("logical_not")
def logical_not(new: Translator, x: Tensor) -> Tensor:
    return new.Not(new.cast(x, dtypes.BOOL))


@translation("bitwise_not")
def bitwise_not(new: Translator, x: Tensor) -> Tensor:
    return new.Not(x) if x.dtype == dtypes.BOOL else new.BitwiseNot(x)


@translation("bitwise_left_shift", legacy="", ignores="is_arithmetic")
def shift_left(new: Translator, x: Tensor, y: Tensor) -> Tensor:
    return new.Mul(x, _power_of_two(new, y))


@translation("bitwise_right_shift", legacy="")
def shift_right(new: Translator, x: Tensor, y: Tensor, *, is_arithmetic: bool = True) -> Tensor:
    shifted = floor_divide(new, x, _power_of_two(new, y))
    if is_arithmetic or x.dtype.kind == "u":
        return shifted
    # Clears the sign bits that were shifted in from the left.
    weight = _power_of_two(new, new.Sub(new.number(dtypes.bits(x.dtype), x.dtype), y))
    return new.Add(shifted, new.Mul(new.cast(new.Less(x, new.number(0, x.dtype)), x.dtype), weight))


def _power_of_two(new: Translator, exponent: Tensor) -> Tensor:
    """Computes a power of two, wrapping on overflow."""
    powers = np.append(np.uint64(1) << np.arange(64, dtype=np.uint64), np.uint64(0)).astype(exponent.dtype)
    return new.Gather(powers, new.Min(new.cast(exponent, dtypes.INT64), 64))


@translation("atan2", legacy="(X1, X2)")
def atan2(new: Translator, y: Tensor, x: Tensor) -> Tensor:
    y, x = (new.cast(z, z.dtype if dtypes.is_float(z.dtype) else dtypes.FLOAT64) for z in (y, x))
    return elementwise.atan2(new, y, x)


@translation("add_n", legacy="sum(X)")
def add_n(new: Translator, terms: list[Tensor]) -> Tensor:
    total, *others = terms
    for term in others:
        total = new.Add(total, term)
    return total


@translation("scale", legacy="(X, ScaleTensor|scale)")
def scale(new: Translator, x: Tensor, scale: Tensor, *, bias: float = 0.0, bias_after_scale: bool = True) -> Tensor:
    """For integers, the factor and the bias lose their fractions first."""
    steps = [("Mul", new.number(scale, x.dtype), 1), ("Add", new.number(bias, x.dtype), 0)]
    for op, operand, neutral in steps if bias_after_scale else steps[::-1]:
        if operand.data is None or operand.tolist() != [neutral]:
            x = new.call(op, x, operand)
    return x


@translation("increment", legacy="(X, value=step)")
def increment(new: Translator, x: Tensor, *, value: float = 1.0) -> Tensor:
    return new.Add(x, new.number(value, x.dtype))


@translation("pow", legacy="(X, FactorTensor|factor)")
def power(new: Translator, x: Tensor, y: Tensor) -> Tensor:
    return new.Pow(x, new.number(y, x.dtype))


@translation("clip", legacy="(X, Min|min, Max|max)")
def clip(new: Translator, x: Tensor, min: Tensor, max: Tensor) -> Tensor:
    def bound(given: Tensor, sign: int) -> Tensor:
        """Converts a bound. "Unbounded" is roughly the type's maximum, and may have been rounded past it."""
        greatest = 2**31 - 1 if x.dtype == dtypes.INT32 else 2**63 - 1024 if x.dtype.kind == "i" else 3.4e38
        is_open = given.data is not None and sign * given.tolist()[0] >= greatest
        return ABSENT if is_open else new.number(given, x.dtype)

    return new.Clip(x, bound(min, -1), bound(max, 1))


@translation("cast", legacy="(X, dtype=out_dtype)", ignores="in_dtype")
def cast(new: Translator, x: Tensor, *, dtype: DType) -> Tensor:
    return new.cast(x, dtype)


@translation("where", legacy="(Condition, X, Y)")
def where(new: Translator, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return new.chosen(condition, x, y)


@translation("masked_fill", legacy="")
def masked_fill(new: Translator, x: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    return new.chosen(new.cast(mask, dtypes.BOOL), new.cast(value, x.dtype), x)


@translation("lerp", legacy="(X, Y, Weight)")
def lerp(new: Translator, x: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    return new.Add(x, new.Mul(new.cast(weight, x.dtype), new.Sub(y, x)))
