"""Drops each constraint on several sizes that the others are proved to imply."""

from collections.abc import Mapping
from contextlib import suppress

from ...symbolic import Relation, Scope, Symbol
from .clause import Clause
from .periodic import Irregular, SizeSet

_MAX_COMPARED = 300  # clauses; the work is their square. Any beyond these stay as they are.


def without_implied(clauses: list[Clause], allowed: Mapping[Symbol, SizeSet], scope: Scope) -> list[Clause]:
    """`allowed` and `scope` have what is known of each symbol by itself."""
    distinct: dict[object, Clause] = {}
    for clause in clauses:
        distinct.setdefault(clause.key, clause)
    kept = list(distinct.values())
    # The longest go first, so that of two that say the same the plainer one stays.
    for clause in sorted(kept[:_MAX_COMPARED], key=_length, reverse=True):
        symbols = set(clause.symbols)
        others = [other for other in kept if other is not clause and not symbols.isdisjoint(other.symbols)]
        if _follows(clause, others, allowed, scope):
            kept.remove(clause)
    return kept


def _follows(clause: Clause, others: list[Clause], allowed: Mapping[Symbol, SizeSet], scope: Scope) -> bool:
    facts = [other for other in others if len(other.relations) == 1 and not other.sets]
    with scope.branch():
        for fact in facts:
            scope.demand(*fact.relations)
        if any(relation.is_proved() for relation in clause.relations):
            return True
        for other in others:
            with suppress(Irregular):
                if other not in facts and _implies(other, clause, allowed, scope):
                    return True
    return False


def _implies(given: Clause, clause: Clause, allowed: Mapping[Symbol, SizeSet], scope: Scope) -> bool:
    """Whether `clause` holds under each alternative of `given`."""
    if not set(clause.symbols) <= set(given.symbols):
        return False
    cases = [[relation] for relation in given.relations]
    for symbol, members in given.sets.items():
        members &= allowed[symbol]
        if symbol not in clause.sets or not members <= clause.sets[symbol]:
            greatest = symbol.high if members.greatest is None else members.greatest
            cases.append([Relation(symbol.expr, ">=", members.least), Relation(greatest, ">=", symbol.expr)])
    return all(_holds_under(case, clause, scope) for case in cases)


def _holds_under(case: list[Relation], clause: Clause, scope: Scope) -> bool:
    with scope.branch():
        is_possible = all(scope.demand(relation) for relation in case)
        return not is_possible or any(relation.is_proved() for relation in clause.relations)


def _length(clause: Clause) -> int:
    return sum(len(str(relation)) for relation in clause.relations) + 10 * len(clause.sets)
