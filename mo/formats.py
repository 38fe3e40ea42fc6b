"""The tables of formats and devices. Outside a format's own folders, no code compares their names.

Each function is imported on its first call, so a job loads only the formats that it uses.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from .errors import Error

if TYPE_CHECKING:
    from .back.files import Staging
    from .branch import Branch
    from .branch.source import Source
    from .graph import Graph, Target, Tensor
    from .host.runtimes import Runner
    from .request.options import Options
    from .rewrite import Pass, Phase, Rule


def lazy(place: str) -> Callable[..., Any]:
    """Returns a function that imports and calls `module:name`. It can be sent to another process."""
    return partial(_call, *place.split(":"))


def _call(module: str, name: str, *arguments: Any) -> Any:
    return getattr(importlib.import_module(module), name)(*arguments)


def _no_runtime(*arguments: object) -> NoReturn:
    raise Error("--verify has no runtime for this format")


class Reader(NamedTuple):
    title: str
    recognizes: Callable[[Path], bool]  # a file or a folder; the first reader that does is taken
    read: Callable[[Path, Options], Source]  # it raises `WrongFormat` for a file that it cannot parse
    # For --verify: imports the source's runtime, and runs the source from these inputs to the named outputs.
    # Both are called in another process, where the branch's graph has only its inputs and outputs.
    runtime: Callable[[], object] = _no_runtime
    run: Callable[[Branch, list[Tensor], list[str]], Runner] = _no_runtime
    passes: Callable[[], Sequence[Pass]] = list  # they end the front phase with the newest opset's operators
    # Infers a graph of the format's own operators, and translates them to ONNX with the extensions' rules.
    translate: Callable[[Graph, Sequence[Rule]], None] | None = None
    # For a model in memory. A binary file comes as its bytes. Every object is offered, so import no framework here.
    accepts: Callable[[object], bool] = lambda model: False
    read_object: Callable[[Any, Options], Source] | None = None
    objects: str = ""  # how a message names those that it accepts
    flags: tuple[str, ...] = ()  # as a writer's
    # Like `run`, but with the runtime's default settings, if those are not what `run` uses.
    run_by_default: Callable[[Branch, list[Tensor], list[str]], Runner] | None = None


class Defaults(NamedTuple):
    """A runtime's default settings, under which --verify runs a written file too."""

    title: str  # follows the file's name in messages
    run: Callable[[Path, Branch], Runner]
    excuse: str = ""  # why a difference is not the file's fault, if the defaults trade accuracy for speed


class Writer(NamedTuple):
    title: str  # as in "Generated ... model"
    suffix: str
    target: Callable[[Options, int], Target]  # the number is the source's opset
    passes: Callable[[Phase], Sequence[Pass]]  # of the middle or the back phase
    write: Callable[[Branch, Path, Staging], list[Path]]  # the main file comes first
    runtime: Callable[[], object] = _no_runtime  # as a reader's
    run: Callable[[Path, Branch], Runner] = _no_runtime  # the written file; the branch is the source as analysed
    # Like `run`, but without the runtime's fast paths, keyed by a description for messages.
    plain_runs: Mapping[str, Callable[[Path, Branch], Runner]] = {}
    defaults: Defaults | None = None  # if they are not what `run` uses
    without_vnni: Mapping[str, str] = {}  # environment variables that make the runtime ignore VNNI
    # For --verify on a folder: generates with its files, by their stems. Without it, each is verified as a file.
    generate: Callable[..., Runner] | None = None
    prefix: str = ""  # of its files in a checkpoint's folder, where the runtime's loaders look for them
    companions: tuple[str, ...] = ()  # the suffixes of the files that it may write beside the main one
    # The supported flags, as `name` or `name value`. A flag that any writer lists has no effect on the others.
    flags: tuple[str, ...] = ()


class Device(NamedTuple):
    """A device that will run the model. It restricts what a writer may emit, or allows device-specific output."""

    summary: str  # for --help
    formats: tuple[str, ...]  # the writers that it affects
    changes: Mapping[str, Any]  # to the fields of their `Target`
    picks_format: bool = False  # True: it takes only those formats, so they are the default
    refuses: tuple[str, ...] = ()  # flags that it cannot run the result of, as `name` or `name value`
    integers: Callable[[Any], Any] = lambda kernels: kernels  # changes the writer's `IntegerKernels`


