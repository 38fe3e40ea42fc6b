"""The passes that fit a model of builtins to a device, or refuse it."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps

from mo.back.tflite import DOMAIN
from mo.back.tflite.builtins import QUANTIZED, name_of
from mo.branch import Branch
from mo.graph import Graph, Node, Tensor
from mo.rewrite import Builder, Replacement, Rule, branch_pass, rewrite, rule, rules_in
from mo.rewrite.accounting import EVERYTHING

from ...refusal import Fault, refuse
from .. import constants, int8, ranks
from ..fusion import again
from ..lowering import ALL_RULES
from ..types import choose_kernel_types
from . import forms, functions, narrow_types, searches  # noqa: F401 (they fill the table)
from .ethos import IN_FLOATS
from .gpu import COMPARISONS
from .operands import OPEN_SIZES
from .substitution import substituted

_ROUNDS = 6  # a substitute may need substitutes
_SHOWN = 10  # nodes of each operator and fault
_CUT = "Cut these nodes off with --input or --output, and compute them in the application."
_REMEDIES = {
    IN_FLOATS: "Start from a float model, and give --quantize int8 --calibration_data, to compute in integers.",
    OPEN_SIZES: "Where a size depends on the data, as after NonZero or NonMaxSuppression, end the model before it.",
}
Check = Callable[[Node], str | None]


def _check_of(graph: Graph) -> Check:
    assert graph.target is not None and graph.target.node_fault is not None
    return graph.target.node_fault


@branch_pass
def replace_what_the_device_lacks(branch: Branch) -> None:
    """Computes the operators, types and forms that the device lacks from those that it has."""
    graph, why_not = branch.graph, _check_of(branch.graph)
    for _ in range(_ROUNDS):
        lacking = {node for node in graph.ordered_with_bodies() if why_not(node)}
        if not lacking:
            return
        lowering = [constants.store_constant, *rules_in(ranks), *ALL_RULES]
        rewrite(graph, [_substituting(lacking), *lowering])
        if lacking <= set(graph.ordered_with_bodies()):
            break
        if any(node.op == "tfl::DEQUANTIZE" for node in graph.ordered_with_bodies()):
            rewrite(graph, [_only_if_taken(each, why_not) for each in rules_in(int8)])
        if all(node.op.startswith(DOMAIN) for node in graph.ordered_with_bodies()):
            choose_kernel_types.run(branch)
    _copy_shared_comparisons(graph, why_not)


def _substituting(lacking: set[Node]) -> Rule:
    @rule(implied=EVERYTHING)
    def substitute_for_the_device(node: Node, new: Builder) -> Replacement:
        is_fixed = all(x.static_shape is not None and x.size != 0 for x in (*node.inputs, *node.outputs) if x)
        return substituted(node, new) if node in lacking and is_fixed else None

    return substitute_for_the_device


def _only_if_taken(general: Rule, why_not: Check) -> Rule:
    def function(node: Node, new: Builder) -> Replacement:
        replacement = general.function(node, new)
        kernels = (made for made in new.nodes if name_of(made) not in ("QUANTIZE", "DEQUANTIZE"))
        return None if any(map(why_not, kernels)) else replacement

    return replace(general, function=wraps(general.function)(function))


def _copy_shared_comparisons(graph: Graph, why_not: Check) -> None:
    for node in [node for node in graph.ordered_with_bodies() if name_of(node) in COMPARISONS and why_not(node)]:
        for reader, port in list(node.output.uses)[1:]:
            node.graph.set_input(reader, port, again(Builder(node.graph, node.name), node))


@branch_pass
def refuse_for_the_device(branch: Branch) -> None:
    """Lists every node that the device still does not take, in one error."""
    why_not = _check_of(branch.graph)
    # A SHAPE that nothing reads is there only for LiteRT's own planning of memory.
    nodes = (node for node in branch.graph.ordered_with_bodies() if name_of(node) != "SHAPE" or node.output.uses)
    found = [(node, why) for node in nodes if (why := why_not(node))]
    # Conversions and sizes only follow from the other faults.
    causes = [(node, why) for node, why in found if not _is_consequence(node, why)] or found
    hints = dict.fromkeys(_REMEDIES[why] for _, why in found if why in _REMEDIES)
    faults = dict.fromkeys(Fault(name_of(node), why, _label(node)) for node, why in causes)
    refuse(faults, f"a file for --device {branch.options.device}", "\n".join([*hints, _CUT]), _SHOWN)


def _is_consequence(node: Node, why: str) -> bool:
    is_conversion = QUANTIZED.of(node) is not None and name_of(node).endswith("QUANTIZE")
    return (why == IN_FLOATS and is_conversion) or (why == OPEN_SIZES and any(map(_is_open, node.inputs)))


def _is_open(x: Tensor) -> bool:
    return bool(x) and x.static_shape is None


def _label(node: Node) -> str:
    """Returns the name of the node, or of the first named node or output downstream."""
    while node.label == node.op and node.output.uses:
        node, port = next(iter(node.output.uses))
        if node is node.graph.sink:
            return node.graph.output_names[port] or node.graph.name
    return node.label
