import numpy as np

from mo.graph import Array, Node, dtypes
from mo.ops import Op, compute, require


class Trilu(Op):
    """Keeps the upper or lower triangle of each matrix, from the `k`th diagonal on, and zeroes the rest."""

    @staticmethod
    def infer(node: Node) -> None:
        data, is_upper = node.input(0), node["upper"]
        require(node, data.rank, ">=", 2, "the rank")
        node.output.set(data.dtype, data.shape)

        def triangle(x: Array, k: Array | None) -> Array:
            distance = np.arange(x.shape[-1]) - np.arange(x.shape[-2])[:, None]
            diagonal = 0 if k is None else k.item()
            blank = np.array("", object) if x.dtype == dtypes.STRING else np.zeros((), x.dtype)
            return np.where(distance >= diagonal if is_upper else distance <= diagonal, x, blank)

        compute(node.output, triangle, data, node.input(1))
