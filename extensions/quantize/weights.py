"""Rounds a layer's weights to int8, corrects its bias for that, and predicts what the rounding costs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mo.calibrate.moments import Moments
from mo.graph import Array

from ..compress.compensation import Compensation
from ..compress.rounding import symmetric_scale
from ..ops.quantization import SAFE_PAIR
from .layers import Layer
from .measuring import Measurements

LARGEST_BIAS = 2.0**30  # in int32, with room for the sum of products
_MEAN_SHARE = 0.1  # a bias takes up the mean error, but other data has another mean
_COMPENSATED = 0.4  # about what compensation leaves of the squared error
_SAMPLED_ROWS = 48


class RoundedLayer(NamedTuple):
    codes: Array  # int8, in the layout of the weights
    scale: Array  # for each output channel
    shift: Array  # the mean error of each output channel, for its bias to take up


def may_saturate(layer: Layer) -> bool:
    """Whether the layer's kernel may add two products in 16 bits. Depthwise kernels widen each byte first."""
    target = layer.node.graph.target
    return bool(target and target.int8_saturates) and not (layer.is_depthwise and layer.weights.rank <= 4)


def rescaled(layer: Layer, inputs: Array | None, outputs: Array | None) -> tuple[Array, Array]:
    """Returns the matrix and the bias for data and a result whose channels are multiplied by these factors."""
    matrix, bias = layer.matrix(), layer.bias_vector()
    if inputs is not None:
        matrix = matrix / inputs.reshape(len(matrix), 1, -1, 1)
    if outputs is not None:
        matrix, bias = matrix * outputs.reshape(len(matrix), -1, 1, 1), bias * outputs
    return matrix.astype(np.float32, copy=False), bias.astype(np.float32)


def rounded_layer(
    layer: Layer, matrix: Array, bias_codes: Array, moments: Moments | None, inputs: Array | None, has_bias: bool
) -> RoundedLayer:
    """`bias_codes` is the bias over the data's scale, and `inputs` are the factors on the data's channels."""
    rows = np.ascontiguousarray(matrix.reshape(*matrix.shape[:2], -1))
    is_paired = may_saturate(layer)
    scale = symmetric_scale(rows, is_paired)
    # A nearly dead channel's tiny scale would make its bias overflow.
    floor = np.abs(bias_codes).reshape(scale.shape) / LARGEST_BIAS + 1e-6 * scale.max() + 1e-20
    scale = np.maximum(scale, floor).astype(np.float32)[..., None]
    least, greatest = -_limits(-rows, scale, is_paired), _limits(rows, scale, is_paired)
    shift = np.zeros(layer.outputs, np.float32)
    if moments is None:
        codes = np.clip(np.rint(rows / scale), least, greatest)
    else:
        factors = (
            np.ones(moments.mean.shape) if inputs is None else np.repeat(inputs, layer.shape[3]).reshape(len(rows), -1)
        )
        compensation = Compensation(moments, _MEAN_SHARE if has_bias else 1, None if inputs is None else factors)
        codes = compensation.codes(rows, scale, least, greatest)
        shift = ((rows - codes * scale) @ (moments.mean * factors).astype(np.float32)[..., None]).ravel()
    return RoundedLayer(layer.stored(codes.astype(np.int8)), scale.ravel(), shift)


def _limits(rows: Array, scale: Array, is_paired: bool) -> Array:
    """Returns the greatest code of each weight. If a row's peak takes over half of a pair's sum, the rest get less."""
    if not is_paired:
        return np.full(scale.shape, 127, np.int8)
    peaks = rows.argmax(2)[..., None]
    top = np.clip(np.rint(np.take_along_axis(rows, peaks, 2) / scale), SAFE_PAIR // 2, 127).astype(np.int16)
    limits = np.repeat((SAFE_PAIR - top).astype(np.int8), rows.shape[2], axis=2)
    np.put_along_axis(limits, peaks, top, 2)
    return limits


class WeightCost:
    """Predicts the squared relative error that rounding a layer's weights adds to the outputs."""

    def __init__(self, layer: Layer, measured: Measurements) -> None:
        groups, outputs, inputs, taps = layer.shape
        peaks, moments = np.abs(layer.matrix()).max(3), measured.moments(layer)
        self.is_finite = bool(np.isfinite(peaks).all() and np.isfinite(layer.bias_vector()).all())
        if moments:
            variance = moments.variance.reshape(groups, inputs, taps).sum(2)
        else:
            typical = np.abs(measured.extremes(layer.data).expected).max(0) / 6
            variance = taps * np.resize(np.square(typical, dtype=np.float64), (groups, inputs))
        top = peaks.max(2).astype(np.float64)
        scales = top / (SAFE_PAIR * 0.55 if may_saturate(layer) else 127)
        costs = measured.sensitivity(layer).to_weight_noise.reshape(groups, outputs) * np.square(scales) / 12
        costs *= variance.sum(1, keepdims=True) * (_COMPENSATED if moments and groups == 1 else 1)
        self.cost = float(costs.sum()) if np.isfinite(costs.sum()) else 0.0
        self.column_peaks: Array | None = None
        if groups == 1 and self.cost > 0:  # rows are drawn by their share of the cost
            picked = np.searchsorted(costs.cumsum(), (np.arange(_SAMPLED_ROWS) + 0.5) / _SAMPLED_ROWS * self.cost)
            self._rows, self._variance = peaks[0, picked] / top[0, picked, None], variance[0] / variance.sum()
            self.column_peaks = (peaks[0] / np.maximum(top[0, :, None], 1e-30)).max(0)

    def under(self, factors: Array | None) -> float:
        """Returns the cost if the data's channels are multiplied by these factors, and the weights divided."""
        if factors is None or self.column_peaks is None:
            return self.cost
        return self.cost * float(np.square((self._rows / factors).max(1)).mean() * (self._variance @ factors**2))
