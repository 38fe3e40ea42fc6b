"""Chooses the scales of a quantised model's inputs and outputs, under --io_type."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from mo.branch import Branch
from mo.branch.ports import Port
from mo.errors import Error
from mo.graph import Node, Quantization, Tensor, dtypes
from mo.rewrite import branch_pass

from ..ops.quantization import quantization_of
from .ports import BYTES, before_moves, is_move
from .ranges import Range


@branch_pass
def choose_port_scales(branch: Branch) -> None:
    """Chooses the scale and the zero point of each float input and output, under --io_type."""
    graph, ports, dtype = branch.graph, branch.interface.ports, np.dtype(str(branch.options.io_type))
    if not any(node.op == "DequantizeLinear" and node.input(0).data is None for node in graph.nodes):
        flag = f"--io_type {dtype}" if "io_type" in branch.options.given else f"--device {branch.options.device}"
        hint = "Give --quantize int8 and --calibration_data, with some dozens of real inputs."
        raise Error(f"{flag} needs a quantised model, and this one computes in floats", hint=hint)
    states = {name for state in branch.interface.states for name in (state.input, state.output)}
    inputs = {x.name: x for x in branch.own_inputs if x.dtype == dtypes.FLOAT32 and x.name not in states}
    outputs = {name: y for name, y in zip(graph.output_names, graph.outputs) if y.dtype == dtypes.FLOAT32}
    outputs = {name: y for name, y in outputs.items() if name not in states}
    found = {x: _agreed(_quantizers_after(x)) for x in inputs.values()}
    found |= {
        y: _agreed(filter(None, [before_moves(y).made_by("DequantizeLinear")]))
        for y in outputs.values()
        if y not in found
    }
    scales = {x: given for x, given in found.items() if given}
    scales |= _measured(branch, {name: x for name, x in (inputs | outputs).items() if x not in scales})
    entries = []
    for side, tensors, known in ("input", inputs, ports.inputs), ("output", outputs, ports.outputs):
        for name, x in tensors.items():
            given = scales[x].as_type(dtype)
            source_type = (known[name].types if name in known else None) or [x.dtype]
            known[name] = Port(name, (source_type[0], dtype), given)
            scale, zero, shown = float(given.scale[0]), int(given.zero_point[0]), branch.options.rename.get(name, name)
            entries.append({side: shown, "type": dtype.name, "scale": scale, "zero_point": zero})
            branch.notes.summary.append(
                f"The {side} '{shown}' is {dtype}, with scale {scale:.9g} and zero point {zero}."
            )
    branch.notes.remarks["ports"] = entries


def _quantizers_after(x: Tensor) -> Iterator[Node]:
    for node in x.readers:
        if node.op != "Shape":
            yield from _quantizers_after(node.output) if is_move(node, x) else [node]


def _agreed(nodes: Iterator[Node]) -> Quantization | None:
    found = [quantization_of(node) if node.op.endswith("uantizeLinear") else None for node in nodes]
    usable = {x.as_type(BYTES[0]) if x and x.is_per_tensor and x.dtype in BYTES else None for x in found}
    return usable.pop() if len(usable) == 1 else None


def _measured(branch: Branch, tensors: Mapping[str, Tensor]) -> dict[Tensor, Quantization]:
    """Returns scales for the ports at which the model computes in floats, from their extremes on the samples."""
    if not tensors:
        return {}
    if not branch.options.quantize:
        hint = "Quantise the float model with --quantize int8, or cut the floats off with --input or --output."
        listed = ", ".join(map(repr, tensors))
        raise Error(f"no scale is known for {listed}, since the model computes in floats there", hint=hint)
    from mo.calibrate import Calibration
    from mo.calibrate.observing import observing

    calibration, extremes = Calibration.of(branch), dict.fromkeys(tensors.values(), (0.0, 0.0))
    with observing(branch, list(extremes), {}, optimizes=False) as observe:
        for feed in calibration.feeds(branch, "measuring the interface", calibration.calibrating):
            for x, values in observe(feed, list(extremes)).items():
                finite = values[np.isfinite(values)]
                extremes[x] = float(finite.min(initial=extremes[x][0])), float(finite.max(initial=extremes[x][1]))
    return {x: Range(*ends, 0).quantization(BYTES[0]) for x, ends in extremes.items()}
