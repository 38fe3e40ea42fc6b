"""What each node of the source costs: parameters, bytes and multiply-accumulates, as formulas of the input sizes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from ..graph import DType, Graph, Node, Tensor, Unknown, dtypes
from ..symbolic import Dim, Shape, ceil_div, evaluate, product, symbols_of
from .fields import Report, formula, node_fields
from .peak import peak_candidates

_NO_PARAMETERS = (dtypes.INT64, dtypes.BOOL, dtypes.STRING)  # constants of these types are sizes, masks and labels


class Cost(NamedTuple):
    """None stands for an amount that is not known."""

    parameters: int
    weight_bytes: int
    macs: Dim | None
    activation_bytes: Dim | None


def describe_costs(graph: Graph, example: Mapping[str, int] | None) -> Report:
    """The report's `nodes` and `costs`. `example` has a size for each input symbol."""
    meter = _Meter(graph)
    spelt = cache(lambda cost: dict(zip(Cost._fields, map(formula, cost))))
    nodes, by_operator = [], dict[str, list[Cost]]()
    for node, (inputs, outputs) in meter.ports.items():
        cost = meter.cost(node)
        by_operator.setdefault(node.op, []).append(cost)
        names = {"inputs": [tensor.name for tensor in inputs], "outputs": [tensor.name for tensor in outputs]}
        nodes.append({"name": node.label, "op": node.op, **names, **spelt(cost)})

    @cache
    def at_example(dim: Dim | None) -> int | None:
        if dim is None or not all(symbol.name in (example or ()) for symbol in symbols_of(dim)):
            return None
        return int(evaluate(dim, {symbol: (example or {})[symbol.name] for symbol in symbols_of(dim)}))

    def summed(costs: list[Cost]) -> Report:
        total = Cost._make(map(_sum, zip(Cost(0, 0, 0, 0), *costs)))
        examples = {"macs": at_example(total.macs), "activation_bytes": at_example(total.activation_bytes)}
        return {"nodes": len(costs), **spelt(total), "at_example": examples}

    everything = [cost for costs in by_operator.values() for cost in costs]
    peaks = peak_candidates(graph, meter.ports, meter.activation_bytes)
    terms = [formula(size) for size in peaks.values()]
    highest = peak_candidates(graph, meter.ports, lambda tensor: at_example(meter.activation_bytes(tensor)))
    return {
        "nodes": nodes,
        "costs": {
            "total": summed(everything),
            "by_operator": {op: summed(costs) for op, costs in sorted(by_operator.items())},
            "peak": {
                "bytes": f"max({', '.join(map(str, terms))})" if len(terms) > 1 else next(iter(terms), None),
                "at_example": next(({"bytes": size, **node_fields(node)} for node, size in highest.items()), None),
            },
            "uncounted_nodes": sum(None in cost for cost in everything),
        },
    }


class _Meter:
    def __init__(self, graph: Graph) -> None:
        # As the source has them, whatever the front phase put between.
        named = graph.source_tensors
        self.ports = {
            node: (
                [named[name] for name in node.proto.input if name in named] + node.inputs[len(node.operands) :],
                [named[name] for name in node.proto.output if name in named],
            )
            for node in graph.nodes
            if node.proto is not None
        }
        self._counted: set[Tensor] = set()
        self._bytes = cache(_byte_count)

    def activation_bytes(self, tensor: Tensor) -> Dim | None:
        """Nothing for a tensor whose value is known, since a runtime folds it."""
        return 0 if tensor.data is not None else self._bytes(tensor.dtype, tensor.known_shape)

    def cost(self, node: Node) -> Cost:
        inputs, outputs = self.ports[node]
        if node.bodies:
            graphs = (inner for body in node.bodies.values() for inner in body.with_bodies())
            inputs = inputs + [tensor for inner in graphs for tensor in inner.source_tensors.values()]
        parameters = weight_bytes = 0
        for tensor in inputs:
            if tensor.is_constant and tensor not in self._counted:  # a shared weight goes to its first reader
                self._counted.add(tensor)
                assert tensor.data is not None
                parameters += 0 if tensor.dtype in _NO_PARAMETERS else tensor.data.size
                weight_bytes += tensor.nbytes
        sizes = [self.activation_bytes(tensor) for tensor in outputs]
        made = sizes[0] if len(sizes) == 1 else None if None in sizes else _sum(sizes)
        return Cost(parameters, weight_bytes, _macs(node), made)


def _macs(node: Node) -> Dim | None:
    operators = node.graph.context.operators
    if node.bodies:  # how often a body runs is not known in general
        return 0 if all(_macs(inner) == 0 for body in node.bodies.values() for inner in body.nodes) else None
    if node.op not in operators:
        return None
    try:
        return 0 if node.outputs and node.output.data is not None else operators[node.op].multiply_accumulates(node)
    except Unknown:
        return None


def _byte_count(dtype: DType, shape: Shape | None) -> Dim | None:
    if shape is None or dtype in (dtypes.UNDEFINED, dtypes.STRING):
        return None
    return ceil_div(product(shape) * dtypes.bits(dtype), 8)


def _sum(amounts: Iterable[Dim | None]) -> Dim:
    """Of those that are known."""
    return sum(amount * count for amount, count in Counter(amounts).items() if amount is not None)
