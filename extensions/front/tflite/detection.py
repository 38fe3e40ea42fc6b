"""Non-maximum suppression. Its results are padded with zeros to a fixed length."""

import numpy as np

from mo.errors import Error
from mo.graph import ABSENT, Tensor, dtypes
from mo.ops import require

from .translator import Translator, translation

_JUST_UNDER_ONE = float(np.nextafter(np.float32(1), np.float32(0)))


def _padded(new: Translator, rows: Tensor, length: Tensor | int) -> Tensor:
    return new.part(new.Pad(rows, new.vector(0, length), None, [0]), 0, 0, length)


@translation("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5")
def non_max_suppression(
    new: Translator, boxes: Tensor, scores: Tensor, most: Tensor, overlap: Tensor, least: Tensor, sigma: Tensor = ABSENT
) -> tuple[Tensor, ...]:
    """LiteRT also drops a box whose overlap equals the threshold."""
    if sigma and (sigma.data is None or sigma.array().any()):
        raise Error("its 'soft_nms_sigma' is not 0, and soft suppression has no translation")
    limit = new.Where(new.Greater(overlap, 0.0), new.vector(most), new.Min(new.vector(most), 1))
    below = new.Reshape(new.Clip(new.Mul(overlap, _JUST_UNDER_ONE), 0.0, 1.0), [1])
    ends = new.Unsqueeze(boxes, [0]), new.Unsqueeze(scores, [0, 1])
    chosen = new.Gather(new.NonMaxSuppression(*ends, limit, below, new.Reshape(least, [1])), 2, axis=1)
    indices, count = _padded(new, chosen, most), new.size(chosen, 0)
    if new.operator.endswith("V4"):
        return indices, count
    return indices, _padded(new, new.Gather(scores, chosen), most), count


@translation("TFLite_Detection_PostProcess", ignores="_output_quantized _support_output_type_float_in_quantized_op")
def detection_post_process(
    new: Translator,
    offsets: Tensor,
    scores: Tensor,
    anchors: Tensor,
    *,
    max_detections: int,
    num_classes: int,
    nms_score_threshold: float,
    nms_iou_threshold: float,
    y_scale: float,
    x_scale: float,
    h_scale: float,
    w_scale: float,
    max_classes_per_detection: int,
    detections_per_class: int = 100,
    use_regular_nms: bool = False,
) -> tuple[Tensor, ...]:
    """Gives boxes, classes and scores by falling score, and their count."""
    require(new.source, scores.shape[0], "==", 1, "the batch size")
    require(new.source, scores.shape[2], ">=", num_classes, "the number of scores for a box")
    if min(num_classes, max_classes_per_detection, detections_per_class) < 1 or max_detections < 0:
        raise Error("its numbers of classes and of detections must be positive")
    boxes = _decoded(new, offsets, anchors, [y_scale, x_scale], [h_scale, w_scale])
    scores = new.part(new.Squeeze(scores, [0]), 1, -num_classes)
    # A score that equals the threshold passes.
    limits = [nms_iou_threshold], np.nextafter(np.array([nms_score_threshold], np.float32), np.float32(-np.inf))

    if use_regular_nms:
        by_class = new.Transpose(scores, perm=[1, 0])
        most = [min(detections_per_class, max_detections)]
        kept = new.part(new.NonMaxSuppression(boxes, new.Unsqueeze(by_class, [0]), most, *limits), 1, 1)
        count = new.Min(new.sizes(kept, [0]), max_detections)
        # TopK fails on an empty axis in some runtimes.
        candidates = new.Pad(new.GatherND(by_class, kept), [0, max_detections + 1], -np.inf)
        best, order = (
            new.part(x, 0, 0, count) for x in new.node("TopK", candidates, [max_detections + 1], outputs=2).outputs
        )
        labels, chosen = (new.Gather(new.Gather(kept, column, axis=1), order) for column in (0, 1))
    else:
        if max_classes_per_detection > num_classes:
            raise Error("it gives more classes for a box than there are")
        greatest = new.Unsqueeze(new.ReduceMax(scores, [1], keepdims=0), [0, 1])
        chosen = new.Gather(new.NonMaxSuppression(boxes, greatest, [max_detections], *limits), 2, axis=1)
        count = new.sizes(chosen, [0])
        ranked = new.node(
            "TopK", _padded(new, new.Gather(scores, chosen), max_detections), [max_classes_per_detection], outputs=2
        )
        best, labels = (new.Reshape(new.part(x, 0, 0, count), [-1]) for x in ranked.outputs)
        chosen = new.Reshape(new.Tile(new.Unsqueeze(chosen, [1]), [1, max_classes_per_detection]), [-1])
    rows = new.Gather(new.Squeeze(boxes, [0]), chosen), new.cast(labels, dtypes.FLOAT32), best
    length = max_detections * max_classes_per_detection
    return *(new.Unsqueeze(_padded(new, x, length), [0]) for x in rows), new.cast(count, dtypes.FLOAT32)


def _decoded(new: Translator, offsets: Tensor, anchors: Tensor, shifts: list[float], growths: list[float]) -> Tensor:
    """Computes corners from offsets and anchors. Both start with a centre and a size. Keypoints may follow."""
    centres, sizes = new.part(anchors, 1, 0, 2), new.part(anchors, 1, 2, 4)
    centres = new.Add(new.Mul(new.Div(new.part(offsets, 2, 0, 2), shifts), sizes), centres)
    halves = new.Mul(new.Exp(new.Div(new.part(offsets, 2, 2, 4), growths)), new.Mul(sizes, 0.5))
    return new.Concat(new.Sub(centres, halves), new.Add(centres, halves), axis=2)
