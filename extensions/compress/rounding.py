"""Rounds weights to integers, `weight = (code - zero) * scale`, with a scale and a zero point per group of a row.

The scales are fitted once and kept. The integer codes are recomputed as a file is written, a few rows at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from mo.calibrate.moments import Moments
from mo.graph import Array, Data, DType
from mo.graph.data import slabs
from mo.host.threads import in_parallel

from ..ops.quantization import SAFE_PAIR
from .compensation import Compensation

T = TypeVar("T")

_BLOCK = 2**18  # elements; with fewer, threads wait for each other, and with more, the temporaries leave the cache
_LONG_GROUP = 256
# The fractions of a group's range to try. Clipping outliers gives a finer scale, which pays only with few levels.
_SHARES = {8: (1.0, 1.005, 1.01), 4: (1.0, 0.94, 0.88)}


class Grid(NamedTuple):
    """The integers to round to."""

    bits: int
    group: int  # how many neighbours in a row share a scale
    has_zeros: bool  # False: the zero point is the middle of the range
    scale_type: DType
    is_paired: bool = False  # True: any two codes of a row sum to at most `SAFE_PAIR`

    @property
    def middle(self) -> int:
        return 1 << (self.bits - 1)

    @property
    def codes(self) -> tuple[int, int]:
        """The smallest and the largest code. Kernels for int8 do not use -128."""
        return int(self.bits == 8 and not self.has_zeros), 2 * self.middle - 1


@dataclass(frozen=True, eq=False)
class Rounded:
    """Data as a matrix, with a row for each entry of `axis`."""

    data: Data
    axis: int
    grid: Grid
    scales: Array  # [rows, groups]
    zeros: Array  # likewise
    error: float  # the RMS error relative to the weights' RMS; not finite if the scales overflow
    vanished: float  # the fraction of nonzero weights that become zero
    stored: bytes | None = None  # the unsigned codes, packed, if they do not follow from the scales

    def packed(self, is_signed: bool) -> Iterator[bytes]:
        """Returns the codes, row by row. Two of 4 bits share a byte, the first in its low half."""
        if self.stored is not None:
            signs = (0x88 if self.grid.bits == 4 else 0x80) if is_signed else 0
            return iter([(np.frombuffer(self.stored, np.uint8) ^ np.uint8(signs)).tobytes()])

        def pack(place: slice, rows: Array) -> bytes:
            scale, zero = (x[place].ravel().astype(np.float32) for x in (self.scales, self.zeros))
            centred = _centred_codes(_groups(rows, self.grid.group), scale, zero, self.grid)
            centred += zero[:, None]
            codes = centred.astype(np.uint8).ravel()
            if is_signed:
                codes ^= self.grid.middle
            return (codes if self.grid.bits == 8 else paired(codes)).tobytes()

        return _by_blocks(pack, self.data, self.axis)


def paired(nibbles: Array) -> Array:
    """Packs pairs of 4-bit codes along the last axis, whose length is even."""
    return np.asarray(nibbles[..., ::2] | nibbles[..., 1::2] << 4)


def rounded(data: Data, axis: int, grid: Grid, emphasis: Array | None = None) -> Rounded:
    """Quantises the weights. `emphasis` weights the squared errors of each column."""
    shape = data.shape[axis], data.size // data.shape[axis] // grid.group
    scales, zeros = np.empty(shape, grid.scale_type), np.empty(shape, np.uint8)
    counts = None if emphasis is None else _groups(np.tile(emphasis, _block_rows(data, axis)), grid.group)

    def fit(place: slice, rows: Array) -> Array:
        groups = _groups(rows, grid.group)
        scale, zero = _fit(groups, grid, None if counts is None else counts[: len(groups)])
        scales[place], zeros[place] = scale.reshape(len(rows), -1), zero.reshape(len(rows), -1)
        centred = _centred_codes(groups, scale, zero, grid)
        errors = centred * scale[:, None]
        errors -= groups
        squares = (_dot(x, x).sum(dtype=np.float64) for x in (errors, groups))
        return np.array([*squares, np.count_nonzero(centred != 0), np.count_nonzero(groups != 0)])

    with np.errstate(all="ignore"):
        missed, whole, kept, nonzero = sum(_by_blocks(fit, data, axis), np.zeros(4))
        error, share = (np.sqrt(missed / whole), kept / nonzero) if nonzero else (0, 1)
    return Rounded(data, axis, grid, scales, zeros, float(error), float(1 - share))


def compensated(plain: Rounded, moments: Moments) -> Rounded:
    """Returns the weights on the same grid, with the codes that change the layer's result least on this data."""
    grid, compensation, parts, done = plain.grid, Compensation(moments), [], 0
    for slab in slabs(plain.data, plain.axis):
        rows = slice(done, done := done + len(slab))
        scale, zero = (x[None, rows].astype(np.float32) for x in (plain.scales, plain.zeros))
        if scale.shape[2] > 1:
            scale, zero = np.repeat(scale, grid.group, axis=2), np.repeat(zero, grid.group, axis=2)
        weights = slab.reshape(1, len(slab), -1).astype(np.float32)
        codes = (
            (compensation.codes(weights, scale, *(end - zero for end in grid.codes)) + zero).astype(np.uint8).ravel()
        )
        parts.append((codes if grid.bits == 8 else paired(codes)).tobytes())
    return replace(plain, stored=b"".join(parts))


def symmetric_scale(rows: Array, is_paired: bool) -> Array:
    """Returns the finest scale at which each row fits int8, and if `is_paired` at which no pair can saturate."""
    scale = np.maximum(rows.max(-1), -rows.min(-1)) / 127
    if is_paired and rows.shape[-1] > 1:
        ordered = np.sort(rows, axis=-1)  # with SIMD, faster than a partition
        pairs = np.maximum(ordered[..., -2:].sum(-1), -ordered[..., :2].sum(-1))
        scale = np.maximum(scale, pairs / (SAFE_PAIR - 0.01))  # rounding adds at most 1
    return np.asarray(scale)


