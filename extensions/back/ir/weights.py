"""Rounded weights, in the chain of layers that OpenVINO keeps compressed at run time."""

import numpy as np

from mo.graph import Recipe, Tensor, dtypes
from mo.rewrite import Builder

from ...compress.choice import Kernels
from ...compress.integers import WeightEncoding


class Decompressed(WeightEncoding):
    # In BF16, on a few hundred rows, groups of 128 take up to 1.25 times as long as floats.
    kernels = Kernels(have_zeros=True, stateless_group=64)

    def decode(self, new: Builder) -> Tensor:
        scales, zeros = self.rounded.scales, self.rounded.zeros
        ints, floats = dtypes.from_schema_name(f"tensor(uint{self.grid.bits})"), dtypes.to_onnx(scales.dtype)
        # Each group has an axis of its own.
        shape = (*scales.shape, self.grid.group) if scales.shape[1] > 1 else self.shape
        spread = (*scales.shape, *[1] * (len(shape) - 2))
        q_values = new.Cast(self.codes(ints, shape), to=floats)
        if zeros.any():
            narrowed = Recipe(ints, spread, np.asarray, [zeros.reshape(spread)])
            q_values = new.Sub(q_values, new.Cast(self.stored("zeros", narrowed), to=floats))
        reals = new.Mul(q_values, self.stored("scales", scales.reshape(spread)))
        return reals if shape == self.shape else new.Reshape(reals, self.shape)
