"""How much a written model may differ from its source."""

from __future__ import annotations

from ..branch import Branch
from ..graph import Graph, dtypes
from ..measures import Precision

_ROUNDING = "Quantize", "QLinear", "Integer", "QGemm", "QAttention"
_STORING = "Dequantize", "NBits"


def precision_of(source: Graph, written: Branch) -> Precision:
    rounded = written.notes.compressed.values()
    if "int4" in rounded:
        return "int4"
    if "int8" in rounded:
        return "int8"
    is_lowered = written.graph.target is not None and not written.graph.target.keeps_operators
    has_same_kernels = (
        written.source.format == written.format and not is_lowered and "fp16" not in written.notes.remarks
    )
    is_rounded = written.source.rounds_data or (rounds_data(source) and not has_same_kernels)
    if is_rounded or (is_lowered and _has_operator(source, _STORING)):
        return "requantized"
    types = {tensor.dtype for body in source.with_bodies() for node in body.nodes for tensor in node.outputs}
    is_narrow = any(dtypes.is_float(dtype) and dtype.itemsize < 4 for dtype in types)
    return "fp16" if is_narrow or "fp16" in written.notes.remarks else "exact"


def rounds_data(source: Graph) -> bool:
    """Whether the model computes on quantised data, and does not only store its weights so."""
    return _has_operator(source, _ROUNDING)


def _has_operator(graph: Graph, words: tuple[str, ...]) -> bool:
    return any(word in node.op for body in graph.with_bodies() for node in body.nodes for word in words)
