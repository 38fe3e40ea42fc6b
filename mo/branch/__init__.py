"""One branch of the pipeline: a graph and its side data, which the graph does not reference."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..graph import DType, Graph, Tensor
from ..request.options import GivenSize, InputCutInfo, Options
from .pictures import Fitting
from .ports import Ports
from .source import Source
from .states import State


@dataclass(frozen=True)
class Batch:
    """The batch axes for --dynamic_batch, in the source model. None means a new leading axis."""

    size: GivenSize | None
    inputs: dict[str, int | None]  # all but the shared ones
    outputs: dict[str, int | None] = field(default_factory=dict)  # once the batch is dynamic


@dataclass(eq=False, repr=False)
class Interface:
    """The model's inputs and outputs, as changed by the flags."""

    requested_inputs: dict[str, InputCutInfo] | None = None  # by tensor name
    aliases: dict[str, str] = field(default_factory=dict)  # the name that --input used for an input
    given_sizes: dict[tuple[str, int], GivenSize] = field(default_factory=dict)  # by input and axis
    size_limits: dict[str, range] = field(default_factory=dict)  # by the name that an input declares
    layouts: dict[str, str] = field(default_factory=dict)  # of the written inputs and outputs, as `[N,C]`
    source_types: dict[str, DType] = field(default_factory=dict)  # of the inputs that the model casts to floats
    fittings: dict[str, Fitting] | None = None  # under --resize, by input
    ports: Ports = field(default_factory=Ports)  # as the passes after the front phase have changed them
    shape_hints: list[str] = field(default_factory=list)  # for an error, on shapes that seem to be in another layout
    batch: Batch | None = None
    states: list[State] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)  # the inputs that a reader adds for the source's variables
    widened: list[str] = field(default_factory=list)  # the inputs whose leading 1 the flags have changed


@dataclass(eq=False, repr=False)
class Notes:
    """Information to report to the user."""

    warnings: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    remarks: dict[str, Any] = field(default_factory=dict)  # for the report's `result`
    summary: list[str] = field(default_factory=list)  # for the terminal
    # Each rounded weight, by a name that --keep_precision takes, with its new type. Complete after writing.
    compressed: dict[str, str] = field(default_factory=dict)

    def assume(self, message: str) -> None:
        if message not in self.assumptions:
            self.assumptions.append(message)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)


@dataclass(frozen=True, eq=False, repr=False)
class Branch:
    graph: Graph
    source: Source
    options: Options
    format: str | None  # the name of its writer; None: the source is only analysed
    notes: Notes
    analyze: Callable[[Options], Branch]  # the same source, under other options
    interface: Interface = field(default_factory=Interface)
    on_progress: Callable[[str, int, int], None] = lambda task, done, total: None  # for a pass that takes long

    @property
    def own_inputs(self) -> list[Tensor]:
        """The inputs that flags are about, which excludes those for variables."""
        return [tensor for tensor in self.graph.inputs if tensor.name not in self.interface.variables]
