"""The two units of change: a rule rewrites one node, and a pass a whole graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import TypeAlias

from ..graph import Graph, Node, Tensor
from ..options import Format
from .builder import Builder

# What stands for the node's output, for each of its outputs (None for one that nothing reads), or for the tensors
# named. None: the rule does not apply.
Replacement: TypeAlias = Tensor | Sequence[Tensor | None] | Mapping[Tensor, Tensor] | None
RuleFunction: TypeAlias = Callable[[Node, Builder], Replacement]


@dataclass(frozen=True)
class Rule:
    name: str
    ops: tuple[str, ...]
    function: RuleFunction


@dataclass(frozen=True)
class Pass:
    name: str
    summary: str
    run: Callable[[Graph], None]
    rules: tuple[Rule, ...] = ()
    format: Format | None = None  # of the only target that it runs for

    def only_for(self, format: Format) -> Pass:
        return replace(self, format=format)


def rule(*ops: str) -> Callable[[RuleFunction], Rule]:
    """Files a function under the operators at which its pattern ends, or under all if none is named.

    The function checks first, then builds. It edits nothing that was there, and leaves the rest to the driver.
    """
    return lambda function: Rule(function.__name__, ops, function)


def rules_in(*modules: ModuleType) -> list[Rule]:
    """The rules that the modules define, in their order."""
    return [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, Rule) and value.function.__module__ == module.__name__
    ]


def graph_pass(function: Callable[[Graph], None]) -> Pass:
    """Makes a pass of a function of the main graph. Its docstring's first line is the summary."""
    return Pass(function.__name__, (function.__doc__ or "").partition("\n")[0], function)
