"""CropAndResize, which maps 0 and 1 to the centres of the first and the last pixel."""

import numpy as np

from mo.graph import Tensor, dtypes
from mo.ops import require

from ..translate import Translator, one_of
from .table import translation


@translation("CropAndResize")
def crop_and_resize(
    new: Translator,
    x: Tensor,
    boxes: Tensor,
    images: Tensor,
    size: list[int],
    *,
    method: str = "bilinear",
    extrapolation_value: float = 0.0,
) -> Tensor:
    require(new.source, min(size), ">=", 1, "the size of a crop")
    require(new.source, max(size), "<=", 2**16, "the size of a crop")
    x, counts, images = new.cast(x, dtypes.FLOAT32), np.array(size, np.float32), new.cast(images, dtypes.INT64)
    last = new.cast(new.Sub(new.sizes(x, [1, 2]), 1), dtypes.FLOAT32)
    low, high = new.node("Split", boxes, [2, 2], axis=1, outputs=2).outputs
    if 1 in size:  # a single sample lies in the middle
        low, high = (new.Where(counts == 1, new.Mul(new.Add(low, high), 0.5), edge) for edge in (low, high))
    start, step = new.Mul(low, last), new.Div(new.Mul(new.Sub(high, low), last), np.maximum(counts - 1, 1))

    # The coordinates of the rows and of the columns, side by side.
    axes, steps = np.repeat([0, 1], size), np.concatenate([np.arange(count, dtype=np.float32) for count in size])
    places = new.Add(new.Gather(start, axes, axis=1), new.Mul(new.Gather(step, axes, axis=1), steps))
    limits = new.Gather(last, axes)
    within = new.Min(new.Relu(places), limits)
    if one_of("method", method, {"bilinear": True, "nearest": False}):
        y = _aligned(new, x, images, start, step, size)
    else:
        rows, columns = _grid(new, new.cast(new.Floor(new.Add(within, 0.5)), dtypes.INT64), size)
        pixels = new.Add(
            new.Mul(new.Add(new.Mul(new.Unsqueeze(images, [1, 2]), new.size(x, 1)), rows), new.size(x, 2)), columns
        )
        y = new.Gather(new.Flatten(x, axis=3), pixels)
    is_inside = new.Unsqueeze(new.And(*_grid(new, new.Equal(places, within), size)), [3])
    return new.Where(is_inside, y, extrapolation_value)


def _grid(new: Translator, both: Tensor, size: list[int]) -> tuple[Tensor, Tensor]:
    """Splits `[boxes, rows + columns]` into `[boxes, rows, 1]` and `[boxes, 1, columns]`."""
    places = np.arange(sum(size))
    return new.Gather(both, places[: size[0], None], axis=1), new.Gather(both, places[None, size[0] :], axis=1)


def _aligned(new: Translator, x: Tensor, images: Tensor, start: Tensor, step: Tensor, size: list[int]) -> Tensor:
    """RoiAlign samples the middle of each bin, so its boxes reach half a step further on each side."""
    corners = [1, 0, 1, 0]
    reach = np.array([-0.5, -0.5, size[1] - 0.5, size[0] - 0.5], np.float32)
    boxes = new.Add(new.Gather(new.Add(start, 0.5), corners, axis=1), new.Mul(new.Gather(step, corners, axis=1), reach))
    y = new.RoiAlign(
        new.channels_first(x, "NHWC"), boxes, images, output_height=size[0], output_width=size[1], sampling_ratio=1
    )
    return new.in_layout(y, "NHWC")
