"""What a written model may contain."""

from collections.abc import Iterable
from dataclasses import dataclass

from .graph import DType, dtypes
from .ops.schemas import NEWEST_OPSET, find_schema
from .options import Format


@dataclass(frozen=True)
class Target:
    format: Format
    opset: int = NEWEST_OPSET  # of the default domain; the IR's back phase lowers the newest
    sizes_are_final: bool = True  # False: a static input size is only a default, as in a reshapeable IR

    def has(self, op: str, attrs: Iterable[str] = (), dtype: DType | None = None) -> bool:
        """Whether a rule may build `op`, with these attributes and this type of first input."""
        schema = None if "::" in op else find_schema(op, self.opset)
        if schema is None or schema.deprecated or not set(attrs) <= schema.attributes.keys():
            return False
        return dtype is None or dtypes.schema_name(dtype) in schema.inputs[0].types
