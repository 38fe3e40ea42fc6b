"""Unary elementwise operators."""

import math

import numpy as np

from mo.graph import ABSENT, Tensor, dtypes

from ..translate import elementwise, one_of
from .table import translation
from .translator import Translator, refuse_training

_SAME_IN_ONNX = {
    **{name: name.title() for name in ("acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "erf", "exp")},
    **{name: name.title() for name in ("log", "reciprocal", "sigmoid", "sin", "sinh", "softsign", "sqrt", "tan")},
    **{name: name.title() for name in ("relu", "sign", "tanh")},
}


def as_float(new: Translator, x: Tensor) -> Tensor:
    """Casts to float, because Paddle accepts integers for most float functions."""
    return x if dtypes.is_float(x.dtype) else new.cast(x, new.declared_type(dtypes.FLOAT32))


def _translate_as(name: str, op: str) -> None:
    @translation(name)
    def unary(new: Translator, x: Tensor) -> Tensor:
        return new.call(op, as_float(new, x))


for _name, _op in _SAME_IN_ONNX.items():
    _translate_as(_name, _op)


@translation("floor")
def floor(new: Translator, x: Tensor) -> Tensor:
    return new.Floor(x) if dtypes.is_float(x.dtype) else as_float(new, x)


@translation("ceil")
def ceil(new: Translator, x: Tensor) -> Tensor:
    return new.Ceil(x) if dtypes.is_float(x.dtype) else as_float(new, x)


@translation("trunc")
def trunc(new: Translator, x: Tensor) -> Tensor:
    return new.Where(new.Less(x, 0.0), new.Ceil(x), new.Floor(x)) if dtypes.is_float(x.dtype) else x


def round_half_away(new: Translator, x: Tensor) -> Tensor:
    rounded = new.Round(x)
    return new.Where(new.Equal(new.Abs(new.Sub(x, rounded)), 0.5), new.Add(x, new.Mul(new.Sign(x), 0.5)), rounded)


@translation("round")
def round_(new: Translator, x: Tensor, *, decimals: int = 0) -> Tensor:
    """Rounds halves away from 0 up to Paddle 3.0, and to even since."""
    if not dtypes.is_float(x.dtype) and decimals >= 0:
        return x
    scaled = new.Mul(x, 10.0**decimals) if decimals else x
    rounded = new.Round(scaled) if new.release >= (3, 1) else round_half_away(new, scaled)
    return new.Div(rounded, 10.0**decimals) if decimals else rounded


@translation("rsqrt")
def rsqrt(new: Translator, x: Tensor) -> Tensor:
    return new.Reciprocal(new.Sqrt(as_float(new, x)))


@translation("square")
def square(new: Translator, x: Tensor) -> Tensor:
    return new.Mul(x, x)


@translation("log2")
def log2(new: Translator, x: Tensor) -> Tensor:
    return new.Div(new.Log(as_float(new, x)), math.log(2))


@translation("log10")
def log10(new: Translator, x: Tensor) -> Tensor:
    return new.Div(new.Log(as_float(new, x)), math.log(10))


@translation("log1p")
def log1p(new: Translator, x: Tensor) -> Tensor:
    return new.Log(new.Add(as_float(new, x), 1.0))


@translation("expm1")
def expm1(new: Translator, x: Tensor) -> Tensor:
    return new.Sub(new.Exp(as_float(new, x)), 1.0)


@translation("logit")
def logit(new: Translator, x: Tensor, *, eps: float = 1e-6) -> Tensor:
    x = new.Clip(x, eps, 1 - eps) if eps else x
    return new.Log(new.Div(x, new.Sub(1.0, x)))


@translation("isnan", legacy="isnan_v2(X)")
def isnan(new: Translator, x: Tensor) -> Tensor:
    return new.IsNaN(x if dtypes.is_float(x.dtype) else new.cast(x, dtypes.FLOAT32))


@translation("isinf", legacy="isinf_v2(X)")
def isinf(new: Translator, x: Tensor) -> Tensor:
    return new.IsInf(x if dtypes.is_float(x.dtype) else new.cast(x, dtypes.FLOAT32))


@translation("isfinite", legacy="isfinite_v2(X)")
def isfinite(new: Translator, x: Tensor) -> Tensor:
    return new.Not(new.Or(isnan(new, x), isinf(new, x)))


@translation("relu6")
def relu6(new: Translator, x: Tensor, *, threshold: float = 6.0) -> Tensor:
    return new.Clip(x, 0.0, threshold)


@translation("hardtanh", legacy="brelu(X)")
def hardtanh(new: Translator, x: Tensor, *, t_min: float = 0.0, t_max: float = 24.0) -> Tensor:
    return new.Clip(x, t_min, t_max)


@translation("leaky_relu", legacy="(X, negative_slope=alpha)")
def leaky_relu(new: Translator, x: Tensor, *, negative_slope: float = 0.02) -> Tensor:
    return new.LeakyRelu(x, alpha=negative_slope)


@translation("prelu", legacy="(X, Alpha)")
def prelu(new: Translator, x: Tensor, alpha: Tensor, *, mode: str = "all", data_format: str = "NCHW") -> Tensor:
    trailing = [1] * (x.rank - 2) if data_format[1:2] == "C" else []
    shape = one_of("mode", mode, {"all": [], "channel": [-1, *trailing], "element": None})
    return new.PRelu(x, new.Reshape(alpha, new.sizes(x, range(1, x.rank)) if shape is None else shape))


@translation("elu")
def elu(new: Translator, x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return new.Elu(x, alpha=alpha)


@translation("celu")
def celu(new: Translator, x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return new.Celu(x, alpha=alpha)


@translation("selu")
def selu(new: Translator, x: Tensor, *, scale: float, alpha: float) -> Tensor:
    return new.Selu(x, alpha=alpha, gamma=scale)


translation("gelu")(elementwise.gelu)


@translation("swish", "silu")
def swish(new: Translator, x: Tensor, *, beta: float = 1.0) -> Tensor:
    return new.Mul(x, new.Sigmoid(x if beta == 1 else new.Mul(x, beta)))


@translation("swiglu", legacy="")
def swiglu(new: Translator, x: Tensor, y: Tensor = ABSENT) -> Tensor:
    x, y = (x, y) if y else new.node("Split", x, axis=-1, num_outputs=2, outputs=2).outputs
    return new.Mul(swish(new, x), y)


@translation("hardsigmoid", legacy="hard_sigmoid(X)")
def hardsigmoid(new: Translator, x: Tensor, *, slope: float = 0.2, offset: float = 0.5) -> Tensor:
    return new.HardSigmoid(x, alpha=slope, beta=offset)


@translation("hardswish", legacy="hard_swish(X)")
def hardswish(new: Translator, x: Tensor, *, threshold: float = 6.0, scale: float = 6.0, offset: float = 3.0) -> Tensor:
    if (threshold, scale, offset) == (6, 6, 3):
        return new.HardSwish(x)
    return new.Div(new.Mul(x, new.Clip(new.Add(x, offset), 0.0, threshold)), scale)


@translation("softplus")
def softplus(new: Translator, x: Tensor, *, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    scaled = x if beta == 1 else new.Mul(x, beta)
    soft = new.Softplus(scaled) if beta == 1 else new.Div(new.Softplus(scaled), beta)
    return soft if _is_beyond_rounding(x, threshold) else new.Where(new.Greater(scaled, threshold), x, soft)


@translation("mish", legacy="(X, lambda=threshold)")
def mish(new: Translator, x: Tensor, *, lambda_: float = 20.0) -> Tensor:
    return new.Mish(x) if _is_beyond_rounding(x, lambda_) else new.Mul(x, new.Tanh(softplus(new, x, threshold=lambda_)))


def _is_beyond_rounding(x: Tensor, threshold: float) -> bool:
    """Whether softplus rounds to the identity from `threshold` on anyway."""
    return threshold >= -math.log(np.finfo(np.float64 if x.dtype == dtypes.FLOAT64 else np.float32).eps)


@translation("logsigmoid")
def logsigmoid(new: Translator, x: Tensor) -> Tensor:
    return new.Neg(new.Softplus(new.Neg(x)))


@translation("hardshrink", legacy="hard_shrink(X)")
def hardshrink(new: Translator, x: Tensor, *, threshold: float = 0.5) -> Tensor:
    return new.Where(new.call("Less" if new.release >= (3, 1) else "LessOrEqual", new.Abs(x), threshold), 0.0, x)


@translation("softshrink", legacy="(X, threshold=lambda)")
def softshrink(new: Translator, x: Tensor, *, threshold: float = 0.5) -> Tensor:
    return new.Sub(x, new.Clip(x, -threshold, threshold))


@translation("tanh_shrink")
def tanh_shrink(new: Translator, x: Tensor) -> Tensor:
    return new.Sub(x, new.Tanh(x))


@translation("stanh")
def stanh(new: Translator, x: Tensor, *, scale_a: float, scale_b: float) -> Tensor:
    return new.Mul(new.Tanh(new.Mul(x, scale_a)), scale_b)


@translation("thresholded_relu")
def thresholded_relu(new: Translator, x: Tensor, *, threshold: float = 1.0, value: float = 0.0) -> Tensor:
    return new.Where(new.Greater(x, threshold), x, value)


@translation("dropout", legacy="(X, Seed, dropout_prob, mode=dropout_implementation)", ignores="seed fix_seed")
def dropout(
    new: Translator, x: Tensor, seed_tensor: Tensor = ABSENT, p: float = 0.5, *, mode: str, is_test: bool = False
) -> Tensor:
    if p and not is_test:
        refuse_training("it drops elements at random")
    scales = one_of("mode", mode, {"downgrade_in_infer": True, "downscale_in_infer": True, "upscale_in_train": False})
    return new.Mul(x, 1 - p) if scales else x


@translation("rrelu")
def rrelu(new: Translator, x: Tensor, *, lower: float, upper: float, is_test: bool = False) -> Tensor:
    if not is_test:
        refuse_training("it draws its slopes at random")
    return new.LeakyRelu(x, alpha=(lower + upper) / 2)


@translation("soft_relu")
def soft_relu(new: Translator, x: Tensor, *, threshold: float = 40.0) -> Tensor:
    return new.Softplus(new.Clip(x, -threshold, threshold))


@translation("rint", legacy="")
def rint(new: Translator, x: Tensor) -> Tensor:
    return new.Round(x) if dtypes.is_float(x.dtype) else x
