"""The derivatives of elementwise operators. They only rank errors, so some are approximate."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mo.graph import Array, Node, Tensor


class Operand(NamedTuple):
    """The operand at a node's `port`, with one sample's values: `x` is its own, and `y` the node's result."""

    node: Node
    port: int
    value: Callable[[Tensor], Array]

    def input(self, port: int) -> Array:
        return self.value(self.node.inputs[port])

    @property
    def x(self) -> Array:
        return self.input(self.port)

    @property
    def y(self) -> Array:
        return self.value(self.node.output)


def _logistic(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))


def _gated_slope(x: Array) -> Array:
    gate = _logistic(x)
    return np.asarray(gate * (1 + x * (1 - gate)))


def _negative_side(x: Array, slope: Any) -> Array:
    return np.asarray((x > 0) + (x <= 0) * np.float32(slope))


# The derivative of each element of the result by the operand's.
SLOPES: dict[str, Callable[[Operand], Any]] = {
    **dict.fromkeys(("Add", "Sum", "Identity", "Cast", "Expand", "Floor", "Ceil", "Round"), lambda s: None),
    **dict.fromkeys(("Max", "Min", "Clip", "Relu"), lambda s: s.x == s.y),
    "Sub": lambda s: np.float32(-1) if s.port else None,
    "Neg": lambda s: np.float32(-1),
    "Mul": lambda s: s.input(1 - s.port),
    "Div": lambda s: -s.y / s.x if s.port else 1 / s.input(1),
    "Pow": lambda s: s.y * np.log(s.input(0)) if s.port else np.float32(s.input(1)) * s.x ** np.float32(s.input(1) - 1),
    "Where": lambda s: s.input(0) if s.port == 1 else ~s.input(0),
    "Abs": lambda s: np.sign(s.x),
    "Sqrt": lambda s: 0.5 / s.y,
    "Reciprocal": lambda s: -np.square(s.y),
    "Exp": lambda s: s.y,
    "Log": lambda s: 1 / s.x,
    "Sin": lambda s: np.cos(s.x),
    "Cos": lambda s: -np.sin(s.x),
    "Erf": lambda s: 1.128 * np.exp(-np.square(s.x)),
    "Tanh": lambda s: 1 - np.square(s.y),
    "Sigmoid": lambda s: s.y * (1 - s.y),
    "Softplus": lambda s: _logistic(s.x),
    "HardSigmoid": lambda s: ((s.y > 0) & (s.y < 1)) * np.float32(s.node["alpha"]),
    "HardSwish": lambda s: (np.abs(s.x) < 3) * (s.x / 3 + 0.5) + (s.x >= 3),
    "LeakyRelu": lambda s: _negative_side(s.x, s.node["alpha"]),
    "PRelu": lambda s: np.minimum(s.input(0), 0) if s.port else _negative_side(s.x, s.input(1)),
    "Elu": lambda s: _negative_side(s.x, s.y + s.node["alpha"]),
    "Gelu": lambda s: _gated_slope(1.702 * s.x),
    "Mish": lambda s: _gated_slope(1.3 * s.x),
    "Swish": lambda s: _gated_slope(s.node["alpha"] * s.x),
}


def unbroadcast(gradient: Array, shape: tuple[int, ...]) -> Array:
    if gradient.shape == shape:
        return gradient
    padded = (1,) * (gradient.ndim - len(shape)) + shape
    return np.asarray(gradient.sum(tuple(axis for axis, size in enumerate(padded) if size == 1))).reshape(shape)
