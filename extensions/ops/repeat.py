"""Operators that repeat elements."""

import numpy as np

from mo.graph import Array, Node, Tensor, dtypes
from mo.graph.data import load
from mo.ops import AxisRule, Op, broadcast_shapes, compute, entries, extremes, fresh, rearrange, require
from mo.symbolic import Dim


class Expand(Op):
    """Broadcasts the input against a shape."""

    @staticmethod
    def infer(node: Node) -> None:
        data = node.input(0)
        node.output.set(data.dtype, broadcast_shapes(node, _counts(node, node.input(1)), data.shape))
        if (shape := node.output.static_shape) is not None:
            rearrange(node.output, lambda x: np.broadcast_to(x, shape), data)
        else:
            node.output.extremes = extremes(data)

    @staticmethod
    def axis_rule(node: Node) -> AxisRule | None:
        return AxisRule(per_axis_inputs=[1]) if node.input(1).shape == (node.output.rank,) else None


class Tile(Op):
    """Repeats the whole input, so many times along each axis."""

    @staticmethod
    def infer(node: Node) -> None:
        data, repeats = node.input(0), _counts(node, node.input(1))
        shape = [fresh(node) for _ in repeats] if data.known_shape is None else data.shape
        require(node, len(repeats), "==", len(shape), "the number of repeats")
        node.output.set(data.dtype, [size * count for size, count in zip(shape, repeats)])
        numbers = [count for count in repeats if isinstance(count, int)]
        if len(numbers) == len(repeats):
            rearrange(node.output, lambda x: np.tile(x, numbers), data)
        else:
            node.output.extremes = extremes(data)

    @staticmethod
    def axis_rule(node: Node) -> AxisRule | None:
        return AxisRule(per_axis_inputs=[1])


class ConstantOfShape(Op):
    """A tensor that holds `value` everywhere."""

    @staticmethod
    def infer(node: Node) -> None:
        value = fill_value(node)
        node.output.set(value.dtype, _counts(node, node.input(0)))
        if (shape := node.output.static_shape) is not None:
            compute(node.output, lambda: np.broadcast_to(value, shape))
        elif value.dtype.kind in "iu":
            node.output.extremes = int(value), int(value)

    @staticmethod
    def infer_types(node: Node) -> None:
        node.output.set(fill_value(node).dtype, None)


def fill_value(node: Node) -> Array:
    """The scalar that a ConstantOfShape repeats."""
    return load(node.get("value", np.zeros(1, dtypes.FLOAT32))).reshape(())


def _counts(node: Node, tensor: Tensor) -> list[Dim]:
    counts = entries(node, tensor)
    for axis, count in enumerate(counts):
        require(node, count, ">=", 0, f"entry {axis} of '{tensor.name}'")
    return counts


def uniform_value(tensor: Tensor, depth: int = 3) -> Array | None:
    """The scalar that a tensor holds everywhere, if it was made by repeating one."""
    while node := tensor.made_by("Expand", "Tile", "Reshape", "Unsqueeze", "Squeeze", "Identity", "Slice", "Split"):
        tensor = node.input(0)
    if node := tensor.made_by("ConstantOfShape"):
        return fill_value(node)
    if depth and (node := tensor.made_by("Concat")):
        first, *others = (uniform_value(part, depth - 1) for part in dict.fromkeys(node.inputs))
        return first if all(other is not None and other == first for other in others) else None
    return tensor.array().reshape(()) if tensor.data is not None and tensor.size == 1 else None
