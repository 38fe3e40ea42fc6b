"""Operators that decode a string of bytes."""

import numpy as np

from mo.graph import Node, dtypes
from mo.ops import Op, fresh


class ImageDecoder(Op):
    @staticmethod
    def infer(node: Node) -> None:
        channels = 1 if node["pixel_format"] == "Grayscale" else 3
        node.output.set(np.dtype(np.uint8), (fresh(node), fresh(node), channels))


class DequantizePacked(Op):
    @staticmethod
    def infer(node: Node) -> None:
        node.output.set(dtypes.from_onnx(node["output_dtype"]), node["shape"])
        node.output.must_stay = True
