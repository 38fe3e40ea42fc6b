"""The normal forms of the functions that give one of their arguments: min, max and broadcast."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from .compare import at_least, differ
from .expr import Algebra, Dim, Expr, Kind, Terms, from_polynomial, lower, polynomial

# A broadcast or a constraint over more symbols is not simplified, since the work grows with their square.
MAX_RELATED_SYMBOLS = 8


def extreme(scope: Algebra, kind: Kind, args: tuple[Dim, ...]) -> Dim:
    """`min(args)` or `max(args)`."""
    beats = at_least if kind is Kind.MAX else lambda a, b: at_least(b, a)
    rivals = _undominated(args, beats)
    if len(rivals) > 1:
        rivals = _undominated((part for arg in rivals for part in _flattened(kind, arg)), beats)
    if len(rivals) == 1:
        return rivals[0]
    first, *others = map(polynomial, rivals)
    shared = from_polynomial(scope, {m: k for m, k in first.items() if m and all(o.get(m) == k for o in others)})
    rivals = sorted((arg - shared for arg in rivals), key=_order)
    shift = polynomial(rivals[0]).get((), 0)
    return scope.atom(kind, tuple(arg - shift for arg in rivals)) + shared + shift


def broadcast_sizes(scope: Algebra, args: tuple[Dim, ...]) -> Dim:
    """The size that `args` broadcast to, for runs in which they can."""
    sizes: list[Dim] = []
    for arg in args:
        atom = arg.atom if isinstance(arg, Expr) else None
        sizes += atom.args if atom and atom.kind is Kind.BROADCAST else [arg]
    are_many = len(sizes) > MAX_RELATED_SYMBOLS
    for size in sorted(dict.fromkeys([*args, *sizes]), key=lambda size: 0 if isinstance(size, int) else size.size):
        if lower(size) > 1 if are_many and isinstance(size, Expr) and size.size == 1 else differ(size, 1):
            return size

    def absorbs(a: Dim, b: Dim) -> bool:
        """Whether `a == 1` implies `b == 1`."""
        return b == 1 or (at_least(a, b) and at_least(b, extreme(scope, Kind.MIN, (a, 1))))

    distinct = sorted(set(sizes) - {1}, key=_order)
    rivals = distinct if len(distinct) > MAX_RELATED_SYMBOLS else _undominated(sizes, absorbs)
    return rivals[0] if len(rivals) == 1 else scope.atom(Kind.BROADCAST, tuple(rivals))


def _undominated(args: Iterable[Dim], beats: Callable[[Dim, Dim], bool]) -> list[Dim]:
    kept: list[Dim] = []
    for arg in sorted(dict.fromkeys(args), key=_order):
        if not any(beats(other, arg) for other in kept):
            kept = [*(other for other in kept if not beats(arg, other)), arg]
    return kept


def _flattened(kind: Kind, arg: Dim) -> Iterator[Dim]:
    """Flattens nested min or max: `2 * max(a, b) + 1` gives the arguments `2a + 1` and `2b + 1`."""
    opposite = Kind.MIN if kind is Kind.MAX else Kind.MAX
    if isinstance(arg, Expr):
        nested = [(a, k) for a, k in arg.linear_atoms() if a.kind is (kind if k > 0 else opposite)]
        if len(nested) == 1:
            atom, factor = nested[0]
            yield from (arg + factor * (inner - atom.expr) for inner in atom.args)
            return
    yield arg


def _order(dim: Dim) -> tuple[bool, Terms, int]:
    return (True, (), dim) if isinstance(dim, int) else (False, dim.terms, dim.constant)
