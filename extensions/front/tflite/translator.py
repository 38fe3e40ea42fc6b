"""The builder of TFLite's translations. They see real values, and it quantises and dequantises around them."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from mo.errors import Error
from mo.front.tflite.graphs import QUANTIZATIONS
from mo.front.tflite.tensors import TYPES
from mo.graph import DType, Node, Quantization, Tensor, dtypes
from mo.graph.data import Pointwise

from ...building.basics import number
from .. import translate
from ..translate import Table, one_of
from ..translate.translator import Slots
from .quantization import dequantized, quantized

TABLE = Table()
translation = TABLE.translation

# These copy or inspect codes, whatever their scale and zero point are, and so do their translations.
_ON_CODES = frozenset(
    """BATCH_TO_SPACE_ND BITCAST BROADCAST_TO CAST DENSIFY DYNAMIC_UPDATE_SLICE EMBEDDING_LOOKUP EXPAND_DIMS FILL GATHER
    GATHER_ND MATRIX_DIAG MATRIX_SET_DIAG NEG ONE_HOT RANK RESHAPE REVERSE_SEQUENCE REVERSE_V2 SCATTER_ND SHAPE SLICE
    SPARSE_TO_DENSE SPLIT SPLIT_V SQUEEZE STRIDED_SLICE TILE TRANSPOSE UNIQUE UNPACK WHERE""".split()  # noqa: SIM905
)
# These do not rescale either. Their translations see real values, so the inputs are read with the output's scale.
_AT_THE_OUTPUTS_SCALE = frozenset(
    """AVERAGE_POOL_2D DEPTH_TO_SPACE MAX_POOL_2D MAXIMUM MINIMUM PAD PADV2 RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR
    SELECT SELECT_V2 SPACE_TO_DEPTH TOPK_V2""".split()  # noqa: SIM905
)
# They choose how a kernel rounds, or repeat what the tensors' types say.
_INERT = ("asymmetric_quantize_inputs", "pot_scale_int16", "quantized_bias_type")
_LIMITS = {0: (-np.inf, np.inf), 1: (0, np.inf), 2: (-1, 1), 3: (0, 6)}  # of each fused activation
_INT8, _UINT8 = np.dtype(np.int8), np.dtype(np.uint8)


class Translator(translate.Translator):
    widens_scalars = False

    def __init__(self, source: Node) -> None:
        super().__init__(source)
        self.quantizations = source.marks[QUANTIZATIONS]

    def input_slots(self) -> Slots:
        return self._operands

    @cached_property
    def _operands(self) -> Slots:
        keeps_codes = self.operator in _ON_CODES
        # Wider integers are quantised only as biases.
        return {
            str(port): [x if keeps_codes or x.dtype.itemsize > 2 else self.real(port)]
            for port, x in enumerate(self.source.operands)
            if x
        }

    def real(self, port: int) -> Tensor:
        """Returns an operand's real values."""
        x, given = self.source.input(port), self.quantization(port)
        return x if given is None else dequantized(self, x, given)

    def quantization(self, port: int) -> Quantization | None:
        listed = self.quantizations.inputs
        given = listed[port] if port < len(listed) else None
        if self.operator in _AT_THE_OUTPUTS_SCALE:
            given = self.quantizations.outputs[0] or given
        return given if given and given.dtype == self.source.input(port).dtype else None

    def weights(self, port: int) -> Tensor:
        """Returns a layer's real weights. Beside float data, LiteRT reads their codes as signed and symmetric."""
        x, given = self.source.input(port), self.quantization(port)
        if given is None or not dtypes.is_float(self.declared_type(dtypes.FLOAT32)):
            return self.real(port)
        if x.dtype == _UINT8 and x.data is not None:
            x = self.constant(Pointwise(_INT8, x.data.shape, np.asarray, [x.data]))
        return dequantized(self, x, Quantization.of(x.dtype, given.scale, 0, given.axis))

    def as_declared(self, old: Tensor, tensor: Tensor) -> Tensor:
        """Quantises a result if the file does, and gives an index the file's type."""
        wanted = old.declared.dtype if old.declared else dtypes.UNDEFINED
        if wanted in (tensor.dtype, dtypes.UNDEFINED) or (wanted.kind == "c" and dtypes.is_float(tensor.dtype)):
            return tensor
        given = self.quantizations.outputs[self.source.outputs.index(old)]
        if given and dtypes.is_float(tensor.dtype) and wanted.itemsize <= 2:
            return quantized(self, tensor, given)
        if wanted.kind == tensor.dtype.kind and not given:
            return self.cast(tensor, wanted)
        raise Error(f"it computes {tensor.dtype.name} for '{old.name}', where the file has {wanted.name}")

    def is_inert(self, name: str, value: Any) -> bool:
        return name in _INERT

    def element_type(self, spelling: Any) -> DType:
        dtype: DType = one_of("type", spelling, TYPES)
        return dtype

    def activated(self, x: Tensor, activation: int) -> Tensor:
        """Applies a fused activation, unless quantising the result clamps as much."""
        low, high = one_of("fused activation", activation, _LIMITS)
        given = self.quantizations.outputs[0]
        if given and given.is_per_tensor and dtypes.is_float(x.dtype):
            least, greatest = dtypes.integer_range(given.dtype)
            codes = np.rint(np.array([low, high], np.float32) / given.scale) + given.zero_point
            if codes[0] <= least and codes[1] >= greatest:
                return x
        return self.clamped(x, low, high)

    def clamped(self, x: Tensor, low: float, high: float) -> Tensor:
        if high != np.inf:
            return self.Clip(x, number(self, low, x), number(self, high, x))
        if low == -np.inf:
            return x
        return self.Relu(x) if dtypes.is_float(x.dtype) else self.Max(x, number(self, low, x))
