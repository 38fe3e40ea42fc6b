"""The flags, and their way into `Options`."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path

from .. import __version__
from ..errors import Error
from ..options import Options
from . import grammar

_EXAMPLES = """examples:
  mo --input_model net.onnx
  mo --input_model net.onnx --input_shape [1,3,224,224] --static_shape
  mo --input_model net.onnx --output_format onnx --output_dir slim
  mo --input_model net.onnx --output_format none --report -
"""


def parse_options(arguments: Sequence[str] | None) -> Options:
    flags = _parser().parse_args(arguments)
    if not flags.input_model:
        raise Error("no model is given", hint="Name one with --input_model, or see mo --help.")
    return Options(
        input_model=Path(flags.input_model),
        output_dir=flags.output_dir,
        model_name=flags.model_name,
        output_formats=flags.output_format,
        report=flags.report,
        input_shapes=() if flags.input_shape is None else grammar.shapes(flags.input_shape),
        static_shape=flags.static_shape,
        compress_to_fp16=flags.compress_to_fp16,
    )


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mo",
        description="Turns an ONNX model into OpenVINO IR, a smaller ONNX model or a shape report.",
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"Version of Model Optimizer is: {__version__}")

    add = parser.add_argument_group("input").add_argument
    add("--input_model", "-m", "-w", metavar="FILE", help="the ONNX model")
    add("--input_shape", metavar="SHAPES", help="one shape per input, such as [1,3,224,224],[?,1..512]")

    add = parser.add_argument_group("output").add_argument
    add("--output_dir", "-o", type=Path, default=Path(), metavar="DIR", help="default: the current folder")
    add("--model_name", "-n", metavar="NAME", help="the stem of the written files; default: that of the input")
    add(
        "--output_format",
        type=grammar.formats,
        default=("ir",),
        metavar="FORMAT",
        help="ir (the default), onnx, ir,onnx or none",
    )
    add("--report", metavar="FILE", help="write every tensor's shape to FILE.json, or as a table with -")

    add = parser.add_argument_group("OpenVINO IR").add_argument
    add("--static_shape", action="store_true", help="fold shape arithmetic; the IR can then not be reshaped")
    add(
        "--compress_to_fp16",
        type=grammar.boolean,
        nargs="?",
        const=True,
        default=True,
        metavar="True|False",
        help="store weights as FP16 where that is safe; default: True",
    )
    return parser
