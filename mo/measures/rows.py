"""Infers from their values which columns of a list of detections are the box, the score and the labels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..graph import Array

_WIDEST_ROW = 7  # of a packed list: an image, a label, a score and a box
_CORNERS = 0.9  # the share of rows whose second pair must be the larger one


class Columns(NamedTuple):
    """Each column is the index of an output, and an index within its rows."""

    box: list[tuple[int, int]]
    is_centred: bool  # the box is a centre and a size, not two corners
    score: tuple[int, int] | None
    labels: list[tuple[int, int]]
    fields: list[int]  # the outputs that hold something else, such as masks or key points
    class_scores: int | None  # the output that has a score per class


def columns_of(outputs: list[Array], has_boxes: bool) -> Columns:
    """Takes a matrix per output. Boxes are in the first."""
    start = _box_start(outputs[0]) if has_boxes and outputs[0].shape[1] >= 4 else None
    box = [] if start is None else [(0, start + step) for step in range(4)]
    is_centred = start is not None and _ordered(outputs[0][:, start : start + 4]) < _CORNERS
    single, wide = [], []
    for index, matrix in enumerate(outputs):
        if matrix.shape[1] == 1 or (matrix.shape[1] <= _WIDEST_ROW and (index == 0 or _is_whole(matrix))):
            single += [(index, column) for column in range(matrix.shape[1]) if (index, column) not in box]
        elif matrix.shape[1]:
            wide.append(index)
    labels = [(index, column) for index, column in single if _is_whole(outputs[index][:, column])]
    numbers = [place for place in single if place not in labels]
    class_scores = next((index for index in wide if index), None) if box and not numbers else None
    score = numbers[0] if numbers else None if class_scores is None else (class_scores, 0)
    return Columns(box, is_centred, score, labels, sorted({*wide, *(index for index, _ in numbers[1:])}), class_scores)


def _is_whole(values: Array) -> bool:
    return bool((values == values.round()).all())


def _ordered(boxes: Array) -> float:
    return float((boxes[:, 2:] >= boxes[:, :2]).all(-1).mean()) if len(boxes) else 1


def _box_start(matrix: Array) -> int:
    """Finds the four neighbouring columns that look most like corners, and leave only scores and labels."""
    if matrix.shape[1] > _WIDEST_ROW:
        return 0

    def fitness(start: int) -> tuple[bool, float]:
        box, rest = matrix[:, start : start + 4], np.delete(matrix, range(start, start + 4), 1)
        is_plain = all(_is_whole(column) or np.abs(column).max() <= 1 for column in rest.T)
        return is_plain, _ordered(box) - sum(map(_is_whole, box.T)) / 8

    return max(range(matrix.shape[1] - 3), key=fitness)


class Rows(NamedTuple):
    """One image's rows, without those that only pad the list."""

    places: Array
    boxes: Array  # as corners; it has no columns for a top-k list
    scores: Array
    labels: Array
    has_scores: bool

    @staticmethod
    def of(outputs: list[Array], roles: Columns) -> Rows:
        count = len(outputs[0])

        def taken(columns: list[tuple[int, int]]) -> Array:
            return np.array([outputs[index][:, column] for index, column in columns]).reshape(len(columns), count).T

        boxes = taken(roles.box)
        if roles.class_scores is not None:
            scores = outputs[roles.class_scores].max(-1)
        else:
            scores = taken([roles.score])[:, 0] if roles.score else np.arange(count, 0, -1.0)
        is_padding = (boxes == boxes[:, :1]).all(-1) & (boxes[:, 0] <= 0) if roles.box else np.zeros(count, bool)
        if roles.box and roles.score and roles.class_scores is None:
            is_padding |= (scores == 0) | (scores == -1)
        if roles.is_centred:
            boxes = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
        places = np.flatnonzero(~is_padding)
        return Rows(places, boxes[places], scores[places], taken(roles.labels)[places], roles.score is not None)

    def weights(self, other: Rows) -> Array:
        """Weighs each row by its lead over the cut-off, since a row that barely made the list may as well miss it.

        The cut-off is estimated from the lowest score, and lies further below it the fewer rows there are.
        """
        if not len(self.scores):
            return self.scores
        if not self.has_scores:
            return np.asarray(self.scores / self.scores.max())
        scores = np.concatenate([self.scores, other.scores])
        low, high = scores.min(), scores.max()
        cut = low - max(high - low, abs(high) / 2, 1e-9) / max(len(self.scores), len(other.scores))
        return np.asarray((self.scores - cut) / (high - cut))


def overlaps(boxes: Array, box: Array) -> Array:
    """Returns the intersection over the union of each of `boxes` with `box`, and 1 where there are no boxes."""
    if not box.size:
        return np.ones(len(boxes))
    # The margin gives a box that was clipped to a line an area.
    margin = 1e-3 * np.abs(box).max() + 1e-9
    low, high = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:]) + margin
    start, end = np.minimum(box[:2], box[2:]), np.maximum(box[:2], box[2:]) + margin
    shared = (np.minimum(high, end) - np.maximum(low, start)).clip(0).prod(-1)
    return np.asarray(shared / ((high - low).prod(-1) + (end - start).prod() - shared))
