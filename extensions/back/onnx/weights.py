"""Rounded weights for ONNX Runtime. Its MatMulNBits computes on them. The other forms need no operator of its own."""

from functools import cached_property

import numpy as np

from mo.graph import Array, Recipe, Tensor, dtypes
from mo.rewrite import Builder
from mo.symbolic import product

from ...building.basics import cast
from ...compress.choice import Kernels
from ...compress.integers import WeightEncoding
from ...compress.readers import Use
from ...compress.rounding import paired
from ...front.states.pairing import has_states

_BYTES = np.dtype(np.uint8)
_LARGEST_BLOCK = 128
# The data is rounded to bytes too, block by block. Otherwise the CPU is up to 30 times as slow as on floats.
_ON_BYTES = 4
# On more rows than these, the 8-bit kernel takes 1.4 times as long as floats do, unless the processor has VNNI.
_FEW_ROWS = 8


class InBlocks(WeightEncoding):
    kernels = Kernels(have_zeros=True)

    @cached_property
    def block(self) -> int:
        """Returns the block size for MatMulNBits, or 0 for weights that are unpacked on loading."""
        size = self.grid.group if self.grid.bits == 4 else min(self.grid.group & -self.grid.group, _LARGEST_BLOCK)
        return size if size >= self.kernels.smallest_group and any(map(self._gains, self.uses)) else 0

    def _gains(self, use: Use) -> bool:
        """Whether the kernel is at least as fast as floats. A model with states runs a token or a frame at a time."""
        target, shape = self.model.target, use.node.output.known_shape
        if not use.is_dense or self.grid.bits == 4 or not (target and target.int8_saturates):
            return use.is_dense
        rows = None if shape is None else product(shape[:-1])
        return rows <= _FEW_ROWS if isinstance(rows, int) else has_states(self.model)

    def product(self, new: Builder, x: Tensor) -> Tensor:
        if not self.block:
            return super().product(new, x)
        (rows, length), bits, rounded = self.shape, self.grid.bits, self.rounded
        x = x if x.dtype == dtypes.FLOAT16 else cast(new, x, dtypes.FLOAT32)
        blocks = length // self.block

        def scales() -> Array:
            return np.broadcast_to(rounded.scales, (rows, blocks))

        def zeros() -> Array:
            each = np.broadcast_to(rounded.zeros, (rows, blocks))
            return each if bits == 8 else paired(np.pad(each, [(0, 0), (0, blocks % 2)]))

        return new.call(
            "com.microsoft::MatMulNBits",
            x,
            self._codes(),
            self.stored(f"{x.dtype.name}_scales", Recipe(x.dtype, (rows, blocks), scales, [])),
            self.stored("block_zeros", Recipe(_BYTES, (rows, -(-blocks * bits // 8)), zeros, [])),
            K=length,
            N=rows,
            bits=bits,
            block_size=self.block,
            accuracy_level=_ON_BYTES,
        )

    def decode(self, new: Builder) -> Tensor:
        """Dequantises with nodes that ONNX Runtime constant-folds on load.

        A DequantizeLinear would run in every call.
        """
        codes = self._codes()
        reals = self._scaled(new, codes, *self._scales_and_zeros(codes.rank))
        return new.Reshape(reals, self.shape) if self.block else reals

    def lookup(self, new: Builder, indices: Tensor) -> Tensor:
        codes = self._codes()
        reals = self._scaled(
            new, *(new.Gather(x, indices, axis=0) for x in (codes, *self._scales_and_zeros(codes.rank)))
        )
        return new.Reshape(reals, new.Concat(new.Shape(indices), [self.shape[1]], axis=0)) if self.block else reals

    def _codes(self) -> Tensor:
        if not self.block:
            return self.codes(_BYTES, self.shape)
        return self.codes(_BYTES, (self.shape[0], self.shape[1] // self.block, self.block * self.grid.bits // 8))

    def _scales_and_zeros(self, rank: int) -> tuple[Tensor, Tensor]:
        scales, zeros = self.rounded.scales, self.rounded.zeros
        spread = (*scales.shape, *[1] * (rank - 2))
        return self.stored("scales", scales.reshape(spread)), self.stored("zeros", zeros.reshape(spread))

    def _scaled(self, new: Builder, codes: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
        codes, scales, zeros = (cast(new, x, dtypes.FLOAT32) for x in (codes, scales, zeros))
        return new.Mul(new.Sub(codes, zeros), scales)
