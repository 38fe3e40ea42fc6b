"""Elementwise arithmetic, comparisons and activations."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from mo.errors import Error
from mo.graph import DType, Tensor, dtypes

from ...building.basics import number
from ..tf_common import arithmetic, indexing
from ..translate import Translator, behind_copies, elementwise, one_of
from .table import translation

_SAME_NAMES = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Expm1 Floor IsInf Log Log1p Neg
    Reciprocal Relu Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh"""
_UNARY = {name: name for name in _SAME_NAMES.split()}
_UNARY |= {"Inv": "Reciprocal", "Invert": "BitwiseNot", "IsNan": "IsNaN", "LogicalNot": "Not", "Rint": "Round"}
_BINARY = {name: name for name in "Add Sub Mul Div Pow Less Greater BitwiseAnd BitwiseOr BitwiseXor".split()}  # noqa: SIM905
_BINARY |= {"AddV2": "Add", "RealDiv": "Div", "Maximum": "Max", "Minimum": "Min", "LogicalAnd": "And"}
_BINARY |= {"LogicalOr": "Or", "LessEqual": "LessOrEqual", "GreaterEqual": "GreaterOrEqual"}

# The Chebyshev fit of erfc in Numerical Recipes, with a relative error of 1.2e-7. The highest power comes first.
_ERFC = (0.17087277, -0.82215223, 1.48851587, -1.13520398, 0.27886807, -0.18628806, 0.09678418, 0.37409196, 1.00002368)

translation("Square")(elementwise.square)
translation("Rsqrt")(elementwise.rsqrt)
translation("AddN", "AccumulateNV2", ignores="shape")(arithmetic.add_all)
translation("Select")(indexing.select_rows)
translation("SelectV2")(indexing.select)


@translation(*_UNARY)
def unary(new: Translator, x: Tensor) -> Tensor:
    return x if _UNARY[new.operator] == "Round" and dtypes.is_integer(x.dtype) else new.call(_UNARY[new.operator], x)


@translation(*_BINARY)
def binary(new: Translator, x: Tensor, y: Tensor) -> Tensor:
    if x.dtype == dtypes.STRING:
        raise Error("it has no translation for strings")
    return new.call(_BINARY[new.operator], x, y)


def _unless_zero(new: Translator, x: Tensor, result: Tensor) -> Tensor:
    return new.Where(new.Equal(x, number(new, 0, x)), number(new, 0, x), result)


def _truncated(new: Translator, x: Tensor) -> Tensor:
    return new.Mul(new.Sign(x), new.Floor(new.Abs(x))) if dtypes.is_float(x.dtype) else x


