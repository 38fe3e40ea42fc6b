from mo.graph import Node
from mo.ops import Op, entries, fresh, require


class OneHot(Op):
    """Adds an axis of length `depth`, with the second of two values at each index and the first elsewhere."""

    @staticmethod
    def infer(node: Node) -> None:
        indices, depth, values = node.inputs
        if depth.dtype.kind in "iu":
            (size,) = entries(node, depth)
        else:
            size = fresh(node) if depth.data is None else int(depth.tolist()[0])
        require(node, size, ">=", 1, "the depth")
        axis = node.axis(indices.rank + 1)
        node.output.set(values.dtype, (*indices.shape[:axis], size, *indices.shape[axis:]))
