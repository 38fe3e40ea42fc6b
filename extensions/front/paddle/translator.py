"""The builder of Paddle's translations. It knows a node's slots, and the release that wrote the program."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any, NoReturn

import numpy as np

from mo.errors import Error
from mo.front.paddle.graphs import PORTS
from mo.front.paddle.types import element_type
from mo.graph import DType, Node, Tensor

from .. import translate
from ..translate.translator import Integer, Slots

# Attributes that change no result: where and by which library an operator runs, and notes of other tools.
_INERT = re.compile(
    r"op_(role|role_var|namescope|device|dist_attr)|struct_name|name|place|place_type|force_cpu|stop_gradient|is_test"
    r"|use_(mkldnn|onednn|cudnn|gpudnn|quantizer|addto)|(mkldnn|onednn)_data_type|exhaustive_search|workspace_size_MB"
    r"|force_fp32_output|[Ss]cale_(x|y|in|out|in_eltwise|weights)|chunk_id|origin_id"
    r"|with_quant_attr|skip_quant|quantization_type|bit_length|(activation|weight)_bits|(out|[A-Z]\w*)_threshold"
)
# Attributes that Paddle's own optimiser sets, with the values at which they do nothing.
_NEUTRAL: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(("fuse_relu", "fuse_brelu", "fuse_with_relu", "fuse_residual_connection"), (False,)),
    **dict.fromkeys(("fuse_relu_before_depthwise_conv", "fuse_alpha", "fuse_beta"), (False,)),
    **dict.fromkeys(("fuse_activation", "x_data_format", "y_data_format"), ("",)),
    **{f"fused_{step}_{side}": ([],) for step in ("reshape", "transpose") for side in ("X", "Y", "Out")},
    "fuse_brelu_threshold": (6.0,),
    "head_number": (1,),
    "diag_num": (0,),
}


class Translator(translate.Translator):
    def __init__(self, source: Node) -> None:
        super().__init__(source)
        self.ports = source.marks[PORTS]
        self.is_legacy = self.ports.is_legacy
        self.release = self.ports.release
        # For complex numbers, a translation runs on stand-ins for its operands and attributes, once for each part.
        self.operands, self.takes_parts = list(source.inputs), False
        self.overrides: Slots = {}

    def input_slots(self) -> Slots:
        return _by_slot(self.operands, self.ports.inputs) | self.overrides

    def output_slots(self) -> Slots:
        return _by_slot(self.source.outputs, self.ports.outputs)

    def is_inert(self, name: str, value: Any) -> bool:
        return bool(_INERT.fullmatch(name)) or value in _NEUTRAL.get(name, ())

    def element_type(self, spelling: Any) -> DType:
        dtype = element_type(spelling)
        if dtype.kind == "c" and not self.takes_parts:
            raise Error("its result is complex, for which it has no translation")
        return np.finfo(dtype).dtype if dtype.kind == "c" else dtype

    def declared_type(self, fallback: DType) -> DType:
        dtype = super().declared_type(fallback)
        return np.finfo(dtype).dtype if dtype.kind == "c" else dtype

    def integers(self, items: list[Integer]) -> Tensor:
        """In a list of tensors each has one element, even where its shape does not show that, as for `x[i:i + 1]`."""

        def entry(x: Integer) -> Integer:
            # A Reshape would be simplified away, and OpenVINO needs to see the length.
            return self.Gather(self.vector(x), [0]) if isinstance(x, Tensor) and not isinstance(x.size, int) else x

        return self.vector(*(map(entry, items) if len(items) > 1 else items))

    def as_declared(self, old: Tensor, tensor: Tensor) -> Tensor:
        """Matches the declared rank. Before release 2.5, Paddle used one-element vectors instead of scalars."""
        is_vector = self.is_legacy and old.declared is not None and old.declared.shape == (1,)
        return self.Reshape(tensor, [1]) if is_vector and tensor.known_shape == () else tensor

    def axis(self, x: Tensor, axis: int) -> int:
        """Normalises a negative axis. In Paddle, a scalar has one axis too."""
        return self.source.axis(max(x.rank, 1), axis)


def refuse_training(sign: str) -> NoReturn:
    raise Error(f"{sign}, as in training", hint="Call model.eval() before the export.")


def _by_slot(tensors: Sequence[Tensor], counts: dict[str, int]) -> Slots:
    rest = iter(tensors)
    return {name: list(islice(rest, count)) for name, count in counts.items()}
