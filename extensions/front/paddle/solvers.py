"""Inverses, linear systems, determinants and the Cholesky factor, by elimination. Matrices may have any size."""

from mo.errors import Error
from mo.graph import Tensor
from mo.rewrite import Builder
from mo.symbolic import differ, same_shape

from ...building.basics import moved, positions
from .diagonals import diagonal
from .scans import repeated
from .table import translation
from .translator import Translator


def _eliminate(new: Builder, x: Tensor, column: Tensor) -> list[Tensor]:
    """Clears a column in all rows but one, with partial pivoting. A swapped row is negated, to keep the determinant."""
    rows, at = new.Unsqueeze(positions(new, x, x.rank - 2), [1]), new.Unsqueeze(column, [0])
    candidates = new.Where(new.Less(rows, column), -1.0, new.Abs(new.Gather(x, at, axis=-1)))
    is_pivot = new.Equal(new.ArgMax(candidates, axis=-2), rows)
    pivot_row = new.ReduceSum(new.Where(is_pivot, x, 0.0), [-2])
    pivot = new.Gather(pivot_row, at, axis=-1)
    others = new.Where(is_pivot, new.Neg(new.Gather(x, at, axis=-2)), x)
    factors = new.Div(new.Gather(others, at, axis=-1), new.Where(new.Equal(pivot, 0.0), 1.0, pivot))
    # Earlier columns hold only their pivot and rounding errors, which must not reach the other pivots.
    is_done = new.Less(positions(new, x, x.rank - 1), column)
    cleared = new.Sub(others, new.Mul(factors, new.Where(is_done, 0.0, pivot_row)))
    return [new.Where(new.Equal(rows, column), pivot_row, cleared)]


def _diagonalized(new: Translator, x: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the pivots of the leading square, and the columns behind it after the same row operations."""
    side = new.size(x, -2)
    x = repeated(new, _eliminate, side, x)
    return diagonal(new, x, axis1=-2, axis2=-1), new.part(x, -1, side)


@translation("solve", legacy="(X, Y)")
def solve(new: Translator, x: Tensor, y: Tensor) -> Tensor:
    # As in numpy 1, `y` holds vectors if it has the shape of a column of `x`.
    is_vector = y.rank == 1
    if y.rank == x.rank - 1 and not is_vector and not any(map(differ, x.shape, y.shape)):
        if not same_shape(x.shape[:-1], y.shape):
            hint = "Fix the sizes, or give the right side as many axes as the matrices."
            raise Error("its dynamic dimensions decide whether the right side is a matrix or vectors", hint=hint)
        is_vector = True
    return new.Squeeze(_solved(new, x, new.Unsqueeze(y, [-1])), [-1]) if is_vector else _solved(new, x, y)


def _solved(new: Translator, x: Tensor, y: Tensor) -> Tensor:
    if x.shape[:-1] != y.shape[:-1]:
        x = new.Expand(x, new.vector(new.sizes(y, range(y.rank - 2)), 1, 1))
        y = new.Expand(y, new.vector(new.sizes(x, range(x.rank - 2)), 1, 1))
    pivots, rest = _diagonalized(new, new.Concat(x, y, axis=-1))
    return new.reshaped(new.Div(rest, new.Unsqueeze(pivots, [-1])), new.Shape(y))


def _identity(new: Translator, x: Tensor) -> Tensor:
    places = new.count_to(new.size(x, -1))
    return new.Expand(new.cast(new.Equal(new.Unsqueeze(places, [1]), places), x.dtype), new.Shape(x))


@translation("inverse", legacy="(Input) -> Output")
def inverse(new: Translator, x: Tensor) -> Tensor:
    return _solved(new, x, _identity(new, x))


@translation("triangular_solve", legacy="(X, Y)")
def triangular_solve(
    new: Translator, x: Tensor, y: Tensor, *, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Tensor:
    if unitriangular:
        x = new.Add(new.Trilu(x, 1 if upper else -1, upper=int(upper)), _identity(new, x))
    else:
        x = new.Trilu(x, upper=int(upper))
    return _solved(new, moved(new, x, -1, -2) if transpose else x, y)


@translation("cholesky_solve", legacy="(X, Y)")
def cholesky_solve(new: Translator, y: Tensor, factor: Tensor, *, upper: bool = False) -> Tensor:
    halfway = triangular_solve(new, factor, y, upper=upper, transpose=upper)
    return triangular_solve(new, factor, halfway, upper=upper, transpose=not upper)


def _factor_column(new: Builder, x: Tensor, column: Tensor) -> list[Tensor]:
    places, at = positions(new, x, x.rank - 1), new.Unsqueeze(column, [0])
    entries = new.Gather(x, at, axis=-1)
    entries = new.Div(entries, new.Sqrt(new.Gather(entries, at, axis=-2)))
    rest = new.Where(new.Greater(places, column), new.Sub(x, new.Mul(entries, moved(new, entries, -1, -2))), x)
    return [new.Where(new.Equal(places, column), entries, rest)]


@translation("cholesky")
def cholesky(new: Translator, x: Tensor, *, upper: bool = False) -> Tensor:
    x = moved(new, x, -1, -2) if upper else x
    lower = new.Trilu(repeated(new, _factor_column, new.size(x, -1), x), upper=0)
    return moved(new, lower, -1, -2) if upper else lower


@translation("det", legacy="determinant(Input)")
def determinant(new: Translator, x: Tensor) -> Tensor:
    return new.ReduceProd(_diagonalized(new, x)[0], [-1], keepdims=0)


@translation("slogdet_v2", legacy="")
def sign_and_logarithm(new: Translator, x: Tensor) -> tuple[Tensor, Tensor]:
    pivots = _diagonalized(new, x)[0]
    return new.ReduceProd(new.Sign(pivots), [-1], keepdims=0), new.ReduceSum(new.Log(new.Abs(pivots)), [-1], keepdims=0)


@translation("slogdet", legacy="slogdeterminant(Input)")
def stacked_sign_and_logarithm(new: Translator, x: Tensor) -> Tensor:
    return new.Concat(*(new.Unsqueeze(part, [0]) for part in sign_and_logarithm(new, x)), axis=0)


@translation("matrix_power")
def matrix_power(new: Translator, x: Tensor, *, n: int) -> Tensor:
    if n == 0:
        return _identity(new, x)
    result = x = inverse(new, x) if n < 0 else x
    for bit in f"{abs(n):b}"[1:]:
        result = new.MatMul(result, result)
        result = new.MatMul(result, x) if bit == "1" else result
    return result
