"""Elementwise arithmetic, comparisons and reductions."""

import numpy as np

from mo.graph import Tensor, dtypes

from ..tf_common import arithmetic
from ..translate import elementwise
from .translator import Translator, translation

_UNARY = {
    **{"ABS": "Abs", "CEIL": "Ceil", "COS": "Cos", "ELU": "Elu", "EXP": "Exp", "FLOOR": "Floor", "LOG": "Log"},
    **{"HARD_SWISH": "HardSwish", "LOGICAL_NOT": "Not", "LOGISTIC": "Sigmoid", "NEG": "Neg", "ROUND": "Round"},
    **{"SIGN": "Sign", "SIN": "Sin", "SQRT": "Sqrt", "TANH": "Tanh"},
}
_BINARY = {
    **{"ADD": "Add", "SUB": "Sub", "MUL": "Mul", "DIV": "Div", "POW": "Pow", "MAXIMUM": "Max", "MINIMUM": "Min"},
    **{"EQUAL": "Equal", "LESS": "Less", "LESS_EQUAL": "LessOrEqual", "GREATER": "Greater"},
    **{"GREATER_EQUAL": "GreaterOrEqual", "LOGICAL_OR": "Or", "BITWISE_XOR": "BitwiseXor"},
    **{"STABLEHLO_ADD": "Add", "STABLEHLO_MULTIPLY": "Mul", "STABLEHLO_MAXIMUM": "Max", "STABLEHLO_MINIMUM": "Min"},
}
_REDUCTIONS = {
    **{"SUM": "ReduceSum", "MEAN": "ReduceMean", "REDUCE_PROD": "ReduceProd", "REDUCE_MAX": "ReduceMax"},
    **{"REDUCE_MIN": "ReduceMin", "REDUCE_ANY": "ReduceMax", "REDUCE_ALL": "ReduceMin"},
}

translation("RSQRT")(elementwise.rsqrt)
translation("SQUARE")(elementwise.square)
translation("SQUARED_DIFFERENCE")(elementwise.squared_difference)
translation("FLOOR_DIV")(elementwise.floor_div)
translation("FLOOR_MOD")(elementwise.floor_mod)
translation("ATAN2")(elementwise.atan2)
translation("ADD_N")(arithmetic.add_all)
translation("BUCKETIZE")(arithmetic.bucketize)


@translation(*_UNARY)
def unary(new: Translator, x: Tensor) -> Tensor:
    return new.call(_UNARY[new.operator], x)


@translation(*_BINARY)
def binary(new: Translator, a: Tensor, b: Tensor, *, activation: int = 0) -> Tensor:
    return new.activated(new.call(_BINARY[new.operator], a, b), activation)


@translation("STABLEHLO_AND")
def bitwise_and(new: Translator, a: Tensor, b: Tensor) -> Tensor:
    return new.call("And" if a.dtype == dtypes.BOOL else "BitwiseAnd", a, b)


@translation("NOT_EQUAL")
def not_equal(new: Translator, a: Tensor, b: Tensor) -> Tensor:
    return new.Not(new.Equal(a, b))


@translation("RIGHT_SHIFT")
def right_shift(new: Translator, x: Tensor, amount: Tensor) -> Tensor:
    """Divides and rounds down, since BitShift takes no signed type."""
    bits = min(dtypes.bits(x.dtype), 63)
    amount = new.Clip(new.cast(amount, dtypes.INT64), 0, bits - 1)
    # A constant amount needs no table, whose large powers an IR cannot hold.
    divisor = new.Gather(2 ** np.arange(bits), amount) if amount.data is None else new.constant(2 ** amount.array())
    return new.cast(elementwise.floor_div(new, new.cast(x, dtypes.INT64), divisor), x.dtype)


@translation(*_REDUCTIONS)
def reduction(new: Translator, x: Tensor, axes: list[int], *, keep_dims: bool) -> Tensor:
    return arithmetic.reduce(new, _REDUCTIONS[new.operator], x, axes if x.rank else [], keep_dims)


@translation("ARG_MAX", "ARG_MIN", ignores="output_type")
def arg_extreme(new: Translator, x: Tensor, axis: int) -> Tensor:
    return arithmetic.arg_extreme(new, "ArgMax" if new.operator == "ARG_MAX" else "ArgMin", x, axis, dtypes.INT64)


@translation("CUMSUM")
def cumsum(new: Translator, x: Tensor, axis: int, *, exclusive: bool, reverse: bool) -> Tensor:
    return new.CumSum(x, new.source.axis(x.rank, axis), exclusive=int(exclusive), reverse=int(reverse))
