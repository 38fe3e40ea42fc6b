"""Finds the tensors that need more than FP16's precision. Every format follows this one decision."""

from collections.abc import Callable, Iterable, Iterator
from itertools import filterfalse

import numpy as np

from mo.back.half import LARGEST, SMALLEST_NORMAL
from mo.branch import Branch
from mo.graph import Array, Data, Graph, Node, Tensor, dtypes
from mo.graph.data import load, slabs

from ..exact import ANGLES, SENSITIVE_PORTS, exact_constants, sums_over_weights
from ..named import NAMED, named_constants
from .ranges import is_bounding

# The tables of a rotary embedding hold sines, which FP16 holds well.
PORTS = {op: ports for op, ports in SENSITIVE_PORTS.items() if op != "RotaryEmbedding"}

_PHASE = "a running sum of it decides an angle"
_LOGARITHM = "its logarithm is taken"
_OFFSET = "a large offset may cancel most of the value"
_TINY = "a tiny factor or divisor would lose its digits"

_SATURATING = ("Softmax", "Sigmoid", "Tanh", "Exp")  # their results lie close to 0 or 1, and their inputs do not
_OFFSET_PORTS = {"Add": (0, 1), "Sub": (0, 1), "Sum": (0, 1), "Gemm": (2,), "Conv": (2,), "BatchNormalization": (2, 3)}
_LARGE_OFFSET = 32  # from here on, FP16 is off by up to 1/64


def sensitive_tensors(branch: Branch) -> dict[Tensor, str]:
    """Returns the constants and computed tensors that stay FP32, each with its reason."""
    graph = branch.graph
    flow = _Flow(graph)
    found = [*_phases(flow), *_logarithms(flow), *_badly_scaled(flow)]
    reasons = {tensor: why for tensors, why in found for tensor in tensors}
    return reasons | exact_constants(graph, PORTS) | dict.fromkeys(named_constants(branch), NAMED)


class _Flow:
    """The links between tensors, across the borders of bodies too."""

    def __init__(self, graph: Graph) -> None:
        self.nodes: list[Node] = []
        self.raw = set(graph.inputs)  # the model's inputs, in their own units: no layer or norm has rescaled them
        self._across: dict[Tensor, list[Tensor]] = {}
        self._visit(graph)

    def _visit(self, graph: Graph) -> None:
        for node in graph.ordered():
            self.nodes.append(node)
            for body in node.bodies.values():
                self._across |= {inner: [outer] for inner, outer in zip(body.captures, node.captured(body))}
                self._across |= {inner: [*node.operands, *body.outputs] for inner in body.inputs}
                for output in node.outputs:
                    self._across.setdefault(output, []).extend(body.outputs)
                self.raw.update([x for x in (*body.captures, *body.inputs) if not self.raw.isdisjoint(self._across[x])])
                self._visit(body)
            if self.reads_raw(node) and not sums_over_weights(node) and not is_bounding(node):
                self.raw.update(node.outputs)

    def reads_raw(self, node: Node) -> bool:
        data = [x for x in node.inputs if x and x.data is None and (x.dtype.kind == "f" or node.op == "Cast")]
        return bool(data) and self.raw.issuperset(data)

    def upstream(self, tensors: Iterable[Tensor], stops_at: Callable[[Node], bool] = lambda _: False) -> list[Tensor]:
        """Returns the tensors and the floats that they are computed from.

        Of a node where it stops, only the output counts.
        """
        found = list(tensors)
        seen = set(found)
        for tensor in found:  # the list grows during the loop
            node = tensor.producer
            for source in self._across.get(tensor, () if node is None or stops_at(node) else node.inputs):
                if source.dtype.kind == "f" and source not in seen:
                    seen.add(source)
                    found.append(source)
        return found


