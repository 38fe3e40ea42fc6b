"""Describes the quantised layers, for the summary and the report."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from math import sqrt
from typing import Any

from mo.branch import Branch
from mo.graph import Node, dtypes
from mo.rewrite.lineage import names_of

from ..compress.integers import listed
from ..compress.named import name_of_node
from .floats import errors_of
from .scaling import Scaling

NO_KERNEL = "the runtime has no integer kernel for it"


def note_layers(
    branch: Branch,
    work: Mapping[Node, float],
    reasons: Mapping[Node, str],
    whole: Scaling,
    chosen: Scaling,
    groups: int,
) -> None:
    """`whole` has every layer in integers that can be, and `chosen` leaves so many `groups` of them in floats."""
    notes, calibration, total = branch.notes, chosen.measured.calibration, max(sum(work.values()), 1)
    before, after = _errors_by_layer(whole), _errors_by_layer(chosen)
    entries: list[dict[str, Any]] = [
        {
            "name": name_of_node(node),
            "op": node.source_op,
            "type": "int8" if node in chosen.kernels else "float",
            "work": _percent(amount / total),
            "error": _percent(sqrt(after.get(node, 0))),
            "error_in_int8": _percent(sqrt(before[node])) if node in before else None,
            "reason": None if node in chosen.kernels else reasons.get(node) or _why_no_layer(node),
        }
        for node, amount in work.items()
    ]
    share = _percent(sum(amount for node, amount in work.items() if node in chosen.kernels) / total)
    notes.remarks["quantization"] = {
        "samples": len(calibration.calibrating),
        "held_aside": len(calibration.held_aside),
        "integer_work": share,
        "predicted_error": _percent(sqrt(chosen.cost())),
        "float_steps": groups,
        "rescaled_tensors": len(chosen.factors),
        "layers": entries,
    }
    for node, kernel in chosen.kernels.items():
        if kernel.layer:
            notes.compressed[next(iter(names_of(kernel.layer.weights)), "") or name_of_node(node)] = "int8"
    by_reason = defaultdict[str, list[str]](list)
    for entry in entries:
        by_reason[entry["reason"] or ""].append(entry["name"])
    notes.summary.append(
        f"Layers in int8: {len(by_reason.pop('', ()))} of {len(entries)}, with {share:.3g}% of the multiply-adds. "
        f"Calibrated on {len(calibration.calibrating)} samples."
    )
    notes.summary += [f"  float, since {reason}: {listed(names)}" for reason, names in by_reason.items()]


def _errors_by_layer(scaling: Scaling) -> dict[Node, float]:
    """Shares each squared error among the layers that cause it, or else gives it to the layer before."""
    order = {node: index for index, node in enumerate(scaling.kernels)}
    errors = {node: 0.0 for node, kernel in scaling.kernels.items() if kernel.layer}
    layers = list(errors)
    for nodes, error in errors_of(scaling).items():
        earlier = bisect_left(layers, min(map(order.__getitem__, nodes)), key=order.__getitem__)
        owners = [node for node in nodes if node in errors] or layers[max(earlier - 1, 0) : earlier]
        for node in owners:
            errors[node] += error / len(owners)
    return errors


def _why_no_layer(node: Node) -> str:
    if node.inputs[0].dtype != dtypes.FLOAT32:
        return "it does not compute in float32"
    if "Attention" in node.op or all(x.data is None for x in node.inputs[:2]):
        return "it multiplies two activations"
    return NO_KERNEL


def _percent(share: float) -> float:
    return float(f"{100 * share:.4g}")
