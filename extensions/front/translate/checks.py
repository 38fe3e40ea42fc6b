"""Run-time checks for sizes at which the source model would compute something else.

No format has an assertion, and a shape constraint is not one, because simplification assumes that it holds. A Reshape
whose -1 does not divide fails in every runtime, whereas LiteRT and OpenVINO accept a Gather out of bounds. So a check
is a zero that comes from such a Reshape and is subtracted from results.
"""

from typing import Literal

import numpy as np

from mo.errors import Error
from mo.graph import Tensor, dtypes
from mo.symbolic import MAX_SIZE, Dim, Relation, Scope, evaluate, symbols_of

from .translator import Translator

_LONGEST_TRIED = 2**16


def check_size(
    new: Translator, x: Tensor, axis: int, sign: Literal["==", "!=", "<="], bound: int, why: str, subject: str = ""
) -> None:
    """Makes a run fail unless the size of an axis compares so. `why` says what the source does in such a run.

    `subject` names the size in messages, where `x` is not the node's input.
    """
    size = x.shape[axis]
    alternatives = {
        "==": [Relation(size, "==", bound)],
        "!=": [Relation(size, ">=", bound + 1), Relation(bound - 1, ">=", size)],
        "<=": [Relation(bound, ">=", size)],
    }[sign]
    if any(relation.is_proved() for relation in alternatives):
        return
    subject = subject or f"axis {axis} of its input"
    wanted = f"{subject} is {({'==': '', '!=': 'not ', '<=': 'at most '})[sign]}{bound}"
    never_holds = all(relation.fails_at_defaults() for relation in alternatives)
    if never_holds or not new.graph.scope.demand(*alternatives, origin=new.source, learns=False):
        raise Error(f"it can be translated only where {wanted}, since {why}")
    new.graph.warn(f"'{new.source.name}' makes a run fail unless {wanted}, since {why}.")
    if not new.graph.is_body:
        _note_bounds(new.graph.scope, size, sign, bound)

    holds = new.call("LessOrEqual" if sign == "<=" else "Equal", new.size(x, axis), bound)
    holds = new.Not(holds) if sign == "!=" else holds
    with new.graph.scope.branch():  # so that nothing is learned from the Reshape
        # 3 or 5. The square root has no formula, so no rule can fold it.
        length = new.cast(new.Sqrt(new.Where(holds, 3.5**2, 5.5**2)), dtypes.INT64)
        rows = new.Reshape(new.cast(new.count_to(length), dtypes.FLOAT32), [-1, 3])
        new.checks.append(new.ReduceMin(new.Gather(rows, 0, axis=1), keepdims=0))


def check_equal_sizes(new: Translator, a: Tensor, b: Tensor, why: str, subject: str) -> None:
    """As `check_size`, for two sizes given as scalars. `subject` names their difference."""
    check_size(new, new.count_to(new.Sub(new.Max(a, b), new.Min(a, b))), 0, "==", 0, why, subject)


def _note_bounds(scope: Scope, size: Dim, sign: str, bound: int) -> None:
    """Records the bounds of the one input dimension that decides a check, for an IR to declare.

    On one thread OpenVINO drops the errors of its layers, but still tests the inputs' shapes.
    """
    symbols = list(symbols_of(size))
    if len(symbols) != 1 or not symbols[0].is_input:
        return
    sizes = evaluate(size, {symbols[0]: np.arange(_LONGEST_TRIED)})
    passes = np.flatnonzero(sizes == bound if sign == "==" else sizes <= bound if sign == "<=" else sizes > bound)
    if passes.size:
        known = scope.checked.get(symbols[0].expr, range(MAX_SIZE + 1))
        stop = known.stop if passes[-1] > _LONGEST_TRIED // 2 else min(known.stop, int(passes[-1]) + 1)
        scope.checked[symbols[0].expr] = range(max(known.start, int(passes[0])), stop)


def after_checks(new: Translator, x: Tensor, checks: list[Tensor]) -> Tensor:
    """Returns the same value, with a data dependency on the checks."""
    for zero in checks:
        x = new.call("Or" if x.dtype == dtypes.BOOL else "Sub", x, new.cast(zero, x.dtype))
    return x
