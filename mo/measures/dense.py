"""The measures of outputs whose elements are compared place by place."""

from __future__ import annotations

from math import log10, sqrt

import numpy as np

from ..graph import Array
from .arrays import Spread, Unlike, finite, largest_difference, require_alike
from .kinds import Kind, is_number

_CLEAR_LEAD = 1.0  # in nats: the top entry is e times as likely as the next
_LEAST_CHANCE = 1e-6  # that a probability counts as, since a rounded one may be 0
_SPREAD_OF_CHANCES = 0.05  # at least, or an empty map would be judged by its noise
_ROUNDING = 2e-4  # of large numbers, below which the spread of small ones beside them means nothing
_FEWEST_ROWS, _FEWEST_FOR_A_LEVEL = 16, 1000
_BLOCK = 2**20  # elements of a language model's logits that are worked on at once


class Measure:
    inexact = ""  # a difference that only a lossy model may have
    tokens: Array | None = None  # whether each token of the next sample is more than padding

    def __init__(self, kind: Kind) -> None:
        self.kind = kind

    def add(self, actual: Array, expected: Array) -> None:
        raise NotImplementedError

    def figures(self) -> dict[str, float]:
        raise NotImplementedError

    def counts(self) -> dict[str, int]:
        """Returns the number of choices behind each figure that is a share of them."""
        return {}

    def remark(self) -> str:
        return ""


class Labels(Measure):
    total = wrong = 0
    worst = 0.0

    def add(self, actual: Array, expected: Array) -> None:
        require_alike(actual, expected)
        wrong = int(np.count_nonzero((actual != expected) & ((actual == actual) | (expected == expected))))
        self.total, self.wrong = self.total + expected.size, self.wrong + wrong
        self.worst = max(self.worst, wrong / max(expected.size, 1))

    def figures(self) -> dict[str, float]:
        return {"error": self.wrong / max(self.total, 1), "differing": self.worst}

    def counts(self) -> dict[str, int]:
        return {"error": self.total}


class Values(Measure):
    has_masks = False

    def __init__(self, kind: Kind) -> None:
        super().__init__(kind)
        self.spread = Spread()
        self.strict: dict[str, float] = {}

    def add(self, actual: Array, expected: Array) -> None:
        require_alike(actual, expected)
        is_whole = expected.dtype.kind in "iub"
        if expected.dtype.kind == "c":
            actual, expected = (np.stack([x.real, x.imag]) for x in (actual, expected))
        actual, expected, is_finite = finite(actual, expected, self.has_masks)
        got, wanted = (actual, expected) if is_finite.all() else (actual[is_finite], expected[is_finite])
        if is_whole:
            self._note("differing", np.count_nonzero(got != wanted) / max(wanted.size, 1))
        else:
            self._note("largest_difference", largest_difference(got, wanted))
        if (is_real := self._real_rows(expected)) is not None:
            actual, expected, is_finite = (x[is_real][None] for x in (actual, expected, is_finite))
            got, wanted = actual[is_finite], expected[is_finite]
        self.spread.add(got - wanted, wanted)
        if expected.size:
            self.add_rows(actual, expected)

    def _real_rows(self, expected: Array) -> Array | None:
        """Nobody reads a model's results for padding, and a good quantised one has them far off."""
        if self.tokens is None or expected.ndim != 3 or self.kind.name == "values" or self.kind.axis not in (2, -1):
            return None
        tokens = self.tokens[:, -expected.shape[1] :]  # a decoder's mask covers its cache too
        return tokens if tokens.shape == expected.shape[:2] and tokens.any() else None

    def _note(self, name: str, value: float) -> None:
        self.strict[name] = max(self.strict.get(name, 0), float(value))

    def add_rows(self, actual: Array, expected: Array) -> None:
        pass

    def rows(self, array: Array) -> Array:
        axis = self.kind.axis
        if axis is None or not -array.ndim <= axis < array.ndim:
            return array.reshape(-1, 1)
        return np.moveaxis(array, axis, -1).reshape(-1, array.shape[axis])

    def figures(self) -> dict[str, float]:
        return {"error": self.spread.error, "worst_error": self.spread.worst_error, **self.strict}

    def remark(self) -> str:
        return "the source gives no finite value in these samples" if self.strict and not self.spread.count else ""


