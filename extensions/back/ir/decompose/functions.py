"""Operators that ONNX itself defines by a body."""

from __future__ import annotations

from mo.graph import Node
from mo.middle import Builder, Replacement, rule

from ....ops.function import expand


@rule(
    *("Attention", "LinearAttention", "RotaryEmbedding", "CausalConvWithState", "GroupedMatMul", "SwiGLU", "GeGLU"),
    *("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss", "LogCumSumExp", "AffineGrid", "CenterCropPad"),
    *("BlackmanWindow", "HammingWindow", "HannWindow", "Pack", "Unpack"),
)
def expand_function(node: Node, new: Builder) -> Replacement:
    return expand(node, new, node.inputs)
