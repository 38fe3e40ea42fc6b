"""The bipartite graph of op nodes and data nodes. Only this package edits its links."""

from .data import Array, Data, DType, Lazy, Recipe, Stored
from .graph import Graph
from .node import Node
from .outline import Container, Outline, in_common
from .tensor import ABSENT, MAX_RANK, Declared, Tensor, Unknown

__all__ = [
    "ABSENT",
    "MAX_RANK",
    "Array",
    "Container",
    "DType",
    "Data",
    "Declared",
    "Graph",
    "Lazy",
    "Node",
    "Outline",
    "Recipe",
    "Stored",
    "Tensor",
    "Unknown",
    "in_common",
]
