"""Statistics of one tensor over the samples. Their size follows from its channels alone.

Each takes a sample as an array of [anything, channels, anything].
"""

from __future__ import annotations

from functools import cached_property
from math import prod

import numpy as np

from ..graph import Array, Tensor
from ..symbolic import default_of

BINS = 32  # of a channel's histogram, from minus to plus its magnitude
_TRIAL_LEVELS = 64  # over a channel's magnitude, in the trial rounding
_EVEN_SHARE = 0.1  # of the mean sensitivity, which counts for every element, since a gradient holds only nearby
_COHERENT_SHARE = 0.1
_MARGIN = 1.5  # times the difference between the extremes of two halves of the samples


def channel_count(tensor: Tensor, axis: int | None) -> int:
    return 1 if axis is None else default_of(tensor.shape[axis]) or 1


def by_channel(array: Array, axis: int | None) -> Array:
    if axis is None:
        return array.reshape(1, 1, -1)
    return array.reshape(prod(array.shape[:axis]), array.shape[axis], prod(array.shape[axis:][1:]))


class Extremes:
    """Each channel's least and greatest value, with 0 between them."""

    def __init__(self, channels: int) -> None:
        self._halves = np.zeros((2, 2, channels), np.float32)  # of the even and the odd samples: least, greatest
        self.samples = self.elements = 0

    def add(self, x: Array) -> None:
        if x.size:
            least, greatest = self._halves[self.samples % 2]
            np.minimum(least, x.min((0, 2)), out=least)
            np.maximum(greatest, x.max((0, 2)), out=greatest)
            self.samples, self.elements = self.samples + 1, self.elements + x.size

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self._halves).all())

    @cached_property
    def expected(self) -> Array:
        """The extremes to expect of new samples: further out where the two halves of these samples disagree."""
        even, odd = np.abs(self._halves)
        return np.asarray((np.maximum(even, odd) + _MARGIN * np.abs(even - odd)) * np.array([[-1], [1]], np.float32))


class Energy:
    """The summed squared distance of the elements from their mean. Masked entries do not count."""

    def __init__(self) -> None:
        self._sums = np.zeros(3)
        self.samples = 0

    def add(self, x: Array) -> None:
        values = x[np.abs(x) < 1e30].astype(np.float64)
        self._sums += np.array([values.size, values.sum(), values @ values])
        self.samples += 1

    @property
    def per_sample(self) -> float:
        count, total, squares = self._sums
        return float(max(squares - total**2 / count, squares * 1e-6) / self.samples) if count else 0.0


class Sensitivity:
    """How much the outputs' squared relative error grows with the variance of noise in each channel."""

    def __init__(self, channels: int) -> None:
        self._independent, self._common = np.zeros(channels), np.zeros(channels)
        self._samples = self._elements = 0

    def add(self, x: Array, gradient: Array) -> None:
        self._independent += np.einsum("icj,icj->c", gradient, gradient)
        self._common += np.square(gradient.sum((0, 2)))
        self._samples, self._elements = self._samples + 1, self._elements + x.size

    @property
    def elements(self) -> float:
        """The tensor's mean size."""
        return self._elements / max(self._samples, 1)

    @cached_property
    def to_weight_noise(self) -> Array:
        """A layer's rounded weights err alike at neighbouring positions."""
        return np.asarray(self._independent + _COHERENT_SHARE * self._common) / max(self._samples, 1)


class Profile:
    """What rounding and clipping each channel would cost. `limits` are those of the values that matter."""

    def __init__(self, limits: Array) -> None:
        self.low, self.high = limits
        self.magnitude = np.maximum(-self.low, self.high)
        channels = len(self.magnitude)
        self._inverse = (1 / np.maximum(self.magnitude, 1e-30))[:, None]
        self._histogram = np.zeros(channels * BINS)
        self._sums = np.zeros((3, channels))  # squared gradients: all, those of nonzero values, and by trial
        self._samples = self._elements = 0

    def add(self, x: Array, gradient: Array) -> None:
        self._samples, self._elements = self._samples + 1, self._elements + x.size
        if not x.size:
            return
        shares = np.clip(x, self.low[:, None], self.high[:, None])
        shares *= self._inverse
        squares = np.square(gradient)
        total = squares.sum((0, 2))
        # Flat areas of a picture round alike, and their errors add up. A trial shows by how much.
        errors = shares * np.float32(_TRIAL_LEVELS + self._samples * 0.618)
        errors -= np.rint(errors)
        by_trial = 12 * np.square(np.einsum("icj,icj->c", errors, gradient))
        self._sums += total, np.einsum("icj,icj->c", squares, x != 0), by_trial
        squares += (_EVEN_SHARE * len(total) / x.size) * total[:, None]
        shares *= BINS / 2 - 0.01
        shares += (np.arange(len(total), dtype=np.float32)[:, None] + 0.5) * BINS
        bins = np.bincount(shares.astype(np.intp).ravel(), squares.ravel(), self._histogram.size)
        self._histogram += bins[: self._histogram.size]

    @property
    def elements(self) -> float:
        return self._elements / max(self._samples, 1)

    @cached_property
    def to_noise(self) -> Array:
        """The sensitivity of each channel to rounding. Zeros stay exact."""
        total, nonzero, by_trial = self._sums / max(self._samples, 1)
        return np.asarray((np.maximum(nonzero, by_trial) + _EVEN_SHARE * total) * (self.magnitude > 0))

    @cached_property
    def points(self) -> tuple[Array, Array]:
        """Values of each channel, and the sensitivity to a change in each. The last two are its extremes."""
        samples, channels = max(self._samples, 1), len(self.magnitude)
        centres = np.linspace(-1, 1, 2 * BINS + 1, dtype=np.float32)[1::2] * self.magnitude[:, None]
        values = np.column_stack([np.clip(centres, self.low[:, None], self.high[:, None]), self.low, self.high])
        rare = self._sums[0] * channels / max(self._elements, 1) / 32  # as one element in so many samples
        return values, np.column_stack([self._histogram.reshape(channels, BINS) / samples, rare, rare])