def _narrow_device(summary: str, format: str, refuses: str = "", in_integers: str = "", **changes: Any) -> Device:
    """A device with fixed sizes, on which --quantize int8 quantises throughout, and `in_integers` too."""
    return Device(
        summary,
        (format,),
        {"needs_fixed_sizes": True, **changes},
        picks_format=True,
        refuses=("weight_format", "quantize dynamic", refuses),
        integers=lambda kernels: lazy("mo.back.integer_devices:throughout")(kernels, in_integers),
    )


def _limits(check: str) -> dict[str, Any]:
    return {"has_wide_types": False, "node_fault": lazy(f"mo.extensions.back.tflite.devices.{check}")}


DEVICES = {
    "x86-vnni": Device("allow int8 kernels that need VNNI", ("ir", "onnx"), {"int8_saturates": False}),
    "tflite-micro": _narrow_device(
        "TFLite Micro", "tflite", "precision fp16", has_arena=True, **_limits("micro:why_not_in_micro")
    ),
    "ethos-u": _narrow_device(
        "int8 for Vela",
        "tflite",
        "precision fp16",
        "Gelu",
        has_arena=True,
        has_floats=False,
        **_limits("ethos:why_not_on_an_ethos"),
    ),
    "tflite-gpu": _narrow_device("LiteRT's GPU delegate", "tflite", **_limits("gpu:why_not_on_a_gpu"))._replace(
        integers=lambda kernels: kernels  # it computes in floats anyway
    ),
    "npu": _narrow_device(
        "plain ONNX for vendors' toolchains",
        "onnx",
        in_integers="Gelu",
        is_portable=True,
        int8_saturates=False,
        fuses_attention=False,
        rejoins=frozenset(),
    ),
}


def _device_flags(format: str) -> list[str]:
    return [f"device {name}" for name, device in DEVICES.items() if format in device.formats]


READERS = {
    "tflite": Reader(
        "TFLite",
        recognizes=lazy("mo.front.tflite.recognition:is_tflite"),
        read=lazy("mo.front.tflite.source:read_file"),
        passes=lazy("mo.extensions.front.tflite:passes"),
        runtime=lazy("mo.host.runtimes:import_litert"),
        run=lazy("mo.front.tflite.runner:run_source"),
        run_by_default=lazy("mo.front.tflite.runner:run_by_default"),
        translate=lazy("mo.extensions.front.tflite.driver:infer_by_translating"),
        accepts=lazy("mo.front.tflite.recognition:accepts"),
        read_object=lazy("mo.front.tflite.source:read_object"),
        flags=("signature",),
    ),
    "paddle": Reader(
        "Paddle",
        recognizes=lazy("mo.front.paddle.recognition:is_paddle"),
        read=lazy("mo.front.paddle.source:read_model"),
        passes=lazy("mo.extensions.front.paddle:passes"),
        runtime=lazy("mo.front.paddle.runner:import_paddle"),
        run=lazy("mo.front.paddle.runner:run_source"),
        run_by_default=lazy("mo.front.paddle.runner:run_optimized"),
        translate=lazy("mo.extensions.front.paddle.driver:infer_by_translating"),
    ),
    "tensorflow": Reader(
        "TensorFlow",
        recognizes=lazy("mo.front.tensorflow.recognition:is_tensorflow"),
        read=lazy("mo.front.tensorflow.source:read_model"),
        passes=lazy("mo.extensions.front.tensorflow:passes"),
        runtime=lazy("mo.front.tensorflow.runner:import_tensorflow"),
        run=lazy("mo.front.tensorflow.runner:run_source"),
        translate=lazy("mo.extensions.front.tensorflow.driver:infer_by_translating"),
        accepts=lazy("mo.front.tensorflow.recognition:accepts"),
        read_object=lazy("mo.front.tensorflow.objects:read_object"),
        objects="a Keras model, a tf.Module, a GraphDef",
        flags=("signature", "saved_model_tags", "input_model_is_text"),
    ),
    "torch": Reader(
        "PyTorch",
        recognizes=lazy("mo.front.torch.recognition:is_program_file"),
        read=lazy("mo.front.torch.reading:read_file"),
        passes=lazy("mo.extensions.front.torch:passes"),
        runtime=lazy("mo.front.torch.source:import_torch"),
        run=lazy("mo.front.torch.source:run_source"),
        accepts=lazy("mo.front.torch.recognition:accepts"),
        read_object=lazy("mo.front.torch.reading:read_object"),
        objects="a PyTorch module or program",
        flags=("example_input",),
    ),
    "onnx": Reader(
        "ONNX",
        recognizes=lambda path: not path.is_dir(),  # last, since its files have neither a signature nor one suffix
        read=lazy("mo.front.onnx.source:read_file"),
        passes=lazy("mo.extensions.front.onnx:passes"),
        runtime=lazy("mo.host.runtimes:import_onnxruntime"),
        run=lazy("mo.front.onnx.runner:run_source"),
        run_by_default=lazy("mo.front.onnx.runner:run_optimized"),
        accepts=lazy("mo.front.onnx.source:accepts"),
        read_object=lazy("mo.front.onnx.source:read_object"),
        objects="a ModelProto",
    ),
}

