"""Builds `Options` from command-line flags or API keywords."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from ..errors import Error
from ..formats import DEVICES, WRITERS
from .classic import modernize
from .flags import FLAGS
from .options import ChannelValues, Options

# Pairs of flags that cannot be given together.
_EXCLUSIVE = [
    ("batch", "input_shape"),
    ("layout", "source_layout"),
    ("layout", "target_layout"),
    ("quantize", "weight_format"),
]


def make_options(given: Mapping[str, Any]) -> Options:
    given, warnings = modernize(given)
    for first, second in _EXCLUSIVE:
        if first in given and second in given:
            raise Error(f"--{first} and --{second} cannot be given together")
    values = {name: _read(name, value) for name, value in given.items()}
    options = Options(**{FLAGS[name].field or name: value for name, value in values.items()})
    options = _for_the_device(options, values)
    for name in "batch", "input_shape":
        if name in given and any(item.shape is not None and item.value is None for item in options.inputs):
            raise Error(f"--{name} cannot be given together with shapes in --input")
    require_states(options, options.output_formats)
    if options.wants_verification and not options.output_formats:
        raise Error("--verify has no model to check under --output_format none")
    if options.shared_inputs and not options.dynamic_batch:
        raise Error("--shared_inputs means nothing without --dynamic_batch")
    if options.wants_fp16:
        if options.compress_to_fp16 is False:
            raise Error("--precision fp16 contradicts --compress_to_fp16 False")
        options = replace(options, compress_to_fp16=True)
    if options.group_size and options.weight_format != "int4":
        raise Error("--group_size means nothing without --weight_format int4")
    _check_calibration(options)
    if options.scale is not None and 0 < options.scale < 1:
        warnings.append(f"The inputs are divided by --scale, so {options.scale} makes them larger.")
    if options.scale_values and (options.scale or 0) > 100 and _are_fractions(options.mean_values):
        warnings.append("The mean is subtracted before --scale divides, so it may need to be that much larger.")
    asking = {name: value for name, value in values.items() if name == "calibration_data" or value}
    return replace(options, warnings=tuple(warnings), given=asking)


def _for_the_device(options: Options, values: Mapping[str, Any]) -> Options:
    """Lets the device pick the format, and refuses the flags whose result it cannot run."""
    device = DEVICES.get(options.device or "")
    if device is None or not device.picks_format:
        return options
    for name, value in values.items():
        if flag := next((flag for flag in (name, f"{name} {value}") if flag in device.refuses), None):
            hint = "--quantize int8 makes the weights smaller there."
            raise Error(f"--device {options.device} has no kernels for the weights of --{flag}", hint=hint)
    if not device.changes.get("has_floats", True):
        quantize = "int8" if options.calibration_data is not None else options.quantize
        options = replace(options, quantize=quantize, io_type=options.io_type or "int8")
    if "output_format" not in values:
        return replace(options, output_formats=device.formats)
    if options.output_formats and set(options.output_formats).isdisjoint(device.formats):
        wanted = " or ".join(device.formats)
        raise Error(f"--device {options.device} takes only {wanted} files", hint="Leave --output_format out.")
    return options


def _check_calibration(options: Options) -> None:
    has_data = options.calibration_data is not None
    if options.quantize == "int8" and not has_data:
        hint = (
            "Give some dozens of real inputs, as an .npz file or a folder of pictures. --quantize dynamic needs none."
        )
        raise Error("--quantize int8 needs --calibration_data", hint=hint)
    if has_data and options.quantize != "int8" and options.weight_format is None:
        raise Error("--calibration_data means nothing without --quantize int8 or --weight_format")
    if options.max_error is not None and options.quantize != "int8":
        raise Error("--max_error means nothing without --quantize int8")


def _are_fractions(groups: tuple[ChannelValues, ...]) -> bool:
    return 0 < max((abs(value) for group in groups for value in group.values), default=0) <= 1


def require_states(options: Options, formats: Collection[str]) -> None:
    """Rejects states for formats without them. A warning is not enough, since states change how a model is called."""
    if options.wants_states and not any("stateful" in WRITERS[format].flags for format in formats):
        flag = "--stateful" if options.stateful else "--transform MakeStateful"
        hint = "Leave it out, and feed each call's present outputs to the next as its past."
        raise Error(f"{flag} is for OpenVINO IR only, since mo writes states in no other format", hint=hint)


def _read(name: str, value: Any) -> Any:
    try:
        return FLAGS[name].read(value)
    except Error as error:
        raise type(error)(f"--{name}: {error.cause}", hint=error.hint) from None
