from mo.graph import Node, dtypes
from mo.ops import Op, fresh, set_formulas


class Shape(Op):
    """The sizes of the axes from `start` up to `end`, which count and clamp as a Python slice's do."""

    @staticmethod
    def infer(node: Node) -> None:
        shape = node.input(0).known_shape
        if shape is None:
            node.output.set(dtypes.INT64, [fresh(node)])
            return
        sizes = shape[node["start"] : node.get("end")]
        node.output.set(dtypes.INT64, [len(sizes)])
        set_formulas(node.output, sizes)


class Size(Op):
    """The number of elements."""

    @staticmethod
    def infer(node: Node) -> None:
        data = node.input(0)
        node.output.set(dtypes.INT64, [])
        set_formulas(node.output, fresh(node, 0, dtypes.INT64_MAX) if data.known_shape is None else data.size)
