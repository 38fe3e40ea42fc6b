"""Rounded weights for TFLite. Its dense layers compute on them, and XNNPACK unpacks the others once."""

from functools import cached_property

import numpy as np

from mo.back.tflite.builtins import Quantized
from mo.graph import Array, DType, Quantization, Tensor, dtypes
from mo.rewrite import Builder

from ...building.basics import cast
from ...compress.choice import Kernels
from ...compress.integers import WeightEncoding
from .quantization import INT4, INT8, quantized
from .weights import arranged


class DynamicRange(WeightEncoding):
    kernels = Kernels(have_zeros=False, smallest_group=32, fewest_channels=4)

    def product(self, new: Builder, x: Tensor) -> Tensor:
        """Multiplies by the weights. The kernel quantises each row of the data to 8 bits."""
        shape, marks = (*x.shape[:-1], self.shape[0]), Quantized([None, self._quantization], None)
        options = {"keep_num_dims": x.rank > 2, "asymmetric_quantize_inputs": True}
        return quantized(new, "FULLY_CONNECTED", x.dtype, shape, [x, self._codes()], marks, **options)

    def decode(self, new: Builder) -> Tensor:
        return new.DequantizeLinear(self._codes(), self._scales().ravel(), axis=0)

    def permuted(self, new: Builder, order: list[int]) -> Tensor:
        """Stores the codes as their readers want them, if those agree. XNNPACK takes no filter behind a TRANSPOSE."""
        if len({(use.node.op, use.port, use.order) for use in self.uses}) > 1:
            return super().permuted(new, order)
        codes = self._codes()
        codes.must_stay = False
        return new.DequantizeLinear(arranged(new, codes, order), self._scales().ravel(), axis=order.index(0))

    def lookup(self, new: Builder, indices: Tensor) -> Tensor:
        scales = self.stored("row_scales", self._scales().reshape(-1, *[1] * (len(self.shape) - 1)))
        codes = cast(new, new.Gather(self._codes(), indices, axis=0), dtypes.FLOAT32)
        return new.Mul(codes, new.Gather(scales, indices, axis=0))

    @cached_property
    def _quantization(self) -> Quantization:
        """Returns the quantisation parameters, which layers that share the weights must share too."""
        if self.grid.bits == 4:
            return Quantization.of(INT4, self._scales(dtypes.FLOAT16), axis=1, block=self.grid.group)
        return Quantization.of(INT8, self._scales())

    def _codes(self) -> Tensor:
        return self.codes(INT4 if self.grid.bits == 4 else INT8, self.shape)

    def _scales(self, dtype: DType = dtypes.FLOAT32) -> Array:
        """Returns nonzero scales. An all-zero group has a scale of zero, which kernels reject."""
        scales = self.rounded.scales.astype(dtype, copy=False)
        is_zero = scales < np.finfo(np.float32).tiny
        return np.where(is_zero, 1, scales) if is_zero.any() else scales
