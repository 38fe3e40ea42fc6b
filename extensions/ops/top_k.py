import numpy as np

from mo.graph import Array, Node, dtypes
from mo.ops import AxisRule, Op, compute, entries, require
from mo.symbolic import default_of

from .elementwise import widened


class TopK(Op):
    """The `k` greatest or least elements along `axis`, and their indices. Of equal ones the first wins."""

    @staticmethod
    def infer(node: Node) -> None:
        data = node.input(0)
        axis, (k,) = node.axis(data.rank), entries(node, node.input(1))
        require(node, k, ">=", 0, "k")
        require(node, data.shape[axis], ">=", k, f"the size of axis {axis}")
        largest = node["largest"]

        def indices(x: Array) -> Array:
            if largest:
                order = x.shape[axis] - 1 - np.flip(np.flip(widened(x), axis).argsort(axis, kind="stable"), axis)
            else:
                order = widened(x).argsort(axis, kind="stable")
            return np.asarray(order.take(np.arange(default_of(k) or 0), axis))

        functions = (lambda x: np.take_along_axis(x, indices(x), axis), indices)
        for output, dtype, function in zip(node.outputs, (data.dtype, dtypes.INT64), functions):
            output.set(dtype, (*data.shape[:axis], k, *data.shape[axis + 1 :]))
            if isinstance(k, int):
                compute(output, function, data)

    @staticmethod
    def axis_rule(node: Node) -> AxisRule | None:
        return AxisRule(axis_attr=node["axis"])
