"""Matrix products, bands and diagonals."""

from mo.errors import Error
from mo.graph import ABSENT, Tensor, dtypes
from mo.ops import require

from ...building.basics import number
from ..tf_common import arithmetic
from ..translate import Translator
from .table import translation


@translation("MatMul")
def matmul(new: Translator, a: Tensor, b: Tensor, *, transpose_a: bool = False, transpose_b: bool = False) -> Tensor:
    return arithmetic.matmul(new, a, b, transpose_a, transpose_b)


@translation("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def batch_matmul(new: Translator, a: Tensor, b: Tensor, *, adj_x: bool = False, adj_y: bool = False) -> Tensor:
    dtype = new.element_type(new.source.attrs.get("Tout", a.dtype))
    return arithmetic.matmul(new, new.cast(a, dtype), new.cast(b, dtype), adj_x, adj_y)


@translation("Einsum")
def einsum(new: Translator, *operands: Tensor, equation: str) -> Tensor:
    return new.Einsum(*operands, equation=equation)


@translation("MatrixDeterminant")
def determinant(new: Translator, x: Tensor) -> Tensor:
    return new.Det(x)


@translation("Cross")
def cross(new: Translator, a: Tensor, b: Tensor) -> Tensor:
    a1, a2, b1, b2 = (new.Gather(x, order, axis=-1) for x in (a, b) for order in ([1, 2, 0], [2, 0, 1]))
    return new.Sub(new.Mul(a1, b2), new.Mul(a2, b1))


@translation("MatrixBandPart")
def band_part(new: Translator, x: Tensor, below: Tensor, above: Tensor) -> Tensor:
    """A negative number of diagonals keeps the whole triangle."""
    for count, upper in (below, 1), (above, 0):
        if count.data is None or count.tolist()[0] >= 0:
            count = new.cast(count, dtypes.INT64)
            count = new.Where(new.Less(count, 0), new.size(x, -1 - upper), count)
            x = new.Trilu(x, new.Neg(count) if upper else count, upper=upper)
    return x


def _is_diagonal(new: Translator, rows: Tensor, columns: Tensor) -> Tensor:
    return new.Equal(new.Unsqueeze(new.count_to(rows), [1]), new.count_to(columns))


def _require_main(k: Tensor) -> None:
    if k and set(k.tolist()) != {0}:
        raise Error("only the main diagonal has a translation")


@translation("MatrixDiag", "MatrixDiagV2", "MatrixDiagV3", ignores="align")
def diagonal_matrix(
    new: Translator, values: Tensor, k: Tensor = ABSENT, rows: int = -1, columns: int = -1, padding: Tensor = ABSENT
) -> Tensor:
    length = new.size(values, -1)
    shape = new.vector(new.sizes(values, range(values.rank - 1)), *(length if x < 0 else x for x in (rows, columns)))
    return set_diagonal(new, new.filled(padding or 0, values.dtype, shape), values, k)


@translation("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3", ignores="align")
def set_diagonal(new: Translator, x: Tensor, values: Tensor, k: Tensor = ABSENT) -> Tensor:
    _require_main(k)
    rows = new.size(x, -2)
    values = new.Pad(values, new.vector(*[0] * (2 * values.rank - 1), new.Sub(rows, new.size(values, -1))))
    return new.chosen(_is_diagonal(new, rows, new.size(x, -1)), new.Unsqueeze(values, [-1]), x)


@translation("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3", "DiagPart", ignores="align")
def diagonal(new: Translator, x: Tensor, k: Tensor = ABSENT, padding: Tensor = ABSENT) -> Tensor:
    _require_main(k)
    if new.operator == "DiagPart":
        require(new.source, x.rank, "==", 2, "the rank")
    rows, columns = new.size(x, -2), new.size(x, -1)
    flat = new.reshaped(x, new.sizes(x, range(x.rank - 2)), new.Mul(rows, columns))
    return new.Gather(flat, new.Mul(new.count_to(new.Min(rows, columns)), new.Add(columns, 1)), axis=-1)


@translation("Diag")
def diagonal_of_vector(new: Translator, values: Tensor) -> Tensor:
    require(new.source, values.rank, "==", 1, "the rank")
    return new.Where(_is_diagonal(new, new.size(values, 0), new.size(values, 0)), values, number(new, 0, values))
