"""Proves that int64 values fit 32 bits, in which the devices compute them.

Sums, products and moves are right in their low 32 bits whatever overflows. So a value that may be wider does harm only
where its other bits count: in an output, a comparison, a division or a float. As an index it fails in the source too.
"""

from collections.abc import Callable
from itertools import product
from math import inf
from operator import add, mul, sub
from typing import NamedTuple

import numpy as np

from mo.branch import Branch
from mo.errors import Error
from mo.graph import Node, Tensor, dtypes
from mo.ops import extremes
from mo.rewrite import branch_pass

from ....building.matching import VIEWS
from ..integers import fits_32_bits


class _Bounds(NamedTuple):
    low: float
    high: float

    def within(self, other: "_Bounds") -> bool:
        return other.low <= self.low and self.high <= other.high


_INT32, _ANY, _ZERO = _Bounds(-(2**31), 2**31 - 1), _Bounds(-inf, inf), _Bounds(0, 0)
# The inputs whose elements an operator passes on.
_MOVED = {
    **dict.fromkeys((*VIEWS, "Identity", "Transpose", "Slice", "Split", "Expand", "Tile"), slice(1)),
    **dict.fromkeys(("Gather", "GatherElements", "GatherND"), slice(1)),
    "Concat": slice(None),
    "Where": slice(1, 3),
}
_INDEXED = "Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND"
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "Add": add,
    "Sub": sub,
    "Mul": lambda a, b: a and b and mul(a, b),  # 0 times infinity is 0 here
    "Min": min,
    "Max": max,
}
_SUMS = "ReduceSum", "CumSum"
_KEEP_LOW_BITS = {*_MOVED, *_SUMS, "Add", "Sub", "Mul", "Neg"}
_UNBOUNDED = """Pow Sum Mean ReduceMean ReduceProd ReduceL1 ReduceL2 ReduceSumSquare CumProd MatMul Gemm Einsum
    BitShift""".split()  # noqa: SIM905


@branch_pass
def refuse_overflows(branch: Branch) -> None:
    """Refuses int64 arithmetic that may overflow on a device that computes it in 32 bits."""
    known: dict[Tensor, _Bounds] = {}

    def bounds(x: Tensor) -> _Bounds:
        return known.get(x) or _stated(x) or _of_type(x)

    for node in branch.graph.ordered_with_bodies():
        if not any(x.container for x in (*node.inputs, *node.outputs)) and (found := _result(node, bounds)):
            outputs = node.outputs[1:] if node.op == "TopK" else node.outputs  # only its indices have bounds
            known |= {y: found for y in outputs if _can_hold(y, found) and not _stated(y)}
    for x in (x for graph in branch.graph.with_bodies() for x in graph.tensors() if x.dtype == dtypes.INT64):
        # The lowering sees for itself whether a constant operand fits.
        is_harmful = x.is_output or (x.data is None and not all(_reads_low_bits(*use) for use in x.uses))
        if is_harmful and not bounds(x).within(_INT32):
            raise Error(
                f"--device {branch.options.device} computes int64 in 32 bits, which '{x.name}' may exceed",
                node=x.producer,
                hint="If your values always fit, add --skip refuse_overflows. Otherwise cut the model before this.",
            )


def _stated(x: Tensor) -> _Bounds | None:
    """Returns the bounds that inference knows. Those of floats are needed only for scalars, such as a Clip's."""
    if x.data is not None and x.data.size == 1 and dtypes.is_float(x.dtype):
        return _Bounds(*[float(x.array().item())] * 2) if np.isfinite(x.array()).all() else None
    if x.dtype != dtypes.INT64 or (ends := extremes(x)) is None:
        return None
    low, high = ends
    if isinstance(low, int) and isinstance(high, int):
        return _Bounds(low, high)
    return _INT32 if fits_32_bits(x) else None


def _of_type(x: Tensor) -> _Bounds:
    """An int64 of unknown origin fits 32 bits, since the inputs do, and whatever makes a wider one has bounds."""
    if x.dtype == dtypes.BOOL:
        return _Bounds(0, 1)
    if not dtypes.is_integer(x.dtype):
        return _ANY
    return _INT32 if x.dtype == dtypes.INT64 else _Bounds(*dtypes.integer_range(x.dtype))


def _can_hold(x: Tensor, bounds: _Bounds) -> bool:
    return x.dtype == dtypes.INT64 or (x.dtype != dtypes.BOOL and bounds.within(_of_type(x)))


def _hull(*parts: _Bounds) -> _Bounds:
    return _Bounds(min(part.low for part in parts), max(part.high for part in parts))


def _combined(op: str, a: _Bounds, b: _Bounds) -> _Bounds:
    corners = [_ARITHMETIC[op](*pair) for pair in product(a, b)]
    return _ANY if any(corner != corner for corner in corners) else _Bounds(min(corners), max(corners))


def _result(node: Node, bounds: Callable[[Tensor], _Bounds]) -> _Bounds | None:
    """Bounds a node's outputs. None stands for their type's range."""
    op, x = node.op, node.input(0)
    if op in _MOVED:
        return _hull(*map(bounds, node.inputs[_MOVED[op]]))
    if op in _ARITHMETIC and len(node.inputs) == 2:
        return _combined(op, *map(bounds, node.inputs))
    if op in _SUMS:
        return _combined("Mul", bounds(x), _Bounds(0, x.size if isinstance(x.size, int) else inf))
    if op in ("Cast", "Floor", "Ceil", "Round"):
        return _Bounds(np.floor(bounds(x).low), np.ceil(bounds(x).high))
    if op == "Clip":
        above = _combined("Max", bounds(x), bounds(node.input(1))) if node.input(1) else bounds(x)
        return _combined("Min", above, bounds(node.input(2))) if node.input(2) else above
    if op in ("Neg", "Abs", "Mod"):
        limit = bounds(node.inputs[-1])
        return _hull(limit, _combined("Sub", _ZERO, limit))
    if op in ("Sigmoid", "Softmax", "Tanh", "Sign"):
        return _Bounds(-1, 1)
    if op in ("ArgMax", "ArgMin", "TopK") and isinstance(x.size, int):
        return _Bounds(0, x.size)
    return _ANY if op in _UNBOUNDED or node.attrs.get("reduction") in ("add", "mul") else None


def _reads_low_bits(reader: Node, port: int) -> bool:
    if reader.op == "Cast":
        return dtypes.is_integer(reader.output.dtype)
    return reader.op in _KEEP_LOW_BITS or (reader.op in _INDEXED and port == 1)
