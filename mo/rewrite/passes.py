"""The two units of change: a rule rewrites one node, and a pass a whole graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, Literal, TypeAlias, get_args, overload

from ..branch import Branch
from ..errors import Error
from ..graph import Graph, Node, Target, Tensor
from ..request.options import Options
from .accounting import Implied
from .builder import Builder

# The replacement for the node's output, for each of its outputs (None for an unused one), or for the tensors named.
# None: the rule does not apply.
Replacement: TypeAlias = Tensor | Sequence[Tensor | None] | Mapping[Tensor, Tensor] | None
RuleFunction: TypeAlias = Callable[[Node, Builder], Replacement]
PassFunction: TypeAlias = Callable[[Graph], None]
Phase: TypeAlias = Literal["front", "middle", "back"]
WRITERS_PASSES = "the writers' passes"  # as `before`: the first pass that any writer brings to the phase


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    name: str
    ops: tuple[str, ...]
    function: RuleFunction
    implied: Implied | None = None  # attributes and ports that it may ignore. None disables the check.


@dataclass(frozen=True, eq=False, repr=False)
class Pass:
    name: str
    describe: Callable[[], str]  # its line in --list_passes
    run: Callable[[Branch], None]
    rules: tuple[Rule, ...] = ()
    home: str = ""  # the module that defines it
    format: str | None = None  # the reader or writer that it belongs to; it runs for no other
    suits: Callable[[Target], bool] | None = None  # the targets that it runs for, if not for all
    is_required: bool = False  # True: it is not an optimisation, so --skip rejects it
    needs_shapes: bool = False  # True: though of the front phase, it runs after inference
    # The place of a user's pass. That of a built-in one is its place in the lists.
    phase: Phase = "middle"
    before: str = ""
    after: str = ""

    @property
    def rule_names(self) -> list[str]:
        return [rule.name for rule in self.rules]

    def only_where(self, suits: Callable[[Target], bool]) -> Pass:
        return replace(self, suits=suits)

    def only_if(self, is_asked_for: Callable[[Options], object]) -> Pass:
        return replace(self, run=lambda branch: self.run(branch) if is_asked_for(branch.options) else None)

    def runs_for(self, format: str | None, target: Target | None) -> bool:
        return self.format in (None, format) and (self.suits is None or (target is not None and self.suits(target)))

    def required(self) -> Pass:
        return replace(self, is_required=True)

    def after_inference(self) -> Pass:
        return replace(self, needs_shapes=True)

    def placed(self, phase: Phase, before: str = "", after: str = "") -> Pass:
        if phase not in get_args(Phase) or (before and after):
            raise Error(f"the pass {self.name} needs the phase front, middle or back, and at most one neighbour")
        return replace(self, phase=phase, before=before, after=after)


def rule(*ops: str, implied: Implied | None = None) -> Callable[[RuleFunction], Rule]:
    """Registers a rule for the root operators of its pattern, or for all operators if none is named.

    The function checks first, then builds. It edits no existing node, and leaves the rest to the driver.

    The driver rejects a replacement that ignores an attribute or an optional input, unless `implied` has its name
    or its port. A user's rule is checked only if it gives `implied`.
    """

    def filed(function: RuleFunction) -> Rule:
        is_built_in = function.__module__.startswith("mo.extensions.")
        return Rule(function.__name__, ops, function, () if implied is None and is_built_in else implied)

    return filed


def rules_in(*modules: ModuleType) -> list[Rule]:
    """The rules that the modules define, in their order."""
    return [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, Rule) and value.function.__module__ == module.__name__
    ]


@overload
def graph_pass(phase: PassFunction) -> Pass: ...
@overload
def graph_pass(phase: Phase, *, before: str = "", after: str = "") -> Callable[[PassFunction], Pass]: ...
def graph_pass(phase: PassFunction | Phase, *, before: str = "", after: str = "") -> Any:
    """Makes a pass of a function of the main graph. Its docstring's first line is the summary.

    An extension says where it runs, as in `@graph_pass("middle", after="simplify")`.
    """
    if callable(phase):
        return Pass(
            phase.__name__, partial(summary_of, phase), lambda branch: phase(branch.graph), home=phase.__module__
        )
    return lambda function: graph_pass(function).placed(phase, before, after)


def branch_pass(function: Callable[[Branch], None]) -> Pass:
    """Like `graph_pass`, for a function that also needs the source or the flags, or adds notes."""
    return Pass(function.__name__, partial(summary_of, function), function)


def lazy_pass(package: str, place: str) -> Pass:
    """The pass at `module.name` within a package. It is imported only when it runs, which keeps start-up short."""
    module, _, name = place.rpartition(".")

    def imported() -> Pass:
        step: Pass = getattr(import_module(f"{package}.{module}"), name)
        return step

    return Pass(name, lambda: imported().describe(), lambda branch: imported().run(branch))


def summary_of(function: Callable[..., Any]) -> str:
    return (function.__doc__ or "").strip().partition("\n")[0]