_SMALLER_WEIGHTS = "precision fp16", "weight_format", "group_size", "keep_precision", "quantize"

WRITERS = {
    "ir": Writer(
        "IR version 11",
        ".xml",
        target=lazy("mo.back.ir:target"),
        passes=lazy("mo.extensions.back.ir:passes"),
        write=lazy("mo.back.ir.writer:write_ir"),
        runtime=lazy("mo.host.runtimes:import_openvino"),
        run=lazy("mo.back.ir.runner:run_ir"),
        plain_runs={
            "when OpenVINO fuses none of its layers": lazy("mo.back.ir.runner:run_unfused"),
            "in OpenVINO's own reference code": lazy("mo.back.ir.runner:run_reference_code"),
        },
        defaults=Defaults(
            "with OpenVINO's defaults",
            lazy("mo.back.ir.runner:run_by_default"),
            "the defaults round to 16 or 8 bits here; docs/verify.md has the settings that do not",
        ),
        without_vnni={"ONEDNN_MAX_CPU_ISA": "AVX2"},
        generate=lazy("mo.bundle.generation:with_states"),
        prefix="openvino_",
        companions=(".bin",),
        flags=(
            *_SMALLER_WEIGHTS,
            "precision fp32",
            *_device_flags("ir"),
            "compress_to_fp16",
            "static_shape",
            "stateful",
            "transform",
        ),
    ),
    "onnx": Writer(
        "ONNX",
        ".onnx",
        target=lazy("mo.back.onnx:target"),
        passes=lazy("mo.extensions.back.onnx:passes"),
        write=lazy("mo.back.onnx.file:write_onnx"),
        runtime=lazy("mo.host.runtimes:import_onnxruntime"),
        run=lazy("mo.back.onnx.runner:run_onnx"),
        defaults=Defaults("with ONNX Runtime's optimiser", lazy("mo.back.onnx.runner:run_optimized")),
        generate=lazy("mo.bundle.generation:with_pasts"),
        companions=(".onnx.data",),
        flags=(*_SMALLER_WEIGHTS, *_device_flags("onnx"), "opset"),
    ),
    "tflite": Writer(
        "TFLite",
        ".tflite",
        target=lazy("mo.back.tflite:target"),
        passes=lazy("mo.extensions.back.tflite:passes"),
        write=lazy("mo.back.tflite.writer:write_tflite"),
        runtime=lazy("mo.host.runtimes:import_litert"),
        run=lazy("mo.back.tflite.runner:run_tflite"),
        plain_runs={"in LiteRT without XNNPACK": lazy("mo.back.tflite.runner:run_without_delegates")},
        flags=(*_SMALLER_WEIGHTS, *_device_flags("tflite"), "precision fp32", "c_array"),
    ),
}
DEFAULT_WRITER = "ir"


def target_of(format: str, options: Options, source_opset: int) -> Target:
    """The writer's `Target`, on the device that the options name."""
    target, device = WRITERS[format].target(options, source_opset), DEVICES.get(options.device or "")
    target = replace(target, is_calibrated=options.quantize == "int8")
    if device is None or format not in device.formats:
        return target
    return replace(replace(target, integers=device.integers(target.integers)), **device.changes)


def devices_with(field: str, value: object) -> list[str]:
    """Lists the devices that only set a `Target` field to this value, so that a pass can suggest them."""
    return [name for name, device in DEVICES.items() if device.changes == {field: value}]


def supported_sources(conjunction: str = "and") -> str:
    """Lists the input formats for a message, as in "ONNX and Paddle"."""
    *others, last = sorted(reader.title for reader in READERS.values())
    return f"{', '.join(others)} {conjunction} {last}"
