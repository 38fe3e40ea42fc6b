"""The table of substitutes: other ways to compute a builtin that a device does not take."""

from collections.abc import Callable

from mo.back.tflite.builtins import builtin_node, name_of
from mo.graph import DType, Node, Tensor
from mo.rewrite import Builder, Replacement
from mo.rewrite.passes import RuleFunction

from .operands import data_of

ANY = ""
# By operator. A substitute may build ONNX operators, and returns None where it does not apply.
SUBSTITUTES: dict[str, list[RuleFunction]] = {}


def substitute(*names: str) -> Callable[[RuleFunction], RuleFunction]:
    def register(function: RuleFunction) -> RuleFunction:
        for name in (name for group in names for name in group.split() or [ANY]):
            SUBSTITUTES.setdefault(name, []).append(function)
        return function

    return register


def substituted(node: Node, new: Builder) -> Replacement:
    for function in SUBSTITUTES.get(ANY, []) + SUBSTITUTES.get(name_of(node), []):
        if (replacement := function(node, new)) is not None:
            return replacement
    return None


def on_other_data(node: Node, new: Builder, convert: Callable[[Tensor], Tensor], dtype: DType | None) -> list[Tensor]:
    """Copies a builtin onto converted data. `dtype` is that of its results, if it changes too."""
    converted = {x: convert(x) for x in dict.fromkeys(data_of(node))}
    results = [(dtype or x.dtype, x.shape) for x in node.outputs]
    return builtin_node(new, name_of(node), [converted.get(x, x) for x in node.inputs], results, node.attrs).outputs