def _shifted(new: Translator, x: Tensor, y: Tensor) -> Tensor:
    """The shift is clamped to the type's width. Signed types shift by arithmetic, since ONNX's operator lacks them."""
    y = new.Clip(y, number(new, 0, y), number(new, dtypes.bits(x.dtype) - 1, y))
    if x.dtype.kind == "u":
        return new.BitShift(x, y, direction="LEFT" if new.operator == "LeftShift" else "RIGHT")
    powers = np.left_shift(np.ones((), x.dtype), np.arange(dtypes.bits(x.dtype), dtype=x.dtype))
    if new.operator == "LeftShift":
        return new.Mul(x, new.Gather(powers, new.cast(y, dtypes.INT64)))
    # The last power does not fit the type, so it is a second division by 2.
    counts = np.arange(len(powers))
    first, second = (
        new.Gather(powers[at], new.cast(y, dtypes.INT64))
        for at in (counts - counts // counts[-1], counts // counts[-1])
    )
    return elementwise.floor_div(new, elementwise.floor_div(new, x, first), second)


_FORMULAS: dict[str, Callable[..., Tensor]] = {
    "Atan2": elementwise.atan2,
    "DivNoNan": lambda new, x, y: _unless_zero(new, y, new.Div(x, y)),
    "FloorDiv": elementwise.floor_div,
    "FloorMod": elementwise.floor_mod,
    "LeftShift": _shifted,
    "Mod": lambda new, x, y: new.Mod(x, y, fmod=1),
    "MulNoNan": lambda new, x, y: _unless_zero(new, y, new.Mul(x, y)),
    "RightShift": _shifted,
    "SquaredDifference": elementwise.squared_difference,
    "TruncateDiv": lambda new, x, y: _truncated(new, new.Div(x, y)),
    "TruncateMod": lambda new, x, y: new.Mod(x, y, fmod=1),
    "Xdivy": lambda new, x, y: _unless_zero(new, x, new.Div(x, y)),
    "Xlog1py": lambda new, x, y: _unless_zero(new, x, new.Mul(x, new.Log1p(y))),
    "Xlogy": lambda new, x, y: _unless_zero(new, x, new.Mul(x, new.Log(y))),
}


@translation(*_FORMULAS)
def formula(new: Translator, x: Tensor, y: Tensor) -> Tensor:
    return _FORMULAS[new.operator](new, x, y)


@translation("Equal", "NotEqual")
def equal(new: Translator, x: Tensor, y: Tensor, *, incompatible_shape_error: bool = True) -> Tensor:
    if not incompatible_shape_error and x.rank and y.rank and x.shape != y.shape:
        with new.graph.scope.branch(), new.graph.scope.probe() as demands:
            new.Equal(x, y)
        if demands:
            raise Error("it gives a scalar if the shapes do not broadcast, which has no translation")
    return new.Equal(x, y) if new.operator == "Equal" else new.Not(new.Equal(x, y))


@translation("ApproximateEqual")
def approximate_equal(new: Translator, x: Tensor, y: Tensor, *, tolerance: float = 1e-5) -> Tensor:
    return new.Less(new.Abs(new.Sub(x, y)), tolerance)


@translation("Erfc")
def erfc(new: Translator, x: Tensor) -> Tensor:
    """`1 - erf(x)` loses the tail. That does no harm in GELU, which is `x * erfc(-x / sqrt(2)) / 2`."""
    scaling = behind_copies(x).made_by("Mul", "Div")
    is_negated = scaling is not None and any(behind_copies(each).made_by("Neg") for each in scaling.inputs)
    if x.dtype == dtypes.FLOAT64 or (
        is_negated and all(node.op.endswith("::Mul") for node in new.source.output.readers)
    ):
        return new.Add(new.Erf(new.Neg(x)), 1.0)
    t = new.Reciprocal(new.Add(new.Mul(new.Abs(x), 0.5), 1.0))
    series = reduce(lambda total, term: new.Mul(new.Add(total, term), t), _ERFC[1:], new.Mul(t, _ERFC[0]))
    tail = new.Mul(t, new.Exp(new.Sub(new.Sub(series, 1.26551223), new.Mul(x, x))))
    return new.Where(new.Less(x, 0.0), new.Sub(2.0, tail), tail)


@translation("IsFinite")
def is_finite(new: Translator, x: Tensor) -> Tensor:
    return new.Not(new.Or(new.IsInf(x), new.IsNaN(x)))


@translation("Relu6")
def relu6(new: Translator, x: Tensor) -> Tensor:
    return new.Clip(x, number(new, 0, x), number(new, 6, x))


@translation("LeakyRelu")
def leaky_relu(new: Translator, x: Tensor, *, alpha: float = 0.2) -> Tensor:
    return new.LeakyRelu(x, alpha=alpha)


@translation("ClipByValue")
def clip(new: Translator, x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return new.Max(new.Min(x, high), low)


@translation("BiasAdd", "BiasAddV1")
def bias_add(new: Translator, x: Tensor, bias: Tensor, *, data_format: str = "NHWC") -> Tensor:
    is_first = one_of("data_format", data_format, {"NHWC": False, "NCHW": True})
    return new.Add(x, new.along(bias, 1, x.rank) if is_first else bias)


@translation("Bitcast")
def bitcast(new: Translator, x: Tensor, *, type_: DType) -> Tensor:
    if dtypes.is_integer(x.dtype) and dtypes.is_integer(type_) and x.dtype.itemsize == type_.itemsize:
        return new.cast(x, type_)
    return new.BitCast(x, to=dtypes.to_onnx(type_))
