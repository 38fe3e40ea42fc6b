"""Chooses which weights become int8 or int4, and records why the others stay wider."""

from collections.abc import Mapping
from math import isfinite
from typing import NamedTuple

import numpy as np

from mo.branch import Branch
from mo.calibrate.moments import Moments
from mo.graph import Graph, Node, Tensor, dtypes

from .exact import exact_constants
from .named import NAMED, named_constants
from .readers import FILTERS, SUMMING, TABLES, Use, matrices, uses_of
from .rounding import Grid, Rounded, compensated, emphasis_of, rounded

DEFAULT_GROUP = 128
_FEWEST_ELEMENTS = 1024
_SMALLEST_TABLE = 2**16  # elements, beside calibrated layers
_SHORTEST_ROW = 32  # excludes most depthwise filters, which are small and sensitive to errors
_LARGEST_ERROR = {4: 0.2, 8: 0.05}  # normally distributed weights have 0.1 and 0.008
_MOST_VANISHED = 0.75
_SPARED_SHARE = 1 / 32  # of the weights that could be int4
_SPARED = "it has the most error for its size"


class Kernels(NamedTuple):
    """The limits of a format's integer kernels."""

    have_zeros: bool
    smallest_group: int = 16
    stateless_group: int = DEFAULT_GROUP  # the default for a model without states, which takes many rows in a call
    fewest_channels: int = 1  # of a 4-bit layer
    may_saturate: bool = False  # True: on some processors its dense layers add two products in 16 bits


class Choice(NamedTuple):
    weight: Tensor
    uses: list[Use]
    rounded: Rounded | None  # None: it stays a float
    why_wider: str  # why it is wider than requested, if it is
    moments: Moments | None = None  # of the data that it multiplies


def choose(branch: Branch, kernels: Kernels, moments: Mapping[Node, Moments]) -> list[Choice]:
    """Returns a choice for each float constant that has a reader with channels, or else is a large matrix."""
    graph, options = branch.graph, branch.options
    reasons = exact_constants(graph) | dict.fromkeys(named_constants(branch), NAMED)
    kernels = kernels._replace(may_saturate=kernels.may_saturate and bool(graph.target and graph.target.int8_saturates))
    weights = {weight: list(uses_of(weight)) for weight in matrices(graph)}
    last = _last_layers(graph, {use.node for uses in weights.values() for use in uses if use.node.op in SUMMING})
    default = DEFAULT_GROUP if options.wants_states else kernels.stateless_group
    group = max(options.group_size or default, kernels.smallest_group)
    if options.group_size not in (None, group):
        branch.notes.warn(f"The groups have {group} weights, since the {branch.format} output has no smaller ones.")

    def narrowest(weight: Tensor, uses: list[Use]) -> Choice:
        choice = Choice(weight, uses, None, reasons.get(weight) or _why_float(weight, uses))
        if choice.why_wider:
            return choice
        if len(uses) == 1 and uses[0].port == 1:  # several readers would each want other codes
            choice = choice._replace(moments=moments.get(uses[0].node))
        if options.weight_format == "int4":
            why = _why_bytes(uses, last)
            choice = choice._replace(why_wider=why) if why else _in_nibbles(choice, group, kernels)
        return choice if choice.rounded else _in_bytes(choice, kernels)

    choices = [
        narrowest(weight, uses)
        for weight, uses in weights.items()
        if not _is_small(weight) or any(use.axis is not None for use in uses)
    ]
    spared = _worth_sparing(choices)
    choices = [_in_bytes(x._replace(why_wider=_SPARED), kernels) if x.weight in spared else x for x in choices]
    for index, choice in enumerate(choices):
        if choice.rounded and choice.moments:
            branch.on_progress("rounding weights", index, len(choices))
            choices[index] = choice._replace(rounded=compensated(choice.rounded, choice.moments))
    return choices


def choose_tables(branch: Branch, kernels: Kernels) -> list[Choice]:
    """Returns the large embedding tables in int8, for their lookups only."""
    reasons = exact_constants(branch.graph).keys() | named_constants(branch)
    large = (
        x for x in matrices(branch.graph) if x not in reasons and x.data is not None and x.data.size >= _SMALLEST_TABLE
    )
    choices = (Choice(x, [use for use in uses_of(x) if use.is_lookup], None, "") for x in large)
    tables = (_in_bytes(x, kernels) for x in choices if x.uses and not _why_float(x.weight, x.uses))
    return [choice for choice in tables if choice.rounded]


def _is_small(weight: Tensor) -> bool:
    return weight.data is None or weight.data.size < _FEWEST_ELEMENTS


def _row_length(weight: Tensor, axis: int | None) -> int:
    assert weight.data is not None
    return weight.data.size // weight.data.shape[axis or 0]


