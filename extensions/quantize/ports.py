"""Gives a quantised model its integer interface: that of --io_type, and inputs of bytes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mo.branch import Branch
from mo.graph import Node, Quantization, Tensor, Unknown, dtypes
from mo.rewrite import Builder, Replacement, branch_pass, rewrite, rule
from mo.rewrite.accounting import EVERYTHING

from ..building.matching import VIEWS, scalar_in, sole
from ..building.views import rebuilt
from ..ops.quantization import quantization_of

_MOVES = (
    "Transpose",
    "Gather",
    "Slice",
    "Pad",
    "Concat",
    "Identity",
    "MaxPool",
    "DepthToSpace",
    "SpaceToDepth",
    *VIEWS,
)
BYTES = np.dtype(np.int8), np.dtype(np.uint8)
Conversion = Callable[[Builder, Tensor, Quantization], Tensor]


def is_move(node: Node, x: Tensor) -> bool:
    return node.op in _MOVES and all(other is x or other.data is not None for other in node.inputs if other)


def before_moves(y: Tensor) -> Tensor:
    while (node := y.producer) and node.op not in ("Concat", "Pad") and is_move(node, node.input(0)):
        y = node.input(0)
    return y


def convert_ports(branch: Branch, dequantized: Conversion, quantized: Conversion) -> None:
    """Gives the inputs and outputs the types that were chosen, with a writer's own conversions."""
    graph, ports = branch.graph, branch.interface.ports
    for index, x in enumerate(graph.inputs):
        if given := ports.input(x.name).quantization:
            graph.inputs[index] = codes = Tensor(x.name)
            codes.set(given.dtype, x.known_shape)
            codes.declared = x.declared and x.declared._replace(dtype=given.dtype)
            graph.redirect(x, dequantized(Builder(graph, x.name), codes, given))
    for index, (name, y) in enumerate(zip(graph.output_names, graph.outputs)):
        if given := ports.output(name).quantization:
            graph.set_input(graph.sink, index, quantized(Builder(graph, name), y, given))
            y.name = "" if y.name == name else y.name


def _linear(op: str) -> Conversion:
    return lambda new, x, given: new.call(op, x, given.scale[0], given.zero_point.astype(given.dtype)[0])


@branch_pass
def quantize_ports(branch: Branch) -> None:
    """Makes the inputs and outputs integers under --io_type, and passes inputs of bytes to the first layer."""
    convert_ports(branch, _linear("DequantizeLinear"), _linear("QuantizeLinear"))
    rewrite(branch.graph, [read_the_bytes])


@rule("QuantizeLinear", implied=EVERYTHING)
def read_the_bytes(node: Node, new: Builder) -> Replacement:
    """Moves an input's or an output's bytes as they are, where they have the scale that the node would give."""
    wanted = quantization_of(node)
    if wanted is None or not wanted.is_per_tensor:
        return None

    def codes(x: Tensor) -> Tensor:
        assert wanted is not None
        if x.data is not None:
            return new.constant(new.QuantizeLinear(x, *node.inputs[1:], **node.attrs).array())
        if move := x.made_by(*_MOVES):
            data = range(len(move.inputs)) if move.op == "Concat" else (0, 2) if move.op == "Pad" else (0,)
            if move.op == "MaxPool" or (move.op == "Pad" and not move.input(2) and wanted.zero_point.any()):
                raise Unknown
            return rebuilt(new, move, *(codes(y) if y and port in data else y for port, y in enumerate(move.inputs)))
        given, source = scaled_bytes(x)
        if given != wanted and given.as_type(wanted.dtype) == wanted and x.made_by("Cast"):
            return rebuilt(new, node, _linear("DequantizeLinear")(new, source, given))  # only the sign differs
        if given != wanted or not (node.output.is_output or before_moves(source) in node.graph.inputs):
            raise Unknown
        return source

    return codes(node.input(0))


def scaled_bytes(x: Tensor) -> tuple[Quantization, Tensor]:
    """Returns the bytes that `x` is dequantised or cast from, with a mean and a scale as their own parameters."""
    if (node := x.made_by("DequantizeLinear")) and (given := quantization_of(node)):
        return given, node.input(0)
    if (node := x.made_by("Cast")) and node.input(0).dtype in BYTES:
        return Quantization.of(node.input(0).dtype, 1), node.input(0)
    node = sole(x, "Sub", "Div", "Mul")
    number = node and scalar_in(node.input(1))
    if node is None or not number or node.input(0).rank != x.rank:
        raise Unknown
    given, source = scaled_bytes(node.input(0))
    scale, zero = float(given.scale[0]), float(given.zero_point[0])
    zero += number / scale if node.op == "Sub" else 0
    scale *= {"Sub": 1, "Div": 1 / number, "Mul": number}[node.op]
    low, high = dtypes.integer_range(given.dtype)
    if not given.is_per_tensor or scale <= 0 or abs(zero - round(zero)) > 1e-3 or not low <= zero <= high:
        raise Unknown
    return Quantization.of(given.dtype, scale, round(zero)), source


@branch_pass
def dequantize_pixels(branch: Branch) -> None:
    """Reads an input of bytes as quantised, with its mean and scale as its zero point and scale."""
    if any(node.op == "QuantizeLinear" for node in branch.graph.nodes):
        rewrite(branch.graph, [fold_into_the_scale])


@rule("Sub", "Div", "Mul", implied=EVERYTHING)
def fold_into_the_scale(node: Node, new: Builder) -> Replacement:
    """Absorbs a mean or a scale. The bytes can have one scale only, so nothing else may read them."""
    inner = node.input(0)
    while (before := sole(inner, "Cast", "DequantizeLinear", "Transpose", "Gather")) and before.input(0).data is None:
        inner = before.input(0)
    if inner not in node.graph.inputs or len(inner.uses) > 1:
        return None
    given, source = scaled_bytes(node.output)
    return _linear("DequantizeLinear")(new, source, given)
