"""Decides, region by region, in which order each node has its axes, and places the Transposes that this needs."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from math import prod
from typing import Any

import numpy as np

from mo.graph import Graph, Node, Tensor
from mo.middle import Builder, graph_pass
from mo.middle.folding import GROWTH_BYTES
from mo.ops import AxisRule, Order, inverse
from mo.symbolic import default_of

from .absorbing import dense_layer_after
from .labelling import Net, best_labelling, cost
from .regions import Region, find_regions

# One Transpose outweighs any number of changes of shape, and one of those any number of elements.
_TRANSPOSE, _RESHAPE, _NOMINAL_SIZE = 2**80, 2**60, 64
_MAX_CHOICES = 6


@graph_pass
def place_transposes(graph: Graph) -> None:
    """Leaves the fewest Transposes, by a minimum cut over each region in which they can move."""
    for body in graph.with_bodies():
        for region in find_regions(body):
            if orders := _better_orders(region):
                _apply(body, region, orders)


def _better_orders(region: Region) -> dict[Node, Order] | None:
    nodes = list(region.free)
    if len(region.transposes) == 1 and not nodes:
        return None
    vertices = {node: vertex for vertex, node in enumerate(nodes)}
    nets, present = [], 0
    for value, copies in region.values().items():
        moved, whole = _nets(region, value, copies, vertices)
        nets += [moved, whole]
        for copy in copies[1:]:
            assert copy.producer is not None
            is_moving = moved.kind(region.orders[copy]) != moved.kind(region.orders[copy.producer.input(0)])
            present += whole.weight + moved.weight * is_moving
    choices = list(dict.fromkeys(label for net in nets for label in net.pinned))[:_MAX_CHOICES]
    current: dict[int, Hashable] = {vertex: region.free[node][1] for node, vertex in vertices.items()}

    def accepts(vertex: int, order: Any) -> bool:
        return order == current[vertex] or _accepts(nodes[vertex], *region.free[nodes[vertex]], order)

    uniform = ({v: label if accepts(v, label) else old for v, old in current.items()} for label in choices)
    best = min([current, *uniform], key=lambda labels: cost(nets, labels))
    # No labelling has fewer Transposes than it takes to reach each order that is asked for.
    if cost(nets, best) // _TRANSPOSE >= len(choices) or cost(nets, best) % _TRANSPOSE // _RESHAPE >= len(choices):
        best = best_labelling(nets, best, choices, accepts)
    found: Any = {node: best[vertex] for node, vertex in vertices.items()}
    return found if cost(nets, best) // _RESHAPE < present // _RESHAPE else None


def _nets(region: Region, value: Tensor, copies: list[Tensor], vertices: dict[Node, int]) -> tuple[Net, Net]:
    """What it costs that the ends of one value differ in the order of its long axes, and in any way at all."""
    ends = [(value.producer, None, value), *((node, port, copy) for copy in copies for node, port in copy.uses)]
    free, pinned = [], []
    for node, port, tensor in ends:
        if node is not None and region.is_open(node, port):
            free.append(vertices[node])
        elif node not in region.transposes and (port is None or not _takes_any_order(node)):
            pinned.append(region.orders[tensor])
    long = {number for number, size in zip(region.orders[value], value.shape) if size != 1}
    elements = prod(default_of(size) or _NOMINAL_SIZE for size in value.shape)
    # A runtime wants each QuantizeLinear next to its DequantizeLinear.
    penalty = 2**16 if value.made_by("QuantizeLinear") else 1
    kind: Callable[[Any], Hashable] = lambda order: tuple(number for number in order if number in long)  # noqa: E731
    return Net(free, pinned, _TRANSPOSE, kind), Net(free, pinned, _RESHAPE + min(elements * penalty, 2**44))


def _takes_any_order(node: Node | None) -> bool:
    """Whether a later rule will absorb a Transpose before the node."""
    return node is not None and (
        node.op in ("Shape", "Size") or (node.op != "mo::Sink" and dense_layer_after(node) is not None)
    )


def _accepts(node: Node, rule: AxisRule, old: Order, new: Order) -> bool:
    perm = _permutation(old, new)
    kept = [axis for axis in perm if axis not in rule.dropped]
    if (rule.dropped and kept != sorted(kept)) or not rule.accepts(perm):
        return False
    # A permuted copy of a large constant that others read too would bloat the file.
    constants = (x for port in rule.ports if (x := node.inputs[port]).data is not None and x.nbytes > GROWTH_BYTES)
    return all(len(x.uses) == 1 or sum(size != 1 for size in x.shape) == 1 for x in constants)


def _permutation(old: Order, new: Order) -> Order:
    return tuple(map(old.index, new))


def _apply(graph: Graph, region: Region, orders: dict[Node, Order]) -> None:
    new = Builder(graph, "layout")
    wanted = {
        (node, port): (value, orders[node] if region.is_open(node, port) else region.orders[copy])
        for value, copies in region.values().items()
        for copy in copies
        for node, port in copy.uses
        if node not in region.transposes
    }
    changed = {node: _permutation(region.free[node][1], order) for node, order in orders.items()}
    changed = {node: perm for node, perm in changed.items() if perm != tuple(sorted(perm))}
    made = {
        value: orders[value.producer] if value.producer and region.is_open(value.producer) else region.orders[value]
        for value, _ in wanted.values()
    }
    for node, perm in changed.items():
        rule = region.free[node][0]
        _restate(node, rule, perm, new)
        for tensor in () if rule.dropped else node.outputs:
            # It is another tensor now, so it gives up its name.
            tensor.known_shape, tensor.name = tuple(tensor.shape[axis] for axis in perm), ""
    copies: dict[tuple[Tensor, Order], Tensor] = {(value, order): value for value, order in made.items()}
    for (node, port), (value, order) in wanted.items():
        if (value, order) not in copies:
            copies[value, order] = new.Transpose(value, perm=list(_permutation(made[value], order)))
        graph.set_input(node, port, copies[value, order])
    graph.remove_dead(region.transposes)
    region.transposes.update(dict.fromkeys(new.nodes))


def _restate(node: Node, rule: AxisRule, perm: Order, new: Builder) -> None:
    """Brings the node's arguments, and the operands that are not of the region, into line with `perm`."""
    graph, rank, places = node.graph, len(perm), np.array(inverse(perm), np.int64)
    for port in rule.ports:
        x = node.inputs[port]
        if (x.data is not None or x.rank < rank) and any(size != 1 for size in x.shape):
            padded = new.Unsqueeze(x, range(rank - x.rank)) if x.rank < rank else x
            graph.set_input(node, port, _permuted(new, padded, perm))
    if rule.axis_attr is not None:
        node.attrs["axis"] = int(places[rule.axis_attr])
    for port, axes in rule.axis_inputs.items():
        dtype = node.input(1).dtype if node.op == "Slice" else None
        graph.set_input(node, port, new.constant(places[np.array(axes)], dtype))
    for port in rule.per_axis_inputs:
        runs = np.arange(0, default_of(node.inputs[port].size) or rank, rank)
        graph.set_input(node, port, new.Gather(node.inputs[port], np.add.outer(runs, perm).ravel()))


def _permuted(new: Builder, x: Tensor, perm: Order) -> Tensor:
    result = new.Transpose(x, perm=list(perm))
    is_vector = x.data is not None and not x.must_stay and sum(size != 1 for size in x.shape) == 1
    return new.constant(result.array()) if is_vector else result
