"""Resizes NHWC images to a given height and width."""

from itertools import product

import numpy as np

from mo.errors import Error
from mo.graph import Tensor, dtypes
from mo.ops import equal
from mo.symbolic import Dim, default_of, same, simplify

from ...ops.resize import nearest_indices
from ..translate import Translator

_LARGE = 840 * 20  # a multiple of 1 to 8
_FACTORS = (*range(1, 9), 16, 32, 64)  # whose float32 reciprocals are not too small, so every runtime agrees


def coordinate_mode(align_corners: bool, half_pixel_centers: bool) -> str:
    """Returns ONNX's coordinate_transformation_mode."""
    if align_corners and half_pixel_centers:
        raise Error("it has both align_corners and half_pixel_centers")
    return "align_corners" if align_corners else "half_pixel" if half_pixel_centers else "asymmetric"


def resize_bilinear(new: Translator, x: Tensor, size: Tensor, align_corners: bool, half_pixel_centers: bool) -> Tensor:
    how = coordinate_mode(align_corners, half_pixel_centers)
    return _resized(new, x, size, mode="linear", coordinate_transformation_mode=how)


def resize_nearest(new: Translator, x: Tensor, size: Tensor, align_corners: bool, half_pixel_centers: bool) -> Tensor:
    """Uses Resize where it picks TensorFlow's pixels. Elsewhere float32 may break a tie differently, so it gathers."""
    how, wanted = coordinate_mode(align_corners, half_pixel_centers), new.entries(size)
    if not align_corners and all(map(_factor, x.shape[1:3], wanted)):
        return _resized(new, x, size, mode="nearest", coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    rounding = "floor" if how == "asymmetric" else "round_prefer_ceil"
    pairs = [(default_of(simplify(a)), default_of(b)) for a, b in zip(x.shape[1:3], wanted)]
    if not align_corners:  # at a fixed ratio, the pixels of a small image are the first of a large one
        pairs = [_large_pair(*axis) or pair for *axis, pair in zip(x.shape[1:3], wanted, pairs)]
    if all(a and b and _agrees(new, how, rounding, a, b) for a, b in pairs):
        return _resized(new, x, size, mode="nearest", coordinate_transformation_mode=how, nearest_mode=rounding)
    for axis, places in enumerate(_nearest(new, how, new.sizes(x, [1, 2]), new.vector(size)), 1):
        x = new.Gather(x, places, axis=axis)
    return x


def sample_places(new: Translator, how: str, before: Tensor, after: Tensor) -> list[Tensor]:
    """Computes each axis's source coordinates, rounded as in TensorFlow. Those of `half_pixel` still need -0.5."""
    old, wanted = new.cast(before, dtypes.FLOAT32), new.cast(after, dtypes.FLOAT32)
    scales = (
        new.Div(new.Sub(old, 1.0), new.Max(new.Sub(wanted, 1.0), 1.0))
        if how == "align_corners"
        else new.Div(old, wanted)
    )
    places = []
    for axis, count in enumerate(new.entries(after)):
        counts = new.Range(0.5 * (how == "half_pixel"), new.item(wanted, axis), 1.0)
        equal(new.source, counts.shape[0], count, "the new size")
        places.append(new.Mul(counts, new.item(scales, axis)))
    return places


def _nearest(new: Translator, how: str, before: Tensor, after: Tensor) -> list[Tensor]:
    places = sample_places(new, how, before, after)
    return [new.cast(new.Add(x, 0.5) if how == "align_corners" else x, dtypes.INT64) for x in places]


def _agrees(new: Translator, how: str, rounding: str, before: int, after: int) -> bool:
    picked = _nearest(new, how, new.vector(before), new.vector(after))[0].value
    return picked is not None and np.array_equal(picked, nearest_indices(how, rounding, before, np.int64(after)))


def _large_pair(size: Dim, wanted: Dim) -> tuple[int, int] | None:
    """Returns a large size and the wanted one for it, if they are in a simple ratio."""
    ratios = () if isinstance(size, int) else product(range(1, 9), repeat=2)
    return next(((a * _LARGE // b, _LARGE) for a, b in ratios if same(size * b, wanted * a)), None)


def _factor(size: Dim, wanted: Dim) -> int | None:
    return next((factor for factor in _FACTORS if same(size * factor, wanted)), None)


def _resized(new: Translator, x: Tensor, size: Tensor, **attrs: str) -> Tensor:
    x = new.channels_first(x, "NHWC")
    factors = [_factor(*pair) for pair in zip(x.shape[2:], new.entries(size), strict=True)]
    if all(factors):
        return new.in_layout(new.Resize(x, None, np.array([1, 1, *factors], np.float32), **attrs), "NHWC")
    return new.in_layout(new.Resize(x, None, None, new.vector(size), axes=[2, 3], **attrs), "NHWC")
