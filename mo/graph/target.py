"""What a written model may contain."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from . import dtypes
from .dtypes import DType
from .integer_kernels import IntegerKernels
from .schemas import NEWEST_OPSET, find_schema


@dataclass(frozen=True, eq=False, repr=False)
class Target:
    """The capabilities of an output format. It has no name, so that rules test capabilities instead."""

    opset: int = NEWEST_OPSET  # of ONNX's own domain; a format with operators of its own lowers the newest
    domain: str = ""  # the prefix of its own operators, to which its back phase lowers every node
    sizes_are_final: bool = True  # False: a static input size is only a default, as in a reshapeable IR
    names_are_binding: bool = False  # True: input sizes that share a name are equal, by the written model's contract
    channels_last: bool = False  # True: its convolutions and pools take their channels last
    has_states: bool = False  # True: it can keep tensors between calls
    fuses_attention: bool = False  # True: its runtime has fused Attention kernels
    joins_siblings: bool = False  # True: its runtime merges parallel nodes, and fuses more if they are separate
    rejoins: frozenset[str] = frozenset()  # operators that its runtime fuses again from their decomposition
    int8_saturates: bool = False  # True: on some of its processors, int8 kernels add two products in 16 bits
    needs_fixed_sizes: bool = False  # True: no input may have a dynamic dimension
    has_wide_types: bool = True  # False: its inputs and outputs cannot be int64, nor floats other than float32
    has_arena: bool = False  # True: its runtime plans all memory in one block, whose size the application gives
    has_floats: bool = True  # False: it computes only in integers
    is_portable: bool = False  # True: its runtime is unknown, so only standard operators in their plain forms suit it
    node_fault: Callable[[Any], str | None] | None = None  # why its device does not take a lowered node
    integers: IntegerKernels = IntegerKernels()  # noqa: RUF009
    is_calibrated: bool = False  # True: --quantize int8 follows, for which layers stay apart and activations whole

    @property
    def keeps_operators(self) -> bool:
        """Whether ONNX's operators are written as they are, unknown ones included."""
        return not self.domain

    def has(self, op: str, attrs: Iterable[str] = (), dtype: DType | None = None) -> bool:
        """Whether a rule may build `op`, with these attributes and this type of first input."""
        return _opset_has(self.opset, op, tuple(attrs), dtype)

    def runs_whole(self, op: str) -> bool:
        """Whether fusing into `op` pays off. If the opset lacks it, the back phase decomposes it again."""
        return op in self.rejoins or self.has(op)


@cache
def _opset_has(opset: int, op: str, attrs: tuple[str, ...], dtype: DType | None) -> bool:
    schema = None if "::" in op else find_schema(op, opset)
    if schema is None or schema.deprecated or not set(attrs) <= schema.attributes.keys():
        return False
    return dtype is None or dtypes.schema_name(dtype) in schema.inputs[0].types