class Parts(Values):
    """Judges each part of a concatenation by its own spread, or a detector's boxes would hide its scores."""

    def __init__(self, kind: Kind) -> None:
        super().__init__(kind)
        self.parts = [Spread() for _ in range(len(kind.cuts) + 1)]

    def add_rows(self, actual: Array, expected: Array) -> None:
        pieces = (np.split(self.rows(x), self.kind.cuts, -1) for x in (actual, expected))
        for spread, got, wanted in zip(self.parts, *pieces):
            is_finite = np.isfinite(wanted)
            if wanted.min(initial=0) >= 0 and wanted.max(initial=0) <= 1:
                spread.floor = min(_SPREAD_OF_CHANCES / 5, self.spread.scale)
            spread.add(got[is_finite] - wanted[is_finite], wanted[is_finite])

    def figures(self) -> dict[str, float]:
        for part in self.parts:
            part.floor = max(part.floor, _ROUNDING / 10 * self.spread.scale)
        return super().figures() | {"error": max(part.error for part in self.parts)}


class _Classes(Values):
    count = clear = agreeing = 0
    divergence = 0.0

    def add_distributions(self, actual: Array, expected: Array) -> None:
        """Takes rows of finite log-probabilities."""
        self.count += len(expected)
        self.divergence += float((np.exp(expected) * (expected - actual)).sum())
        second, first = np.partition(expected, -2)[:, -2:].T
        is_clear = first - second >= _CLEAR_LEAD
        self.clear += int(is_clear.sum())
        self.agreeing += int((actual.argmax(-1) == expected.argmax(-1))[is_clear].sum())

    def figures(self) -> dict[str, float]:
        agreement = {"top_agreement": self.agreeing / self.clear} if self.clear else {}
        return {"kl_divergence": max(self.divergence, 0) / max(self.count, 1), **agreement, **super().figures()}

    def counts(self) -> dict[str, int]:
        return {"top_agreement": self.clear}


class Logits(_Classes):
    """A softmax ignores a row's mean, and so does the error. `offset` watches it, in case these are no logits."""

    has_masks = True

    def __init__(self, kind: Kind) -> None:
        super().__init__(kind)
        self.centred, self.offsets = Spread(), 0.0

    def add_rows(self, actual: Array, expected: Array) -> None:
        actual, expected = self.rows(actual), self.rows(expected)
        if expected.shape[1] == 1:  # of one class against the rest
            actual, expected = (np.hstack([x / 2, -x / 2]) for x in (actual, expected))
        is_finite = np.isfinite(expected)
        widths = np.maximum(is_finite.sum(-1, keepdims=True), 1)
        means = [x.sum(-1, keepdims=True, where=is_finite) / widths for x in (actual, expected)]
        self.offsets += float(np.square(means[0] - means[1]).sum())
        got, wanted = (actual - means[0])[is_finite], (expected - means[1])[is_finite]
        self.centred.add(got - wanted, wanted)
        step = max(_BLOCK // expected.shape[1], 1)
        for at in range(0, len(expected), step):
            block = slice(at, at + step)
            self.add_distributions(*(_log_softmax(x[block], is_finite[block]) for x in (actual, expected)))

    def figures(self) -> dict[str, float]:
        self.centred.floor = max(self.centred.floor, _ROUNDING * abs(self.spread.mean))
        offset = sqrt(self.offsets / max(self.count, 1)) / self.spread.scale
        errors = {"error": self.centred.error, "worst_error": self.centred.worst_error, "offset": offset}
        return super().figures() | errors


def _log_softmax(rows: Array, is_finite: Array) -> Array:
    shifted = np.where(is_finite, rows, -1e30)
    shifted -= shifted.max(-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)))