def _why_float(weight: Tensor, uses: list[Use]) -> str:
    if other := next((use.node for use in uses if use.axis is None), None):
        return "it is an output" if other is other.graph.sink else f"{other.source_op} reads it"
    if len({use.axis for use in uses}) > 1:
        return "its readers sum it along different axes"
    if _is_small(weight):
        return f"it has fewer than {_FEWEST_ELEMENTS} elements"
    if _row_length(weight, uses[0].axis) < _SHORTEST_ROW:
        return f"each channel has fewer than {_SHORTEST_ROW} weights"
    return ""


def _why_bytes(uses: list[Use], last: set[Node]) -> str:
    if any(use.node.op in TABLES for use in uses):
        return "it is an embedding table, whose errors no sum evens out"
    if any(use.node.op in FILTERS for use in uses):
        return "it is a convolution's filter"
    if not all(use.is_dense for use in uses):
        return "only dense layers have 4-bit kernels"
    return "it is a last layer, whose errors go straight into the result" if any(x.node in last for x in uses) else ""


def _last_layers(graph: Graph, layers: set[Node]) -> set[Node]:
    """Returns the layers that no other follows, or none if they are the model's only dense layers."""
    last: set[Node] = set()

    def visit(body: Graph) -> None:
        before_one: set[Tensor] = set()
        for node in reversed(body.ordered()):
            is_followed = not before_one.isdisjoint(node.outputs)
            inner = [other for each in node.bodies.values() for graph in each.with_bodies() for other in graph.nodes]
            if not is_followed:
                last.update(layers & {node})
                for each in node.bodies.values():
                    visit(each)
            if is_followed or node in layers or not layers.isdisjoint(inner):
                before_one.update(node.inputs)

    visit(graph)
    return last if any(node.op not in FILTERS for node in layers - last) else set()


def _worth_sparing(choices: list[Choice]) -> set[Tensor]:
    """Picks layers to keep wider.

    A layer's error matters about equally whatever its size, so small ones are cheapest.
    """
    nibbles = {x.weight: x.rounded for x in choices if x.rounded and x.rounded.grid.bits == 4}
    budget, spared = sum(each.data.size for each in nibbles.values()) * _SPARED_SHARE, set()
    for weight, each in sorted(nibbles.items(), key=lambda item: -(item[1].error ** 2) / item[1].data.size):
        budget -= each.data.size
        if budget < 0 or not each.error:
            break
        spared.add(weight)
    return spared


def _in_nibbles(choice: Choice, group: int, kernels: Kernels) -> Choice:
    data, axis = choice.weight.data, choice.uses[0].axis
    assert data is not None and axis is not None
    if data.shape[axis] < kernels.fewest_channels:
        return choice._replace(why_wider=f"the 4-bit kernel needs {kernels.fewest_channels} channels")
    length = _row_length(choice.weight, axis)
    group = min(group, length & -length)
    if group < kernels.smallest_group:
        return choice._replace(why_wider=f"its rows do not divide into groups of {kernels.smallest_group}")
    return _tried(choice, Grid(4, group, kernels.have_zeros, dtypes.FLOAT16))


def _in_bytes(choice: Choice, kernels: Kernels) -> Choice:
    is_half = all(use.node.inputs[use.port].dtype == dtypes.FLOAT16 for use in choice.uses)
    length = _row_length(choice.weight, choice.uses[0].axis)
    is_paired = kernels.may_saturate and any(use.is_dense for use in choice.uses)
    return _tried(choice, Grid(8, length, kernels.have_zeros, dtypes.FLOAT16 if is_half else dtypes.FLOAT32, is_paired))


def _tried(choice: Choice, grid: Grid) -> Choice:
    """Returns the choice with the weight rounded to that grid, or with the reason against it."""
    data, axis = choice.weight.data, choice.uses[0].axis
    assert data is not None and axis is not None
    if choice.moments:
        squares = (choice.moments.variance + np.square(choice.moments.mean))[0]
        emphasis = (squares / max(squares.mean(), 1e-30) + 0.01).astype(np.float32)
    else:
        emphasis = emphasis_of(data, axis) if all(use.is_dense for use in choice.uses) else None
    result = rounded(data, axis, grid, emphasis)
    if not isfinite(result.error):
        why = f"its values are out of the range of int{grid.bits}'s scales"
    elif result.error > _LARGEST_ERROR[grid.bits]:
        why = f"int{grid.bits} would change it by over {_LARGEST_ERROR[grid.bits]:.0%}"
    elif result.vanished > _MOST_VANISHED:
        why = f"most of it would vanish in int{grid.bits}, beside its outliers"
    else:
        return choice._replace(rounded=result)
    return choice._replace(rounded=None, why_wider=why)
