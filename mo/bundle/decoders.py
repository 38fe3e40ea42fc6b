"""Joins optimum's two decoders into one that can keep its caches as states.

optimum exports a decoder for the first call, which also projects the encoder's result to the cross-attention's keys and
values, and one for later calls, which takes those as inputs. The later one also serves an empty cache. So it gets the
first one's projections in place of those inputs, and the IR keeps their results as states.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onnx import GraphProto, ModelProto, helper

from ..errors import Error
from . import protos
from .recognition import DECODER, MERGED, WITH_PAST

ENCODED, PAST, SWITCH = "encoder_hidden_states", "past_key_values", "use_cache_branch"
_AGAIN = "Give mo the checkpoint, or export it again with a task that ends in -with-past."
_CAUSAL = "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Trilu"


def has_past(proto: ModelProto) -> bool:
    return any(value.name.startswith(PAST) for value in proto.graph.input)


def is_cross_attention(name: str) -> bool:
    """Whether a cache belongs to a cross-attention."""
    return ".encoder." in name


def present_of(past: str) -> str:
    return past.replace(PAST, "present", 1)


def first_and_later(files: Mapping[str, Path]) -> tuple[ModelProto, ModelProto, Path]:
    """Returns the decoders for the first call and for later ones, and the path of the latter."""
    if DECODER in files and WITH_PAST in files:
        return protos.read(files[DECODER]), protos.read(files[WITH_PAST]), files[WITH_PAST]
    if MERGED not in files:
        raise Error("the folder has no decoder that takes its past", hint=_AGAIN)
    merged = protos.read(files[MERGED])
    return _branch(merged, "else_branch"), _branch(merged, "then_branch"), files[MERGED]


def _branch(merged: ModelProto, name: str) -> ModelProto:
    outer = merged.graph
    switch = next((node for node in outer.node if node.op_type == "If" and node.input == [SWITCH]), None)
    if switch is None or list(switch.output) != [value.name for value in outer.output]:
        raise Error(f"{MERGED}.onnx does not end in an If on '{SWITCH}'", hint=_AGAIN)
    body = helper.get_node_attr_value(switch, name)
    protos.rename(body, {value.name: output for value, output in zip(body.output, switch.output)})
    nodes = [*(node for node in outer.node if node.output != switch.output), *body.node]
    graph = helper.make_graph(nodes, name, outer.input, outer.output, [*outer.initializer, *body.initializer])
    return _with_graph(merged, _pruned(graph))


def joined(first: ModelProto, later: ModelProto) -> ModelProto:
    crossed = [
        value.name for value in later.graph.input if value.name.startswith(PAST) and is_cross_attention(value.name)
    ]
    made = {value.name for value in first.graph.output}
    if missing := [name for name in map(present_of, crossed) if name not in made]:
        raise Error(f"the first decoder has no output '{missing[0]}'", hint=_AGAIN)
    nodes, read = protos.ancestors(first.graph, list(map(present_of, crossed)))
    start = helper.make_graph(nodes, "start", [], [], [x for x in first.graph.initializer if x.name in read])
    own = [*(name for node in nodes for name in node.output if name), *(x.name for x in start.initializer)]
    taken = {name for node in later.graph.node for name in (*node.input, *node.output)}
    names = {name: f"first/{name}" for name in own if name in taken} | {present_of(name): name for name in crossed}
    protos.rename(start, names)
    for node in start.node:  # the decoders name their nodes alike, which ONNX Runtime refuses in one graph
        node.name = node.name and f"first/{node.name}"
    inputs = {value.name: value for value in (*first.graph.input, *later.graph.input) if value.name not in crossed}
    graph = helper.make_graph(
        [*start.node, *later.graph.node],
        "decoder",
        sorted(inputs.values(), key=lambda value: value.name != "input_ids"),  # sizes come from the first input
        [value for value in later.graph.output if not is_cross_attention(value.name)],
        [*start.initializer, *later.graph.initializer],
    )
    _declare_tokens(graph, takes_several=any(node.op_type in _CAUSAL for node in later.graph.node))
    return _with_graph(later, _pruned(graph))


def takes_several_tokens(proto: ModelProto) -> bool:
    return bool(_sizes(proto.graph, "input_ids")[1].dim_value != 1)


def _declare_tokens(graph: GraphProto, takes_several: bool) -> None:
    """The later decoder is traced on one token. Without a causal mask it would be wrong for more, so it gets none."""
    if not takes_several:
        _sizes(graph, "input_ids")[1].dim_value = 1
    for value in graph.output:
        value.type.tensor_type.ClearField("shape")


def _sizes(graph: GraphProto, name: str) -> Any:
    value = next((value for value in graph.input if value.name == name), None)
    if value is None or len(value.type.tensor_type.shape.dim) != 2:
        raise Error(f"the decoder has no input '{name}' of a batch and a length")
    return value.type.tensor_type.shape.dim


def _pruned(graph: GraphProto) -> GraphProto:
    nodes, read = protos.ancestors(graph, [value.name for value in graph.output])
    inputs, weights = [x for x in graph.input if x.name in read], [x for x in graph.initializer if x.name in read]
    return helper.make_graph(nodes, graph.name, inputs, graph.output, weights)


def _with_graph(like: ModelProto, graph: GraphProto) -> ModelProto:
    fields = {field.name: value for field, value in like.ListFields() if field.name != "graph"}
    return ModelProto(graph=graph, **fields)
