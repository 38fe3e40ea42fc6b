"""Which output is the next value of which input."""

import re
from collections.abc import Iterator, Mapping

from mo.errors import Error
from mo.errors.hints import did_you_mean
from mo.graph import Graph, Node, Tensor, dtypes
from mo.symbolic import default_of

# For each operator that updates a state, the input port that each output port updates.
_UPDATES = {
    "Concat": {0: 0},
    "TensorScatter": {0: 0},
    "Attention": {1: 4, 2: 5},
    "LinearAttention": {1: 3},
    "CausalConvWithState": {1: 3},
    "RNN": {1: 5},
    "GRU": {1: 5},
    "LSTM": {1: 5, 2: 6},
    "com.microsoft::Attention": {1: 4},
    "com.microsoft::QAttention": {1: 8},
    "com.microsoft::MultiHeadAttention": {1: 6, 2: 7},
    "com.microsoft::GroupQueryAttention": {1: 3, 2: 4},
}
# These forward their first input, or a part of it.
_MOVERS = ("Cast", "Gather", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze")
_WORDS_OF_TIME = r"past_key_values|past|present|(?<![a-z])(?:in|input|out|output|new|next|prev)(?![a-z])|N$|[\W_]"


def given_pairs(graph: Graph, pairs: Mapping[str, str]) -> dict[Tensor, str]:
    """Returns the pairs that MakeStateful names."""
    inputs, outputs = {tensor.name: tensor for tensor in graph.inputs}, dict(zip(graph.output_names, graph.outputs))
    for side, names, known in ("input", pairs.keys(), inputs), ("output", pairs.values(), outputs):
        for name in names:
            if name not in known:
                raise Error(f"MakeStateful: the model has no {side} '{name}'", hint=did_you_mean(name, known))
    for before, after in pairs.items():
        if not _fits(inputs[before], outputs[after]):
            raise Error(f"MakeStateful: the output {outputs[after]} does not fit the input {inputs[before]}")
    return {inputs[before]: after for before, after in pairs.items()}


def found_pairs(graph: Graph, given: Mapping[Tensor, str]) -> dict[Tensor, str]:
    """Returns `given` and the pairs found in the graph. Names matter only for a state updated by arithmetic."""
    outputs = {name: tensor for name, tensor in zip(graph.output_names, graph.outputs) if name not in given.values()}
    # Tokens and masks grow as a cache does, but the caller feeds them.
    candidates = {x: list[str]() for x in graph.inputs if x not in given and _holds_activations(x)}
    for name, after in outputs.items():
        for before in {origin for origin, is_updated in _origins(after) if is_updated}:
            if before in candidates and _fits(before, after):
                candidates[before].append(name)
    for before, names in candidates.items():
        if len(names) != 1:
            names[:] = _namesakes(before, outputs, names) or names
        if len(names) > 1:
            hint = f"Choose with --transform \"MakeStateful[param_res_names={{'{before.name}':'{names[0]}'}}]\"."
            raise Error(f"--stateful: both '{names[0]}' and '{names[1]}' update '{before.name}'", hint=hint)
    pairs = {**given, **{before: names[0] for before, names in candidates.items() if names}}
    return {before: pairs[before] for before in graph.inputs if before in pairs}


def has_states(graph: Graph) -> bool:
    """Whether an output updates an input, as for a decoder's cache."""
    updated = (x for output in graph.outputs for x, is_updated in _origins(output) if is_updated)
    return any(x.data is None and _holds_activations(x) for x in updated)


def _namesakes(before: Tensor, outputs: Mapping[str, Tensor], carriers: list[str]) -> list[str]:
    stem = _stem(before.name)
    named = (name for name in outputs if _stem(name) == stem and _is_computed_from(outputs[name], before))
    return [
        name
        for name in named
        if name in carriers or (_is_state(before.name) and _keeps_its_sizes(before, outputs[name]))
    ]


def _stem(name: str) -> str:
    """Returns the common stem of names such as `past_ssm.0` and `present_ssm.0`, or `state` and `stateN`."""
    return re.sub(_WORDS_OF_TIME, "", name)


def _is_state(name: str) -> bool:
    """Whether a pair is a state. A common stem is not enough: `audio_in` and `audio_out` have one too."""
    return any(word in name.lower() for word in ("past", "prev", "state", "cache"))


def _holds_activations(tensor: Tensor) -> bool:
    return dtypes.is_float(tensor.dtype) or tensor.dtype.name in ("int8", "uint8")


def _origins(tensor: Tensor, is_updated: bool = False) -> Iterator[tuple[Tensor, bool]]:
    """Finds the inputs or captures whose values flow into the tensor, and whether each is updated on the way."""
    while (node := tensor.producer) is not None:
        port = node.outputs.index(tensor)
        if node.op == "If":
            yield from _origins_through_branches(node, port, is_updated)
            return
        if node.op in _MOVERS:
            tensor = node.input(0)
        elif port in _UPDATES.get(node.op, ()):
            tensor, is_updated = node.input(_UPDATES[node.op][port]), True
        else:
            return
    yield tensor, is_updated


def _origins_through_branches(node: Node, port: int, is_updated: bool) -> Iterator[tuple[Tensor, bool]]:
    for body in node.bodies.values():
        outer = dict(zip(body.captures, node.captured(body)))
        for inner, is_updated_within in _origins(body.outputs[port], is_updated):
            if inner in outer:
                yield from _origins(outer[inner], is_updated_within)


def _fits(before: Tensor, after: Tensor) -> bool:
    if before.known_shape is None or before.dtype != after.dtype:
        return False
    if after.known_shape is None:
        return True
    sizes = zip(map(default_of, before.shape), map(default_of, after.shape))
    return before.rank == after.rank and all(None in (old, new) or old == new for old, new in sizes)


def _keeps_its_sizes(before: Tensor, after: Tensor) -> bool:
    """Allows one dynamic dimension at most, the batch. An encoder's keys have two, and cannot start as zeros."""
    return _fits(before, after) and [default_of(size) for size in before.shape].count(None) <= 1


def _is_computed_from(after: Tensor, before: Tensor) -> bool:
    """Whether the output is computed from the input. An input that is only forwarded is not a state."""
    if (before, False) in _origins(after):
        return False
    reached, seen = [after], {after}
    for tensor in reached:  # which grows
        if tensor.producer is not None and tensor.producer.op != "Shape":
            fresh = [x for x in tensor.producer.inputs if x not in seen]
            seen.update(fresh)
            reached += fresh
    return before in seen
