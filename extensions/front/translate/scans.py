"""Builds a Scan from a Python function for one step."""

from collections.abc import Callable, Sequence

from mo.graph import Tensor
from mo.ops import infer_node
from mo.rewrite import build_body

from .translator import Translator


def scanned(
    new: Translator,
    step: Callable[..., Sequence[Tensor]],
    states: Sequence[Tensor],
    rows: Sequence[Tensor],
    captured: Sequence[Tensor] = (),
    stacks: int = 0,
    backwards: bool = False,
) -> list[Tensor]:
    """Runs `step(inner, *states, *row, *captured)` along the first axis of `rows`.

    `step` returns the next states, and then `stacks` more tensors, which are stacked in the order of the rows.
    """
    directions = {"scan_input_directions": [1] * len(rows), "scan_output_directions": [1] * stacks} if backwards else {}
    scan = new.add("Scan", [*states, *rows], len(states) + stacks, {"num_scan_inputs": len(rows), **directions})
    inputs = [Tensor() for _ in scan.inputs]
    for port, (template, x) in enumerate(zip(inputs, scan.inputs)):
        template.set(x.dtype, x.shape[port >= len(states) :])
    build_body(scan, "body", inputs, captured, step)
    infer_node(scan)
    return scan.outputs
