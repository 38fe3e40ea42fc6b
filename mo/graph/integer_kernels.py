"""What a runtime computes on 8-bit integers. --quantize places its QuantizeLinear nodes by these rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from .dtypes import DType
from .quantization import Quantization

_INT8 = np.dtype(np.int8)


@dataclass(frozen=True, eq=False, repr=False)
class IntegerKernels:
    """Operators go by their ONNX names. Weights are always int8, with a scale per output channel and no zero point."""

    data_type: DType = _INT8  # of activations, which have one scale and one zero point
    layers: frozenset[str] = frozenset()  # the operators with weights that have a kernel
    most_spatial_axes: int = 3  # of a convolution
    float_results: frozenset[str] = frozenset()  # the layers whose kernels can write floats
    activations: frozenset[str] = frozenset({"Relu", "Clip"})  # a kernel applies these before it rounds its result
    operators: frozenset[str] = frozenset()  # those without weights, whose result has a scale of its own
    moves: frozenset[str] = frozenset()  # those whose result has the scale and the zero point of their first input
    fixed_results: Mapping[str, Quantization] = field(default_factory=dict)  # of `operators` that allow no other
    integer_bias: bool = True  # False: a bias is stored as floats
    scales_for_free: bool = False  # True: the runtime merges a Mul per channel into the quantisation after it
    # True: the device has no float kernels. Every operator above is quantised, with its constants, whatever the error.
    throughout: bool = False
