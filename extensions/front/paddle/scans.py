"""Loops for the translations that take one step per row, and the running extremes and sums that need them."""

from collections.abc import Callable, Sequence

import numpy as np

from mo.graph import DType, Tensor, dtypes
from mo.rewrite import Builder

from ..translate import scanned
from .reductions import along_one_axis
from .table import translation
from .translator import Translator

_MOST_UNROLLED = 6


def repeated(
    new: Translator, step: Callable[..., Sequence[Tensor]], count: Tensor, state: Tensor, *captured: Tensor
) -> Tensor:
    """Applies `step(inner, state, index, *captured)` to the state `count` times. A few steps need no loop."""
    if not count.is_constant or count.tolist()[0] > _MOST_UNROLLED:
        return scanned(new, step, [state], [new.count_to(count)], captured)[0]
    for index in range(count.tolist()[0]):
        (state,) = step(new, state, new.constant(index, dtypes.INT64), *captured)
    return state


@translation("cumprod")
def cumprod(new: Translator, x: Tensor, *, dim: int, exclusive: bool = False, reverse: bool = False) -> Tensor:
    if not x.rank:
        return new.number(1, x.dtype) if exclusive else x
    return new.CumProd(x, dim, exclusive=int(exclusive), reverse=int(reverse))


@translation("logcumsumexp")
def logcumsumexp(
    new: Translator, x: Tensor, *, axis: int = -1, flatten: bool = False, exclusive: bool = False, reverse: bool = False
) -> Tensor:
    """Adds one element at a time, because a shared maximum would make the early sums underflow."""

    def step(inner: Builder, total: Tensor, row: Tensor) -> list[Tensor]:
        high, low = inner.Max(total, row), inner.Min(total, row)
        grown = inner.Add(high, inner.Softplus(inner.Sub(low, high)))
        return [grown, total if exclusive else grown]

    rows, restore = along_one_axis(new, new.Reshape(x, [-1]) if flatten else x, 0 if flatten else axis, to=0)
    nothing = new.filled(float(np.finfo(x.dtype).min), x.dtype, new.sizes(rows, range(1, rows.rank)))
    return restore(scanned(new, step, [nothing], [rows], stacks=1, backwards=reverse)[1])


def _running_extreme(name: str, comparison: str) -> None:
    def step(inner: Builder, best: Tensor, place: Tensor, row: Tensor, index: Tensor) -> list[Tensor]:
        wins = inner.call(comparison, row, best)
        wins = inner.Or(wins, inner.IsNaN(row)) if dtypes.is_float(row.dtype) else wins
        return [inner.Where(wins, row, best), inner.Where(wins, index, place)] * 2

    @translation(name, legacy="(x) -> out, indices")
    def running(new: Translator, x: Tensor, *, axis: int = -1, dtype: DType = dtypes.INT64) -> tuple[Tensor, Tensor]:
        rows, restore = along_one_axis(new, x, axis, to=0)
        firsts = [new.Gather(rows, 0), new.filled(0, dtypes.INT64, new.sizes(rows, range(1, rows.rank)))]
        values, places = scanned(new, step, firsts, [rows, new.count_to(new.size(rows, 0))], stacks=2)[2:]
        return restore(values), new.cast(restore(places), dtype)


_running_extreme("cummax", "GreaterOrEqual")
_running_extreme("cummin", "LessOrEqual")
