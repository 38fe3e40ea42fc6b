"""Non-maximum suppression."""

import numpy as np

from mo.errors import Error
from mo.graph import ABSENT, Tensor, dtypes
from mo.ops import require

from ..translate import Integers, Translator
from .table import translation


def _selected(new: Translator, boxes: Tensor, scores: Tensor, most: Tensor, overlap: Tensor, least: Tensor) -> Tensor:
    """Returns a row of image, class and box for each one that is kept."""
    limits = (x and new.Reshape(new.cast(x, dtypes.FLOAT32), [1]) for x in (overlap, least))
    return new.NonMaxSuppression(new.cast(boxes, dtypes.FLOAT32), new.cast(scores, dtypes.FLOAT32), most, *limits)


@translation("NonMaxSuppression", *(f"NonMaxSuppressionV{version}" for version in range(2, 6)))
def suppress(
    new: Translator,
    boxes: Tensor,
    scores: Tensor,
    most: Integers,
    iou_threshold: Tensor = ABSENT,
    least: Tensor = ABSENT,
    sigma: float = 0.0,
    *,
    pad_to_max_output_size: bool = False,
) -> tuple[Tensor, ...]:
    if sigma:
        raise Error("soft suppression, with a sigma above 0, has no translation")
    operands = new.Unsqueeze(boxes, [0]), new.Unsqueeze(scores, [0, 1]), most, iou_threshold or new.constant(0.5), least
    places = new.Gather(_selected(new, *operands), 2, axis=1)
    results = [new.cast(places, dtypes.INT32), new.Gather(scores, places)]
    if pad_to_max_output_size:
        results = [new.Pad(x, new.vector(0, new.Sub(most, new.Shape(places)))) for x in results]
    return *results[: 1 + new.operator.endswith("5")], new.cast(new.size(places, 0), dtypes.INT32)


@translation("CombinedNonMaxSuppression")
def suppress_by_class(
    new: Translator,
    boxes: Tensor,
    scores: Tensor,
    per_class: Integers,
    total: Integers,
    overlap: Tensor,
    least: Tensor,
    *,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The boxes are `[images, anchors, 1 or classes, 4]`. Each image's best detections are padded with zeros."""
    images, anchors, classes = (new.size(scores, axis) for axis in range(3))
    scores, is_shared = new.Transpose(scores, perm=[0, 2, 1]), boxes.shape[2] == 1
    if is_shared:
        candidates = boxes = new.Squeeze(boxes, [2])
    else:  # each class is suppressed as an image of its own
        require(new.source, boxes.shape[2], "==", scores.shape[1], "the number of boxes per anchor")
        boxes, rows = new.Transpose(boxes, perm=[0, 2, 1, 3]), new.Mul(images, classes)
        candidates, scores = new.reshaped(boxes, rows, anchors, 4), new.reshaped(scores, rows, 1, anchors)
        boxes = new.reshaped(boxes, images, new.Mul(classes, anchors), 4)
    chosen = _selected(new, candidates, scores, per_class, overlap, least)
    kept = new.ScatterND(new.filled(-np.inf, scores.dtype, new.Shape(scores)), chosen, new.GatherND(scores, chosen))

    total = new.Min(total, new.Mul(per_class, classes)) if pad_per_class else total
    flat = new.Pad(new.reshaped(kept, images, new.Mul(classes, anchors)), new.vector(0, 0, 0, total), -np.inf)
    best, places = new.node("TopK", flat, total, axis=1, outputs=2).outputs
    is_valid = new.Greater(best, -np.inf)
    places = new.Where(is_valid, places, 0)
    found = new.GatherND(boxes, new.Unsqueeze(new.Mod(places, anchors) if is_shared else places, [2]), batch_dims=1)
    return (
        new.Where(new.Unsqueeze(is_valid, [2]), new.Clip(found, 0.0, 1.0) if clip_boxes else found, 0.0),
        new.Where(is_valid, best, 0.0),
        new.cast(new.Div(places, anchors), dtypes.FLOAT32),
        new.ReduceSum(new.cast(is_valid, dtypes.INT32), [1], keepdims=0),
    )
