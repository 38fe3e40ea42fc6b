"""Between channels and square blocks of pixels. `mode` DCR counts the channel last of a block's entries, CRD first."""

from mo.errors import Error
from mo.graph import Array, Node
from mo.ops import Op, divide, move

from .operands import sizes


class DepthToSpace(Op):
    """Unfolds the channels of each pixel into a block."""

    @staticmethod
    def infer(node: Node) -> None:
        data, (block, is_dcr) = node.input(0), _blocks(node)
        batch, channels, height, width = sizes(node, data, 4, "the input")
        depth = divide(node, channels, block**2, "the number of channels")
        node.output.set(data.dtype, (batch, depth, height * block, width * block))

        def unfold(x: Array) -> Array:
            n, c, h, w = len(x), x.shape[1] // block**2, *x.shape[2:]
            x = x.reshape(n, block**2, c, h, w).swapaxes(1, 2) if is_dcr else x
            return x.reshape(n, c, block, block, h, w).transpose(0, 1, 4, 2, 5, 3).reshape(n, c, h * block, w * block)

        move(node.output, unfold, data)


class SpaceToDepth(Op):
    """Folds each block into the channels of one pixel."""

    @staticmethod
    def infer(node: Node) -> None:
        data, (block, is_dcr) = node.input(0), _blocks(node)
        batch, channels, height, width = sizes(node, data, 4, "the input")
        rows, columns = divide(node, height, block, "the height"), divide(node, width, block, "the width")
        node.output.set(data.dtype, (batch, channels * block**2, rows, columns))

        def fold(x: Array) -> Array:
            n, c, h, w = *x.shape[:2], x.shape[2] // block, x.shape[3] // block
            order = (0, 3, 5, 1, 2, 4) if is_dcr else (0, 1, 3, 5, 2, 4)
            return x.reshape(n, c, h, block, w, block).transpose(order).reshape(n, c * block**2, h, w)

        move(node.output, fold, data)


def _blocks(node: Node) -> tuple[int, bool]:
    if node["blocksize"] < 1 or node["mode"] not in ("DCR", "CRD"):
        raise Error("it needs a positive blocksize, and the mode DCR or CRD")
    return node["blocksize"], node["mode"] == "DCR"
