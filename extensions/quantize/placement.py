"""Decides which nodes run on integers, given the layers that do, and so which tensors are rounded."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from mo.calibrate.statistics import channel_count
from mo.graph import Graph, IntegerKernels, Node, Tensor, Unknown, dtypes
from mo.symbolic import default_of

from ..building.matching import is_elementwise, scalar_in
from ..ops.reduce import reduced_axes
from .layers import FILTERS, Layer

_ARITHMETIC = ("Add", "Sub", "Mul")
_KEEPING_AXES = (
    "Concat",
    "Split",
    "Slice",
    "Pad",
    "Resize",
    "MaxPool",
    "AveragePool",
    "GlobalAveragePool",
    "ReduceMean",
)


@dataclass(frozen=True, eq=False)
class Kernel:
    """A node that runs on integers, with the bias and the activation that its kernel applies."""

    node: Node
    layer: Layer | None
    ports: tuple[int, ...]  # of its data
    results: tuple[Tensor, ...]
    activation: Node | None
    rounds: bool  # False: it can write floats

    @property
    def operands(self) -> list[Tensor]:
        return [self.node.inputs[port] for port in self.ports]

    @property
    def integer_results(self) -> tuple[Tensor, ...]:
        return self.results if self.rounds else ()


@dataclass(eq=False)
class Site:
    """A tensor that is rounded. If no kernel writes it as integers, its float readers get it unrounded."""

    tensor: Tensor
    graph: Graph
    writer: Kernel | None = None
    readers: list[tuple[Kernel, int]] = field(default_factory=list)

    @property
    def float_uses(self) -> list[tuple[Node, int]]:
        on_integers = {(kernel.node, port) for kernel, port in self.readers}
        return [use for use in self.tensor.uses if use not in on_integers]

    @property
    def is_for_layers_alone(self) -> bool:
        """Whether only layers see its rounding error, as in a transformer's residual stream."""
        return self.writer is None and all(kernel.layer for kernel, _ in self.readers)


class Placement:
    """`in_floats` are the nodes to leave out."""

    def __init__(
        self, graph: Graph, layers: Mapping[Node, Layer], rules: IntegerKernels, in_floats: Collection[Node] = ()
    ) -> None:
        self.rules = rules
        nodes = (node for node in graph.ordered_with_bodies() if node not in in_floats)
        self.kernels: dict[Node, Kernel] = {}
        absorbed = {layer.result.producer for layer in layers.values()} - layers.keys()
        for node in nodes:
            if node not in absorbed and (kernel := _kernel_of(node, layers.get(node), rules)):
                self.kernels[node] = kernel
                absorbed.add(kernel.activation)
        if not rules.throughout:
            self._drop_idle_kernels()
        self.sites: dict[Tensor, Site] = {}
        for kernel in self.kernels.values():
            graph = kernel.node.graph
            for port, x in zip(kernel.ports, kernel.operands):
                self.sites.setdefault(x, Site(x, graph)).readers.append((kernel, port))
            self.sites |= {y: Site(y, graph, kernel) for y in kernel.integer_results}

    def _drop_idle_kernels(self) -> None:
        """Keeps a node without weights on integers only between layers. Elsewhere it would just add rounding."""
        kernels = self.kernels
        read = {kernel.operands[0] for kernel in kernels.values() if kernel.layer}
        count = 0
        while count != len(kernels):
            count, written = len(kernels), set[Tensor]()
            for kernel in list(kernels.values()):
                if not kernel.layer and not _has_integer_operands(kernel, written, read):
                    del kernels[kernel.node]
                elif kernel.rounds or kernel.node.op in FILTERS:
                    written.update(kernel.results)
            for kernel in reversed(list(kernels.values())):
                if not kernel.layer and not any(node in kernels for y in kernel.results for node in y.readers):
                    del kernels[kernel.node]