def _phases(flow: _Flow) -> Iterator[tuple[list[Tensor], str]]:
    """Finds phases. They grow without bound and accumulate every term's error, so even the layers before them count."""
    if not any(node.op == "CumSum" for node in flow.nodes):
        return
    for node in flow.nodes:
        if node.op in ANGLES:
            near = flow.upstream(node.inputs, sums_over_weights)
            if any(x.producer is not None and x.producer.op == "CumSum" for x in near):
                yield flow.upstream(node.outputs), _PHASE


def _logarithms(flow: _Flow) -> Iterator[tuple[list[Tensor], str]]:
    """Finds inputs of logarithms.

    FP16 rounds a probability to 0 or 1, and then a Log of it, or of 1 minus it, is infinite.
    """

    def is_ordinary_layer(node: Node | None) -> bool:
        if node is None or not sums_over_weights(node):
            return False
        return not any(x.producer is not None and x.producer.op == "Softmax" for x in node.inputs)

    results = [node.output for node in flow.nodes if node.op in ("Log", "Atanh")]
    near = flow.upstream(results, lambda node: node.op in _SATURATING or is_ordinary_layer(node))
    yield [x for x in near if not is_ordinary_layer(x.producer)], _LOGARITHM


def _badly_scaled(flow: _Flow) -> Iterator[tuple[list[Tensor], str]]:
    """Finds raw inputs of extreme scale, such as a latitude or a price, by the constants combined with them."""
    for node in filterfalse(_centres_codes, flow.nodes):
        layers = [x.producer for x in node.inputs if x.producer is not None and sums_over_weights(x.producer)]
        is_raw = flow.reads_raw(node)
        for port, x in enumerate(node.operands):
            if x.data is None or x.dtype != dtypes.FLOAT32:
                continue
            if port in _OFFSET_PORTS.get(node.op, ()) and (offsets := _large_entries(x.array())).size:
                if is_raw or any(map(flow.reads_raw, layers)):
                    yield flow.upstream(node.outputs), _OFFSET
                elif (offsets.astype(np.float16) != offsets).any():
                    yield [*flow.upstream([x]), *node.outputs], _OFFSET
            elif _has_tiny_factor(node, port, is_raw):
                yield flow.upstream(node.outputs) if is_raw else [*flow.upstream([x]), *node.outputs], _TINY


def _centres_codes(node: Node) -> bool:
    """Whether it subtracts a zero point from stored bytes. That is exact in FP16, and they are too many to load."""
    casts = (x.made_by("Cast") for x in node.inputs)
    return node.op == "Sub" and all(x and x.input(0).is_constant and x.input(0).dtype.itemsize == 1 for x in casts)


def _large_entries(values: Array) -> Array:
    """Finds large entries within FP16's range. Those beyond it are a matter of overflow, not of precision."""
    sizes = np.abs(values)
    return np.extract((sizes >= _LARGE_OFFSET) & (sizes <= LARGEST), values)


def _has_tiny_factor(node: Node, port: int, is_raw: bool) -> bool:
    """Whether a factor is tiny. Any matrix has a few tiny weights, so a matrix needs a whole row or column of them."""
    x = node.inputs[port]
    if (node.op, port) == ("Div", 1) or (is_raw and node.op == "Mul"):
        factors = [np.abs(x.array())]
    elif is_raw and node.op in ("MatMul", "Gemm") and port < 2 and x.data is not None and x.data.size:
        factors = _peaks(x.data)
    else:
        return False
    return any(((sizes > 0) & (sizes < SMALLEST_NORMAL)).any() for sizes in factors)


def _peaks(matrix: Data) -> list[Array]:
    """Returns the largest magnitude in each row and in each column, reading a few rows at a time."""
    width = matrix.shape[-1]
    of_rows, of_columns = [], np.zeros(width, np.float32)
    for slab in slabs(matrix, 0) if len(matrix.shape) > 1 else [load(matrix)]:
        rows = slab.reshape(-1, width)
        of_rows.append(np.maximum(rows.max(1), -rows.min(1)))
        of_columns = np.maximum(of_columns, np.maximum(rows.max(0), -rows.min(0)))
    return [*of_rows, of_columns]
