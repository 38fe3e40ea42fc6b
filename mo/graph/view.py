"""The graph as networkx sees it.

Nodes and tensors hold the links, and this `MultiDiGraph` reads them in place. So there is nothing to keep in step,
and networkx, whose import takes as long as the analysis of a typical model, loads only when an algorithm needs it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import networkx

from .graph import Graph
from .node import Node
from .tensor import Tensor

Vertex: TypeAlias = Node | Tensor
Links: TypeAlias = list[tuple[Vertex, int]]


class View(networkx.MultiDiGraph):  # type: ignore[type-arg]
    @staticmethod
    def of(graph: Graph) -> View:
        view: Any = View()
        view._node = _PerVertex(graph, lambda vertex: {"kind": "op" if isinstance(vertex, Node) else "data"})
        view._succ = _PerVertex(graph, lambda vertex: _adjacency(_successors(vertex)))
        view._pred = _PerVertex(graph, lambda vertex: _adjacency(_predecessors(vertex)))
        view.__networkx_cache__ = None  # the graph changes behind networkx's back
        networkx.freeze(view)
        return view  # type: ignore[no-any-return]


class _PerVertex(Mapping[Vertex, Any]):
    def __init__(self, graph: Graph, describe: Callable[[Vertex], Any]) -> None:
        self.graph = graph
        self.describe = describe

    def __contains__(self, vertex: object) -> bool:
        graph = self.graph
        if isinstance(vertex, Tensor):
            neighbour = vertex.producer or next((node for node, _ in vertex.uses), None)
            return neighbour in self if neighbour else vertex in graph.inputs or vertex in graph.captures
        return isinstance(vertex, Node) and (vertex in graph.nodes or vertex is graph.sink)

    def __getitem__(self, vertex: Vertex) -> Any:
        if vertex not in self:
            raise KeyError(vertex)
        return self.describe(vertex)

    def __iter__(self) -> Iterator[Vertex]:
        return iter([*self.graph.tensors(), *self.graph.nodes, self.graph.sink])

    def __len__(self) -> int:
        return len(self.graph.tensors()) + len(self.graph.nodes) + 1


def _successors(vertex: Vertex) -> Links:
    if isinstance(vertex, Tensor):
        return list(vertex.uses)
    return [(tensor, port) for port, tensor in enumerate(vertex.outputs)]


def _predecessors(vertex: Vertex) -> Links:
    if isinstance(vertex, Node):
        return [(tensor, port) for port, tensor in enumerate(vertex.inputs) if tensor]
    return [(vertex.producer, vertex.producer.outputs.index(vertex))] if vertex.producer else []


def _adjacency(links: Links) -> dict[Vertex, dict[int, dict[str, int]]]:
    neighbours: dict[Vertex, dict[int, dict[str, int]]] = {}
    for vertex, port in links:
        neighbours.setdefault(vertex, {})[port] = {"port": port}
    return neighbours
