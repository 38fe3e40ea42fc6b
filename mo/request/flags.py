"""The table of flags. A row here and a field of `Options` make a flag, its line of --help and a keyword of the API."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..formats import DEFAULT_WRITER, DEVICES, WRITERS
from . import classic, grammar, input_grammar, layout_grammar

BOOLEAN = "True|False"  # as a metavar: the bare flag means True
SWITCH = ""  # as a metavar: the flag takes no value

_LOG_LEVELS = ("CRITICAL", "ERROR", "WARN", "WARNING", "INFO", "DEBUG", "NOTSET")


class Flag(NamedTuple):
    name: str
    metavar: str
    read: Callable[[Any], Any]  # from the command line's text, or the API's value, to the field; it raises `Error`
    help: str  # empty: it takes Python objects, so --help leaves it out
    aliases: tuple[str, ...] = ()
    field: str = ""  # of `Options`, where its name is not the flag's
    is_keyword: bool = True  # False: it is about files or the terminal, so the API lacks it
    needs_output: bool = False  # it is about every written model. Each writer lists the flags that only some honour.


GROUPS: dict[str, list[Flag]] = {
    "source": [
        Flag("input_model", "FILE", grammar.path, "the same as MODEL", ("-m", "-w"), is_keyword=False),
        Flag("task", "NAME", str, "a checkpoint's task, as optimum names it; default: from its config"),
        Flag("signature", "NAME", str, "a SavedModel's or a TFLite file's signature; default: serving_default"),
        Flag("saved_model_tags", "TAGS", grammar.names, "a SavedModel's graph; default: serve"),
        Flag("input_model_is_text", SWITCH, grammar.boolean, "read a TensorFlow graph as text"),
        Flag("example_input", "TENSORS", grammar.example, ""),
    ],
    "output": [
        Flag(
            "output_format",
            "FORMAT",
            grammar.formats,
            f"any of {','.join(WRITERS)}, or none; default: {DEFAULT_WRITER}",
            field="output_formats",
        ),
        Flag(
            "output_dir",
            "DIR",
            grammar.path,
            "default: the current folder",
            ("-o",),
            is_keyword=False,
            needs_output=True,
        ),
        Flag("model_name", "NAME", str, "the stem of the written files", ("-n",), needs_output=True),
    ],
    "input sizes": [
        Flag("input_shape", "SHAPES", grammar.shapes, "one per input: [1,3,224,224],[?,1..512]", field="input_shapes"),
        Flag("dim", "SIZES", grammar.named_sizes, "fix or bound by name: batch=1,seq=1..512", field="dims"),
        Flag("batch", "N", grammar.batch, "the batch size of every input", ("-b",)),
        Flag("dynamic_batch", SWITCH, grammar.boolean, "make a batch-1 model take any batch size"),
        Flag("shared_inputs", "INPUTS", grammar.names, "inputs that --dynamic_batch does not batch"),
    ],
    "cutting and freezing": [
        Flag("input", "TENSORS", input_grammar.inputs, "begin at these: name[shape]{type}->value", field="inputs"),
        Flag("output", "TENSORS", grammar.names, "end at these tensors or nodes", field="outputs"),
        Flag("rename", "NAMES", grammar.renames, "rename inputs and outputs: old=new,...", needs_output=True),
        Flag(
            "freeze_placeholder_with_value",
            "VALUES",
            input_grammar.frozen_inputs,
            "make inputs constant: 'k->2.5,v->[1 2 3]'",
            field="frozen_inputs",
        ),
    ],
    "preprocessing and layout": [
        Flag("mean_values", "VALUES", grammar.channel_values, "subtract per channel: [1,2,3] or x[1,2,3]", ("-ms",)),
        Flag("scale_values", "VALUES", grammar.channel_values, "then divide per channel"),
        Flag("scale", "NUMBER", grammar.scale, "and by one number", ("-s",)),
        Flag("reverse_input_channels", BOOLEAN, grammar.boolean, "swap RGB and BGR"),
        Flag(
            "resize",
            "HOW",
            grammar.choice("stretch", "letterbox", "crop"),
            "take a picture of any size: stretch, letterbox or crop",
        ),
        Flag("layout", "LAYOUTS", layout_grammar.layouts, "name or change: nchw, 'x(nhwc->nchw),y(nc)'"),
        Flag("source_layout", "LAYOUTS", layout_grammar.source_layouts, "the layouts in the source model"),
        Flag("target_layout", "LAYOUTS", layout_grammar.target_layouts, "the layouts in the written model"),
    ],
    "smaller weights": [
        Flag(
            "precision",
            "fp16|fp32",
            grammar.choice("fp16", "fp32"),
            "fp16: FP16 weights, and in ONNX FP16 arithmetic; fp32: compute float64 in float32",
        ),
        Flag("weight_format", "int8|int4", grammar.choice("int8", "int4"), "store matrices and filters as integers"),
        Flag(
            "group_size",
            "N",
            grammar.group_size,
            "int4 weights that share a scale; default: 128, or 64 in a stateless IR",
        ),
        Flag("keep_precision", "NAMES", grammar.names, "do not compress these weights or nodes"),
    ],
    "quantisation": [
        Flag(
            "quantize",
            "int8|dynamic",
            grammar.choice("int8", "dynamic"),
            "compute on integers; int8 is calibrated on samples, and dynamic needs none",
        ),
        Flag(
            "calibration_data",
            "PATH",
            grammar.samples,
            "real inputs: an .npz file, or a folder of those or of pictures",
            needs_output=True,
        ),
        Flag("max_error", "PERCENT", grammar.percentage, "keep just enough layers in floats to meet this error"),
    ],
    "devices": [
        Flag(
            "device",
            "DEVICE",
            grammar.choice(*DEVICES),
            "; ".join(f"{name}: {x.summary}" for name, x in DEVICES.items()),
        ),
        Flag(
            "io_type",
            "int8|uint8",
            grammar.choice("int8", "uint8"),
            "give a quantised model integer inputs and outputs",
            needs_output=True,
        ),
        Flag("c_array", SWITCH, grammar.boolean, "also write a TFLite file as a C source and header"),
    ],
    "ONNX": [Flag("opset", "N", grammar.opset, "from 11 to the newest; default: the source's")],
    "OpenVINO IR": [
        Flag(
            "compress_to_fp16",
            BOOLEAN,
            grammar.boolean,
            "round large weights to FP16; False: FP32 even where 16 bits are exact",
        ),
        Flag("static_shape", SWITCH, grammar.boolean, "fold shape arithmetic, and give up reshaping"),
        Flag("stateful", SWITCH, grammar.boolean, "keep a decoder's cache or a state inside the IR"),
        Flag(
            "transform",
            "TRANSFORM",
            classic.states,
            "name the states: \"MakeStateful[param_res_names={'in':'out'}]\"",
            field="states",
        ),
    ],
    "reports": [
        Flag("report", "FILE", str, "write shapes and costs to .html, .json or .txt; - prints them", is_keyword=False),
        Flag("explain", "TENSORS", grammar.names, "trace the origin of these tensors' sizes", is_keyword=False),
    ],
    "verification": [
        Flag("verify", SWITCH, grammar.boolean, "compare with the source, and find any fault", is_keyword=False),
        Flag("verify_inputs", "PATH", grammar.path, "verify on real inputs, as --calibration_data", is_keyword=False),
        Flag(
            "output_kind",
            "KINDS",
            grammar.output_kinds,
            "how outputs are judged: y=logits,z=embedding",
            field="output_kinds",
        ),
    ],
    "passes and extensions": [
        Flag("list_passes", SWITCH, grammar.boolean, "print the passes and rules in their order", is_keyword=False),
        Flag("skip", "NAMES", grammar.names, "leave out these passes or rules"),
        Flag("dump_after", "PASSES", grammar.names, "write the graph after these passes, for Netron", is_keyword=False),
        Flag("extensions", "DIRS", grammar.paths, "load your own operators, rules and passes"),
    ],
    "messages": [
        Flag("silent", BOOLEAN, grammar.boolean, "False adds versions, times and memory"),
        Flag(
            "log_level",
            "LEVEL",
            grammar.choice(*_LOG_LEVELS),
            "DEBUG adds tracebacks; with --silent False, INFO times each pass",
        ),
        Flag("progress", BOOLEAN, grammar.boolean, "show the progress bar at once"),
        Flag("stream_output", BOOLEAN, grammar.boolean, "with --progress, a line per step"),
    ],
}

# Where one of these is given twice, the lists add up.
LISTS = frozenset(
    """output_format input_shape dim input output freeze_placeholder_with_value mean_values scale_values layout
    source_layout target_layout shared_inputs keep_precision transform explain skip dump_after extensions
    rename output_kind""".split()  # noqa: SIM905
)

FLAGS = {flag.name: flag for group in GROUPS.values() for flag in group}
