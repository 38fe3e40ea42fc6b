"""Activations, normalisations, and conversions between types."""

import numpy as np

from mo.errors import Error
from mo.graph import ABSENT, Tensor, dtypes
from mo.graph.data import Pointwise
from mo.ops import require

from ..tf_common.windows import local_response_normalization
from ..translate import elementwise, one_of
from .translator import Translator, translation

_LEAST_NORM = 1e-6


def _clamping(name: str, low: float, high: float) -> None:
    @translation(name)
    def clamp(new: Translator, x: Tensor) -> Tensor:
        return new.clamped(x, low, high)


_clamping("RELU", 0, np.inf)
_clamping("RELU6", 0, 6)
_clamping("RELU_0_TO_1", 0, 1)
_clamping("RELU_N1_TO_1", -1, 1)


@translation("LEAKY_RELU")
def leaky_relu(new: Translator, x: Tensor, *, alpha: float) -> Tensor:
    return new.LeakyRelu(x, alpha=alpha)


@translation("PRELU")
def prelu(new: Translator, x: Tensor, slope: Tensor) -> Tensor:
    return new.PRelu(x, slope)


translation("GELU")(elementwise.gelu)


@translation("SOFTMAX")
def softmax(new: Translator, x: Tensor, *, beta: float) -> Tensor:
    return new.Softmax(x if beta == 1 else new.Mul(x, beta), axis=x.rank - 1)


@translation("LOG_SOFTMAX")
def log_softmax(new: Translator, x: Tensor) -> Tensor:
    return new.LogSoftmax(x, axis=x.rank - 1)


@translation("L2_NORMALIZATION")
def l2_normalization(new: Translator, x: Tensor, *, activation: int) -> Tensor:
    one_of("fused activation", activation, {0: None})
    return new.Div(x, new.Max(new.ReduceL2(x, [x.rank - 1]), _LEAST_NORM))


@translation("LOCAL_RESPONSE_NORMALIZATION")
def lrn(new: Translator, x: Tensor, *, radius: int, bias: float, alpha: float, beta: float) -> Tensor:
    return local_response_normalization(new, x, radius, bias, alpha, beta)


@translation("QUANTIZE", "DENSIFY")
def unchanged(new: Translator, x: Tensor) -> Tensor:
    """The translator quantises the result, and the reader has made sparse constants dense."""
    return x


@translation("DEQUANTIZE")
def dequantize(
    new: Translator, x: Tensor, scales: Tensor = ABSENT, zeros: Tensor = ABSENT, *, block_size: int = 0
) -> Tensor:
    """FP16 weights become plain constants, which rules can fold. Writers store them in 16 bits where that is free."""
    if scales:  # the reader's own form, for a constant that is quantised in blocks
        require(new.source, block_size, ">=", 1, "the size of a block")
        shape = new.vector(new.sizes(x, range(x.rank - 1)), -1)
        scales, zeros = (
            new.Reshape(dequantize(new, scales), shape),
            zeros and new.cast(new.Reshape(zeros, shape), x.dtype),
        )
        return new.DequantizeLinear(x, scales, zeros, axis=x.rank - 1, block_size=block_size)
    if not dtypes.is_float(x.dtype):
        raise Error("its input has no scale")
    if x.dtype != dtypes.FLOAT32 and x.is_constant and x.data is not None:
        return new.constant(Pointwise(dtypes.FLOAT32, x.data.shape, np.asarray, [x.data]))
    return new.cast(x, dtypes.FLOAT32)


@translation("FAKE_QUANT")
def fake_quant(new: Translator, x: Tensor, *, min_: float, max_: float, num_bits: int, narrow_range: bool) -> Tensor:
    """The range is shifted so that 0 is a code. Ties round up."""
    if not (min_ <= 0 <= max_ and min_ < max_ and 2 <= num_bits <= 16):
        raise Error(f"it cannot divide the range from {min_} to {max_} with {num_bits} bits")
    levels = np.float32(2**num_bits - 1 - narrow_range)
    scale = (np.float32(max_) - np.float32(min_)) / levels
    zero = np.floor(-np.float32(min_) / scale + np.float32(0.5))
    low, high = -zero * scale, (levels - zero) * scale
    codes = new.Floor(new.Add(new.Mul(new.Sub(new.Clip(x, low, high), low), 1 / scale), 0.5))
    return new.Add(new.Mul(codes, scale), low)


@translation("CAST", ignores="in_data_type out_data_type")
def cast(new: Translator, x: Tensor) -> Tensor:
    if (dtype := new.declared_type(x.dtype)).kind == "c":
        raise Error("it casts to a complex type")
    return new.cast(x, dtype)


@translation("BITCAST")
def bitcast(new: Translator, x: Tensor) -> Tensor:
    dtype = new.declared_type(x.dtype)
    if dtypes.bits(dtype) != dtypes.bits(x.dtype):
        raise Error(f"it reads {x.dtype.name} as {dtype.name}, which has another width")
    if dtype == x.dtype or (dtype.kind in "iu" and x.dtype.kind in "iu"):
        return new.cast(x, dtype)
    return new.BitCast(x, to=dtypes.to_onnx(dtype))
