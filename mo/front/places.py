"""The tensors that the user means by the places in --input and --output."""

import re

from onnx import GraphProto, NodeProto

from ..errors import Error
from ..graph import Graph
from ..hints import did_you_mean
from ..options import InputCutInfo


def requested_outputs(graph: Graph) -> list[str]:
    return list(dict.fromkeys(tensor_at(graph, place, is_input=False) for place in graph.context.options.outputs))


def requested_inputs(graph: Graph) -> dict[str, InputCutInfo]:
    """What the flags say of each input, by its tensor's name. Those of --input come first, in their order."""
    if graph.context.requested_inputs is None:  # places are those of the source, so they are found before any cut
        graph.context.requested_inputs = _find_inputs(graph)
    return graph.context.requested_inputs


def _find_inputs(graph: Graph) -> dict[str, InputCutInfo]:
    options, proto = graph.context.options, graph.context.source.proto.graph
    items = options.inputs
    if items and items[0].name is None:
        _require_one_each("--input gives", len(items), names := source_inputs(proto))
        items = tuple(item._replace(name=name) for item, name in zip(items, names))

    requested: dict[str, InputCutInfo] = {}
    for item in items:
        name = tensor_at(graph, str(item.name), is_input=True)
        if requested.setdefault(name, item) is not item:
            raise Error(f"--input names the tensor '{name}' twice")
    listed = list(requested)
    for item in options.frozen_inputs:
        name = tensor_at(graph, str(item.name), is_input=True)
        other = requested.get(name, item._replace(value=None))
        if other.value is not None:
            raise Error(f"the input '{name}' is given two values")
        requested[name] = other._replace(value=item.value)

    if options.input_shapes:
        if len(options.input_shapes) != len(listed):
            frozen = {name for name, item in requested.items() if item.value is not None}
            listed = [name for name in listed or source_inputs(proto) if name not in frozen]
        _require_one_each("--input_shape gives", len(options.input_shapes), listed)
        for name, shape in zip(listed, options.input_shapes):
            requested[name] = requested.get(name, InputCutInfo(name))._replace(shape=shape)
    return requested


def source_inputs(proto: GraphProto) -> list[str]:
    weights = {weight.name for weight in (*proto.initializer, *(sparse.values for sparse in proto.sparse_initializer))}
    return [value.name for value in proto.input if value.name not in weights]


def _require_one_each(subject: str, count: int, inputs: list[str]) -> None:
    if count != len(inputs):
        raise Error(
            f"{subject} {count} shape(s) for {len(inputs)} input(s): {', '.join(map(repr, inputs))}",
            hint="Give one per input, in that order, or name the inputs, as in --input x[1,3,224,224].",
        )


def tensor_at(graph: Graph, place: str, is_input: bool) -> str:
    """A place is a tensor, a node, `node:output` or `input:node`. A bare node means its port 0 on that side."""
    if place in graph.source_tensors:
        return place
    proto = graph.context.source.proto.graph
    readings = [(place, 0, is_input)]
    if match := re.fullmatch(r"(.+):([0-9]{1,9})", place, re.DOTALL):
        readings.append((match[1], int(match[2]), False))
    if match := re.fullmatch(r"([0-9]{1,9}):(.+)", place, re.DOTALL):
        readings.append((match[2], int(match[1]), True))
    for label, port, enters in readings:
        if nodes := [node for node in proto.node if _label(node) == label]:
            return _tensor_at_port(nodes, port, enters)
    raise _unknown_place(graph, place, readings[-1][0])


def _label(node: NodeProto) -> str:
    return node.name or next(filter(None, node.output), "")


def _tensor_at_port(nodes: list[NodeProto], port: int, enters: bool) -> str:
    label, side = _label(nodes[0]), "input" if enters else "output"
    ports: list[list[str]] = [list(node.input if enters else node.output) for node in nodes]
    if len(nodes) > 1:
        tensors = ", ".join(repr(name) for names in ports[:5] for name in names[port : port + 1])
        raise Error(f"{len(nodes)} nodes have the name '{label}'", hint=f"Name a tensor instead, such as {tensors}.")
    if port >= len(ports[0]) or not ports[0][port]:
        listed = ", ".join(f"{index} '{name}'" for index, name in enumerate(ports[0]) if name) or "none"
        raise Error(f"the node '{label}' has no {side} {port}", hint=f"Its {side}s are: {listed}.")
    return ports[0][port]


def _unknown_place(graph: Graph, place: str, label: str) -> Error:
    cause = f"No node with name {place}, and no tensor either"
    for body in list(graph.with_bodies())[1:]:
        if place in body.source_tensors or any(node.name == label for node in body.nodes):
            return Error(f"'{place}' lies within the body of an If, Loop or Scan, where a model cannot be cut")
    known = [*(node.name for node in graph.context.source.proto.graph.node if node.name), *graph.source_tensors]
    return Error(cause, hint=did_you_mean(label, known) or "--report - lists the tensors.")
