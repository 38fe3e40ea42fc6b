"""Float arithmetic on sizes and indices stays float32 where OpenVINO defaults to 16 bits.

In bfloat16, 1000 * 1.3 is 1296. OpenVINO keeps a marked layer in float32, but drops the mark if it rewrites the layer.
A fused multiply and add would round once where the source rounds twice.
"""

import numpy as np

from mo.back.ir.layers import PRECISE, layer
from mo.graph import Graph, Node, Tensor, dtypes
from mo.rewrite import Builder, Replacement, rewrite, rule

from ..decomposition import HAS_TREES
from .building import NUMPY

_ARITHMETIC = ("ov::Add", "ov::Subtract", "ov::Multiply", "ov::Divide", "ov::Negative")
_TAKE_SIZES_AS_FLOATS = {"ov::Interpolate": 1, "ov::Range": 0}  # each from this port onwards
_SHORTEST_EMBEDDING = 32  # shorter rows may be coordinates


def keep_indices_precise(graph: Graph) -> None:
    if HAS_TREES.of(graph.sink):
        _mark_all(graph)
    if _mark(graph) or HAS_TREES.of(graph.sink):
        rewrite(graph, [lower_to_sums_and_products])


def _mark_all(graph: Graph) -> None:
    """Marks every float layer, because a feature or a threshold that is rounded may lead to another leaf."""
    for node in (node for body in graph.with_bodies() for node in body.nodes):
        if any(dtypes.is_float(x.dtype) for x in (*node.inputs, *node.outputs)):
            PRECISE.put(node, True)


def _mark(graph: Graph) -> bool:
    """Marks the layers that compute an integer from no float data. Returns whether there are any."""
    nodes, of_data = graph.ordered(), {x for x in (*graph.inputs, *graph.captures) if x.symbolic is None}
    embedded: set[Tensor] = set()  # these are float data even while they are quantised
    for node in (node for node in nodes if node.op != "ov::ShapeOf"):
        if _is_embedding(node) or not embedded.isdisjoint(node.inputs):
            embedded.update(node.outputs)
            of_data.update(node.outputs)
        elif any(x in of_data and dtypes.is_float(x.dtype) and x.data is None for x in node.inputs):
            of_data.update(node.outputs)
    needed: set[Tensor] = set()
    found = [_mark(body) for node in nodes for body in node.bodies.values()]
    for node in reversed(nodes):
        needed.update(node.inputs[_TAKE_SIZES_AS_FLOATS.get(node.op, len(node.inputs)) :])
        is_needed = dtypes.is_integer(node.output.dtype) or not needed.isdisjoint(node.outputs)
        if is_needed and node.output not in of_data and node.op != "ov::ShapeOf" and not node.bodies:
            needed.update(node.inputs)
            if any(dtypes.is_float(x.dtype) for x in (*node.inputs, node.output)):
                PRECISE.put(node, True)
                found.append(True)
    return any(found)


def _is_embedding(node: Node) -> bool:
    """Whether the node looks up learned vectors, which are floats or bytes."""
    if node.op != "ov::Gather" or (table := node.input(0)).data is None or table.rank != 2:
        return False
    is_learned = dtypes.is_float(table.dtype) or table.dtype.itemsize == 1
    return is_learned and table.data.shape[1] >= _SHORTEST_EMBEDDING and node.input(2).tolist() == [0]


@rule(*_ARITHMETIC, implied=("auto_broadcast", "m_pythondiv", 1))
def lower_to_sums_and_products(node: Node, new: Builder) -> Replacement:
    """Rewrites as sums and products, which keep their marks. A no-op Maximum stops OpenVINO from fusing two of them."""
    is_plain = node.op in ("ov::Add", "ov::Multiply")
    if not PRECISE.of(node) or (is_plain and not any(x.made_by(*_ARITHMETIC) for x in node.inputs)):
        return None

    def precise(kind: str, a: Tensor, b: Tensor | float, like: Tensor) -> Tensor:
        result = layer(new, kind, a, b, like=like, **NUMPY)
        PRECISE.put(new.nodes[-1], True)
        return result

    def apart(x: Tensor) -> Tensor:
        return precise("Maximum-1", x, -np.inf, x) if x.made_by(*_ARITHMETIC, "ov::Power") else x

    a, b, divides = apart(node.input(0)), apart(node.inputs[-1]), node.op == "ov::Divide"
    if node.op == "ov::Negative":
        return precise("Multiply-1", a, -1.0, a)
    if not is_plain and b.data is None:
        b = apart(precise("Power-1" if divides else "Multiply-1", b, -1.0, b))
    elif not is_plain:
        with np.errstate(divide="ignore"):
            b = new.constant(1 / b.array() if divides else -b.array(), b.dtype)
    return precise("Multiply-1" if divides or node.op == "ov::Multiply" else "Add-1", a, b, node.output)