def _has_integer_operands(kernel: Kernel, written: set[Tensor], read: set[Tensor]) -> bool:
    """Whether the large operands are integers anyway. A gate, or a part of a Concat, may come from floats."""
    operands, op = kernel.operands, kernel.node.op
    if op == "Mul":
        operands = [x for x in operands if not _is_broadcast(x, kernel.node.output)]
    return any(x in written for x in operands) and (op == "Concat" or all(x in written or x in read for x in operands))


def _is_broadcast(x: Tensor, result: Tensor) -> bool:
    return x.rank < result.rank or any(default_of(a) == 1 != default_of(b) for a, b in zip(x.shape, result.shape))


def has_kernel(layer: Layer, rules: IntegerKernels) -> bool:
    return layer.node.op in rules.layers and layer.weights.rank - 2 <= rules.most_spatial_axes


def _kernel_of(node: Node, layer: Layer | None, rules: IntegerKernels) -> Kernel | None:
    if layer:
        if not has_kernel(layer, rules):
            return None
        ports, results = [0], [layer.result]
    elif node.op in rules.operators | rules.moves:
        ports = list(range(len(node.inputs) if node.op in (*_ARITHMETIC, "Concat", "MatMul", "Max", "Min") else 1))
        results = [y for y in node.outputs if y.uses]
        tensors = [*(node.inputs[port] for port in ports), *results]
        if not results or any(x.dtype != dtypes.FLOAT32 or x.known_shape is None for x in tensors):
            return None
        has_constant = any(x.data is not None for x in (results if rules.throughout else tensors))
        if has_constant or not _has_plain_form(node, rules):
            return None
    else:
        return None
    activation = next(_activations(results[0], rules), None) if layer or node.op in _ARITHMETIC else None
    if activation and not layer and activation.op not in ("Relu", "Clip"):
        activation = None
    results = [activation.output] if activation else results
    return Kernel(
        node, layer, tuple(ports), tuple(results), activation, not layer or node.op not in rules.float_results
    )


def _activations(result: Tensor, rules: IntegerKernels) -> Iterator[Node]:
    for node, port in result.uses if len(result.uses) == 1 else ():
        if node.op in rules.activations and not port and all(x.data is not None for x in node.inputs[1:] if x):
            if node.op != "Clip" or (scalar_in(node.input(1)) == 0 and (scalar_in(node.input(2)) or 0) > 0):
                yield node


def _has_plain_form(node: Node, rules: IntegerKernels) -> bool:
    if node.op in ("Div", "PRelu", "Clip", "BatchNormalization"):
        return all(x.data is not None for x in node.inputs[1:] if x)
    if rules.throughout:
        return node.op != "Resize" or node["mode"] != "cubic"
    try:
        if node.op == "ReduceMean":
            return node.input(0).rank == 4 and reduced_axes(node) == (2, 3)
        if node.op == "Pad":
            return node["mode"] != "constant" or not node.input(2) or scalar_in(node.input(2)) == 0
    except Unknown:
        return False
    return node.op != "Resize" or (node["mode"] == "nearest" and not node["extrapolation_value"])


def channel_axes(graph: Graph, layers: Mapping[Node, Layer]) -> dict[Tensor, int]:
    """Returns the channel axis of the tensors that layers read, and of those that follow from layers' results."""
    axes = {layer.data: layer.axis for layer in reversed(list(layers.values()))}
    for node in graph.ordered_with_bodies():
        if node in layers:
            axes.setdefault(node.output, layers[node].axis)
        elif node.op in _KEEPING_AXES or (node.op in graph.operators and is_elementwise(node)):
            for y in (y for y in node.outputs if y.known_shape):
                if (x := next((x for x in node.inputs if x in axes and x.rank == y.rank), None)) is not None:
                    axes.setdefault(y, axes[x])
    for layer in layers.values():  # the weights tell a size that the graph leaves open
        if channel_count(layer.data, layer.axis) != layer.shape[0] * layer.shape[2]:
            axes.pop(layer.data, None)
    return {x: axis for x, axis in axes.items() if x.known_shape and default_of(x.shape[axis])}
