"""How the report spells what occurs in several of its sections."""

from typing import Any, TypeAlias

from ..graph import Node
from ..symbolic import Dim, spell

Report: TypeAlias = dict[str, Any]


def formula(dim: Dim | None) -> int | str | None:
    return dim if dim is None or isinstance(dim, int) else spell(dim)


def node_fields(node: object) -> Report:
    return {"node": node.label, "op": node.op} if isinstance(node, Node) else {}
