"""What the user asked for, whether on the command line or not."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from ..formats import DEFAULT_WRITER
from .layouts import PortLayout

GivenSize: TypeAlias = int | range
GivenShape: TypeAlias = tuple[GivenSize | None, ...]  # None for any size


class InputCutInfo(NamedTuple):
    """One item of --input. Within `Options`, the shape is a `GivenShape` and the type is numpy's name for it."""

    name: str | None = None
    shape: Any = None
    type: Any = None
    value: Any = None


class Example(NamedTuple):
    """Wraps a framework's tensors, which have no truth value."""

    arguments: Any


class ChannelValues(NamedTuple):
    name: str | None  # of the input; None: the groups go by position
    values: tuple[float, ...]


@dataclass(frozen=True, eq=False, repr=False)  # each generated method slows the start
class Options:
    """One field per flag of flags.py, in its groups, with the flag's default."""

    input_model: Path = Path("model.onnx")  # the default names a model that is given in memory
    task: str | None = None
    signature: str | None = None
    saved_model_tags: tuple[str, ...] = ()
    input_model_is_text: bool = False
    example_input: Example | None = None

    output_formats: tuple[str, ...] = (DEFAULT_WRITER,)
    output_dir: Path = Path()
    model_name: str | None = None

    input_shapes: tuple[GivenShape, ...] | dict[str, GivenShape] = ()
    batch: int | None = None
    dims: Mapping[str, GivenSize] = field(default_factory=dict)
    dynamic_batch: bool = False
    shared_inputs: tuple[str, ...] = ()
    keeps_one_sample: bool = False  # internal: to find the model that --dynamic_batch starts from
    opens_static_sizes: bool = False  # internal: to find which sizes follow from the static ones
    leaves_given_sizes_open: bool = False  # internal: to find which other sizes would work

    inputs: tuple[InputCutInfo, ...] = ()
    outputs: tuple[str, ...] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    frozen_inputs: tuple[InputCutInfo, ...] = ()

    mean_values: tuple[ChannelValues, ...] = ()
    scale_values: tuple[ChannelValues, ...] = ()
    scale: float | None = None
    reverse_input_channels: bool = False
    resize: str | None = None
    layout: tuple[PortLayout, ...] = ()
    source_layout: tuple[PortLayout, ...] = ()
    target_layout: tuple[PortLayout, ...] = ()

    precision: str | None = None
    weight_format: str | None = None
    group_size: int | None = None
    keep_precision: tuple[str, ...] = ()

    quantize: str | None = None
    calibration_data: Any = None  # what `mo.samples.Samples` takes
    max_error: float | None = None
    float_steps: int | None = None  # internal: how many groups of layers stay in floats, as --max_error tries them

    device: str | None = None
    io_type: str | None = None
    c_array: bool = False

    opset: int | None = None

    compress_to_fp16: bool | None = None  # None: 16 bits only where they are exact; False: not even there
    static_shape: bool = False
    stateful: bool = False
    held_inputs: tuple[str, ...] = ()  # internal: they stay the same until the states are reset, as an encoder's result
    states: Mapping[str, str] = field(default_factory=dict)  # the output that feeds each input

    report: str | None = None  # a path, or "-" for the terminal
    explain: tuple[str, ...] = ()
    is_reported: bool = False  # internal: the caller of the API may ask for a report later

    verify: bool = False
    verify_inputs: Path | None = None
    output_kinds: tuple[tuple[str, str], ...] = ()  # an output's name, empty for all, and its kind

    extensions: tuple[Path, ...] = ()
    skip: tuple[str, ...] = ()
    dump_after: tuple[str, ...] = ()
    list_passes: bool = False

    silent: bool = True
    log_level: str = "ERROR"
    progress: bool = False
    stream_output: bool = False
    warnings: tuple[str, ...] = ()  # about the flags themselves
    given: Mapping[str, Any] = field(default_factory=dict)  # each flag that asks for something

    @property
    def stem(self) -> str:
        return self.model_name or self.input_model.stem

    @property
    def wants_fp16(self) -> bool:
        return self.precision == "fp16"

    @property
    def wants_states(self) -> bool:
        return self.stateful or bool(self.states)

    @property
    def wants_verification(self) -> bool:
        return self.verify or self.verify_inputs is not None

    @property
    def wants_report(self) -> bool:
        return self.is_reported or self.report is not None
