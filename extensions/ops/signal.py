"""Fourier transforms and their windows. A last axis of 2 holds complex numbers, and one of 1 real ones."""

from mo.graph import Node, dtypes
from mo.ops import Op, entries, fresh, require
from mo.symbolic import Dim


class DFT(Op):
    @staticmethod
    def infer(node: Node) -> None:
        data, length, given = node.input(0), node.input(1), node.input(2)
        is_real = bool(node["inverse"] and node["onesided"])
        shape = [*data.shape[:-1], 1 if is_real else 2]
        if given and given.data is None:
            if length or node["onesided"]:
                shape[:-1] = [fresh(node) for _ in shape[:-1]]
        else:
            axis = fourier_axis(node)
            size = entries(node, length)[0] if length else 2 * (shape[axis] - 1) if is_real else shape[axis]
            shape[axis] = size // 2 + 1 if node["onesided"] and not is_real else size
        node.output.set(data.dtype, shape)


def fourier_axis(node: Node) -> int:
    return node.axis(node.input(0).rank, node.input(2).tolist()[0] if node.input(2) else -2)


class STFT(Op):
    """The DFT of each frame of `[batch, samples, 1 or 2]`."""

    @staticmethod
    def infer(node: Node) -> None:
        signal, (step,), window = node.input(0), entries(node, node.input(1)), node.input(2)
        batch, samples = signal.shape[:2]
        length = entries(node, node.input(3))[0] if node.input(3) else window.shape[0] if window else samples
        require(node, step, ">=", 1, "the step")
        require(node, samples, ">=", length, "the length of the signal")
        bins = length // 2 + 1 if node["onesided"] else length
        node.output.set(signal.dtype, (batch, (samples - length) // step + 1, bins, 2))


class Window(Op):
    """A window of a given length, or the matrix that maps the bins of a DFT to those of the mel scale."""

    names = ("BlackmanWindow", "HammingWindow", "HannWindow", "MelWeightMatrix")

    @staticmethod
    def infer(node: Node) -> None:
        shape: list[Dim] = entries(node, node.input(0))
        if node.op == "MelWeightMatrix":
            shape = [entries(node, node.input(1))[0] // 2 + 1, *shape]
        for size in shape:
            require(node, size, ">=", 0, "a length")
        node.output.set(dtypes.from_onnx(node["output_datatype"]), shape)

    @staticmethod
    def infer_types(node: Node) -> None:
        node.output.set(dtypes.from_onnx(node["output_datatype"]), None)
