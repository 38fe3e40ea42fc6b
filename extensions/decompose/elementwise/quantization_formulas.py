"""Quantisation by ONNX's formulas, in floats."""

from mo.graph import Node, Tensor, dtypes
from mo.rewrite import Builder, Replacement, rule

from ...building.basics import along, cast, positions, scalar
from ...building.matching import scalar_in
from ...ops.quantization import is_per_tensor


def spread(node: Node, new: Builder, parameter: Tensor) -> Tensor:
    """Reshapes a scale or a zero point so that it broadcasts to the data."""
    x, axis = node.input(0), node["axis"]
    if is_per_tensor(node) or not parameter.rank:
        return scalar(new, parameter)
    axis = node.axis(x.rank, axis)
    if not node["block_size"]:
        return along(new, parameter, axis, x.rank)
    return new.Gather(parameter, new.Div(positions(new, x, axis), node["block_size"]), axis=axis)


@rule("DynamicQuantizeLinear")
def lower_dynamic_quantize(node: Node, new: Builder) -> Replacement:
    x = node.input(0)
    low, high = new.Min(new.ReduceMin(x, keepdims=0), 0.0), new.Max(new.ReduceMax(x, keepdims=0), 0.0)
    scale = new.Where(new.Equal(low, high), 1.0, new.Div(new.Sub(high, low), 255.0))
    zero = new.Round(new.Clip(new.Div(new.Neg(low), scale), 0.0, 255.0))
    q_values = new.Clip(new.Add(new.Round(new.Div(x, scale)), zero), 0.0, 255.0)
    codes = node.output
    results = dict(zip(node.outputs, (cast(new, q_values, codes.dtype), scale, cast(new, zero, codes.dtype))))
    return results | {reader.output: q_values for reader in codes.readers if _only_widens(reader)}


def _only_widens(node: Node) -> bool:
    is_plain = node.op == "DequantizeLinear" and not node.input(2) and scalar_in(node.input(1)) == 1
    return is_plain and node.output.dtype == dtypes.FLOAT32


def quantized_values(node: Node, new: Builder, by_reciprocal: bool = False) -> Tensor:
    """Computes QuantizeLinear's integers, still as floats.

    `by_reciprocal` may round ties differently, as kernels do.
    """
    x, scale, zero = (cast(new, tensor, dtypes.FLOAT32) if tensor else None for tensor in map(node.input, range(3)))
    assert scale is not None
    scale = spread(node, new, scale)
    q_values = new.Round(new.Mul(x, new.Reciprocal(scale)) if by_reciprocal else new.Div(x, scale))
    low, high = map(float, dtypes.integer_range(node.output.dtype))
    return new.Clip(new.Add(q_values, spread(node, new, zero)) if zero else q_values, low, high)


def dequantized_values(node: Node, new: Builder, q_values: Tensor) -> Tensor:
    """Computes the result of DequantizeLinear from its input as floats."""
    scale, zero = node.input(1), node.input(2)
    if zero and (zero.data is None or zero.array().astype(dtypes.FLOAT32).any()):
        q_values = new.Sub(q_values, spread(node, new, cast(new, zero, dtypes.FLOAT32)))
    if scale.data is None or scale.data.size != 1 or scale.tolist() != [1]:
        q_values = new.Mul(q_values, spread(node, new, cast(new, scale, dtypes.FLOAT32)))
    return cast(new, q_values, node.output.dtype)
