"""Translates branches and loops. A loop body is retranslated until its types and shapes hold in every iteration.

A branch takes its condition, and has the bodies `then_branch` and `else_branch`. A loop takes its condition and the
first states. Its `body` takes the states, and gives the next condition and the next states.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from mo.graph import Graph, Node, Outline, Tensor, dtypes, in_common
from mo.ops import infer_node
from mo.rewrite import Builder, copy_nodes
from mo.symbolic import Dim, at_least, same

from ...ops.bodies import is_outer, one_of, outline_of, symbol_mark
from .translator import Translator, behind_copies

Translate: TypeAlias = Callable[[Graph], None]


def translate_if(new: Translator, translate: Translate) -> list[Tensor]:
    node = new.source
    condition = new.number(node.input(0), dtypes.BOOL)
    sides = dict(node.bodies)
    if condition.data is not None:  # the other side need not work at these sizes
        sides = dict.fromkeys(sides, sides["then_branch" if condition.tolist()[0] else "else_branch"])
    bodies = [translated_body(node, body, [], translate) for body in sides.values()]
    for port in range(len(node.outputs)):
        for body, other in bodies, bodies[::-1]:
            if _needs_widening(new, body.outputs[port], other.outputs[port]):
                fitted = _widened(within(new, body), body.outputs[port], other.outputs[port], body.captures)
                body.set_input(body.sink, port, fitted)
    made = new.add("If", [condition], len(node.outputs), {})
    for (name, side), body in zip(sides.items(), bodies):
        new.graph.add_body(made, name, body, node.captured(side))
    infer_node(made)
    return made.outputs


def translate_while(new: Translator, translate: Translate) -> list[Tensor]:
    node, source = new.source, new.source.bodies["body"]
    go, firsts = new.number(node.input(0), dtypes.BOOL), node.operands[1:]
    test = _comparison(new, go)
    body, firsts, mark = _at_fixed_point(new, firsts, translate)
    inner = within(new, body)
    for port, (state, result) in enumerate(zip(body.inputs, body.outputs[1:]), 1):
        if _needs_widening(new, result, state):
            body.set_input(body.sink, port, _widened(inner, result, state, []))
    body.set_input(body.sink, 0, inner.number(body.outputs[0], dtypes.BOOL))

    rounds = test and _trip_count(new, test, firsts, body, mark)
    if rounds:
        go = new.constant(True)
        body.set_input(body.sink, 0, new.constant(True))
    # The condition is a state only because other nodes read it.
    kept = [port for port, state in enumerate(body.inputs) if state.uses or node.outputs[port].uses]
    body.keep_outputs([0, *(1 + port for port in kept)])
    body.inputs = [Tensor(), Tensor(), *(body.inputs[port] for port in kept)]
    body.remove_dead(body.nodes)
    loop = new.add("Loop", [rounds, go, *(firsts[port] for port in kept)], len(kept), {})
    new.graph.add_body(loop, "body", body, node.captured(source))
    infer_node(loop)
    finals = dict(zip(kept, loop.outputs))
    return [finals.get(port, go) for port in range(len(firsts))]


def _at_fixed_point(new: Translator, firsts: list[Tensor], translate: Translate) -> tuple[Graph, list[Tensor], int]:
    """Returns the body translated at a fixed point of its facts, the matching initial states, and its symbol mark."""
    node, source = new.source, new.source.bodies["body"]
    mark, given = symbol_mark(node), list(firsts)
    outlines = [outline_of(first, mark) for first in firsts]
    while True:
        states = [one_of(node, outline, bool(first.container)) for outline, first in zip(outlines, firsts)]
        body = translated_body(node, source, states, translate)
        wider: list[Outline | None] = []
        for port, (state, result) in enumerate(zip(body.inputs, body.outputs[1:])):
            if firsts[port] is given[port] and _needs_widening(new, firsts[port], result):
                # Only what the body does not read may take the result's sizes.
                firsts[port] = _widened(new, firsts[port], result, [] if state.uses else node.inputs)
                wider.append(outline_of(firsts[port], mark))
            elif _needs_widening(new, result, state):
                wider.append(outlines[port])
            else:
                wider.append(in_common(outlines[port], outline_of(result, mark)))
        if wider == outlines:
            return body, firsts, mark
        outlines = wider


def translated_body(node: Node, source: Graph, states: Sequence[Tensor], translate: Translate) -> Graph:
    """Translates a copy of a body to ONNX. Its constraints hold only inside it."""
    body = Graph(source.workspace, source.name)
    body.is_body = True
    body.inputs, body.captures = ([x.facts() for x in group] for group in (states, node.captured(source)))
    _copy(source, body)
    with body.scope.branch():
        translate(body)
    return body


def _copy(source: Graph, body: Graph) -> None:
    copies = dict(zip([*source.inputs, *source.captures], [*body.inputs, *body.captures]))
    copy_nodes(Builder(body, infers=False), source.ordered(), copies)
    for old, name in zip(source.outputs, source.output_names):
        body.add_output(copies.get(old) or Tensor.constant(old.array()), name)
    for old, tensor in copies.items():
        tensor.name, tensor.declared = old.name, old.declared if old not in source.inputs else None
        if old.producer is not None:  # inner bodies are only read, so they can keep their names
            tensor.producer.bodies = old.producer.bodies  # type: ignore[union-attr]
    body.source_tensors = {name: copies[old] for name, old in source.source_tensors.items() if old in copies}


def within(new: Translator, body: Graph) -> Translator:
    inner = type(new)(new.source)
    inner.graph = body
    return inner


def _needs_widening(new: Translator, x: Tensor, other: Tensor) -> bool:
    """Where branches join, a scalar is cast and reshaped to match the other branch. It often stands for no value."""
    if not new.widens_scalars or x.known_shape is None or other.known_shape is None or x.size != 1:
        return False
    if other.size != 1:
        return x.rank != other.rank or x.dtype != other.dtype
    if x.dtype != other.dtype:
        return x.data is not None and (other.data is None or dtypes.is_float(x.dtype))
    return x.rank < other.rank


def _widened(new: Translator, x: Tensor, other: Tensor, sources: Sequence[Tensor]) -> Tensor:
    """Converts `x` to the type and rank of `other`, and to those of its sizes that the shapes of `sources` give."""

    def size(dim: Dim) -> Tensor | int:
        if isinstance(dim, int) and sources:
            return dim
        axes = ((y, axis) for y in sources for axis, its in enumerate(y.known_shape or ()) if same(its, dim))
        return next((new.size(*place) for place in axes), 1)

    return new.filled(x, other.dtype, new.vector(*map(size, other.shape)))


def _comparison(new: Translator, flag: Tensor) -> tuple[Tensor, Tensor] | None:
    """Returns `a` and `b` of an integer condition `a < b`, and gives them formulas."""
    while view := flag.made_by("Identity", "Reshape"):
        flag = view.input(0)
    less = flag.made_by("Less")
    if less is None or not all(x.dtype in (dtypes.INT32, dtypes.INT64) and x.size == 1 for x in less.inputs):
        return None
    for x in less.inputs:
        new.entries(behind_copies(x))
    return behind_copies(less.input(0)), behind_copies(less.input(1))


def _trip_count(
    new: Translator, test: tuple[Tensor, Tensor], firsts: list[Tensor], body: Graph, mark: int
) -> Tensor | None:
    """Computes the trip count of a loop that counts up by 1 to a fixed end. The output shapes depend on it."""
    next_test = _comparison(new, body.outputs[0])
    if next_test is None:
        return None
    (start,), (end,), (count,), (next_end,) = map(new.entries, (*test, *next_test))
    for first, state, result in zip(firsts, body.inputs, body.outputs[1:]):
        if all(x.dtype.kind == "i" and x.known_shape is not None and x.size == 1 for x in (first, state, result)):
            (at_first,), (before,), (after,) = map(new.entries, (first, state, result))
            is_counter = same(at_first, start) and same(after, before + 1) and same(count, after)
            if is_counter and same(next_end, end) and is_outer(end, mark):
                rounds = new.Sub(new.number(test[1], dtypes.INT64), new.number(test[0], dtypes.INT64))
                return rounds if at_least(end, start) else new.Max(rounds, 0)
    return None
