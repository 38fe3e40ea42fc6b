"""Finds the rounded tensors whose channels must be scaled alike, since integer kernels without weights join them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from math import prod

import numpy as np

from mo.graph import Array, Node, Tensor
from mo.symbolic import default_of

from ..building.matching import VIEWS
from .measuring import Measurements
from .placement import Kernel

# Scaling a channel of their input scales that of their result.
HOMOGENEOUS = ("Relu", "LeakyRelu", "MaxPool", "AveragePool", "GlobalAveragePool")
_PASSING = (*HOMOGENEOUS, *VIEWS, "Add", "Sub", "Max", "Min", "ReduceMean", "Resize", "Pad", "Slice", "Concat", "Split")


def regions(
    sites: Collection[Tensor], kernels: Iterable[Kernel], measured: Measurements
) -> Iterator[dict[Tensor, Array]]:
    """Yields each region that can be scaled, with the number of the factor for each channel of its tensors."""
    ends = np.cumsum([0, *map(measured.channels, sites)])
    places = {x: np.arange(start, end) for x, start, end in zip(sites, ends, ends[1:])}
    index = {x: number for number, x in enumerate(sites)}
    tied_channels, tied_tensors = [np.zeros((2, 0), np.intp)], list[tuple[int, int]]()
    locked = {x for x in sites if x not in measured.axes}
    for kernel in kernels:
        ties = _ties(kernel, measured)
        touched = {x for x in (*kernel.operands, *kernel.integer_results) if x in sites}
        locked |= touched - {x for tie in ties for side in tie for x in side}
        for left, right in ties:
            tied_channels.append(np.array([np.concatenate([places[x] for x in side]) for side in (left, right)]))
            tied_tensors += [(index[left[0]], index[x]) for x in (*left, *right)]
    labels, groups = _components(ends[-1], np.concatenate(tied_channels, axis=1)), defaultdict(list)
    for x, group in zip(sites, _components(len(sites), np.array(tied_tensors, np.intp).reshape(-1, 2).T)):
        groups[group].append(x)
    for members in groups.values():
        if locked.isdisjoint(members):
            numbers = np.unique(np.concatenate([labels[places[x]] for x in members]))
            yield {x: np.searchsorted(numbers, labels[places[x]]) for x in members}


def _components(count: int, edges: Array) -> Array:
    """Labels each of `count` vertices with the least one that it is connected to. `edges` has a column per edge."""
    labels = np.arange(count)
    while ((ends := labels[edges])[0] != ends[1]).any():
        np.minimum.at(labels, ends.max(0), ends.min(0))
        while (labels != labels[labels]).any():
            labels = labels[labels]
    return labels


def _ties(kernel: Kernel, measured: Measurements) -> list[tuple[list[Tensor], list[Tensor]]]:
    """Returns the lists of tensors whose channels, end to end, must have equal factors. Other tensors get none."""
    node, axes, count = kernel.node, measured.axes, measured.channels
    operands, results = kernel.operands, list(kernel.integer_results)
    if kernel.activation and kernel.activation.op not in (*HOMOGENEOUS, "Clip"):
        results = []
    if layer := kernel.layer:
        return [([x], [x]) for x in (*operands, *results) if axes.get(x) == layer.axis and not layer.is_shared]
    if node.op == "Mul" and results:  # the gate keeps its values
        operands = [x for x in operands if x.shape == node.output.shape][:1] if len(set(operands)) > 1 else []
    elif node.op not in _PASSING or len(results) < len(node.outputs):
        return []
    tensors = [*operands, *results]
    if not operands or not all(x in axes and x.data is None for x in tensors):
        return []
    if node.op in VIEWS:
        inner = [[default_of(size) or np.nan for size in x.shape[axes[x] + 1 :]] for x in tensors]
        if prod(inner[0]) != prod(inner[1]):
            return []
    elif len({(x.rank, axes[x]) for x in tensors}) > 1:
        return []
    elif node.op in ("Concat", "Split") and node.axis(tensors[0].rank) == axes[tensors[0]]:
        return [(operands, results)]
    elif node.op in (*HOMOGENEOUS[2:], "ReduceMean", "Resize", "Pad", "Slice") and axes[tensors[0]] != 1:
        return []
    if node.op in ("Pad", "Slice") and not _spares_the_channels(node):
        return []
    return [([tensors[0]], [x]) for x in tensors] if len(set(map(count, tensors))) == 1 else []


def _spares_the_channels(node: Node) -> bool:
    """Whether a Pad or a Slice leaves axis 1 alone. An equal size does not show that."""
    rank, axes = node.output.rank, node.input(3)
    if node.input(1).data is None or (axes and axes.data is None):
        return False
    amounts = node.input(1).tolist()
    named = [axis % rank for axis in axes.tolist()] if axes else list(range(rank if node.op == "Pad" else len(amounts)))
    return 1 not in named or (node.op == "Pad" and not amounts[named.index(1)])
