"""Operators that pick whole slices by index."""

import numpy as np

from mo.graph import Array, Node, Tensor
from mo.ops import AxisRule, Op, move, pinned, require
from mo.symbolic import Shape

from .indices import require_in_bounds


class Gather(Op):
    """Puts the axes of the indices in the place of `axis`."""

    @staticmethod
    def infer(node: Node) -> None:
        data, indices = node.inputs
        axis = node.axis(data.rank)
        require_in_bounds(node, indices, data.shape[axis])
        node.output.set(data.dtype, (*data.shape[:axis], *indices.shape, *data.shape[axis + 1 :]))
        if (data.data is not None or data.symbolic is not None) and (picks := indices.value) is not None:
            move(node.output, lambda x: x.take(picks, axis), data)

    @staticmethod
    def axis_rule(node: Node) -> AxisRule | None:
        axis, rank = node.axis(node.input(0).rank), node.input(1).rank
        return AxisRule(axis_attr=axis, dropped=() if rank else [axis]) if rank <= 1 else None


class GatherND(Op):
    """The last axis of the indices addresses the data's axes that follow the `batch_dims` shared ones."""

    @staticmethod
    def infer(node: Node) -> None:
        data, indices = node.inputs
        shared, depth = node["batch_dims"], pinned(node, indices.shape[-1])
        require(node, shared + depth, "<=", data.rank, "the number of axes that the indices address")
        require_tuples_in_bounds(node, indices, data.shape[shared : shared + depth])
        node.output.set(data.dtype, (*indices.shape[:-1], *data.shape[shared + depth :]))
        if indices.shape[:shared] == data.shape[:shared] and (picks := indices.value) is not None:
            batches = np.indices(picks.shape[:-1], sparse=True)[:shared]
            move(node.output, lambda x: x[(*batches, *index_columns(picks))], data)


def index_columns(indices: Array) -> tuple[Array, ...]:
    """Tuples of indices, as numpy takes them."""
    return tuple(np.moveaxis(indices, -1, 0))


def require_tuples_in_bounds(node: Node, indices: Tensor, sizes: Shape) -> None:
    if len(sizes) == 1:
        require_in_bounds(node, indices, sizes[0])
    elif (tuples := indices.value) is not None:
        for column, size in zip(index_columns(tuples), sizes):
            require_in_bounds(node, Tensor.constant(np.asarray(column)), size)
