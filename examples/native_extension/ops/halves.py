import numpy as np

import mo


class SwapHalves(mo.Op):
    """Swaps the two halves of the last axis, whose size must be even."""

    domain = "example"

    @staticmethod
    def infer(node: mo.Node) -> None:
        (x,) = node.inputs
        mo.require(node, x.shape[-1] % 2, "==", 0, "the last size, modulo 2,")
        node.output.set(x.dtype, x.shape)
        mo.compute(node.output, lambda value: np.roll(value, value.shape[-1] // 2, -1), x)

    @staticmethod
    def decompose(node: mo.Node, new: mo.Builder) -> mo.Tensor:
        first, second = new.node("Split", node.input(0), outputs=2, axis=-1, num_outputs=2).outputs
        return new.Concat(second, first, axis=-1)
