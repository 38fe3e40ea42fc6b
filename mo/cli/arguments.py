"""Parses a command line into the text given for each flag."""

import os
import sys
from argparse import SUPPRESS, Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from .. import __version__
from ..errors.hints import did_you_mean
from ..host.terminal import complain, printable
from ..request.classic import CLASSIC_FLAGS, FOREIGN_ALIASES, FOREIGN_FLAGS, RETIRED_FLAGS, RETIRED_WITH_A_VALUE
from ..request.flags import BOOLEAN, FLAGS, GROUPS, LISTS, SWITCH

_EXAMPLES = """examples:
  mo net.onnx --dim batch=1,seq=1..512 --verify
  mo saved_model_folder --output_format onnx --opset 13 --output_dir slim
  mo paddle_folder --output_format tflite --layout 'x(nchw->nhwc)'
  mo net.onnx --quantize int8 --calibration_data photos/ --scale 255
  mo net.onnx --device tflite-micro --input_shape [1,3,96,96] --c_array
  mo hf://openai/whisper-tiny --output_dir whisper
  mo decoder.onnx --stateful --weight_format int4
  mo net.onnx --output conv5 --mean_values [124,116,104] --scale 255
  mo net.onnx --output_format none --report net.html
"""


class _Repeatable(Action):
    def __call__(self, parser: ArgumentParser, given: Namespace, value: Any, option_string: str | None = None) -> None:
        earlier = getattr(given, self.dest, value)
        if str(earlier) != str(value):  # a bare flag is True
            nothing = "none" if self.dest == "output_format" else ""
            if self.dest in LISTS and nothing not in (earlier, value):
                value = f"{earlier},{value}"
            else:
                complain("WARNING", f"--{self.dest} is given twice, and '{value}' takes the place of '{earlier}'.")
        setattr(given, self.dest, value)


def parse_arguments(arguments: Sequence[str] | None) -> dict[str, Any]:
    """Returns the given flags by name. A usage error exits with 2."""
    parser = _parser()
    given = vars(parser.parse_args(list(_spelt_out(parser, sys.argv[1:] if arguments is None else arguments))))
    if "model" in given:
        if "input_model" in given:
            hint = "Put quotes around a value with spaces in it."
            parser.error(f"'{printable(given['model'])}' belongs to no flag. {hint}")
        given["input_model"] = given.pop("model")
    if "saved_model_dir" in given:
        if "input_model" in given:
            parser.error("--saved_model_dir names the model, and so does another argument")
        given["input_model"] = given.pop("saved_model_dir")
    return given


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="mo",
        usage="mo MODEL [flags]",
        description="Turns a trained model into OpenVINO IR, ONNX, TFLite or a shape report.",
        epilog=_EXAMPLES,
        formatter_class=partial(RawDescriptionHelpFormatter, max_help_position=30),
        argument_default=SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument(
        "model",
        nargs="?",
        metavar="MODEL",
        help="an ONNX, TFLite, .pt2 or TensorFlow .pb file; a SavedModel, a Paddle model or a checkpoint's folder; "
        "or hf://NAME",
    )
    parser.add_argument("--version", action="version", version=f"Version of Model Optimizer is: {__version__}")
    for title, flags in GROUPS.items():
        group = parser.add_argument_group(title)
        for flag in flags:
            group.add_argument(f"--{flag.name}", *flag.aliases, help=flag.help or SUPPRESS, **_value_form(flag.metavar))
    for name in RETIRED_FLAGS:
        metavar = "VALUE" if name in RETIRED_WITH_A_VALUE else BOOLEAN if name == "share_weights" else SWITCH
        parser.add_argument(f"--{name}", help=SUPPRESS, **_value_form(metavar))
    for name in FOREIGN_FLAGS:
        parser.add_argument(f"--{name}", *FOREIGN_ALIASES.get(name, ()), help=SUPPRESS, nargs="?")
    return parser


def _value_form(metavar: str) -> dict[str, Any]:
    if metavar == SWITCH:
        return {"action": "store_true"}
    return {"metavar": metavar, "action": _Repeatable} | ({"nargs": "?", "const": True} if metavar == BOOLEAN else {})


def _spelt_out(parser: ArgumentParser, words: Sequence[str]) -> Iterator[str]:
    for position, word in enumerate(words):
        if word == "--":
            yield from words[position:]
            return
        if not word.startswith("--"):
            yield word
            continue
        prefix, equals, value = word[2:].partition("=")
        name = _flag_named(parser, prefix)
        is_bare_boolean = not equals and name in FLAGS and FLAGS[name].metavar == BOOLEAN
        if is_bare_boolean and any(map(_is_model, words[position + 1 : position + 2])):
            equals, value = "=", "True"
        yield f"--{name}{equals}{value}"


def _is_model(word: str) -> bool:
    return word.lower() not in ("true", "false") and (
        word.endswith(".onnx") or word.startswith("hf://") or os.path.exists(word)
    )


def _flag_named(parser: ArgumentParser, prefix: str) -> str:
    """Expands an abbreviated flag. Classic flags take priority, since old scripts may abbreviate them."""
    ours = ("help", "version", *FLAGS)
    if prefix in (*ours, *RETIRED_FLAGS, *FOREIGN_FLAGS):
        return prefix
    for names in CLASSIC_FLAGS, RETIRED_FLAGS, ours, FOREIGN_FLAGS:
        matches = [name for name in names if name.startswith(prefix)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            parser.error(f"--{prefix} is ambiguous: it could be {', '.join(f'--{name}' for name in matches)}")
    hint = did_you_mean(f"--{prefix}", [f"--{name}" for name in ours]) or "See mo --help."
    parser.error(f"there is no flag --{printable(prefix)}. {hint}")
