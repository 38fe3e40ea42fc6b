"""Combines the weights at the leaves that a sample reaches into a score per target."""

import numpy as np

from mo.errors import Error
from mo.graph import Array, DType, Node, Tensor, dtypes
from mo.rewrite import Builder

from ...building.basics import cast, unsqueeze
from .forest import Forest
from .walking import reached_leaves

_MOST_TARGETS = 2**16
_COMBINERS: dict[str, np.ufunc] = {"Sum": np.add, "Min": np.minimum, "Max": np.maximum}


class Votes:
    """Where each tree votes for one target, as in boosting, the trees are grouped by target and a leaf is a number.

    Otherwise a leaf is a row, with an entry for each target.
    """

    def __init__(self, node: Node, new: Builder, forest: Forest, count: int) -> None:
        if not 1 <= count <= _MOST_TARGETS:
            raise Error(f"it has {count} targets, and only 1 to {_MOST_TARGETS} are supported", node=node)
        if ((forest.targets < 0) | (forest.targets >= count)).any():
            raise Error(f"a leaf votes for a target other than 0 to {count - 1}", node=node)
        self.new, self.forest, self.count = new, forest, count
        self.slots = self._slots()
        x = node.input(0)
        rows = cast(
            new, unsqueeze(new, x, [0] * (x.rank == 1)), x.dtype if x.dtype == dtypes.FLOAT64 else dtypes.FLOAT32
        )
        self.leaves = reached_leaves(new, rows, forest)

    def combined(self, how: str, weights: Array, dtype: DType, in_order: bool = False) -> Tensor:
        """Returns the Sum, Min or Max of each target's weights, or 0 if it has none, as `[samples, targets]`.

        With `in_order` a sum rounds as ONNX Runtime's does, which decides a tie between classes.
        """
        new, forest, largest = self.new, self.forest, float(np.finfo(np.float32).max)
        neutral = {"Sum": 0.0, "Min": largest, "Max": -largest}[how]
        is_by_rows = self.slots is None
        table = np.full((forest.leaf_count, self.count)[: 1 + is_by_rows], neutral, dtype)
        _COMBINERS[how].at(table, (forest.voters, forest.targets)[: 1 + is_by_rows], weights.astype(dtype))
        terms = new.Gather(table, self.leaves)
        if self.slots is not None:
            if (self.slots == len(forest.roots)).any():
                terms = new.Pad(terms, [0, 0, 0, 1], neutral)
            terms = new.Gather(terms, self.slots, axis=1)
        if in_order:
            return new.Gather(new.CumSum(terms, 1), -1, axis=1)
        result = new.call(f"Reduce{how}", terms, [1], keepdims=0)
        return result if how == "Sum" else new.Where(new.Equal(result, neutral), 0.0, result)

    def is_scored(self) -> Tensor:
        """Returns whether each target has a vote, as `[samples, targets]`."""
        return self.new.Less(0.0, self.combined("Sum", np.ones_like(self.forest.weights), dtypes.FLOAT32))

    def is_always_scored(self) -> Array:
        """Returns, for each target, whether some tree votes for it at all its leaves."""
        forest = self.forest
        scored = np.zeros((len(forest.children), self.count), bool)
        scored[forest.voters, forest.targets] = True
        return np.asarray(self._at_roots(scored, np.logical_and).any(axis=0))

    def _slots(self) -> Array | None:
        """Returns the trees of each target as a column, filled up with the number of trees; None if they share one."""
        forest = self.forest
        extremes = np.full((len(forest.children), 2), -self.count)
        np.maximum.at(extremes, forest.voters, np.stack([forest.targets, -forest.targets], axis=1))
        last, negated_first = self._at_roots(extremes, np.maximum).T
        if (last > -negated_first).any():
            return None
        columns = [np.flatnonzero(last == target) for target in range(self.count)]
        slots = np.full((max(1, *map(len, columns)), self.count), len(forest.roots))
        for target, trees in enumerate(columns):
            slots[: len(trees), target] = trees
        return slots

    def _at_roots(self, values: Array, combiner: np.ufunc) -> Array:
        """Combines the leaves' values up each tree, in place."""
        for level in reversed(self.forest.levels):
            values[level] = combiner.reduce(values[self.forest.children[level]], axis=1)
        return values[self.forest.roots]
