"""Made-up inputs to verify on: seeded ones, at sizes that meet the constraints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from ..back.files import Staging
from ..branch import Branch
from ..branch.states import Growing
from ..constraints import USUAL_LENGTH, constrain, example_sizes, nearest_sizes, within
from ..errors import Error
from ..graph import Array, Graph, Tensor, dtypes
from ..host.runtimes import Feed
from ..measures.tracing import MOVERS
from ..symbolic import Dim, evaluate, symbols_of
from .reference import Reference

# Indices pass through these unchanged if they are within their table: from the first operand, or from any.
_FROM_FIRST = MOVERS | {"Abs", "Clip", "Expand", "Gather", "Mod", "Pad", "Split", "Tile"}
_FROM_ANY = "Concat", "Max", "Min", "Where"
_USE_REAL_ONES = "--verify_inputs FILE.npz gives real ones."


def saturating_feed(feed: Feed) -> Feed | None:
    """Drives the data to the ends of its quantised range, mostly the upper one, where sums of products overflow."""
    rng, changed = np.random.default_rng(0), {}
    for name, array in feed.items():
        is_data = array.dtype.kind == "f" or (array.dtype.kind in "iu" and array.itemsize == 1)
        if is_data and array.size > 16 and len(np.unique(array)) > 2 and np.isfinite(array).all():  # not a mask
            low, high = dtypes.integer_range(array.dtype) if array.dtype.kind != "f" else (array.min(), array.max())
            reach = 3 if array.dtype.kind == "f" and max(-low, high) < 100 else 1  # larger ones are pixels
            changed[name] = np.where(rng.random(array.shape) < 0.75, high * reach, low * reach).astype(array.dtype)
    return feed | changed if changed else None


def save_feed(feed: Feed, model: Path, staging: Staging) -> Path:
    """Saves inputs beside the model. `numpy.savez` would mistake an input named `file` for its own argument."""
    path = model.with_name(f"{model.name}.inputs.npz")
    while staging.is_input(path):
        path = path.with_suffix(".new.npz")
    with staging.open(path) as file, ZipFile(file, "w") as archive:
        for name, array in feed.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array.astype(str) if array.dtype == dtypes.STRING else array)
    return path


def made_up_feeds(branch: Branch, reference: Reference) -> Iterator[Iterator[Feed]]:
    """Yields random feeds to try in turn for each set of sizes, since some models need positive numbers."""
    graph = branch.graph
    for tensor in graph.inputs:
        if tensor.known_shape is None:
            raise Error(f"cannot make up values for the input '{tensor.name}', which has no shape", hint=_USE_REAL_ONES)

    def feeds(sizes: Mapping[str, int], seed: int) -> Iterator[Feed]:
        for low in -1, 0:
            rng = np.random.default_rng(seed)
            yield {x.name: reference.as_written(x, _values(x, sizes, rng, low, seed)) for x in graph.inputs}

    # Noise in a cache makes a language model so chaotic that rounded weights would look like a fault.
    stay_empty = branch.options.weight_format is not None
    sets = _size_sets(graph, _lengths_of_states(branch, stay_empty), stay_empty)
    return (feeds(sizes, seed) for seed, sizes in enumerate(sets))


def _lengths_of_states(branch: Branch, unasked: bool) -> set[str]:
    """Returns the names of the states' length dimensions. `unasked` adds those that --stateful would find."""
    states = branch.interface.states
    if unasked and not states:
        with suppress(Error):
            states = branch.analyze(replace(branch.options, stateful=True)).interface.states
    shapes = {tensor.name: tensor.shape for tensor in branch.graph.inputs}
    axes = (pair for state in states for pair in zip(shapes[state.input], state.start))
    return {str(size) for size, start in axes if isinstance(start, Growing)}


