"""Tensors that are made from sizes and numbers."""

import math

from mo.graph import Tensor, dtypes
from mo.ops import pinned

from ..translate import Integers, Translator


def rank(new: Translator, x: Tensor) -> Tensor:
    return new.constant(x.rank, dtypes.INT32)


def broadcast_sizes(new: Translator, a: Tensor, b: Tensor) -> Tensor:
    """Computes the shape to which two shapes broadcast."""
    lengths = [pinned(new.source, shape.shape[0]) for shape in (a, b)]
    first, second = (new.vector(*[1] * (max(lengths) - length), shape) for shape, length in zip((a, b), lengths))
    return new.cast(new.Where(new.Equal(first, 1), second, first), a.dtype)


def fill(new: Translator, shape: Integers, value: Tensor) -> Tensor:
    return new.filled(value, value.dtype, shape)


def range_(new: Translator, start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
    """Counts the steps in the operands' own type. ONNX Runtime divides in double, which may give one more."""
    start, limit, delta = (new.number(x, x.dtype) for x in (start, limit, delta))
    divides_exactly = delta.data is not None and abs(math.frexp(delta.tolist()[0])[0]) == 0.5  # a power of two
    if divides_exactly or not dtypes.is_float(start.dtype):
        return new.Range(start, limit, delta)
    count = new.cast(new.Ceil(new.Div(new.Sub(limit, start), delta)), dtypes.INT64)
    return new.Add(new.Mul(new.cast(new.count_to(count), start.dtype), delta), start)
