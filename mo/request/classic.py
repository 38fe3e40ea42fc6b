"""What scripts written for the classic Model Optimizer may pass, beyond the flags that we have too."""

import re
from collections.abc import Mapping
from typing import Any

from ..errors import Error
from ..errors.hints import did_you_mean
from ..formats import READERS, supported_sources
from . import grammar

# Those of its last release.
CLASSIC_FLAGS = (
    *("input_model", "output_dir", "model_name", "input", "output", "input_shape", "batch", "mean_values"),
    *("scale_values", "scale", "reverse_input_channels", "layout", "source_layout", "target_layout"),
    *("compress_to_fp16", "static_shape", "freeze_placeholder_with_value", "extensions", "transform"),
    *("transformations_config", "framework", "use_legacy_frontend", "use_new_frontend", "silent", "log_level"),
    *("progress", "stream_output", "share_weights", "version", "help"),
)

_TUNING = "the results do not depend on how the model is optimised, and --skip leaves out a pass"
_VERSION = "the IR is always of version 11"

# Flags that change nothing, each with the reason that its warning gives, if it gets one.
_IDLE = {
    **dict.fromkeys(("keep_shape_ops", "disable_nhwc_to_nchw", "share_weights"), ""),
    **dict.fromkeys(("use_legacy_frontend", "use_new_frontend"), ""),
    **dict.fromkeys(("disable_fusing", "disable_gfusing", "finegrain_fusing", "disable_resnet_optimization"), _TUNING),
    **dict.fromkeys(("enable_concat_optimization", "disable_weights_compression"), _TUNING),
    **dict.fromkeys(("generate_deprecated_IR_V2", "generate_deprecated_IR_V7"), _VERSION),
    **dict.fromkeys(("generate_experimental_IR_V10", "legacy_ir_generation"), _VERSION),
    "move_to_preprocess": "the mean stays in the graph",
}

RETIRED_WITH_A_VALUE = ("data_type", "finegrain_fusing", "framework", "transformations_config", "saved_model_dir")
RETIRED_FLAGS = tuple(dict.fromkeys((*RETIRED_WITH_A_VALUE, *_IDLE, "steps")))

_FLAGS_BY_FRAMEWORK = {
    "TensorFlow": """input_checkpoint input_meta_graph
        tensorflow_custom_operations_config_update tensorflow_use_custom_operations_config tensorboard_logdir
        tensorflow_object_detection_api_pipeline_config tensorflow_custom_layer_libraries""",
    "Caffe": """input_proto caffe_parser_path k mean_file mean_file_offsets disable_omitting_optional
        enable_flattening_nested_params""",
    "MXNet": """input_symbol nd_prefix_name pretrained_model_name save_params_from_nd legacy_mxnet_model
        enable_ssd_gluoncv""",
    "Kaldi": "counts remove_output_softmax remove_memory",
    "in-memory Paddle": "example_output",
}
FOREIGN_FLAGS = {name: framework for framework, names in _FLAGS_BY_FRAMEWORK.items() for name in names.split()}
FOREIGN_ALIASES = {"input_proto": ("-d",), "k": ("-k",), "mean_file": ("-mf",), "mean_file_offsets": ("-mo",)}

_PRECISIONS = {"FP16": True, "half": True, "FP32": False, "float": False}
_LEFT_OUT_TRANSFORMS = {
    "Pruning": "Prune the model with NNCF before exporting it.",
    "LowLatency2": "Use MakeStateful, or openvino.passes.LowLatency2 on the IR.",
}


def modernize(given: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Translates classic flags to current ones, and returns them with any warnings."""
    _refuse_what_is_left_out(given)
    flags = {name: value for name, value in given.items() if name not in RETIRED_FLAGS}
    if "data_type" in given:
        compresses = _PRECISIONS[grammar.choice(*_PRECISIONS)(given["data_type"])]
        if grammar.boolean(flags.setdefault("compress_to_fp16", compresses)) != compresses:
            raise Error(f"--data_type {given['data_type']} contradicts --compress_to_fp16 {not compresses}")
    if given.get("steps"):
        flags["progress"] = True
    if given.get("use_legacy_frontend") and given.get("use_new_frontend"):
        raise Error("--use_legacy_frontend and --use_new_frontend cannot be given together", hint="Neither is needed.")
    by_reason: dict[str, list[str]] = {}
    for name, reason in _IDLE.items():
        if reason and given.get(name):
            by_reason.setdefault(reason, []).append(f"--{name}")
    return flags, [f"Ignoring {', '.join(names)}: {reason}." for reason, names in by_reason.items()]


def _refuse_what_is_left_out(given: Mapping[str, Any]) -> None:
    supported = f"only {supported_sources()} files are supported"
    for name, framework in FOREIGN_FLAGS.items():
        if name in given and framework == "TensorFlow":
            hint = "Convert a SavedModel or a frozen graph, and translate custom operators in --extensions."
            raise Error(f"--{name} is not supported", hint=hint)
        if name in given:
            hint = "Export the model to ONNX, and convert that file."
            raise Error(f"--{name} is for {framework} models, and {supported}", hint=hint)
    if str(given.get("framework", "onnx")).lower() not in (*READERS, "tf"):
        hint = "Export the model to ONNX, and convert that file."
        raise Error(f"--framework is '{given['framework']}', and {supported}", hint=hint)
    if "transformations_config" in given:
        hint = "Write the replacement as a rule or a pass, and load it with --extensions."
        raise Error("--transformations_config is not supported", hint=hint)


def states(value: Any) -> dict[str, str]:
    """From `MakeStateful[param_res_names={'in':'out'}]`, the output that feeds each input."""
    is_one = isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], Mapping)
    pairs: dict[str, str] = {}
    for item in [value] if is_one else [] if value == "" else grammar.items(value):
        name, arguments = item if isinstance(item, tuple | list) and len(item) == 2 else _transform(str(item))
        if name != "MakeStateful":
            hint = _LEFT_OUT_TRANSFORMS.get(str(name)) or did_you_mean(str(name), ["MakeStateful"])
            raise Error(f"the transform '{name}' is not supported", hint=hint or "The only one is MakeStateful.")
        found = arguments.get("param_res_names") if isinstance(arguments, Mapping) and len(arguments) == 1 else None
        if not (
            found and isinstance(found, Mapping) and all(isinstance(end, str) for end in (*found, *found.values()))
        ):
            hint = "Write \"MakeStateful[param_res_names={'past':'present'}]\", with all of its quotes."
            raise Error("MakeStateful needs pairs of an input's and an output's name", hint=hint)
        pairs |= found
    return pairs


def _transform(text: str) -> tuple[str, dict[str, Any]]:
    name, _, rest = text.partition("[")
    pair = rf"\s*+({grammar.QUOTED})\s*:\s*({grammar.QUOTED})\s*+"
    match = re.fullmatch(rf"\s*(\w+)\s*=\s*\{{((?:{pair},?)+)\}}\s*\]", rest)
    if match is None:
        return name.strip(), {}
    return name.strip(), {match[1]: {key[1:-1]: value[1:-1] for key, value in re.findall(pair, match[2])}}
