"""Between channels and square blocks of pixels. `mode` DCR counts the channel last of a block's entries, CRD first."""

from typing import NamedTuple, TypeVar

from mo.errors import Error
from mo.graph import Array, Node
from mo.ops import Op, divide, move
from mo.symbolic import Dim

from .operands import sizes

_Size = TypeVar("_Size", bound=Dim)


class Blocks(NamedTuple):
    """Each direction as a shape to take and an order of its axes, for `h` x `w` blocks of `c` channels."""

    size: int
    is_dcr: bool

    def unfolding(self, n: _Size, c: _Size, h: _Size, w: _Size) -> tuple[tuple[_Size | int, ...], tuple[int, ...]]:
        if self.is_dcr:
            return (n, self.size, self.size, c, h, w), (0, 3, 4, 1, 5, 2)
        return (n, c, self.size, self.size, h, w), (0, 1, 4, 2, 5, 3)

    def folding(self, n: _Size, c: _Size, h: _Size, w: _Size) -> tuple[tuple[_Size | int, ...], tuple[int, ...]]:
        return (n, c, h, self.size, w, self.size), (0, 3, 5, 1, 2, 4) if self.is_dcr else (0, 1, 3, 5, 2, 4)


class DepthToSpace(Op):
    """Unfolds the channels of each pixel into a block."""

    @staticmethod
    def infer(node: Node) -> None:
        data, blocks = node.input(0), blocks_of(node)
        block = blocks.size
        batch, channels, height, width = sizes(node, data, 4, "the input")
        depth = divide(node, channels, block**2, "the number of channels")
        node.output.set(data.dtype, (batch, depth, height * block, width * block))

        def unfold(x: Array) -> Array:
            n, c, h, w = len(x), x.shape[1] // block**2, *x.shape[2:]
            shape, order = blocks.unfolding(n, c, h, w)
            return x.reshape(shape).transpose(order).reshape(n, c, h * block, w * block)

        move(node.output, unfold, data)


class SpaceToDepth(Op):
    """Folds each block into the channels of one pixel."""

    @staticmethod
    def infer(node: Node) -> None:
        data, blocks = node.input(0), blocks_of(node)
        block = blocks.size
        batch, channels, height, width = sizes(node, data, 4, "the input")
        rows, columns = divide(node, height, block, "the height"), divide(node, width, block, "the width")
        node.output.set(data.dtype, (batch, channels * block**2, rows, columns))

        def fold(x: Array) -> Array:
            n, c, h, w = *x.shape[:2], x.shape[2] // block, x.shape[3] // block
            shape, order = blocks.folding(n, c, h, w)
            return x.reshape(shape).transpose(order).reshape(n, c * block**2, h, w)

        move(node.output, fold, data)


def blocks_of(node: Node) -> Blocks:
    if node["blocksize"] < 1 or node["mode"] not in ("DCR", "CRD"):
        raise Error("it needs a positive blocksize, and the mode DCR or CRD")
    return Blocks(node["blocksize"], node["mode"] == "DCR")
