"""The layers with constant weights, in one form: a matrix for each group, a bias, and a channel axis."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from mo.graph import Array, Graph, Node, Tensor, dtypes
from mo.rewrite import Builder, Replacement, rewrite, rule
from mo.rewrite.accounting import EVERYTHING
from mo.symbolic import default_of

from ..building.matching import constant_last, only_reader
from ..decompose.einsum import expand_einsum
from ..decompose.elementwise.transcendental import expand_swish
from ..decompose.matmul import expand_gemm
from ..ops.windows import conv_windows

FILTERS = ("Conv", "ConvTranspose")
_PATTERNS = 8  # of positions in an image, which the samples take in turn


@dataclass(frozen=True, eq=False)
class Layer:
    node: Node
    data: Tensor
    weights: Tensor
    bias: Tensor | None
    result: Tensor  # after the bias, which for a MatMul is added by a node of its own
    shape: tuple[int, int, int, int]  # groups, outputs and inputs per group, and taps of the kernel
    axis: int  # of the channels, in the data and in the result
    output_axis: int  # in the weights
    is_shared: bool = False  # True: another layer has the same weights, which are then stored once

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def outputs(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def is_depthwise(self) -> bool:
        return self.shape[0] > 1 and self.shape[1:3] == (1, 1)

    def matrix(self) -> Array:
        return np.moveaxis(self.weights.array(), self.output_axis, 0).reshape(self.shape)

    def stored(self, matrix: Array) -> Array:
        """Returns a matrix of the layer's size in the layout of its weights."""
        shape = list(self.weights.static_shape or ())
        turned = matrix.reshape(shape.pop(self.output_axis), *shape)
        return np.ascontiguousarray(np.moveaxis(turned, 0, self.output_axis))

    def bias_vector(self) -> Array:
        return np.zeros(self.outputs, np.float32) if self.bias is None else self.bias.array().ravel()

    def columns(self, x: Array, most: int, seed: int) -> Array:
        """Returns what the weights multiply at up to `most` positions, as [groups, inputs * taps, positions]."""
        groups, _, inputs, taps = self.shape
        if self.node.op != "Conv" or x.ndim == 2:  # a matrix from a body has the channels as its columns
            rows = x.reshape(-1, groups * inputs)
            return rows[_picked(len(rows), most, seed)].T.reshape(groups, inputs, -1)
        windows = conv_windows(self.node, x.shape[2:], (self.weights.static_shape or ())[2:])
        places, is_inside = _patches(len(x), x.shape[2:], tuple(windows), most, seed % _PATTERNS)
        patches = x.swapaxes(0, 1).reshape(groups * inputs, -1).take(places, axis=1, mode="clip")
        if is_inside is not None:
            patches *= is_inside
        return patches.reshape(groups, inputs * taps, -1)

    @property
    def has_columns(self) -> bool:
        """Whether `columns` works. A tensor from a body has lost its positions."""
        node = self.node
        return node.op != "ConvTranspose" and not (node.graph.is_body and self.shape[3] > 1)


def _picked(count: int, most: int, seed: int) -> Array:
    return np.arange(count) if count <= most else np.sort(np.random.default_rng(seed).integers(0, count, most))


@lru_cache(maxsize=512)
def _patches(
    batch: int, sizes: tuple[int, ...], windows: tuple[Any, ...], most: int, seed: int
) -> tuple[Array, Array | None]:
    """Returns the flat index of each tap at some positions, and which of them are not padding, unless all are."""
    counts, kernel = (batch, *(x.output for x in windows)), [x.kernel for x in windows]
    flat, *places = np.unravel_index(_picked(prod(counts), most, seed), counts)
    is_inside = np.ones((prod(kernel), 1), bool)
    for window, size, place, offsets in zip(windows, sizes, places, np.indices(kernel).reshape(len(kernel), -1, 1)):
        index = place * window.stride + offsets * window.dilation - window.before
        flat, is_inside = flat * size + index, is_inside & (index >= 0) & (index < size)
    return flat, None if is_inside.all() else is_inside.astype(np.float32)


def find_layers(graph: Graph) -> dict[Node, Layer]:
    """Returns the layers of the graph and its bodies, in their order."""
    layers = list(filter(None, map(_layer_of, graph.ordered_with_bodies())))
    counts = Counter(id(layer.weights.data) for layer in layers)
    return {layer.node: replace(layer, is_shared=counts[id(layer.weights.data)] > 1) for layer in layers}


def _layer_of(node: Node) -> Layer | None:
    if node.op not in (*FILTERS, "Gemm", "MatMul") or node.output.data is not None:
        return None
    data, weights, bias = node.input(0), node.input(1), node.input(2) or None
    shape = weights.static_shape
    if weights.data is None or not shape or not prod(shape) or data.known_shape is None or data.dtype != dtypes.FLOAT32:
        return None
    if node.op in FILTERS:
        groups, is_transposed = node["group"], node.op == "ConvTranspose"
        if (is_transposed and groups > 1) or (bias and bias.data is None):
            return None
        outputs, inputs = shape[1::-1] if is_transposed else shape[:2]
        form = groups, outputs // groups, inputs, prod(shape[2:])
        return Layer(node, data, weights, bias, node.output, form, 1, int(is_transposed))
    if len(shape) != 2 or (node.op == "Gemm" and not _is_plain_gemm(node)):
        return None
    axis, result = int(not node.get("transB")), node.output
    if bias is None and (add := only_reader(result, "Add")) and _is_bias(constant_last(add)[1], result):
        bias, result = constant_last(add)[1], add.output
    return Layer(node, data, weights, bias, result, (1, shape[axis], shape[1 - axis], 1), data.rank - 1, axis)


def _is_bias(term: Tensor, product: Tensor) -> bool:
    width = default_of(product.shape[-1])
    return (
        term.data is not None and term.rank <= product.rank and term.size == width and term.shape[-1:] in ((width,), ())
    )


def _is_plain_gemm(node: Node) -> bool:
    bias = node.input(2)
    return not node["transA"] and node["alpha"] == node["beta"] == 1 and (not bias or _is_bias(bias, node.output))


@rule("Gemm", "Einsum", implied=EVERYTHING)
def spell_as_matmul(node: Node, new: Builder) -> Replacement:
    """Turns the other products with constant weights into MatMuls."""
    if len(node.inputs) < 2 or node.input(1).data is None or node.output.dtype != dtypes.FLOAT32:
        return None
    if node.op == "Einsum":
        return expand_einsum.function(node, new)
    return None if _is_plain_gemm(node) else expand_gemm.function(node, new)


def expose_layers(graph: Graph) -> None:
    """Rewrites the graph in the operators that can have integer kernels."""
    has_floats = graph.target is None or not graph.target.integers.throughout
    rewrite(graph, [spell_as_matmul] if has_floats else [spell_as_matmul, expand_swish])
