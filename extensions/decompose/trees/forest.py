"""Reads the attributes of the three tree operators into one form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mo.errors import Error
from mo.graph import Array, Node
from mo.graph.data import load
from mo.ops import require

MISSING, BELOW, ABOVE, EQUAL = range(4)  # how a feature compares with a threshold
# The outcomes that take the true branch, in the order in which TreeEnsemble numbers its modes.
_MODES = {
    "BRANCH_LEQ": (BELOW, EQUAL),
    "BRANCH_LT": (BELOW,),
    "BRANCH_GTE": (ABOVE, EQUAL),
    "BRANCH_GT": (ABOVE,),
    "BRANCH_EQ": (EQUAL,),
    "BRANCH_NEQ": (MISSING, BELOW, ABOVE),
    "BRANCH_MEMBER": (),
}
_MEMBER, _LEAF = len(_MODES) - 1, len(_MODES)
_OF_FLOATS = "values", "weights", "splits"
_IS_TRUE = np.array([[outcome in true for outcome in range(4)] for true in _MODES.values()])


@dataclass
class Forest:
    """The nodes of all trees, numbered with the leaves first. A leaf is its own child, so extra levels do no harm."""

    roots: Array
    features: Array
    thresholds: Array
    children: Array  # [nodes, outcomes]
    leaf_count: int
    # Each vote gives a weight to a target when its leaf is reached.
    voters: Array
    targets: Array
    weights: Array

    @cached_property
    def levels(self) -> list[Array]:
        """The nodes in groups, each after all its parents. Those on or below a cycle are left out."""
        parents = np.bincount(self.children[self.leaf_count :].ravel(), minlength=len(self.children))
        levels, ready = [], np.flatnonzero(parents == 0)
        while ready.size:
            levels.append(ready)
            below, counts = np.unique(self.children[ready[ready >= self.leaf_count]], return_counts=True)
            parents[below] -= counts
            ready = below[parents[below] == 0]
        return levels


def read_forest(node: Node) -> Forest:
    forest = _read_by_index(node) if node.op.endswith("Ensemble") else _read_by_id(node)
    if sum(map(len, forest.levels)) < len(forest.children):
        raise Error("one of its trees has a cycle", node=node)
    if not forest.roots.size or forest.features.min() < 0:
        raise Error("it needs a tree, and no feature's index may be negative", node=node)
    require(node, node.input(0).shape[-1], ">=", int(forest.features.max()) + 1, "the number of features")
    return forest


def numbers(node: Node, name: str, dtype: Any = np.float64) -> Array:
    """Reads a list or a tensor. The older operators take either, under two names."""
    given = node.get(f"{name}_as_tensor", node.get(name, []))
    return np.asarray(given if isinstance(given, list) else load(given), dtype).ravel()


def _columns(node: Node, *names: str) -> list[Array]:
    columns = [numbers(node, name, np.float64 if name.endswith(_OF_FLOATS) else np.int64) for name in names]
    if len({len(column) for column in columns}) > 1:
        raise Error(f"the attributes {', '.join(names)} differ in length", node=node)
    return columns


def _read_by_id(node: Node) -> Forest:
    """Reads TreeEnsembleRegressor or TreeEnsembleClassifier. The first node of a tree is its root."""
    names = "treeids", "nodeids", "featureids", "values", "truenodeids", "falsenodeids"
    trees, ids, features, thresholds, yes, no = _columns(node, *(f"nodes_{name}" for name in names))
    codes = {name: code for code, name in enumerate([*_MODES][:_MEMBER])} | {"LEAF": _LEAF}
    modes = np.array([codes.get(name, -1) for name in node["nodes_modes"]])
    if len(modes) != len(ids) or (modes < 0).any():
        raise Error(f"'nodes_modes' must have one of {', '.join(codes)} for each node", node=node)
    is_leaf = modes == _LEAF
    renumbered = np.argsort(np.argsort(~is_leaf, kind="stable"))
    places = dict(zip(zip(trees.tolist(), ids.tolist()), renumbered.tolist()))
    if len(places) < len(ids):
        raise Error("two nodes of one tree have the same id", node=node)

    def found(trees: Array, ids: Array) -> Array:
        try:
            return np.array([places[key] for key in zip(trees.tolist(), ids.tolist())], np.int64)
        except KeyError as error:
            raise Error("tree {} has no node {}".format(*error.args[0]), node=node) from None

    side = "class" if node.op.endswith("Classifier") else "target"
    *leaves, targets, weights = _columns(node, *(f"{side}_{name}" for name in ("treeids", "nodeids", "ids", "weights")))
    voters, count, tests = found(*leaves), int(is_leaf.sum()), ~is_leaf
    branches = (found(trees[tests], ids[tests]) for ids in (yes, no))
    children = _children(modes[tests], _missing_is_true(node, len(ids))[tests], *branches)
    roots = renumbered[np.flatnonzero(np.diff(trees, prepend=trees[0] - 1))]
    votes = (column[voters < count] for column in (voters, targets, weights))  # only leaves vote
    return _with_leaves(roots, features[tests], thresholds[tests], children, count, *votes)


def _read_by_index(node: Node) -> Forest:
    """Reads TreeEnsemble, which lists its leaves apart from its nodes."""
    names = "modes", "featureids", "splits", "truenodeids", "trueleafs", "falsenodeids", "falseleafs"
    modes, features, thresholds, *links = _columns(node, *(f"nodes_{name}" for name in names))
    targets, weights = _columns(node, "leaf_targetids", "leaf_weights")
    count = len(targets)
    if ((modes < 0) | (modes > _MEMBER)).any():
        raise Error(f"'nodes_modes' must lie between 0 and {_MEMBER}", node=node)

    def found(ids: Array, is_leaf: Any) -> Array:
        if ((ids < 0) | (ids >= np.where(is_leaf, count, len(modes)))).any():
            raise Error("a root or a branch names a node that does not exist", node=node)
        return np.where(is_leaf, ids, ids + count)

    yes, no = found(*links[:2]), found(*links[2:])
    children = _children(modes, _missing_is_true(node, len(modes)), yes, no)
    tests = list(zip(features.tolist(), thresholds.tolist(), children.tolist()))

    def search(index: int, members: Array) -> tuple[int, float, list[int]]:
        """Builds a binary search among the sorted members, so that a large set adds few levels."""
        middle, row = len(members) // 2, children[index].tolist()
        for outcome, part in (BELOW, members[:middle]), (ABOVE, members[middle + 1 :]):
            if part.size:
                tests.append(search(index, part))
                row[outcome] = count + len(tests) - 1
        row[EQUAL] = yes[index]
        return features[index], members[middle], row

    listed = numbers(node, "membership_values")
    sets = np.split(listed, np.flatnonzero(np.isnan(listed)))
    for index, members in zip(np.flatnonzero(modes == _MEMBER).tolist(), sets):
        if (members := np.unique(members[~np.isnan(members)])).size:
            tests[index] = search(index, members)
    roots = found(numbers(node, "tree_roots", np.int64), False)
    return _with_leaves(roots, *map(np.array, zip(*tests)), count, np.arange(count), targets, weights)


def _missing_is_true(node: Node, count: int) -> Array:
    flags = numbers(node, "nodes_missing_value_tracks_true", bool)[:count]
    return np.pad(flags, (0, count - len(flags)))


def _children(modes: Array, missing_is_true: Array, yes: Array, no: Array) -> Array:
    is_true = _IS_TRUE[modes]
    is_true[:, MISSING] |= missing_is_true
    return np.where(is_true, yes[:, None], no[:, None])


def _with_leaves(roots: Array, *parts: Any) -> Forest:
    features, thresholds, children, count, *votes = parts
    own = np.repeat(np.arange(count)[:, None], 4, axis=1)
    features, thresholds = (np.pad(column, (count, 0)) for column in (features, thresholds))
    return Forest(roots, features, thresholds, np.concatenate([own, children]), count, *votes)
