"""Measures how errors in each tensor reach the outputs, by passing a random direction backwards through the model.

For a random direction at the outputs, the expected square of `gradient . error` is the outputs' squared error. So one
backward pass per sample rates every tensor at once, where trying each layer would take a run for each.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

import numpy as np

from mo.errors import Error
from mo.graph import Array, Graph, Node, Tensor, Unknown, dtypes

from ..building.matching import VIEWS
from .derivatives import ADJOINTS
from .layers import Layer
from .slopes import SLOPES, Operand, unbroadcast

_SIZES = ("Shape", "Size", "IsNaN", "IsInf")
_LARGEST_KEPT = 2**18  # bytes of a constant that stays in memory between samples


class Backward:
    def __init__(self, graph: Graph, layers: Mapping[Node, Layer], starts: Collection[Tensor]) -> None:
        """`starts` are the tensors whose gradients are wanted."""
        self.layers = layers
        self.affected = set(starts)
        self.nodes = []
        approximate = {layer.node.output for layer in layers.values()}
        for node in graph.ordered():
            results = [y for y in node.outputs if y.dtype == dtypes.FLOAT32 and y.uses and y.data is None]
            if node.bodies or not approximate.isdisjoint(node.inputs):
                approximate.update(results)
            if node.bodies or not self.affected.isdisjoint(node.inputs):
                self.affected.update(results)
                self.nodes.append(node)
        self.ends = _ends(graph, self.nodes, approximate)
        self._constants: dict[Tensor, Array] = {}
        self.random = np.random.default_rng(0)

    @property
    def needed(self) -> list[Tensor]:
        """The computed tensors whose values a pass reads."""
        tensors = (x for node in self.nodes for x in (*node.inputs, *(y for y in node.outputs if y.uses)))
        return [x for x in dict.fromkeys(tensors) if x and x.data is None and x.dtype.kind in "fiub"]

    def run(
        self, values: Mapping[Tensor, Array], energies: Mapping[Tensor, float]
    ) -> Iterator[tuple[Tensor, Array, Array]]:
        """Yields each tensor, its gradient, and the part of that which comes through the layers that read it."""
        gradients = {end: self._direction(end, values[end], energy) for end, energy in energies.items() if energy}
        through_layers: dict[Tensor, Array] = {}

        def value(x: Tensor) -> Array:
            if x.data is None:
                return values[x]
            if x.nbytes <= _LARGEST_KEPT and x not in self._constants:
                self._constants[x] = x.array()
            return self._constants[x] if x in self._constants else x.array()

        def finished(tensors: Collection[Tensor]) -> Iterator[tuple[Tensor, Array, Array]]:
            for x in tensors:
                gradient = gradients.pop(x)
                yield x, gradient, through_layers.pop(x, gradient)

        for node in reversed(self.nodes):
            arrived = {y: gradients[y] for y in node.outputs if y in gradients}
            yield from finished(arrived)
            for port, x in enumerate(node.inputs):
                if arrived and x in self.affected and x in values:
                    part = self._gradient_of(Operand(node, port, value), arrived)
                    gradients[x] = gradients[x] + part if x in gradients else part
                    if node in self.layers:
                        through_layers[x] = through_layers[x] + part if x in through_layers else part
        yield from finished(list(gradients))

    def _direction(self, end: Tensor, value: Array, energy: float) -> Array:
        direction = self.noise(value.shape, self.ends[end] / energy)
        for softmax in (node for node in end.readers if node.op == "Softmax"):  # it ignores a common offset
            direction -= direction.mean(softmax["axis"], keepdims=True)
        return direction

    def noise(self, shape: tuple[int, ...], variance: float) -> Array:
        size = np.float32(np.sqrt(variance))
        return np.asarray(self.random.integers(0, 2, shape, np.int8) * (2 * size) - size, np.float32)

    def _gradient_of(self, operand: Operand, arrived: dict[Tensor, Array]) -> Array:
        x = operand.x
        with suppress(ValueError, IndexError, KeyError, ZeroDivisionError, Error, Unknown):  # a rare form of the node
            result = self._by_derivative(operand, arrived)
            if result is not None and result.shape == x.shape:
                result = result.astype(np.float32, copy=False)
                return result if np.isfinite(result.sum()) else np.nan_to_num(result, posinf=0, neginf=0)
        # Without a derivative, a relative error is taken to pass through the node unchanged.
        cost = sum(_energy(g) * _energy(operand.value(y)) / max(g.size, 1) for y, g in arrived.items())
        return self.noise(x.shape, cost / energy if (energy := _energy(x)) else 0)

    def _by_derivative(self, operand: Operand, arrived: dict[Tensor, Array]) -> Array | None:
        node = operand.node
        if node.op == "Split":
            return np.concatenate(
                [arrived[y] if y in arrived else 0 * operand.value(y) for y in node.outputs], node["axis"]
            )
        gradient = arrived[node.output]
        if node.op in SLOPES or (node.op, operand.port) == ("Gemm", 2):
            slope = SLOPES.get(node.op, SLOPES["Add"])(operand)
            return unbroadcast(gradient if slope is None else gradient * slope, operand.x.shape)
        function, ports = ADJOINTS[node.op]
        return function(operand, gradient) if operand.port < ports else None

    def guessed(self, x: Array) -> Array:
        """Returns a gradient for a tensor in a body, as if its relative error were that of the outputs."""
        return self.noise(x.shape, 1 / energy if (energy := _energy(x)) else 0)


def _energy(x: Array) -> float:
    return float(np.square(x[np.abs(x) < 1e30], dtype=np.float64).sum())


def _ends(graph: Graph, nodes: list[Node], approximate: set[Tensor]) -> dict[Tensor, float]:
    """Returns the tensors whose errors count, each with its weight. The weights add up to 1.

    They are the outputs, and what decides an index or a threshold. Each part of a Concat counts by itself, so that
    boxes in pixels do not drown the scores beside them. Logits stand for a Softmax, which hides errors when sure.
    """
    deciding = [
        node
        for node in nodes
        if node.op not in _SIZES and any(y.uses and y.dtype != dtypes.FLOAT32 for y in node.outputs)
    ]
    pending = [(x, 1.0) for x in (*graph.outputs, *(x for node in deciding for x in node.inputs)) if x in approximate]
    # A cache or a feature map that the model goes on to read is a by-product. All of those together count as one.
    inner = {x for x, _ in pending if len(x.uses) > 1}
    pending = [(x, 1 / len(inner) if x in inner else 1.0) for x, _ in pending]
    ends: dict[Tensor, float] = {}
    while pending:
        x, weight = pending.pop()
        node = x.made_by(*VIEWS, "Transpose", "Concat", "Softmax", "LogSoftmax")
        if node and (parts := [part for part in node.inputs if part in approximate]):
            pending += [(part, weight / len(parts)) for part in parts]
        else:
            ends[x] = ends.get(x, 0) + weight
    total = sum(ends.values())
    return {x: weight / total for x, weight in ends.items()}
