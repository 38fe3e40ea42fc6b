"""Which constants must not be rounded to FP16. Whether the values fit is for the writer to find."""

from collections.abc import Iterator

from mo.back.ir.layers import DOMAIN
from mo.graph import Graph, Node, Tensor, dtypes

_SHAPE = "it decides a shape or an index"
_THRESHOLD = "it is a threshold"
_ALL_PORTS = range(5)

# Layers at which a small change of an operand changes the result by much: (the ports, the reason).
_SENSITIVE = {
    DOMAIN + name: (ports, reason)
    for names, ports, reason in [
        ("Floor Ceiling Round Range Mod FloorMod", _ALL_PORTS, _SHAPE),
        ("Interpolate GridSample ROIAlign ROIPooling", range(1, 2), _SHAPE),
        ("Equal NotEqual Less LessEqual Greater GreaterEqual Sign Bucketize", _ALL_PORTS, _THRESHOLD),
        ("NonMaxSuppression", _ALL_PORTS, _THRESHOLD),
        ("FakeQuantize FakeConvert", range(1, 5), "it sets the steps of a quantisation"),
        ("Sin Cos Tan", _ALL_PORTS, "it decides an angle"),
    ]
    for name in names.split()
}
# Layers that sum over weights. What follows them is approximate in any case.
_WEIGHTED = {
    DOMAIN + name
    for name in (
        *(f"{group}Convolution{back}" for group in ("", "Group") for back in ("", "BackpropData")),
        *("DeformableConvolution", "MatMul", "Einsum", "LSTMSequence", "GRUSequence", "RNNSequence"),
    )
}


def exact_constants(graph: Graph) -> dict[Tensor, str]:
    """The constants that stay FP32, each with its reason."""
    reasons: dict[Tensor, str] = {}
    for tensor in graph.outputs:
        if tensor.is_constant:
            reasons[tensor] = "it is an output"
    _follow(graph, reasons, set())
    return reasons


def _follow(graph: Graph, reasons: dict[Tensor, str], approximate: set[Tensor]) -> None:
    """Carries each reason back from a sensitive port, as far as the values on the way can be exact."""
    nodes = graph.ordered()
    for node in nodes:
        if _sums_over_weights(node) or not approximate.isdisjoint(node.inputs):
            approximate.update([tensor for tensor in node.outputs if tensor.dtype.kind == "f"])
    for node in reversed(nodes):
        for tensor, reason in _exact_operands(node, reasons, approximate):
            if tensor.dtype.kind == "f" and tensor not in approximate:
                reasons.setdefault(tensor, reason)
    for node in nodes:
        for tensor in node.inputs:
            if tensor.producer is None and tensor.data is not None and tensor.data.size == 1:
                reasons.setdefault(tensor, "it is a single number")
    # Rounding that a quantisation follows grows into whole steps, and keeps OpenVINO from its integer kernels.
    quantised: set[Tensor] = set()
    for node in reversed(nodes):
        if node.op == "ov::FakeQuantize" or not quantised.isdisjoint(node.outputs):
            quantised.update(node.inputs)
    reasons.update({tensor: "a quantisation follows it" for tensor in quantised if tensor not in reasons})


def _exact_operands(node: Node, reasons: dict[Tensor, str], approximate: set[Tensor]) -> Iterator[tuple[Tensor, str]]:
    passed_on = next((reasons[tensor] for tensor in node.outputs if tensor in reasons), None)
    if node.op in _SENSITIVE:
        ports, reason = _SENSITIVE[node.op]
        yield from ((tensor, reason) for port, tensor in enumerate(node.inputs) if port in ports)
    elif node.op == "ov::Convert" and not dtypes.is_float(node.output.dtype):
        passed_on = _SHAPE
    for body in node.bodies.values():
        if passed_on:
            reasons.update(dict.fromkeys(body.outputs, passed_on))
        _follow(body, reasons, approximate)
        yield from (
            (outer, reasons[inner]) for outer, inner in zip(node.captured(body), body.captures) if inner in reasons
        )
        if reason := next((reasons[inner] for inner in body.inputs if inner in reasons), ""):
            yield from ((tensor, reason) for tensor in node.operands)
    if passed_on:
        yield from ((tensor, passed_on) for tensor in node.inputs)


def _sums_over_weights(node: Node) -> bool:
    # An outer product, as of positions and frequencies, sums nothing.
    is_outer_product = node.op == "ov::MatMul" and node.inputs[0].shape[-2 if node.attrs["transpose_a"] else -1] == 1
    return node.op in _WEIGHTED and not is_outer_product