def emphasis_of(data: Data, axis: int) -> Array:
    """Estimates, from the matrix alone, the size of the activations that multiply each column.

    Trained networks have a few features far larger than the rest. Their columns are faint, except for some peaks.
    """

    def summarize(place: slice, rows: Array) -> tuple[Array, Array]:
        squares = np.square(rows, dtype=np.float32, order="C")
        squares *= _inverse(squares.sum(1, keepdims=True))
        return squares.max(0), squares.sum(0)

    peaks, sums = np.zeros((2, data.size // data.shape[axis]), np.float32)
    with np.errstate(all="ignore"):
        for peak, total in _by_blocks(summarize, data, axis):
            peaks, sums = np.maximum(peaks, peak), sums + total
        return np.square(peaks * _inverse(sums))


def _block_rows(data: Data, axis: int) -> int:
    return min(max(_BLOCK * data.shape[axis] // data.size, 1), data.shape[axis])


def _by_blocks(function: Callable[[slice, Array], T], data: Data, axis: int) -> Iterator[T]:
    """Applies the function to each block of whole rows and to its place among them, on several cores."""
    step = _block_rows(data, axis)

    def blocks() -> Iterator[tuple[slice, Array]]:
        done = 0
        for slab in slabs(data, axis):
            for part in np.split(slab, range(step, len(slab), step)):
                yield slice(done, done := done + len(part)), part

    def apply(block: tuple[slice, Array]) -> T:
        place, part = block
        with np.errstate(all="ignore"):  # what is not finite shows in the error
            # A transpose is many times as fast once its rows lie together in the cache.
            return function(place, (part if part.flags.c_contiguous else part.copy("K")).reshape(len(part), -1))

    return (in_parallel if step < data.shape[axis] else map)(apply, blocks())


def _groups(rows: Array, group: int) -> Array:
    return np.asarray(rows.reshape(-1, group), np.float32, _order(group))


def _order(group: int) -> Literal["C", "F"]:
    """Picks the memory order. numpy is fast only if the contiguous axis is long."""
    return "C" if group > _LONG_GROUP else "F"


def _centred_codes(groups: Array, scale: Array, zero: Array, grid: Grid) -> Array:
    """Returns the codes minus their zero point, as floats."""
    centred = groups * _inverse(scale)[:, None]
    return _clip(np.rint(centred, out=centred), zero, grid)


def _clip(centred: Array, zero: Array, grid: Grid) -> Array:
    least, greatest = grid.codes
    np.maximum(centred, (least - zero)[:, None], out=centred)
    return np.asarray(np.minimum(centred, (greatest - zero)[:, None], out=centred))


def _fit(groups: Array, grid: Grid, counts: Array | None) -> tuple[Array, Array]:
    """Picks the best of several scales and zero points for each group."""
    if grid.is_paired:
        scale = symmetric_scale(groups, is_paired=True) * np.float32(1.001 if grid.scale_type.itemsize < 4 else 1)
        return scale.astype(grid.scale_type).astype(np.float32), np.full_like(scale, grid.middle)
    low, high = groups.min(1, initial=0), groups.max(1, initial=0)
    weighted = _dot(groups if counts is None else groups * counts, groups)
    found = []
    for scale, zero in _candidates(low, high, grid):
        # In units of the scale, the codes are the ratios plus the errors.
        inverse = _inverse(scale)
        errors = groups * inverse[:, None]
        centred = np.rint(errors)
        ends = np.rint([low * inverse, high * inverse]) + zero
        if ends.min() < grid.codes[0] or ends.max() > grid.codes[1]:
            _clip(centred, zero, grid)
        np.subtract(centred, errors, out=errors)
        counted = errors if counts is None else errors * counts
        misses, overlap = _dot(counted, errors), _dot(counted, centred)
        length = weighted * inverse * inverse + 2 * overlap - misses
        # Least squares give the best scale for these codes.
        fitted = (scale - scale * overlap * _inverse(length)).astype(grid.scale_type).astype(np.float32)
        change = fitted - scale
        found.append((fitted, zero, scale * scale * misses + change * (2 * scale * overlap + change * length)))
    table = np.array(found)
    scale, zero, _ = table[table[:, 2].argmin(0), :, np.arange(len(groups))].T
    return scale, zero


def _candidates(low: Array, high: Array, grid: Grid) -> Iterator[tuple[Array, Array]]:
    least, greatest = grid.codes
    if grid.has_zeros:
        whole = (high - low) / (greatest - least)
    else:
        whole = np.maximum(high / (greatest - grid.middle), low / (least - grid.middle))
    scales = [whole * share for share in _SHARES[grid.bits]]
    if not (low % 1).any() and not (high % 1).any():  # perhaps a mask or a permutation, which this leaves as it is
        scales.insert(0, np.exp2(np.ceil(np.log2(whole))))
    for scale in scales:
        zero = np.rint((least + greatest) / 2 - (low + high) / 2 * _inverse(scale))
        yield scale, np.clip(zero, least, greatest) if grid.has_zeros else np.full_like(scale, grid.middle)


def _inverse(numbers: Array) -> Array:
    """Returns the reciprocal of the scale, or zero for a group of zeros."""
    return np.asarray(np.divide(1, numbers, out=np.zeros_like(numbers), where=numbers >= np.finfo(np.float32).tiny))


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.vecdot(a, b) if a.flags.c_contiguous else np.einsum("ij,ij->i", a, b))
