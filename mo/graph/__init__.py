"""The bipartite graph of op nodes and data nodes. Only this package edits its links."""

from .data import Array, Data, DType, Lazy, Recipe, Stored
from .graph import Graph
from .node import Node
from .tensor import ABSENT, Declared, Tensor, Unknown

__all__ = [
    "ABSENT",
    "Array",
    "DType",
    "Data",
    "Declared",
    "Graph",
    "Lazy",
    "Node",
    "Recipe",
    "Stored",
    "Tensor",
    "Unknown",
]
