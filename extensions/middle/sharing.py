"""Common subexpression elimination, and deduplication of constants."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable
from typing import Any

import numpy as np

from mo.graph import Data, Graph, Lazy, Node, Quantization, Recipe, Tensor, dtypes
from mo.graph.data import chunks
from mo.rewrite import graph_pass

_COMMUTATIVE = frozenset(("Add", "Mul", "And", "Or", "Xor", "Equal"))
_SMALL_BYTES = 256


@graph_pass
def share_subexpressions(graph: Graph) -> None:
    """Eliminates common subexpressions, also in subgraphs."""
    share(graph)


def share(graph: Graph) -> None:
    _Sharing().visit(graph, ChainMap(), [])


@graph_pass
def share_constants(graph: Graph) -> None:
    """Stores equal constants once."""
    keys = _Constants()
    for body in graph.with_bodies():
        first: dict[Hashable, Tensor] = {}
        given = {*body.inputs, *body.captures}
        for tensor in body.tensors():
            if tensor.is_constant and tensor not in given and not tensor.is_output:
                kept = first.setdefault(keys.key(tensor.data), tensor)
                if kept is not tensor:
                    body.redirect(tensor, kept)


class _Constants:
    """Gives equal data equal keys. Large data is read in full only if other data starts the same."""

    def __init__(self) -> None:
        self._alike: dict[Hashable, dict[bytes | None, Data]] = {}
        self._keys: dict[int, tuple[Data, Hashable]] = {}

    def key(self, data: Any) -> Hashable:
        if isinstance(data, np.ndarray) and data.nbytes <= _SMALL_BYTES and data.dtype != dtypes.STRING:
            return data.dtype, data.shape, data.tobytes()
        if id(data) not in self._keys:
            self._keys[id(data)] = data, id(self._first_equal(data))
        return self._keys[id(data)][1]

    def _first_equal(self, data: Data) -> Data:
        if isinstance(data, Recipe) or data.dtype == dtypes.STRING or not data.size:
            return data
        head = data.head(64) if isinstance(data, Lazy) else np.ascontiguousarray(data.flat[:64]).tobytes()[:64]
        alike = self._alike.setdefault((data.dtype, data.shape, head), {})
        if not alike:
            return alike.setdefault(None, data)
        if None in alike:
            first = alike.pop(None)
            alike[_digest(first)] = first
        return alike.setdefault(_digest(data), data)


def _digest(data: Data) -> bytes:
    import hashlib

    digest = hashlib.sha256()
    for chunk in chunks(data):
        digest.update(chunk)
    return digest.digest()


def _is_lowered(node: Node) -> bool:
    """Whether the node is one of the target's own operators. Random ones are kept distinct by a mark."""
    target = node.graph.target
    return target is not None and not target.keeps_operators and node.op.startswith(target.domain)


def _mark_key(value: object) -> Hashable:
    """Keeps quantisations whole, since `repr` shortens their arrays."""
    if isinstance(value, list | tuple):
        return tuple(map(_mark_key, value))
    return value if isinstance(value, Quantization | str) else repr(value)


class _Sharing:
    def __init__(self) -> None:
        self.constants = _Constants()
        self.origins: dict[Tensor, Hashable] = {}  # the key of the outer tensor that a capture stands for

    def visit(self, graph: Graph, seen: ChainMap[Hashable, Node], path: list[tuple[Node, Graph]]) -> None:
        """`seen` holds the nodes that have run by now, and `path` leads from the main graph to this body."""
        operators, own = graph.operators, seen.maps[0]
        for node in graph.ordered():
            for body in node.bodies.values():
                self.origins |= zip(body.captures, map(self._key, node.captured(body)))
                if _is_lowered(node):  # its bodies can capture nothing more
                    self.visit(body, ChainMap(), [])
                else:
                    self.visit(body, seen.new_child(), [*path, (node, body)])
            if node.bodies:
                graph.drop_unused_captures(node)
            elif _is_lowered(node) or not operators[node.op].is_random(node):
                key = self._node_key(node)
                twin = seen.get(key) if path else own.get(key)
                if twin is None:
                    own[key] = node
                    continue
                for old, tensor in zip(node.outputs, twin.outputs):
                    if old.uses:
                        graph.redirect(old, self._reached(tensor, twin.graph, path))
                graph.remove(node)

    def _reached(self, tensor: Tensor, home: Graph, path: list[tuple[Node, Graph]]) -> Tensor:
        key = self._key(tensor)
        for owner, body in path:
            if owner.graph is home:
                tensor, home = home.capture(owner, body, tensor), body
                self.origins[tensor] = key
        return tensor

    def _key(self, tensor: Tensor) -> Hashable:
        if tensor.producer is None and tensor.data is not None:
            # Nodes with separate large weights are rarely equal, and comparing them would mean reading the weights.
            return id(tensor.data) if isinstance(tensor.data, Lazy) else self.constants.key(tensor.data)
        return self.origins.get(tensor, tensor)

    def _node_key(self, node: Node) -> Hashable:
        inputs = tuple(map(self._key, node.inputs))
        attrs = node.attrs and frozenset([(name, self._plain(value)) for name, value in node.attrs.items()])
        marks = node.marks and frozenset([(mark, _mark_key(value)) for mark, value in node.marks.items()])
        # A target's own cast may have its type from its output alone.
        outputs = tuple([(tensor.omitted, tensor.dtype) for tensor in node.outputs])
        return node.op, frozenset(inputs) if node.op in _COMMUTATIVE else inputs, attrs or None, marks or None, outputs

    def _plain(self, value: Any) -> Hashable:
        if isinstance(value, np.ndarray | Lazy):
            return self.constants.key(value)
        return value if isinstance(value, int | str) else repr(value)
