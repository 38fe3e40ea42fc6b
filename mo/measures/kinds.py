"""Infers each output's kind from the user's flag, the graph, its name and its values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ..branch import Branch
from ..branch.layouts import layouts_of
from ..errors import Error
from ..errors.hints import did_you_mean
from ..graph import Array, Tensor, dtypes
from ..symbolic import symbols_of
from .arrays import leaves
from .groups import row_groups
from .tracing import is_product, layer_behind, maker, random_tensors

_CHOOSERS = "ArgMax", "ArgMin", "TopK", "Classifier"
_EMBEDDERS = "LayerNorm", "RMSNorm", "LpNormalization", "GlobalAveragePool", "ReduceMean"
_NARROWEST_EMBEDDING, _MOST_PARTS = 32, 8
_WIDEST_LOGITS = 50  # as a standard deviation
_GIVEN = "given by --output_kind"


class Kind(NamedTuple):
    name: str
    reason: str
    axis: int | None = -1  # of the classes, the features, the rows or the parts, in the written model
    group: tuple[str, ...] = ()  # the outputs that are judged as one set of rows, those with the boxes first
    cuts: tuple[int, ...] = ()  # where the parts of a concatenation begin
    open_axes: tuple[int, ...] = ()  # whose length follows from random numbers


def is_number(array: Array) -> bool:
    return array.dtype.kind not in "OUS"


def given_kinds(analyzed: Branch) -> dict[str, str]:
    """Returns the kinds that --output_kind gives. One without a name is for all outputs that have no other."""
    given, names = dict(analyzed.options.output_kinds), analyzed.graph.output_names
    for name in given:
        if name and name not in names:
            hint = did_you_mean(name, names) or f"Its outputs: {', '.join(map(repr, names))}."
            raise Error(f"--output_kind: the model has no output named '{name}'", hint=hint)
    return {name: kind for name in names if (kind := given.get(name, given.get("")))}


def output_kinds(analyzed: Branch, expected: Sequence[Any]) -> dict[str, Kind]:
    graph, given, layouts = analyzed.graph, given_kinds(analyzed), layouts_of(analyzed)
    tensors, random = dict(zip(graph.output_names, graph.outputs)), random_tensors(graph)
    results = dict(zip(graph.output_names, expected))
    plain = {name: x for name, x in results.items() if isinstance(x, np.ndarray) and is_number(x)}
    fixed = {name: x for name, x in plain.items() if name in given or tensors[name] not in random}
    kinds = {
        name: Kind(group.kind, _GIVEN if name in given else group.reason, group.axis, group.names)
        for group in row_groups(graph, fixed, given)
        for name in group.names
    }
    for name, tensor in tensors.items():
        array = next(leaves(results[name], results[name]), [np.zeros(0)])[0]
        order = layouts[name].permutation(array.ndim) if name in layouts else list(range(array.ndim))
        if name in kinds:
            continue
        if given.get(name) == "random" or (name not in given and tensor in random):
            reason = _GIVEN if name in given else "depends on a random operator"
            kinds[name] = Kind("random", reason, open_axes=_open_axes(tensor, order))
        elif name in given:
            kinds[name] = _as_given(given[name], name, array, order)
        else:
            kinds[name] = _guessed(name, tensor, array, order)
    return {name: kinds[name] for name in tensors}


def _open_axes(tensor: Tensor, order: list[int]) -> tuple[int, ...]:
    if tensor.known_shape is None or tensor.rank != len(order):
        return tuple(range(len(order)))
    return tuple(i for i, axis in enumerate(order) if not all(x.is_input for x in symbols_of(tensor.shape[axis])))


def _class_axis(array: Array, order: list[int]) -> int | None:
    """Classes and features come last, except in a map with its channels first."""
    sizes = [array.shape[order.index(axis)] for axis in range(array.ndim)]
    is_map = array.ndim >= 4 and (sizes[-1] == 1 or sizes[1] < min(sizes[2:]) or sizes[-1] == sizes[-2] != sizes[1])
    return order.index(1 if is_map else array.ndim - 1) if array.ndim else None


def _summing_axis(array: Array) -> int | None:
    if array.size and array.min() >= 0:
        for axis in reversed(range(array.ndim)):
            if array.shape[axis] > 1 and np.allclose(array.sum(axis, dtype=np.float64), 1, rtol=0, atol=2e-3):
                return axis
    return None


def _as_given(kind: str, name: str, array: Array, order: list[int]) -> Kind:
    if kind != "labels" and (not is_number(array) or kind in ("detections", "top_k")):
        raise Error(f"--output_kind: '{name}' is {array.dtype}{list(array.shape)}, which cannot be judged as {kind}")
    return Kind(kind, _GIVEN, _summing_axis(array) if kind == "probabilities" else _class_axis(array, order))


def _guessed(name: str, tensor: Tensor, array: Array, order: list[int]) -> Kind:
    node, axis = maker(tensor), _class_axis(array, order)
    op = node.op if node else ""
    if not is_number(array) or array.dtype.kind in "iub":
        is_signal = array.dtype.kind in "iu" and array.itemsize <= 2 and not any(word in op for word in _CHOOSERS)
        return Kind("values", "8 or 16-bit integers") if is_signal else Kind("labels", "no floats")
    if array.dtype.kind == "c" or not dtypes.is_float(array.dtype):
        return Kind("values", "the default")
    values, width = array.astype(np.float64), 1 if axis is None else array.shape[axis]
    values = np.where(np.isfinite(values) & (values > -1e4), values, 0)
    if (summing := _summing_axis(values)) is not None:
        return Kind("probabilities", "rows that sum to 1", summing)
    if op.endswith("Softmax") and op != "LogSoftmax" and values.min(initial=0) >= 0:  # quantised, or a slice of one
        return Kind("probabilities", "from a Softmax", None)
    if op.endswith("Sigmoid") and not (array.ndim == 4 and width == 3):  # that would be a picture
        return Kind("probabilities", "from a Sigmoid", None)
    if op == "LogSoftmax":
        return Kind("logits", "from a LogSoftmax", _summing_axis(np.exp(array.astype(np.float64))) or axis)
    if re.search("logit", name, re.IGNORECASE):
        return Kind("logits", "by name", axis)
    layer = layer_behind(node)
    if width >= _NARROWEST_EMBEDDING and (array.ndim < 4 or array.size == len(array) * width):
        if re.search("embed|hidden|pooler|feature", name, re.IGNORECASE):
            return Kind("embedding", "by name", axis)
        if values.size and np.allclose(np.linalg.norm(values, axis=axis), 1, atol=1e-2):
            return Kind("embedding", "rows of length 1", axis)
        if layer and any(word in layer.op for word in _EMBEDDERS):
            return Kind("embedding", f"from {layer.op.rpartition(':')[2]}", axis)
    is_dense = layer and is_product(layer) and ("Conv" not in layer.op or array.size == len(array) * width)
    if is_dense and width > 1 and array.ndim < 4 and values.size and values.std(axis).max() < _WIDEST_LOGITS:
        if not re.search("box|mel|spec|state|present|key|value|coord", name, re.IGNORECASE):
            return Kind("logits", "from a dense layer", axis)
    return _parts(tensor, array, order) or Kind("values", "the default")


def _parts(tensor: Tensor, array: Array, order: list[int]) -> Kind | None:
    node = maker(tensor)
    if not (node and node.op == "Concat" and len(node.inputs) <= _MOST_PARTS):
        return None
    if any(x.known_shape is None for x in (*node.inputs, node.output)):
        return None
    sizes = [size for x in node.inputs if isinstance(size := x.shape[node["axis"]], int)]
    axes = [axis for axis, size in enumerate(array.shape) if size == sum(sizes)]
    if len(sizes) < len(node.inputs) or not axes:
        return None
    if len(axes) > 1:  # only a Concat that nothing has moved says which it is
        if node.output.shape != tensor.known_shape:
            return None
        axes = [order.index(node.axis(array.ndim))]
    return Kind(
        "values", f"{len(sizes)} joined parts, each judged by its own spread", axes[0], cuts=(*accumulate(sizes[:-1]),)
    )
