import numpy as np

from mo.graph import Array, Node
from mo.ops import AxisRule, Op, move, require

from .indices import require_in_bounds


class GatherElements(Op):
    """Picks one element of `data` per index, along `axis`. On the other axes the indices may be the smaller."""

    @staticmethod
    def infer(node: Node) -> None:
        data, indices = node.inputs
        if data.known_shape is not None:
            axis = node.axis(data.rank)
            require(node, indices.rank, "==", data.rank, "the rank of the indices")
            for other in range(data.rank):
                if other != axis:
                    require(node, indices.shape[other], "<=", data.shape[other], f"axis {other} of the indices")
            require_in_bounds(node, indices, data.shape[axis])
        node.output.set(data.dtype, indices.shape)
        if data.known_shape is not None and (picks := indices.value) is not None:
            move(node.output, lambda x: _gather_elements(x, picks, axis), data)

    @staticmethod
    def axis_rule(node: Node) -> AxisRule | None:
        return AxisRule([0, 1], node["axis"])


def _gather_elements(data: Array, indices: Array, axis: int) -> Array:
    grid: list[Array] = list(np.indices(indices.shape, sparse=True))
    grid[axis] = indices
    return data[tuple(grid)]
