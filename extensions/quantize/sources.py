"""Refuses a source that is quantised already."""

from mo.branch import Branch
from mo.errors import Error

_MARKS = ("Quantize", "Dequantize", "QLinear", "Integer", "NBits", "QGemm", "QAttention")


def refuse_quantized(branch: Branch) -> None:
    nodes = branch.graph.ordered_with_bodies()
    if node := next((node for node in nodes if any(mark in node.op for mark in _MARKS)), None):
        hint = "Give the float model, or leave --quantize out: a quantised model keeps its integers in every format."
        raise Error(f"the model is already quantised, as its {node} shows", hint=hint)
