"""State shared by a graph and its bodies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..symbolic import Dim, Scope
from .target import Target


class Operators(Protocol):
    """The operators by name, as `mo.ops.Registry` holds them."""

    custom: set[str]

    def __contains__(self, op: str) -> bool: ...
    def __getitem__(self, op: str) -> Any: ...
    def defaults(self, op: str) -> dict[str, Any]: ...
    def attribute_names(self, op: str) -> frozenset[str] | None: ...
    def is_free(self, op: str) -> bool: ...
    def add_custom(self, classes: Any) -> None: ...


@dataclass(frozen=True, eq=False, repr=False)
class Workspace:
    """A graph's symbols and operators. It is independent of the source's files, the flags and the report."""

    operators: Operators
    target: Target | None  # None: the source is only analysed
    warn: Callable[[str], None]
    assume: Callable[[str], None]  # called with each assumption that a formula makes
    admitted: Callable[[Sequence[Any]], list[Any]]  # filters rules down to those that may fire
    scope: Scope = field(default_factory=Scope)
    named_sizes: dict[str, Dim] = field(default_factory=dict)  # by the name that an input declares
