"""The figures, and their limits for each kind of output at each precision. docs/performance.md has the evidence."""

from __future__ import annotations

from collections.abc import Mapping
from math import log10
from typing import Literal, NamedTuple, TypeAlias, get_args

# "requantized": the source is quantised itself, and the written model's kernels round at other places.
Precision: TypeAlias = Literal["exact", "fp16", "requantized", "int8", "int4"]


class Figure(NamedTuple):
    text: str
    is_main: bool = False
    is_likeness: bool = False  # 1 is the best, and the limit is a lower one

    def spell(self, value: float) -> str:
        digits = min(2 - int(log10(1 - value)), 7) if self.is_likeness and 0 < value < 1 else 2
        return self.text.format(f"{value:.{digits}g}")


FIGURES = {
    "kl_divergence": Figure("KL divergence {}", is_main=True),
    "top_agreement": Figure("top agreement {}", is_main=True, is_likeness=True),
    "cosine": Figure("cosine {}", is_main=True, is_likeness=True),
    "least_cosine": Figure("least cosine {}", is_likeness=True),
    "matched": Figure("matched {}", is_main=True, is_likeness=True),
    "overlap": Figure("overlap {}", is_main=True, is_likeness=True),
    "score_error": Figure("score error {}", is_main=True),
    "field_error": Figure("error {} in the other fields"),
    "error": Figure("error {}", is_main=True),
    "worst_error": Figure("error {} in the worst sample"),
    "offset": Figure("offset {}"),
    "row_error": Figure("error {} of the spread between rows"),
    "largest_difference": Figure("largest difference {} of the largest value"),
    "differing": Figure("share of differing elements {}"),
    "level_change": Figure("level changed by {} dB", is_main=True),
    "length_change": Figure("length changed by a share of {}"),
}

# A column per precision, in the order of `Precision`.
_EVERY_KIND = {
    "largest_difference": (1e-3, 0.1, None, None, None),
    "differing": (1e-3, None, None, None, None),
    "error": (0.02, 0.02, 0.1, 0.2, 0.4),
    "worst_error": (None, 0.08, 0.4, 0.7, 0.9),
}
_CLASSES = {
    "kl_divergence": (1e-3, 2e-3, 0.15, 0.25, 0.6),
    "top_agreement": (None, 0.99, 0.95, 0.93, 0.7),
    "error": (0.02, 0.03, 0.25, 0.35, 0.6),
    "worst_error": (None, 0.15, 0.7, 0.8, 0.95),
    "offset": (0.02, 0.05, 0.25, 0.35, 0.8),
}
_SETS = {
    "matched": (None, 0.95, 0.8, 0.75, 0.6),
    "overlap": (None, 0.98, 0.9, 0.85, 0.8),
    "score_error": (None, 0.02, 0.12, 0.2, 0.3),
    "field_error": (None, 0.05, 0.25, 0.35, 0.6),
    "largest_difference": (1e-3, None, None, None, None),
    "error": (None,) * 5,
}
_LIMITS: dict[str, Mapping[str, tuple[float | None, ...]]] = {
    "values": {},
    "logits": _CLASSES,
    "probabilities": _CLASSES | {"largest_difference": (1e-3, None, None, None, None), "worst_error": (None,) * 5},
    "embedding": {
        "cosine": (None, 0.9995, 0.97, 0.95, 0.88),
        "least_cosine": (None, 0.99, 0.6, 0.5, 0.3),
        "error": (0.02, 0.03, 0.25, 0.33, 0.5),
        "worst_error": (None, 0.15, 0.6, 0.7, 0.9),
        "row_error": (None, 0.2, 0.7, 0.8, 0.95),
    },
    "detections": _SETS,
    "top_k": _SETS,
    "labels": {"error": (None, 0.02, 0.1, 0.15, 0.4)},
    "random": {"level_change": (10,) * 5, "length_change": (None, 0.02, 0.1, 0.15, 0.3)},
}
_FEWEST_TO_FORGIVE_ONE = 4


def limits_for(
    kind: str, precision: Precision, figures: Mapping[str, float], counts: Mapping[str, int]
) -> dict[str, float]:
    """Returns the limits of these figures. `counts` has the number of choices behind each figure that is a share.

    A lossy model may always differ in one choice, or a near tie would decide a small trial.
    """
    table, column = {**_EVERY_KIND, **_LIMITS[kind]}, get_args(Precision).index(precision)
    limits = {}
    for name in FIGURES:
        if name in figures and name in table and (limit := table[name][column]) is not None:
            if precision != "exact" and (count := counts.get(name, 0)) >= _FEWEST_TO_FORGIVE_ONE:
                limit = min(limit, 1 - 1 / count) if FIGURES[name].is_likeness else max(limit, 1 / count)
            limits[name] = limit
    return limits
