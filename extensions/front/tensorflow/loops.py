"""Translates While to Loop.

A state that counts up by 1 becomes the iteration number, and its limit in the condition the trip count. A list that
gets its next item in each iteration becomes a scan output. The body is retranslated until its shapes hold throughout.
"""

from functools import reduce

from mo.front.tensorflow.graphs import DOMAIN
from mo.graph import Graph, Node, Tensor, dtypes, in_common
from mo.ops import infer_node
from mo.rewrite import inline
from mo.symbolic import same

from ...ops.bodies import one_of, outline_of, symbol_mark
from ..translate import Translator, behind_copies
from ..translate.control_flow import Translate, translated_body, within
from .branches import behind_source_copies, truth
from .lists import is_blank, materialized, with_first_items

# The ports of the list, the index and the item.
_WRITES = {DOMAIN + "TensorListSetItem": (0, 1, 2), DOMAIN + "TensorArrayWriteV3": (3, 1, 2)}


def translate_while(new: Translator, translate: Translate) -> list[Tensor]:
    node, source, firsts = new.source, new.source.bodies["body"], new.source.operands
    starts = _counters(source, firsts)
    stacked = [port for port in range(len(firsts)) if _is_filled_in_order(node, port, starts)]

    def translate_body(body: Graph) -> None:
        for port in stacked:
            write = behind_source_copies(body.outputs[port]).producer
            assert write is not None
            body.set_input(body.sink, port, write.input(_WRITES[write.op][2]))
        body.remove_dead(body.nodes)
        translate(body)

    body, firsts = _at_fixed_point(new, firsts, stacked, translate_body)
    cond = translated_body(node, node.bodies["cond"], body.inputs, translate)
    limits = _split_off_limits(within(new, cond), starts)
    go, *ends = inline(new, cond, firsts, node.captured(node.bodies["cond"]))
    rounds = _trip_count(new, [(end, starts[port] - extra) for end, (port, extra) in zip(ends, limits)])

    carried = [
        port for port in range(len(firsts)) if port not in stacked and (port not in starts or node.outputs[port].uses)
    ]
    loop = new.add("Loop", [rounds, go, *(firsts[port] for port in carried)], len(carried) + len(stacked), {})
    new.graph.add_body(loop, "body", body, node.captured(source))
    inner, states, results = within(new, body), body.inputs, list(body.outputs)
    captured = [new.graph.capture(loop, body, x) for x in node.captured(node.bodies["cond"])]
    with body.scope.branch():
        body.add_output(inline(inner, cond, results, captured)[0], "go")
    body.keep_outputs([len(results), *carried, *stacked])
    body.inputs = [index := Tensor(), Tensor(), *(states[port] for port in carried)]
    index.set(dtypes.INT64, ())
    for port, start in starts.items():
        if port not in carried:
            body.redirect(states[port], inner.cast(inner.Add(index, start) if start else index, states[port].dtype))
    body.remove_dead(body.nodes)
    new.graph.drop_unused_captures(loop)
    infer_node(loop)
    finals = dict(zip([*carried, *stacked], loop.outputs))
    finals |= {port: with_first_items(new, firsts[port], finals[port]) for port in stacked}
    return [finals.get(port, first) for port, first in enumerate(firsts)]


def _counters(body: Graph, firsts: list[Tensor]) -> dict[int, int]:
    """Finds the states that count up by 1, each with its first value."""
    starts = {}
    for port, (first, state, result) in enumerate(zip(firsts, body.inputs, body.outputs)):
        step = behind_source_copies(result).made_by(DOMAIN + "AddV2", DOMAIN + "Add")
        if step and first.data is not None and first.shape == () and first.dtype in (dtypes.INT32, dtypes.INT64):
            others = [x for x in map(behind_source_copies, step.inputs) if x is not state]
            if len(others) == 1 and others[0].is_constant and others[0].array().tolist() == 1:
                starts[port] = first.tolist()[0]
    return starts


def _is_filled_in_order(loop: Node, port: int, starts: dict[int, int]) -> bool:
    """Whether all that the loop does with a list is to write its items 0, 1, 2 and so on."""
    cond, body = loop.bodies["cond"], loop.bodies["body"]
    write = behind_source_copies(body.outputs[port]).made_by(*_WRITES)
    if write is None or cond.inputs[port].uses:
        return False
    items, index, _ = map(write.input, _WRITES[write.op])
    is_counted = any(behind_source_copies(index) is body.inputs[at] for at, start in starts.items() if start == 0)
    return is_counted and _leads_only_to(body.inputs[port], items) and _leads_only_to(write.output, body.outputs[port])


def _leads_only_to(x: Tensor, copy: Tensor) -> bool:
    while copy is not x and len(copy.uses) == 1 and (step := copy.made_by(DOMAIN + "Identity")):
        copy = step.input(0)
    return copy is x and len(x.uses) == 1


def _at_fixed_point(
    new: Translator, firsts: list[Tensor], stacked: list[int], translate: Translate
) -> tuple[Graph, list[Tensor]]:
    """Returns the body translated at a fixed point of its facts, and the first states with their lists made."""
    node, mark = new.source, symbol_mark(new.source)
    outlines = [outline_of(first, mark) for first in firsts]
    while True:
        body = translated_body(node, node.bodies["body"], [one_of(node, outline) for outline in outlines], translate)
        wider = list(outlines)
        for port, result in enumerate(body.outputs):
            if port in stacked:
                continue
            if is_blank(firsts[port]) and not is_blank(result) and is_blank(body.inputs[port]):
                firsts[port] = materialized(new, firsts[port], result.shape[1:], node.inputs)
                wider[port] = outline_of(firsts[port], mark)
            else:
                wider[port] = in_common(outlines[port], outline_of(result, mark))
        if wider == outlines:
            return body, firsts
        outlines = wider


def _split_off_limits(new: Translator, starts: dict[int, int]) -> list[tuple[int, int]]:
    """Takes the tests `counter < limit` out of a condition, and makes each fixed limit a further output.

    Returns the counter's port for each, with 1 if the limit itself still passes.
    """
    cond, limits, rest = new.graph, [], []
    changing = set(cond.inputs)
    for node in cond.ordered():
        if node.bodies or node.graph.operators[node.op].is_random(node) or not changing.isdisjoint(node.inputs):
            changing.update(node.outputs)
    terms = [truth(new, cond.outputs[0])]
    for term in terms:
        test = behind_copies(term).made_by("And", "Less", "LessOrEqual")
        ports = [port for port in starts if test and behind_copies(test.input(0)) is cond.inputs[port]]
        if test and test.op == "And":
            terms += test.inputs
        elif test and ports and test.input(1) not in changing:
            limits.append((ports[0], int(test.op == "LessOrEqual")))
            cond.add_output(test.input(1), f"limit_{len(limits)}")
        else:
            rest.append(term)
    cond.set_input(cond.sink, 0, reduce(new.And, rest) if rest else new.constant(True))
    cond.remove_dead(cond.nodes)
    return limits


def _trip_count(new: Translator, spans: list[tuple[Tensor, int]]) -> Tensor | None:
    """Computes the smallest `end - start`, which is at least 0."""
    rounds = None
    for end, start in spans:
        new.entries(end)
        count = new.Sub(new.cast(end, dtypes.INT64), start) if start else new.cast(end, dtypes.INT64)
        if rounds is None:
            rounds = count
        elif not same(*new.entries(rounds), *new.entries(count)):
            rounds = new.Min(rounds, count)
    return rounds if rounds is None or new.is_at_least(rounds, 0) else new.Max(rounds, 0)