def _size_sets(graph: Graph, growing: set[str], stay_empty: bool) -> list[dict[str, int]]:
    """The example sizes; two smaller sets that all differ, so that no two axes can be mixed up; and one token.

    One more set has the `growing` sizes of states at 0, as they start. With `stay_empty`, all have.
    """
    clauses, symbols = constrain(graph)
    found = [example := example_sizes(clauses, symbols)]
    for batch, share in (2, 3), (3, 6):
        wanted = {
            symbol: within(symbol, batch if size == 1 else size // share + 3 * index)
            for index, (symbol, size) in enumerate((example or {}).items())
        }
        found.append(example and nearest_sizes(clauses, wanted))
    # One token, as in decoding, takes other kernels. A picture of one pixel's width is of no use.
    lengths = {symbol for x in graph.inputs if x.rank < 4 for dim in x.shape for symbol in symbols_of(dim)}
    if example and USUAL_LENGTH in map(example.get, lengths):
        single = {symbol: within(symbol, 1 if size == USUAL_LENGTH else size) for symbol, size in example.items()}
        found.append(nearest_sizes(clauses, single))
    if example and growing:
        empty = {symbol: 0 for symbol in example if symbol.name in growing}
        short = {symbol: within(symbol, 2 if size == 1 else 7) for symbol, size in example.items()}
        found.append(nearest_sizes(clauses, short | empty, empty))
        if stay_empty and found[-1] is not None:
            found = [sizes and nearest_sizes(clauses, sizes | empty, empty) for sizes in found]
    sets = [{symbol.name: size for symbol, size in sizes.items()} for sizes in found if sizes is not None]
    has_switch = any(tensor.dtype == dtypes.BOOL for tensor in graph.inputs)  # each run sets it another way
    return [sizes for index, sizes in enumerate(sets) if has_switch or sizes not in sets[:index]]


def _values(tensor: Tensor, sizes: Mapping[str, int], rng: np.random.Generator, low: int, run: int) -> Array:
    def size_of(dim: Dim) -> int:
        return int(evaluate(dim, {symbol: sizes.get(symbol.name, 1) for symbol in symbols_of(dim)}))

    shape, dtype = tuple(map(size_of, tensor.shape)), tensor.dtype
    if dtypes.is_float(dtype):
        return np.asarray(rng.uniform(low, 1, shape)).astype(dtype)
    if dtype == dtypes.STRING:
        return np.asarray(rng.integers(0, 10, shape)).astype(str).astype(object)
    if limits := list(map(size_of, _index_limits(tensor))):
        return np.asarray(rng.integers(0, max(min(*limits, dtypes.integer_range(dtype)[1]), 1), shape)).astype(dtype)
    if dtype.kind in "iu" and dtype.itemsize <= 2:  # pixels or samples
        return np.asarray(rng.integers(*dtypes.integer_range(dtype), shape)).astype(dtype)
    if dtype == dtypes.BOOL and np.prod(shape) == 1:
        return np.full(shape, run % 2 == 0)
    ones = np.ones(shape, dtype)
    if len(shape) > 1 and shape[-1] > 3:  # most likely a mask, so it gets some padding
        ones[1:, ..., -2:] = 0
    return ones


def _index_limits(start: Tensor) -> Iterator[Dim]:
    """Yields the length of each table that the tensor's values index, in bodies too."""
    pending, seen = [start] if start.dtype.kind in "iu" else [], set()
    while pending:
        if (tensor := pending.pop()) in seen:
            continue
        seen.add(tensor)
        for node, port in tensor.uses:
            if node.op in _FROM_ANY or (node.op in _FROM_FIRST and port == 0):
                pending += (x for x in node.outputs if x.dtype != dtypes.BOOL)
            elif node.bodies:
                pairs = (pair for body in node.bodies.values() for pair in zip(body.captures, node.captured(body)))
                pending += (inner for inner, outer in pairs if outer is tensor)
            elif node.op in ("Gather", "GatherElements", "ScatterElements") and port == 1 and node.input(0).known_shape:
                yield node.input(0).shape[node["axis"]]
            elif node.op.endswith("EmbedLayerNormalization") and port < 2 and node.input(port + 2).known_shape:
                yield node.input(port + 2).shape[0]
