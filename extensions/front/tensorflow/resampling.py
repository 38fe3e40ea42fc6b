"""Resizes. Those that ONNX's Resize computes differently are products with a matrix of weights for each axis."""

import math
from collections.abc import Callable

from mo.graph import Tensor, dtypes

from ..tf_common import resizing
from ..translate import Integers, Translator, one_of
from .table import translation

_CUBIC_STEPS = 1024.0  # TensorFlow looks its bicubic weights up in a table of this length


@translation("ResizeBilinear")
def bilinear(
    new: Translator, x: Tensor, size: Integers, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Tensor:
    return resizing.resize_bilinear(new, new.cast(x, dtypes.FLOAT32), size, align_corners, half_pixel_centers)


@translation("ResizeNearestNeighbor")
def nearest(
    new: Translator, x: Tensor, size: Integers, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Tensor:
    return resizing.resize_nearest(new, x, size, align_corners, half_pixel_centers)


def _weighted(new: Translator, x: Tensor, size: Tensor, weights: Callable[[int, Tensor, Tensor], Tensor]) -> Tensor:
    """`weights` gets 0 or 1 and that axis's old and new size, and gives a matrix `[new, old]`."""
    x = new.channels_first(new.cast(x, dtypes.FLOAT32), "NHWC")
    rows, columns = (weights(at, new.size(x, 2 + at), new.item(size, at)) for at in (0, 1))
    return new.in_layout(new.MatMul(rows, new.MatMul(x, new.Transpose(columns, perm=[1, 0]))), "NHWC")


def _floats(new: Translator, count: Tensor) -> Tensor:
    return new.cast(new.count_to(count), dtypes.FLOAT32)


def _normalized(new: Translator, weights: Tensor) -> Tensor:
    total = new.ReduceSum(weights, [1])
    return new.Div(weights, new.Where(new.Equal(total, 0.0), 1.0, total))


def _cubic(new: Translator, d: Tensor, a: float) -> Tensor:
    """Keys's kernel at the distances `d`."""
    near = new.Add(new.Mul(new.Mul(new.Sub(new.Mul(d, a + 2), a + 3), d), d), 1.0)
    far = new.Mul(new.Sub(new.Mul(new.Add(new.Mul(new.Sub(d, 5.0), d), 8.0), d), 4.0), a)
    return new.Where(new.Less(d, 1.0), near, new.Where(new.Less(d, 2.0), far, 0.0))


@translation("ResizeBicubic")
def bicubic(
    new: Translator, x: Tensor, size: Integers, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Tensor:
    how = resizing.coordinate_mode(align_corners, half_pixel_centers)

    def weights(at: int, before: Tensor, after: Tensor) -> Tensor:
        places = new.Sub(
            resizing.sample_places(new, how, new.vector(before), new.vector(after))[0], 0.5 * half_pixel_centers
        )
        places = new.Unsqueeze(new.Div(new.Round(new.Mul(places, _CUBIC_STEPS)), _CUBIC_STEPS), [1])
        if half_pixel_centers:  # taps outside the image are left out
            return _normalized(new, _cubic(new, new.Abs(new.Sub(places, _floats(new, before))), -0.5))
        taps = new.Range(-1, new.Add(before, 2), 1)
        pixels = new.Equal(new.Unsqueeze(new.Min(new.Max(taps, 0), new.Sub(before, 1)), [1]), new.count_to(before))
        distances = new.Abs(new.Sub(places, new.cast(taps, dtypes.FLOAT32)))
        return new.MatMul(_cubic(new, distances, -0.75), new.cast(pixels, dtypes.FLOAT32))

    return _weighted(new, x, size, weights)


@translation("ResizeArea")
def area(new: Translator, x: Tensor, size: Integers, *, align_corners: bool = False) -> Tensor:
    one_of("align_corners", align_corners, {False: None})

    def weights(at: int, before: Tensor, after: Tensor) -> Tensor:
        scale, pixels = new.Div(*(new.cast(x, dtypes.FLOAT32) for x in (before, after))), _floats(new, before)
        starts = new.Unsqueeze(new.Mul(_floats(new, after), scale), [1])
        shared = new.Sub(new.Min(new.Add(starts, scale), new.Add(pixels, 1.0)), new.Max(starts, pixels))
        return _normalized(new, new.Relu(shared))

    return _weighted(new, x, size, weights)


def _lanczos(new: Translator, d: Tensor, radius: float) -> Tensor:
    turn = new.Mul(new.Max(d, 1e-3), math.pi)
    wave = new.Div(new.Mul(new.Mul(new.Sin(turn), new.Sin(new.Div(turn, radius))), radius), new.Mul(turn, turn))
    return new.Where(new.Greater(d, radius), 0.0, wave)


def _mitchell(new: Translator, d: Tensor) -> Tensor:
    near = new.Add(new.Mul(new.Mul(new.Sub(new.Mul(d, 7 / 6), 2.0), d), d), 8 / 9)
    far = new.Add(new.Mul(new.Sub(new.Mul(new.Add(new.Mul(d, -7 / 18), 2.0), d), 10 / 3), d), 16 / 9)
    return new.Where(new.Less(d, 1.0), near, new.Where(new.Less(d, 2.0), far, 0.0))


_KERNELS: dict[str, Callable[[Translator, Tensor], Tensor]] = {
    "gaussian": lambda new, d: new.Where(new.Less(d, 1.5), new.Exp(new.Mul(new.Mul(d, d), -2.0)), 0.0),
    "keyscubic": lambda new, d: _cubic(new, d, -0.5),
    "lanczos1": lambda new, d: _lanczos(new, d, 1.0),
    "lanczos3": lambda new, d: _lanczos(new, d, 3.0),
    "lanczos5": lambda new, d: _lanczos(new, d, 5.0),
    "mitchellcubic": _mitchell,
    "triangle": lambda new, d: new.Relu(new.Sub(1.0, d)),
}


@translation("ScaleAndTranslate")
def scale_and_translate(
    new: Translator,
    x: Tensor,
    size: Integers,
    scale: Tensor,
    shift: Tensor,
    *,
    kernel_type: str = "lanczos3",
    antialias: bool = True,
) -> Tensor:
    kernel = one_of("kernel_type", kernel_type, _KERNELS)

    def weights(at: int, before: Tensor, after: Tensor) -> Tensor:
        step = new.Reciprocal(new.item(scale, at))
        centres = new.Sub(new.Mul(new.Add(_floats(new, after), 0.5), step), new.Mul(step, new.item(shift, at)))
        centres = new.Unsqueeze(centres, [1])
        distances = new.Abs(new.Sub(new.Add(_floats(new, before), 0.5), centres))
        found = kernel(new, new.Mul(distances, new.Reciprocal(new.Max(step, 1.0))) if antialias else distances)
        is_outside = new.Or(new.Less(centres, 0.0), new.Greater(centres, new.cast(before, dtypes.FLOAT32)))
        return new.Where(is_outside, 0.0, _normalized(new, found))

    return _weighted(new, x, size, weights)
