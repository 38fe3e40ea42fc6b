"""TensorFlow's operators as a dialect of the shared translation driver."""

from collections.abc import Sequence

from mo.errors import Error
from mo.front.tensorflow.graphs import DOMAIN
from mo.graph import Graph, dtypes
from mo.rewrite import Rule

from ..translate import Dialect
from . import (  # noqa: F401 (importing them fills the table)
    convolutions,
    creation,
    crops,
    elementwise,
    indexing,
    lists,
    matrices,
    movement,
    normalizations,
    quantization,
    reductions,
    resampling,
    signal,
    suppression,
)
from .branches import translate_if
from .loops import translate_while
from .table import TABLE, Translator

WITH_BODIES = {"If": translate_if, "While": translate_while}
TENSORFLOW = Dialect(
    "TensorFlow",
    DOMAIN,
    lambda node: TABLE.get(node.op.removeprefix(DOMAIN)),
    Translator,
    WITH_BODIES,
    signal.is_complex,
)


def infer_by_translating(graph: Graph, rules: Sequence[Rule]) -> None:
    for tensor in graph.inputs:
        if tensor.dtype == dtypes.UNDEFINED or tensor.dtype.kind == "c":
            raise Error(f"the input '{tensor.name}' is not a tensor of real numbers", hint="Cut it off with --input.")
    try:
        TENSORFLOW.infer(graph, rules)
    except Error as error:
        if unranked := next((tensor for tensor in graph.inputs if tensor.known_shape is None), None):
            hint = f"The input '{unranked.name}' has no shape. Give it one, as in --input '{unranked.name}[?,?,?,3]'."
            error.hint = f"{error.hint}\n{hint}".strip()
        raise
