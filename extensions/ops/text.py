"""Operators on strings. Their values come from ONNX's reference."""

from mo.graph import Node, dtypes
from mo.ops import Op, broadcast_shapes, fresh
from mo.symbolic import maximum

from .operands import set_outputs


class StringConcat(Op):
    @staticmethod
    def infer(node: Node) -> None:
        node.output.set(dtypes.STRING, broadcast_shapes(node, node.input(0).shape, node.input(1).shape))


class RegexFullMatch(Op):
    @staticmethod
    def infer(node: Node) -> None:
        node.output.set(dtypes.BOOL, node.input(0).shape)


class StringSplit(Op):
    """The parts of each string, padded to the most that one has, and their number."""

    @staticmethod
    def infer(node: Node) -> None:
        shape = node.input(0).shape
        set_outputs(node, dtypes.INT64, None, shape)
        node.output.set(dtypes.STRING, (*shape, fresh(node)))


class StringNormalizer(Op):
    """Changes the case and drops stop words. If no word is left, one empty string is."""

    @staticmethod
    def infer(node: Node) -> None:
        *rows, words = node.input(0).shape
        node.output.set(dtypes.STRING, (*rows, fresh(node, 0, maximum(words, 1)) if node.get("stopwords") else words))


class TfIdfVectorizer(Op):
    """Counts the n-grams of each row."""

    @staticmethod
    def infer(node: Node) -> None:
        node.output.set(dtypes.FLOAT32, (*node.input(0).shape[:-1], max(node["ngram_indexes"]) + 1))
