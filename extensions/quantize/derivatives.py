"""Passes a gradient from a node's result back to one operand. These only rank errors, so some are approximate."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import Any

import numpy as np

from mo.graph import Array

from ..building.matching import VIEWS
from ..ops.reduce import reduced_axes
from ..ops.transpose import permutation
from ..ops.windows import conv_windows, pool_windows, transposed_windows
from .slopes import Operand, unbroadcast


def _product(s: Operand, g: Array) -> Array:
    other = s.input(1 - s.port)
    if s.node.get(("transB", "transA")[s.port]):
        other = other.T
    if s.port == 0 and other.ndim == 2:
        result = (g.reshape(-1, other.shape[1]) @ other.T).reshape(*g.shape[:-1], -1)
    else:
        result = other.swapaxes(-1, -2) @ g if s.port else g @ other.swapaxes(-1, -2)
    return unbroadcast(result.T if s.node.get(("transA", "transB")[s.port]) else result, s.x.shape)


def _taps(windows: Sequence[Any], counts: Sequence[int]) -> Iterator[tuple[Any, ...]]:
    """Yields the elements of a padded array that each tap of the kernel meets."""
    for offsets in np.ndindex(*(window.kernel for window in windows)):
        starts = (offset * window.dilation for offset, window in zip(offsets, windows))
        yield ..., *(slice(at, at + (n - 1) * w.stride + 1, w.stride) for at, w, n in zip(starts, windows, counts))


def _padded(shape: tuple[int, ...], windows: Sequence[Any], counts: Sequence[int]) -> tuple[Array, Any]:
    """Returns zeros that hold all the windows, and the place of the unpadded array in them."""
    inner = [slice(w.before, w.before + size) for w, size in zip(windows, shape[2:])]
    sizes = (max((n - 1) * w.stride + w.span, part.stop) for w, n, part in zip(windows, counts, inner))
    return np.zeros((*shape[:2], *sizes), np.float32), (..., *inner)


def _convolution(s: Operand, g: Array) -> Array:
    filters, groups, shape = s.input(1), s.node["group"], s.x.shape
    windows = conv_windows(s.node, shape[2:], filters.shape[2:])
    result, inner = _padded(shape, windows, g.shape[2:])
    if filters.shape[:2] == (groups, 1):
        parts: Any = (g * tap.reshape(-1, *[1] * len(windows)) for tap in filters.reshape(groups, -1).T)
    else:
        matrices = filters.reshape(groups, len(filters) // groups, -1).swapaxes(1, 2)
        columns = matrices @ g.reshape(len(g), groups, len(filters) // groups, -1)
        parts = np.moveaxis(columns.reshape(*shape[:2], -1, *g.shape[2:]), 2, 0)
    for place, part in zip(_taps(windows, g.shape[2:]), parts):
        result[place] += part
    return np.ascontiguousarray(result[inner])


def _transposed_convolution(s: Operand, g: Array) -> Array:
    filters, groups, shape = s.input(1), s.node["group"], s.x.shape
    windows = transposed_windows(s.node, shape[2:], filters.shape[2:])
    padded, inner = _padded(g.shape, windows, shape[2:])
    padded[inner] = g
    columns = np.stack([padded[place] for place in _taps(windows, shape[2:])], axis=2)
    matrices = filters.reshape(groups, len(filters) // groups, -1)
    return np.asarray(matrices @ columns.reshape(len(g), groups, matrices.shape[2], -1)).reshape(shape)


def _pool(s: Operand, g: Array) -> Array:
    windows = pool_windows(s.node, s.x.shape[2:])
    result, inner = _padded(s.x.shape, windows, g.shape[2:])
    padded = result - np.inf
    padded[inner] = s.x
    for place in _taps(windows, g.shape[2:]):
        result[place] += g * (padded[place] == s.y) if s.node.op == "MaxPool" else g / prod(s.node["kernel_shape"])
    return np.ascontiguousarray(result[inner])


def _reduction(s: Operand, g: Array) -> Array:
    op, x = s.node.op, s.x
    axes = range(2, x.ndim) if op.startswith("Global") else reduced_axes(s.node)
    g, y = (each.reshape([1 if axis in axes else size for axis, size in enumerate(x.shape)]) for each in (g, s.y))
    if "Max" in op or "Min" in op:
        return np.asarray(g * (x == y))
    return (
        g * x / y if op == "ReduceL2" else np.broadcast_to(g if op == "ReduceSum" else g * (g.size / x.size), x.shape)
    )


def _softmax(g: Array, y: Array, axis: int) -> Array:
    return np.asarray(y * (g - (g * y).sum(axis, keepdims=True)))


def _normalization(s: Operand, g: Array) -> Array:
    node, x, gain = s.node, s.x, s.input(1)
    if node.op.startswith(("Batch", "Instance", "Group")):
        g = g * gain.reshape(-1, *[1] * (x.ndim - 2))
        if node.op == "BatchNormalization":
            return np.asarray(g / np.sqrt(s.input(4) + node["epsilon"]).reshape(-1, *[1] * (x.ndim - 2)))
        count = len(x) * node.get("num_groups", x.shape[1])
    else:
        g, count = g * gain, prod(x.shape[: node.axis(x.ndim)])
    g, rows = g.reshape(count, -1), x.reshape(count, -1)
    if node.op != "RMSNormalization":
        g, rows = g - g.mean(1, keepdims=True), rows - rows.mean(1, keepdims=True)
    variance = np.square(rows).mean(1, keepdims=True) + node["epsilon"]
    return np.asarray((g - rows * ((g * rows).mean(1, keepdims=True) / variance)) / np.sqrt(variance)).reshape(x.shape)


def _attention(s: Operand, g: Array) -> Array:
    queries = s.input(0)
    keys, values = (np.repeat(x, queries.shape[1] // x.shape[1], axis=1) for x in (s.input(1), s.input(2)))
    scale = s.node.get("scale") or queries.shape[3] ** -0.5
    scores = queries @ keys.swapaxes(2, 3) * scale
    if s.node.input(3):
        scores = np.where(s.input(3), scores, -1e30) if s.input(3).dtype == bool else scores + s.input(3)
    if s.node["is_causal"]:
        scores = np.where(np.tri(*scores.shape[2:], dtype=np.bool_), scores, -1e30)
    weights = np.exp(scores - scores.max(3, keepdims=True))
    weights /= weights.sum(3, keepdims=True)
    of_scores = _softmax(g @ values.swapaxes(2, 3), weights, 3) * scale
    left, right = [(of_scores, keys), (of_scores.swapaxes(2, 3), queries), (weights.swapaxes(2, 3), g)][s.port]
    return np.asarray((left @ right).reshape(*s.x.shape[:2], -1, *s.x.shape[2:]).sum(2))


def _resize(s: Operand, g: Array) -> Array:
    for axis, (size, resized) in enumerate(zip(s.x.shape, g.shape)):
        starts = np.arange(size) * resized // size
        if resized != size:
            g = np.add.reduceat(g, starts, axis) if resized > size else g.take(starts, axis) * (resized / size)
    return g


def _selection(s: Operand, g: Array) -> Array:
    """Finds where each element of a Slice or a Gather comes from."""
    node, x = s.node, s.x
    places = np.arange(x.size).reshape(x.shape)
    if node.op == "Gather":
        places = places.take(s.input(1), node["axis"])
    else:
        axes = s.input(3) if node.input(3) else range(len(s.input(1)))
        for axis, *bounds in zip(axes, s.input(1), s.input(2), s.input(4) if node.input(4) else [1] * x.ndim):
            places = places[(slice(None),) * (axis % x.ndim) + (slice(*bounds),)]
    return np.bincount(places.ravel(), g.ravel(), x.size).astype(np.float32).reshape(x.shape)


def _concatenation(s: Operand, g: Array) -> Array:
    axis = s.node["axis"]
    start = sum(s.input(port).shape[axis] for port in range(s.port))
    return g.take(range(start, start + s.x.shape[axis]), axis)


def _padding(s: Operand, g: Array) -> Array:
    before = dict(zip(s.input(3) % g.ndim if s.node.input(3) else range(g.ndim), s.input(1)))
    return np.asarray(g[tuple(slice(at := before.get(axis, 0), at + size) for axis, size in enumerate(s.x.shape))])


def _named(names: str, function: Callable[[Operand, Array], Array], ports: int = 1) -> dict[str, Any]:
    return dict.fromkeys(names.split(), (function, ports))


# Each operator's function, and the number of its first operands that it serves.
ADJOINTS: dict[str, tuple[Callable[[Operand, Array], Array], int]] = {
    **_named(" ".join(VIEWS), lambda s, g: g.reshape(s.x.shape)),
    **_named("Transpose", lambda s, g: np.ascontiguousarray(g.transpose(np.argsort(permutation(s.node))))),
    **_named("MatMul Gemm", _product, 2),
    **_named("Conv", _convolution),
    **_named("ConvTranspose", _transposed_convolution),
    **_named("MaxPool AveragePool", _pool),
    **_named("ReduceSum ReduceMean ReduceMax ReduceMin ReduceL2 GlobalAveragePool GlobalMaxPool", _reduction),
    **_named("Softmax", lambda s, g: _softmax(g, s.y, s.node["axis"])),
    **_named("LogSoftmax", lambda s, g: g - np.exp(s.y) * g.sum(s.node["axis"], keepdims=True)),
    **_named(" ".join(f"{x}Normalization" for x in ("Batch", "Group", "Instance", "Layer", "RMS")), _normalization),
    **_named("Attention", _attention, 3),
    **_named("Resize", _resize),
    **_named("Slice Gather", _selection),
    **_named("Concat", _concatenation, 2**31),
    **_named("Pad", _padding),
}