class Probabilities(_Classes):
    """Rows that sum to 1. Without an axis, each element is the chance of an event of its own."""

    def add_rows(self, actual: Array, expected: Array) -> None:
        actual, expected = (np.nan_to_num(self.rows(x)).clip(0, 1) for x in (actual, expected))
        if expected.shape[1] == 1:
            actual, expected = (np.hstack([x, 1 - x]) for x in (actual, expected))
        if expected.shape[1] == 2:
            self.spread.floor = _SPREAD_OF_CHANCES / 5
        # A quantised softmax rounds whatever is below half a step to 0.
        step = float(expected.min(initial=1, where=expected > 0)) if not expected.all() else 0
        least = max(_LEAST_CHANCE, step / 2 if step < 0.005 else 0)
        smoothed = ((x + least) / (x + least).sum(-1, keepdims=True) for x in (actual, expected))
        self.add_distributions(*map(np.log, smoothed))


class Embeddings(Values):
    """`row_error` is for embeddings that share a large mean, so that even unrelated ones have a high cosine."""

    count, total, least = 0, 0.0, 1.0
    sums: Array | None = None

    def add_rows(self, actual: Array, expected: Array) -> None:
        actual, expected = (np.where(np.isfinite(x), x, 0) for x in map(self.rows, (actual, expected)))
        ours, theirs = (np.linalg.norm(x, axis=-1) for x in (actual, expected))
        products = np.maximum(ours * theirs, 1e-30)
        cosines = np.where(np.maximum(ours, theirs) < 1e-6, 1, (actual * expected).sum(-1) / products).clip(-1, 1)
        self.total, self.least = self.total + float(cosines.sum()), min(self.least, float(cosines.min()))
        if self.count == 0:
            self.sums = np.zeros(expected.shape[1])
        self.sums = self.sums + expected.sum(0) if self.sums is not None and len(self.sums) == len(expected.T) else None
        self.count += len(expected)

    def figures(self) -> dict[str, float]:
        figures = {"cosine": self.total / self.count if self.count else 1, "least_cosine": self.least}
        if self.sums is not None and self.count >= _FEWEST_ROWS:
            between = self.spread.squares - self.count * len(self.sums) * float((self.sums / self.count).var())
            if between > 1e-4 * self.spread.squares > 0:  # or else the samples are all but the same
                figures["row_error"] = sqrt(self.spread.errors / between)
        return figures | super().figures()


class Random(Measure):
    """Compares the values only in samples for which the source repeats itself, and otherwise only their level."""

    is_repeatable = False

    def __init__(self, kind: Kind) -> None:
        super().__init__(kind)
        self.values = Values(kind)
        self.powers, self.sizes = np.zeros(2), np.zeros(2)
        self.lengths: dict[str, float] = {}
        self.is_drawn = False

    def add(self, actual: Array, expected: Array) -> None:
        require_alike(actual, expected, self.kind.open_axes)
        if self.is_repeatable and actual.shape == expected.shape:
            self.values.add(actual, expected)
            return
        if self.is_repeatable:
            self.inexact = f"{list(actual.shape)}, not {list(expected.shape)}"
            change = abs(actual.size - expected.size) / max(expected.size, 1)
            self.lengths["length_change"] = max(self.lengths.get("length_change", 0), change)
        self.is_drawn = True
        if is_number(expected) and expected.dtype.kind == "f" and np.isfinite(expected).all():
            if not np.isfinite(actual).all():
                raise Unlike("NaN or infinity")
            self.powers += [np.square(x, dtype=np.float64).sum() for x in (actual, expected)]
            self.sizes += actual.size, expected.size

    def figures(self) -> dict[str, float]:
        figures = (self.values.figures() if self.values.strict else {}) | self.lengths
        if self.sizes[1] >= _FEWEST_FOR_A_LEVEL:
            ours, theirs = self.powers / np.maximum(self.sizes, 1) + 1e-12
            figures["level_change"] = abs(10 * log10(ours / theirs))
        return figures

    def remark(self) -> str:
        if not self.is_drawn:
            return ""
        if self.lengths:
            return "of another length, so its values are not compared"
        return f"random, so its values {'and its length ' if self.kind.open_axes else ''}are not compared"
