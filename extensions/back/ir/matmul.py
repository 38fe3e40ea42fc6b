"""Matrix products."""

from mo.back.ir.layers import layer_node
from mo.graph import Node, Tensor, dtypes
from mo.middle import Builder, Replacement, rule

from .building import become, cast


@rule("MatMul")
def lower_matmul(node: Node, new: Builder) -> Replacement:
    return become(node, new, "MatMul-1", *node.inputs, transpose_a=False, transpose_b=False)


@rule("Gemm")
def lower_gemm(node: Node, new: Builder) -> Replacement:
    a, b, c, output = node.input(0), node.input(1), node.input(2), node.output
    flags = {"transpose_a": bool(node["transA"]), "transpose_b": bool(node["transB"])}
    product = layer_node(new, "MatMul-1", [a, b], [(output.dtype, output.shape)], flags).output
    result = _scaled(new, product, node["alpha"])
    if c and node["beta"]:
        term = _scaled(new, c, node["beta"])
        common = result.dtype if result.dtype == term.dtype else dtypes.FLOAT32
        result = new.Add(cast(new, result, common), cast(new, term, common))
    return cast(new, result, output.dtype)


def _scaled(new: Builder, x: Tensor, factor: float) -> Tensor:
    if factor == 1:
        return x
    return new.Mul(x if dtypes.is_float(x.dtype) else cast(new, x, dtypes.FLOAT32), factor)
