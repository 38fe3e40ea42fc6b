"""Paddle's operators as a dialect of the shared translation driver."""

from collections.abc import Sequence

from mo.errors import Error
from mo.front.paddle.graphs import DOMAIN
from mo.graph import Graph
from mo.rewrite import Rule

from ..translate import Dialect, is_complex, translate_if, translate_while
from . import (  # noqa: F401 (importing them fills the table)
    activations,
    anchors,
    arithmetic,
    arrays,
    assignment,
    attention,
    boxes,
    closeness,
    convolutions,
    creation,
    decoding,
    diagonals,
    indexing,
    interpolation,
    linear,
    losses,
    movement,
    normalizations,
    offsets,
    pools,
    proposals,
    quantization,
    random,
    recurrent,
    reductions,
    sampling,
    scans,
    searches,
    segments,
    signals,
    softmax,
    solvers,
    statistics,
    suppression,
    windows,
)
from .complex_numbers import find_for_any_numbers
from .translator import Translator

PADDLE = Dialect("Paddle", DOMAIN, find_for_any_numbers, Translator, {"if": translate_if, "while": translate_while})


def infer_by_translating(graph: Graph, rules: Sequence[Rule]) -> None:
    for body in graph.with_bodies():
        if body is not graph and (state := next(filter(is_complex, body.inputs), None)):
            raise Error(f"a loop carries the complex value '{state.name}'", hint="Carry its real and imaginary parts.")
    PADDLE.infer(graph, rules)
