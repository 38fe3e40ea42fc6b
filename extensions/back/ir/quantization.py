"""Quantisation, in the forms for which OpenVINO keeps integer weights and picks its int8 kernels."""

from __future__ import annotations

import numpy as np

from mo.back.ir.layers import layer
from mo.graph import Node, Tensor, dtypes
from mo.middle import Builder, Replacement, rule
from mo.ops import pinned

from ...ops.quantization import is_per_tensor
from .building import NUMPY, along, cast, positions, scalar
from .casts import convert


@rule("QuantizeLinear")
def lower_quantize(node: Node, new: Builder) -> Replacement:
    dtype, x = node.output.dtype, cast(new, node.input(0), dtypes.FLOAT32)
    scale = _spread(node, new, cast(new, node.input(1), dtypes.FLOAT32))
    zero = _spread(node, new, cast(new, node.input(2), dtypes.FLOAT32)) if node.input(2) else None
    if not dtypes.is_integer(dtype):
        steps = new.Div(x, scale)
        return new.Cast(new.Add(steps, zero) if zero else steps, to=dtypes.to_onnx(dtype), saturate=node["saturate"])
    low, high = map(float, dtypes.integer_range(dtype))
    if _feeds_int8_kernels(node):
        limits = [new.Mul(new.Sub(end, zero) if zero else end, scale) for end in (low, high)]
        steps = layer(new, "FakeQuantize-1", x, *limits, low, high, like=x, levels=256, **NUMPY)
    else:
        steps = new.Round(new.Div(x, scale))
        steps = new.Clip(new.Add(steps, zero) if zero else steps, low, high)
    return convert(new, steps, dtype)


def _feeds_int8_kernels(node: Node) -> bool:
    """FakeQuantize may round a tie the other way, so it is only for tensors that the model goes on to compute with."""
    scale, zero = node.input(1), node.input(2)
    is_fixed = scale.data is not None and (not zero or zero.data is not None) and bool((scale.array() > 0).all())
    return is_fixed and dtypes.bits(node.output.dtype) == 8 and not node["block_size"] and not node.output.is_output


@rule("DequantizeLinear")
def lower_dequantize(node: Node, new: Builder) -> Replacement:
    x, scale, zero = node.input(0), cast(new, node.input(1), dtypes.FLOAT32), node.input(2)
    if zero.data is not None and not zero.array().astype(np.float32).any():
        zero = node.input(3)
    block = node["block_size"]
    if not (block and x.is_constant and x.shape[node.axis(x.rank)] % block == 0):
        steps = convert(new, x, dtypes.FLOAT32)
        if zero:
            steps = new.Sub(steps, convert(new, _spread(node, new, zero), dtypes.FLOAT32))
        return cast(new, new.Mul(steps, _spread(node, new, scale)), node.output.dtype)
    # Weights stay packed if each block has an axis of its own.
    axis, shape = node.axis(x.rank), [pinned(node, size) for size in x.shape]
    steps = convert(new, new.Reshape(x, [*shape[:axis], -1, block, *shape[axis + 1 :]]), dtypes.FLOAT32)
    if zero:
        steps = new.Sub(steps, convert(new, new.Unsqueeze(zero, [axis + 1]), dtypes.FLOAT32))
    return cast(new, new.Reshape(new.Mul(steps, new.Unsqueeze(scale, [axis + 1])), shape), node.output.dtype)


def _spread(node: Node, new: Builder, parameter: Tensor) -> Tensor:
    """A scale or a zero point, in a shape that broadcasts to the data."""
    x = node.input(0)
    if is_per_tensor(node):
        return scalar(new, parameter)
    axis = node.axis(x.rank)
    if not node["block_size"]:
        return along(new, parameter, axis, x.rank)
    return new.Gather(parameter, new.Div(positions(new, x, axis), node["block_size"]), axis=axis)


@rule("DynamicQuantizeLinear")
def lower_dynamic_quantize(node: Node, new: Builder) -> Replacement:
    x = node.input(0)
    low, high = new.Min(new.ReduceMin(x, keepdims=0), 0.0), new.Max(new.ReduceMax(x, keepdims=0), 0.0)
    scale = new.Where(new.Equal(low, high), 1.0, new.Div(new.Sub(high, low), 255.0))
    zero = new.Round(new.Clip(new.Div(new.Neg(low), scale), 0.0, 255.0))
    steps = new.Clip(new.Add(new.Round(new.Div(x, scale)), zero), 0.0, 255.0)
    return [convert(new, steps, node.output.dtype), scale, convert(new, zero, node.output.dtype)]
