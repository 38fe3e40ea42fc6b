"""Arithmetic and reductions that ONNX has in another form, or not at all."""

import functools

import numpy as np

from mo.graph import DType, Tensor, dtypes

from ...building.basics import moved, number
from ..translate import Translator


def matmul(new: Translator, a: Tensor, b: Tensor, transposes_a: bool, transposes_b: bool) -> Tensor:
    return new.MatMul(moved(new, a, -1, -2) if transposes_a else a, moved(new, b, -1, -2) if transposes_b else b)


def reduce(new: Translator, op: str, x: Tensor, axes: list[int], keep_dims: bool) -> Tensor:
    """Builds one of ONNX's reductions. No axes mean no reduction, and an axis may be named twice."""
    if not axes:
        return x
    if x.dtype == dtypes.BOOL:  # counting also gives the right answer for an empty axis
        marks = new.cast(x if op == "ReduceMax" else new.Not(x), dtypes.INT32)
        count = reduce(new, "ReduceSum", marks, axes, keep_dims)
        return new.call("Greater" if op == "ReduceMax" else "Equal", count, number(new, 0, count))
    return new.call(op, x, sorted({new.source.axis(x.rank, axis) for axis in axes}), keepdims=int(keep_dims))


def arg_extreme(new: Translator, op: str, x: Tensor, axis: int, dtype: DType) -> Tensor:
    """Builds an ArgMax or an ArgMin."""
    x = new.cast(x, dtypes.INT32) if x.dtype == dtypes.BOOL else x
    return new.cast(new.call(op, x, axis=new.source.axis(x.rank, axis), keepdims=0), dtype)


def add_all(new: Translator, *terms: Tensor) -> Tensor:
    return functools.reduce(new.Add, terms)


def bucketize(new: Translator, x: Tensor, *, boundaries: list[float]) -> Tensor:
    x = x if x.dtype == dtypes.FLOAT64 else new.cast(x, dtypes.FLOAT32)
    is_past = new.Not(new.Less(new.Unsqueeze(x, [-1]), np.array(boundaries, x.dtype)))
    return new.ReduceSum(new.cast(is_past, dtypes.INT32), [-1], keepdims=0)
