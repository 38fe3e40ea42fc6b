"""Counts the multiply-adds of each node, for a mean sample."""

from __future__ import annotations

from contextlib import suppress
from math import prod

from mo.calibrate import evenly
from mo.graph import Node, Unknown
from mo.symbolic import evaluate, symbols_of

from .measuring import Measurements


def work_of(measured: Measurements) -> dict[Node, float]:
    """Returns the nodes that multiply, in their order. A layer's count is observed, and the others' are formulas."""
    graph, calibration = measured.branch.graph, measured.calibration
    sizes = []
    for index in evenly(calibration.calibrating, 8):
        feed = calibration.samples[index]
        dims = ((dim, size) for x in graph.inputs for dim, size in zip(x.known_shape or (), feed[x.name].shape))
        sizes.append({symbol: size for dim, size in dims for symbol in symbols_of(dim) if symbol.expr is dim})
    work = {}
    for node in graph.ordered_with_bodies():
        if layer := measured.layers.get(node):
            strides = prod(node.get("strides", ())) if node.op == "ConvTranspose" else 1
            work[node] = measured.sensitivity(layer).elements / layer.outputs * layer.size / strides
        elif node.op in graph.operators and node.outputs and node.output.data is None:
            with suppress(Unknown):
                if (count := graph.operators[node.op].multiply_accumulates(node)) != 0:
                    known = [each for each in sizes if each.keys() >= set(symbols_of(count))]
                    work[node] = sum(float(evaluate(count, each)) for each in known) / max(len(known), 1)
    return work
