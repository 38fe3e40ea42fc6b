"""Chooses a tensor's range: the one for which rounding and clipping together change the outputs least."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mo.calibrate.statistics import Profile
from mo.graph import Array, DType, Node, Quantization, Tensor, dtypes

from ..building.matching import scalar_in

_INTERVALS = 255
_BINS = 128
_SHARES = np.geomspace(1, 1 / 16, 32)  # of the extreme, to try
# The squared excess of each bin's middle over each of those limits.
_EXCESS = np.square(np.maximum((np.arange(_BINS) + 0.5) / _BINS - _SHARES[:, None], 0))
_CLIPPING_WEIGHT = 8  # clipping errs in one direction, so its errors add up where those of rounding cancel
_FINEST_SCALE = 2.0**-19  # runtimes mishandle much smaller ones
# Below or above these, an activation's result no longer changes.
_FLAT = {"Relu": (0, np.inf), "HardSwish": (-3, np.inf), "Gelu": (-4.5, np.inf), "Sigmoid": (-12, 12), "Tanh": (-6, 6)}


class Range(NamedTuple):
    low: float
    high: float
    cost: float  # the squared relative error that it adds to the outputs

    def quantization(self, dtype: DType) -> Quantization:
        scale = max((self.high - self.low) / _INTERVALS, _FINEST_SCALE)
        return Quantization.of(dtype, scale, dtypes.integer_range(dtype)[0] + round(-self.low / scale))


def best_range(profile: Profile, factors: Array | None = None) -> Range:
    """Returns the range for the tensor with its channels multiplied by `factors`."""
    (values, weights), noise = profile.points, profile.to_noise
    if factors is not None:
        values, weights, noise = values * factors[:, None], weights / np.square(factors)[:, None], noise / factors**2
    low, high = float(values[:, -2].min()), float(values[:, -1].max())
    places = values * np.where(values < 0, _BINS / min(low, -1e-30) * -1, _BINS / max(high, 1e-30))
    sides = np.bincount(np.clip(places + _BINS, 0, 2 * _BINS - 1).astype(np.intp).ravel(), weights.ravel(), 2 * _BINS)
    below, above = _EXCESS @ sides[_BINS - 1 :: -1] * low**2, _EXCESS @ sides[_BINS:] * high**2
    spans = _SHARES * high - _SHARES[:, None] * low
    costs = np.square(spans / _INTERVALS) / 12 * noise.sum() + _CLIPPING_WEIGHT * (below[:, None] + above)
    best = np.unravel_index(costs.argmin(), costs.shape)
    return Range(low * float(_SHARES[best[0]]), high * float(_SHARES[best[1]]), float(costs[best]))


def useful_limits(x: Tensor) -> tuple[float, float]:
    """Returns limits that the tensor never exceeds, or beyond which its readers give the same result."""
    limits = [_flat_beyond(node, x) if not port or node.op == "Mul" else (-np.inf, np.inf) for node, port in x.uses]
    low, high = min((low for low, _ in limits), default=-np.inf), max((high for _, high in limits), default=np.inf)
    if maker := x.made_by("Clip"):
        least, greatest = _limits_of_clip(maker)
        low, high = max(low, least), min(high, greatest)
    elif x.made_by("Sigmoid", "HardSigmoid", "Softmax", "Tanh"):
        low, high = max(low, -1), min(high, 1)
    return min(low, 0), max(high, 0)


def _flat_beyond(node: Node, x: Tensor) -> tuple[float, float]:
    if node.op == "Clip":
        return _limits_of_clip(node)
    if node.op == "HardSigmoid" and node["alpha"] > 0:
        return -node["beta"] / node["alpha"], (1 - node["beta"]) / node["alpha"]
    if node.op == "Mul":  # by a gate of its own
        gate = node.inputs[node.inputs[0] is x].made_by("HardSigmoid", "Sigmoid")
        return _flat_beyond(gate, x)[0] if gate and gate.input(0) is x else -np.inf, np.inf
    return _FLAT.get(node.op, (-np.inf, np.inf))


def _limits_of_clip(node: Node) -> tuple[float, float]:
    low, high = scalar_in(node.input(1)), scalar_in(node.input(2))
    return -np.inf if low is None else low, np.inf if high is None else high
