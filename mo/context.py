"""The state of one run of the pipeline, which a graph shares with its bodies."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .symbolic import Dim, Scope

if TYPE_CHECKING:
    from .front.source import Source
    from .graph import Graph, Tensor
    from .ops.registry import Registry
    from .options import GivenSize, InputCutInfo, Options
    from .target import Target


@dataclass
class Context:
    source: Source
    options: Options
    operators: Registry
    target: Target | None  # None: the source is analysed for a report
    scope: Scope = field(default_factory=Scope)
    named_sizes: dict[str, Dim] = field(default_factory=dict)  # by the `dim_param` of an input
    size_limits: dict[str, range] = field(default_factory=dict)  # likewise
    given_sizes: dict[tuple[str, int], GivenSize] = field(default_factory=dict)  # the user's, by input and axis
    requested_inputs: dict[str, InputCutInfo] | None = None  # what the flags say of each, by its tensor's name
    input_aliases: dict[str, str] = field(default_factory=dict)  # the place by which --input named an input
    port_layouts: dict[str, str] = field(default_factory=dict)  # of the written inputs and outputs, as `[N,C]`
    assumptions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    remarks: dict[str, Any] = field(default_factory=dict)  # what passes and writers add to the report's `result`
    notes: list[str] = field(default_factory=list)  # likewise for the terminal's summary
    exact_constants: dict[Tensor, str] = field(default_factory=dict)  # those that stay FP32 in an IR, and why
    analyse: Callable[[Options], Graph] = field(init=False)  # the same source, under other options

    def has_opset(self, opset: int) -> bool:
        """Whether the written model may use what this opset brought."""
        return self.target is not None and self.target.opset >= opset

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
