"""Lower bounds of formulas, from intervals, learnt facts and a few case splits. Upper bounds are those of `-x`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from math import gcd

from .division import common_factor, without
from .expr import Algebra, Atom, Dim, Expr, Kind, Monomial, Symbol, Terms, from_polynomial

Interval = tuple[int, int]

# How many atoms one proof may expand. The work is exponential in it.
_DEPTH = 4
_MOST_CASES = 64  # of one split. A sum of inputs with sizes of their own has one for each input.


class Prover:
    def __init__(self, scope: Algebra) -> None:
        self.scope = scope
        self.floors: dict[Terms, int] = {}  # learnt: these terms, with no common divisor, sum to at least this
        self._lowers: dict[tuple[Expr, int], int] = {}
        self._intervals: dict[Atom, Interval] = {}
        self._proved: defaultdict[Symbol, set[Expr]] = defaultdict(set)  # the formulas in those two, by their symbols

    def restore(self, floors: dict[Terms, int]) -> None:
        """Goes back to fewer facts."""
        self.floors = floors
        self._lowers.clear()
        self._intervals.clear()
        self._proved.clear()

    def _note(self, dim: Expr) -> None:
        for symbol in dim.symbols:
            self._proved[symbol].add(dim)

    def _forget_proofs_about(self, fact: Expr) -> None:
        """A fact can improve a formula's bounds only if the formula has all of its symbols."""
        stale = min((self._proved[symbol] for symbol in fact.symbols), key=len)
        while stale:
            dim = stale.pop()
            for depth in range(_DEPTH + 1):
                self._lowers.pop((dim, depth), None)
            if atom := dim.atom:
                self._intervals.pop(atom, None)

    def learn(self, dim: Dim) -> None:
        """Takes `dim >= 0` as a fact, with what follows from it for the atoms inside."""
        if isinstance(dim, int) or self.lower(dim) >= 0:
            return
        terms, scale = _primitive(dim)
        self.floors[terms] = -(dim.constant // scale)
        self._forget_proofs_about(dim)
        for consequence in self._consequences(from_polynomial(self.scope, {**dict(terms), (): dim.constant // scale})):
            self.learn(consequence)

    def _consequences(self, dim: Dim) -> Iterator[Dim]:
        assert isinstance(dim, Expr)
        (monomial, factor), *others = dim.terms
        if not others and len(monomial) > 1 and factor > 0 > dim.constant:
            atoms = [self.scope.atoms[serial] for serial in monomial]
            yield from (atom.expr - 1 for atom in atoms if self.interval(atom)[0] >= 0)
        for atom, factor in dim.linear_atoms():
            rest = dim - factor * atom.expr
            if atom.kind is Kind.FLOORDIV and abs(factor) == 1 and isinstance(divisor := atom.args[1], int):
                yield divisor * rest + factor * atom.args[0] + (divisor - 1 if factor < 0 else 0)
            elif atom.kind is not Kind.FLOORDIV:
                cases = [rest + factor * arg for arg in atom.args]
                possible = [case for case in cases if self.lower(-case) <= 0]
                if atom.kind is (Kind.MIN if factor > 0 else Kind.MAX) or len(possible) == 1:
                    yield from possible

    def lower(self, dim: Dim, depth: int = _DEPTH) -> int:
        if isinstance(dim, int):
            return dim
        found = self._lowers.get((dim, depth))
        if found is None:
            shift = dim.constant  # formulas that differ only in it share one proof
            found = self.lower(dim - shift, depth) + shift if shift else max(self._estimates(dim, depth))
            self._lowers[dim, depth] = found
            self._note(dim)
        return found

    def _estimates(self, dim: Expr, depth: int) -> Iterator[int]:
        """Lower bounds of a formula without a constant term."""
        yield sum([k * self._product(monomial)[k < 0] for monomial, k in dim.terms])
        terms, scale = _primitive(dim)
        if terms in self.floors:
            yield self.floors[terms] * scale
        if len(terms) == 1 or not depth:
            return
        if shared := common_factor([monomial for monomial, _ in terms]):
            rest = from_polynomial(self.scope, {without(m, shared): k for m, k in dim.terms})
            span = self.lower(rest, depth - 1), -self.lower(-rest, depth - 1)
            yield _times(self._product(shared), span)[0]
        opened = [(atom, factor) for atom, factor in dim.linear_atoms() if _can_open(atom)]
        if opened:
            # Splitting into all cases loses nothing, so it goes before the steps that estimate.
            yield self._opening(dim, *max(opened, key=lambda term: _needs_all_cases(*term)), depth - 1)

    def _opening(self, dim: Expr, atom: Atom, factor: int, depth: int) -> int:
        """Returns a bound found by expanding `atom` into its arguments."""
        rest = dim - factor * atom.expr
        if atom.kind is Kind.FLOORDIV:
            top, divisor = atom.args
            assert isinstance(divisor, int)
            scaled = divisor * rest + factor * (top - divisor + 1 if factor > 0 else top)
            return -(-self.lower(scaled, depth) // divisor)
        cases = [self.lower(rest + factor * arg, depth) for arg in atom.args]
        return min(cases) if _needs_all_cases(atom, factor) else max(cases)

    def _product(self, monomial: Monomial) -> Interval:
        span = self.interval(self.scope.atoms[monomial[0]])
        for serial in monomial[1:]:
            span = _times(span, self.interval(self.scope.atoms[serial]))
        return span

    def interval(self, atom: Atom) -> Interval:
        found = self._intervals.get(atom)
        if found is None:
            low, high = self._structural_interval(atom)
            low = max(low, self.floors.get(atom.expr.terms, low))
            high = min(high, -self.floors.get((((atom.serial,), -1),), -high))
            found = self._intervals[atom] = low, high
            self._note(atom.expr)
        return found

    def _structural_interval(self, atom: Atom) -> Interval:
        if isinstance(atom, Symbol):
            return atom.low, atom.high
        lows, highs = [self.lower(arg) for arg in atom.args], [-self.lower(-arg) for arg in atom.args]
        if atom.kind is Kind.MIN:
            return min(lows), min(highs)
        if atom.kind is Kind.MAX:
            return max(lows), max(highs)
        if atom.kind is Kind.BROADCAST:
            return max(lows) if min(lows) >= 1 or max(lows) > 1 else min(lows), max(highs)
        if lows[1] < 0:
            reach = max(-lows[0], highs[0])
            return -reach, reach
        corners = [top // max(bottom, 1) for top in (lows[0], highs[0]) for bottom in (lows[1], highs[1])]
        return min(corners), max(corners)


def _can_open(atom: Atom) -> bool:
    return isinstance(atom.args[1], int) if atom.kind is Kind.FLOORDIV else 0 < len(atom.args) <= _MOST_CASES


def _needs_all_cases(atom: Atom, factor: int) -> bool:
    return atom.kind in (Kind.BROADCAST, Kind.MIN if factor > 0 else Kind.MAX)


def _primitive(dim: Expr) -> tuple[Terms, int]:
    scale = gcd(*[factor for _, factor in dim.terms])
    return dim.terms if scale == 1 else tuple((monomial, factor // scale) for monomial, factor in dim.terms), scale


def _times(a: Interval, b: Interval) -> Interval:
    corners = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    return min(corners), max(corners)
