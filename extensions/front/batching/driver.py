"""Applies the batching rule of each node."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from mo.errors import Error
from mo.graph import Graph, Node, Origin, Tensor, Unknown
from mo.ops import Op, operator_of
from mo.ops.foreign import foreign_attribute
from mo.rewrite import Rule, copy_nodes, rules_in
from mo.rewrite.accounting import lost_output, oversight
from mo.rewrite.declining import DECLINED
from mo.rewrite.driver import replaced_tensors
from mo.symbolic import symbols_of

from ...decompose import ml
from ...decompose.contrib import fused
from ...decompose.contrib import multi_head_attention as fused_attention
from ...decompose.control_flow import functions
from ...decompose.elementwise import quantization_formulas
from ...decompose.image import patches
from ...decompose.matmul import expand_gemm
from ...decompose.normalization import batch_norm, layer_norms, mean_variance
from ...ops.elementwise import Elementwise
from . import attention, axes, bodies, decompositions, indexing, layers, movement, products, quantized
from .building import BatchBuilder
from .places import Value
from .step import BatchingRule, Call, RuleFunction, Step

_HINT = "--output ends the model before this node, and --shared_inputs names inputs that all samples share."
_ONLY_BY_DEFINITION = ("CenterCropPad", "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss", "Pack", "Unpack")
_MAX_NESTING = 8  # of nested decompositions


def translate(nodes: Sequence[Node], values: dict[Tensor, Value], outer: BatchBuilder, depth: int = 0) -> None:
    """Batches the nodes. `values` maps each non-constant input to its batched form, and gains the outputs."""
    parts = {}
    for node in nodes:
        new = BatchBuilder(outer.graph, node.name, outer.count)
        step = Step(node, new, [bodies.value_of(x, values) for x in node.inputs], partial(translate, depth=depth))
        results = _batched(step, depth) if step.batched or _is_random(node) else _copied(step)
        built = set(new.nodes)
        for old, result in zip(node.outputs, results):
            values[old] = result._replace(sample=old)
            if result.tensor.producer in built and not result.tensor.name:
                result.tensor.name = old.name
        outer.nodes += new.nodes
        parts[node] = new.nodes
    _pass_on_origins(parts, values)


def _copied(step: Step) -> list[Value]:
    copies = {value.sample: value.tensor for value in step.values}
    copy_nodes(step.new, [step.node], copies)
    return [Value(copies[tensor], tensor) for tensor in step.node.outputs]


def _batched(step: Step, depth: int) -> list[Value]:
    node, new = step.node, step.new
    if not node.bodies and all(tensor.data is not None for tensor in node.outputs):
        return [Value(Tensor.constant(x.data, x.name), x) for x in node.outputs if x.data is not None]
    foreign = foreign_attribute(node)
    why = foreign and f"its attribute '{foreign}' is not understood"
    for function in () if foreign else _candidate_rules(node, depth):
        try:
            result = function(step)
            return result.build() if isinstance(result, Call) else result
        except Unknown:
            why = why or DECLINED.take(node) or _what_is_open(node)
            new.nodes.clear()
    if why is None and any(map(_has_size_from_data, node.outputs)) and node.op in node.graph.operators:
        why = "the size of its result differs from sample to sample"
    raise Error(f"--dynamic_batch cannot keep the samples apart: {why or 'it has no rule'}", node=node, hint=_HINT)


def _candidate_rules(node: Node, depth: int) -> Iterator[RuleFunction]:
    """Lists the operator's own rule, then its decompositions."""
    operator = operator_of(node)
    if node.op in _rules():
        yield _rules()[node.op]
    elif issubclass(operator, Elementwise):
        yield axes.elementwise.function
    spellings = [rule for rule in _spellings() if node.op in rule.ops]
    if operator.decompose is not Op.decompose:
        spellings.append(Rule("decompose", (), operator.decompose))
    yield from (partial(_decomposed, rule, depth + 1) for rule in spellings if depth < _MAX_NESTING)


@cache
def _rules() -> dict[str, RuleFunction]:
    modules = attention, axes, bodies, indexing, layers, movement, products, quantized
    rules = [rule for module in modules for rule in vars(module).values() if isinstance(rule, BatchingRule)]
    return {op: rule.function for rule in rules for op in rule.ops}


@cache
def _spellings() -> list[Rule]:
    by_definition = replace(functions.expand_function, ops=_ONLY_BY_DEFINITION)
    norms = rules_in(layer_norms, mean_variance, batch_norm)
    return [
        expand_gemm,
        *rules_in(decompositions, quantized, quantization_formulas, fused, fused_attention, ml),
        *norms,
        patches.convolve_with_dynamic_filters,
        by_definition,
    ]


def _decomposed(rule: Rule, depth: int, step: Step) -> list[Value]:
    """Decomposes the node for one sample, and batches the result."""
    node = step.node
    plain = BatchBuilder(node.graph, node.name, step.new.count)
    values = {value.sample: value for value in step.values}
    try:
        node.graph.asked.clear()
        if (found := rule.function(node, plain)) is None:
            raise Unknown
        pairs = replaced_tensors(node, found)
        results = list(map(pairs.get, node.outputs))
        why = None if rule.implied is None else oversight(node, plain.nodes, pairs, rule.implied)
        if why := why or lost_output(node, pairs):
            step.refuse(why)
        translate(_needed(plain.nodes, results), values, step.new, depth)
    except Error as error:  # about a node that the user does not know
        raise Unknown from error
    finally:
        while plain.nodes:
            node.graph.remove(plain.nodes.pop())
    return [bodies.value_of(tensor or Tensor(), values) for tensor in results]


def _needed(nodes: list[Node], results: Sequence[Tensor | None]) -> list[Node]:
    wanted, found = set(results), []
    for node in reversed(nodes):
        if not wanted.isdisjoint(node.outputs):
            wanted.update(node.inputs)
            found.append(node)
    return found[::-1]


def _is_random(node: Node) -> bool:
    """Whether the node is random, so that each sample needs its own random numbers."""
    if node.bodies:
        return any(_is_random(inner) for body in node.bodies.values() for inner in body.nodes)
    return node.op in node.graph.operators and operator_of(node).is_random(node)


def _has_size_from_data(tensor: Tensor) -> bool:
    return any(not symbol.is_input for size in tensor.known_shape or () for symbol in symbols_of(size))


def _what_is_open(node: Node) -> str:
    if any(x and not x.omitted and x.known_shape is None and not x.container for x in (*node.inputs, *node.outputs)):
        return "the rank of one of its tensors is not known"
    return "it has no rule for this form, or for sizes and axes known only at run time"


def _pass_on_origins(parts: dict[Node, list[Node]], values: dict[Tensor, Value]) -> None:
    """Attributes the new nodes to the source node that they replace, for messages and reports."""

    @cache
    def renewed(source: Origin | Node) -> Origin:
        ends = ([values[x].tensor for x in group if x in values] for group in (source.inputs, source.outputs))
        return Origin(source.op, source.label if isinstance(source, Node) else source.name, *ends)

    for node, built in parts.items():
        if node.origin or (node.proto is not None and node.graph.target is None):
            for part in built:
                part.origin = part.origin if part.origin not in (None, node.origin) else renewed(node.origin or node)


def drop_dead_nodes(graph: Graph) -> None:
    for body in reversed(list(graph.with_bodies())):
        for node in [node for node in body.nodes if node.bodies]:
            body.drop_unused_captures(node)
        body.remove_dead(body.nodes)
