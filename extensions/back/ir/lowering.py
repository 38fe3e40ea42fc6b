"""The steps from ONNX's operators to layers."""

from mo.back.ir.layers import layer
from mo.graph import Graph, Tensor
from mo.middle import Builder, rewrite, rules_in

from . import casts, composites, convolutions, elementwise, indexing, matmul, movement, norms, pools, reductions
from .precision import exact_constants
from .refusal import refuse_leftovers

# These run first, while every producer is still an ONNX operator: decompositions, and patterns of several nodes.
_DECOMPOSITIONS = rules_in(composites)
# These turn one node into layers. Like the others, they may build any ONNX operator, which is lowered in its turn.
_MAPPINGS = rules_in(casts, convolutions, elementwise, indexing, matmul, movement, norms, pools, reductions)


def lower(graph: Graph) -> None:
    rules = [*_DECOMPOSITIONS, *_MAPPINGS]
    rewrite(graph, _DECOMPOSITIONS)
    rewrite(graph, rules)
    refuse_leftovers(graph, {op for rule in rules for op in rule.ops})
    _move_constants_into_bodies(graph)
    _give_outputs_their_own_ports(graph)
    if graph.context.options.compress_to_fp16:
        graph.context.exact_constants = exact_constants(graph)


def _move_constants_into_bodies(graph: Graph) -> None:
    """A body sees a captured tensor as a Parameter, where many layers need a Const."""
    for node in graph.nodes:
        for body in node.bodies.values():
            for outer, inner in zip(node.captured(body), body.captures):
                if outer.producer is None and outer.data is not None and outer not in graph.captures:
                    body.redirect(inner, Tensor.constant(outer.data, outer.name))
            _move_constants_into_bodies(body)
        if node.bodies:
            graph.drop_unused_captures(node)


def _give_outputs_their_own_ports(graph: Graph) -> None:
    """A name belongs to a port, so an output cannot share its port with an input or an output of another name."""
    owners = {tensor: tensor.name for tensor in graph.inputs}
    copies: dict[str, Tensor] = {}
    for port, (tensor, name) in enumerate(zip(list(graph.outputs), graph.output_names)):
        if owners.setdefault(tensor, name) != name:
            if name not in copies:
                copies[name] = layer(
                    Builder(graph, name), "Convert-1", tensor, like=tensor, destination_type=tensor.dtype
                )
            graph.set_input(graph.sink, port, copies[name])
