from mo.graph import Node
from mo.ops import Op, equal_shapes

from .operands import set_outputs


class Loss(Op):
    """The loss of scores `[N, C, ...]` against classes `[N, ...]`, and the log-probabilities."""

    names = ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")

    @staticmethod
    def infer(node: Node) -> None:
        scores, classes = node.inputs[:2]
        shape = equal_shapes(node, classes.shape, (scores.shape[0], *scores.shape[2:]), "the classes")
        set_outputs(node, scores.dtype, shape if node["reduction"] == "none" else (), scores.shape)
