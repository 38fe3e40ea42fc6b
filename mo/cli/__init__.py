"""The `mo` command."""

import gc
import sys
from collections.abc import Sequence

from ..errors import Error
from ..terminal import printable
from .arguments import parse_arguments
from .grammar import WrongCall
from .request import make_options

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Exits with 0 on success, 1 for a fault in the model or the files, and 2 for a wrong call."""
    was_collecting = gc.isenabled()
    gc.disable()  # a conversion makes many objects that last, and hardly any garbage
    try:
        _run(arguments)
    except Error as error:
        _say("ERROR", str(error))
        return 2 if isinstance(error, WrongCall) else 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        if was_collecting:
            gc.enable()
    return 0


def _run(arguments: Sequence[str] | None) -> None:
    given = parse_arguments(arguments)
    options = make_options(given)
    if not given.get("input_model"):
        raise Error("no model is given", hint="Name one, as in mo net.onnx, or see mo --help.")
    # Imported only now, so that --help and a wrong call do not wait for numpy and onnx.
    from ..pipeline import convert
    from ..report import render_text

    outcome = convert(options)
    for warning in outcome.warnings:
        _say("WARNING", warning)
    if outcome.report is not None and options.report == "-":
        print(render_text(outcome.report))
    for format, paths in outcome.files.items():
        print(f"[ SUCCESS ] Generated {'IR version 11' if format == 'ir' else 'ONNX'} model.")
        for path in paths:
            print(f"[ SUCCESS ] {path.suffix[1:].upper()} file: {printable(str(path.absolute()))}")


def _say(level: str, message: str) -> None:
    for line in message.split("\n"):
        print(f"[ {level} ]  {printable(line)}", file=sys.stderr)
