"""The symbols of one conversion, and all that is known about them."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import gcd
from typing import Literal, NamedTuple

from .choice import broadcast_sizes, extreme
from .compare import at_least, differ, same
from .division import floor_divide
from .expr import Algebra, Atom, Dim, Expr, Kind, Symbol, from_polynomial, polynomial, simplify, symbols_of
from .functions import apply, evaluate, product
from .prover import Prover
from .text import spell, spell_relation

# No axis of an input is longer than this, so that `min(n, INT32_MAX)` is `n`.
MAX_SIZE = 2**31 - 1


class Relation(NamedTuple):
    left: Dim
    sign: Literal["==", ">="]
    right: Dim

    def is_proved(self) -> bool:
        return (same if self.sign == "==" else at_least)(self.left, self.right)

    def is_refuted(self) -> bool:
        return differ(self.left, self.right) if self.sign == "==" else at_least(self.right, self.left + 1)

    def fails_at_defaults(self) -> bool:
        left, right = default_of(self.left), default_of(self.right)
        return left is not None and right is not None and (left != right if self.sign == "==" else left < right)

    def __str__(self) -> str:
        return spell_relation(self.left - self.right, self.sign)


class Constraint(NamedTuple):
    """In every run that succeeds, one of `alternatives` holds, because `origin` demands it."""

    alternatives: tuple[Relation, ...]
    origin: object

    def __str__(self) -> str:
        return " or ".join(map(str, self.alternatives))


@dataclass(eq=False)
class Arm:
    """A conditional body of `origin`, and the constraints that apply when it runs."""

    origin: object
    name: str
    runs: Dim | None  # it runs exactly where this is at least 1; None if known only at run time
    other: Arm | None = None  # the one that runs wherever this does not
    counters: dict[Symbol, Dim] = field(default_factory=dict)  # each with the last value that it is sure to reach
    demands: list[Constraint | Arm] = field(default_factory=list)

    @property
    def may_fail(self) -> bool:
        """Whether it has a node that always fails, or one that may fail in a later iteration."""
        return any(x.may_fail if isinstance(x, Arm) else self.counters or not x.alternatives for x in self.demands)


def default_of(dim: Dim) -> int | None:
    """The value of `dim` at the default sizes, if each of its symbols has one."""
    if isinstance(dim, int):
        return dim
    for symbol in dim.symbols:
        if symbol.default is None:
            return None
    try:
        return int(evaluate(dim, {symbol: symbol.default for symbol in dim.symbols}))
    except ZeroDivisionError:
        return None


def at_defaults(dim: Dim) -> Dim:
    """`dim` with its default in the place of each symbol that has one."""
    if isinstance(dim, int) or all(symbol.default is None for symbol in dim.symbols):
        return simplify(dim)

    def value(atom: Atom) -> Dim:
        if isinstance(atom, Symbol):
            return atom.expr if atom.default is None else atom.default
        args = tuple(map(at_defaults, atom.args))
        return atom.expr if atom.kind is Kind.FLOORDIV and args[1] == 0 else apply(atom.kind, args)

    terms = (factor * product(value(dim.scope.atoms[serial]) for serial in atoms) for atoms, factor in dim.terms)
    return simplify(sum(terms, dim.constant))


class Scope(Algebra):
    def __init__(self) -> None:
        super().__init__()
        self.prover: Prover = Prover(self)
        self.symbols: dict[str, Symbol] = {}
        self.learning = True  # while False, constraints are checked but not kept
        self.checked: dict[Dim, range] = {}  # for an input's size, bounds beyond which the model makes a run fail
        self._demands: dict[tuple[Relation, ...] | Arm, Constraint | Arm] = {}
        self._replacements: dict[Atom, Dim] = {}
        self._applied: dict[tuple[Kind, tuple[Dim, ...]], Dim] = {}
        self._simplified: dict[Expr, Dim] = {}
        self._suffixes: dict[str, int] = {}
        self._unproved: list[tuple[Relation, ...]] = []

    @property
    def constraints(self) -> list[Constraint]:
        return [demand for demand in self._demands.values() if isinstance(demand, Constraint)]

    @property
    def demands(self) -> list[Constraint | Arm]:
        """Returns the constraints in the order in which they were added. Each may assume the earlier ones."""
        return list(self._demands.values())

    def symbol(
        self, name: str, low: int = 0, high: int = MAX_SIZE, origin: object = None, is_input: bool = False
    ) -> Symbol:
        """A new symbol, named by the nearest unused identifier."""
        stem = re.sub(r"\W+", "_", name, flags=re.ASCII)
        if not stem.isidentifier() or keyword.iskeyword(stem) or stem in ("min", "max"):
            stem = f"_{stem}"
        name = stem
        while name in self.symbols:
            self._suffixes[stem] = self._suffixes.get(stem, 1) + 1
            name = f"{stem}_{self._suffixes[stem]}"
        self.symbols[name] = Symbol(self, name, low, high, origin, is_input)
        return self.symbols[name]

    def apply(self, kind: Kind, args: tuple[Dim, ...]) -> Dim:
        """The normal form of a function of formulas."""
        found = self._applied.get((kind, args))
        if found is None:
            if kind is Kind.FLOORDIV:
                found = floor_divide(self, *args)
            else:
                found = broadcast_sizes(self, args) if kind is Kind.BROADCAST else extreme(self, kind, args)
            self._applied[kind, args] = found
        return found

    def simplify(self, dim: Expr) -> Dim:
        found = self._simplified.get(dim)
        if found is None:
            self._simplified[dim] = dim  # replacements can lead back here
            if atom := dim.atom:
                found = self._simplify_atom(atom)
            else:
                found = dim.constant
                for monomial, factor in dim.terms:
                    found += factor * product(self.simplify(self.atoms[serial].expr) for serial in monomial)
            self._simplified[dim] = found
        return found

    def _simplify_atom(self, atom: Atom) -> Dim:
        if atom in self._replacements:
            return simplify(self._replacements[atom])
        low, high = self.prover.interval(atom)
        if low == high:
            return low
        args = tuple(map(simplify, atom.args))
        if not args or (atom.kind is Kind.FLOORDIV and args[1] == 0):
            return atom.expr
        return simplify(apply(atom.kind, args))

    def demand(self, *alternatives: Relation, origin: object = None, learns: bool = True) -> bool:
        """Adds the constraint that one of `alternatives` holds. Returns False if none can.

        Without `learns` it is only reported, and simplifies no formula.
        """
        if any(relation.is_proved() for relation in alternatives):
            return True
        possible = tuple(
            Relation(simplify(relation.left), relation.sign, simplify(relation.right))
            for relation in alternatives
            if not relation.is_refuted()
        )
        self._unproved.append(alternatives)
        if self.learning and possible and possible not in self._demands:
            self._demands[possible] = Constraint(possible, origin)
            if learns and len(possible) == 1:
                self._learn(possible[0])
        return bool(possible)

    def rule_out(self, origin: object) -> None:
        """Records that `origin` always fails. This makes sense only within a branch."""
        self._demands.setdefault((), Constraint((), origin))

    def assume(self, dim: Dim) -> None:
        """Assumes `dim >= 0` as part of a new symbol's definition. It constrains no input."""
        self.prover.learn(dim)

    def _learn(self, relation: Relation) -> None:
        gap = relation.left - relation.right
        self.prover.learn(gap)
        if relation.sign == "==" and isinstance(gap, Expr):
            self.prover.learn(-gap)
            if solution := _solve(gap):
                atom, value = solution
                low, high = self.prover.interval(atom)
                self._replacements[atom] = value
                self.prover.learn(value - low)
                self.prover.learn(high - value)
        self.forget_results()

    def forget_results(self) -> None:
        self._applied.clear()
        self._simplified.clear()

    @contextmanager
    def branch(self, arm: Arm | None = None) -> Iterator[None]:
        """Limits the constraints added in the block to `arm`, for code that a run may skip."""
        saved = dict(self._demands), dict(self._replacements), dict(self.prover.floors)
        try:
            yield
        finally:
            made = self.demands[len(saved[0]) :]
            if made or self.prover.floors != saved[2]:
                self._demands, self._replacements = saved[:2]
                self.prover.restore(saved[2])
                self.forget_results()
            if arm and made and self.learning:
                arm.demands += made
                self._demands[arm] = arm

    @contextmanager
    def probe(self) -> Iterator[list[tuple[Relation, ...]]]:
        """Yields a list that collects each unproved constraint added in the block."""
        self._unproved = []
        yield self._unproved

    def spell(self, dim: Dim) -> str:
        return spell(dim)


def _solve(gap: Expr) -> tuple[Atom, Dim] | None:
    """Solves `gap == 0` for the atom that is best eliminated, and returns it with its replacement."""
    coefficients = polynomial(gap)
    scale = gcd(*coefficients.values())
    reduced = from_polynomial(gap.scope, {monomial: factor // scale for monomial, factor in coefficients.items()})
    assert isinstance(reduced, Expr)
    newest = max(monomial[0] for monomial in coefficients if monomial)
    ranked = []
    for atom, factor in reduced.linear_atoms():
        value = atom.expr - reduced * factor
        if isinstance(atom, Symbol):
            is_apart = atom not in symbols_of(value)
        else:
            is_apart = atom.serial == newest and not any(newest in monomial for monomial in polynomial(value))
        needs_data = [any(not symbol.is_input for symbol in symbols_of(dim)) for dim in (atom.expr, value)]
        if abs(factor) == 1 and is_apart and needs_data[0] >= needs_data[1]:
            is_sum = all(k > 0 for k in polynomial(value).values())
            ranked.append(((needs_data[0], is_sum, atom.serial), atom, value))
    return max(ranked, key=lambda entry: entry[0])[1:] if ranked else None
