"""The `mo` command."""

import os
import sys
from collections.abc import Sequence

from ..errors import Error
from ..host.collector import collector_for_a_command, reuse_freed_memory
from ..host.deferring import defer_onnx
from ..host.terminal import complain
from ..request.grammar import WrongCall
from ..request.reading import make_options
from .arguments import parse_arguments

_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0 on success, 1 for an error in the model or the files, and 2 for a usage error."""
    is_debugging = False
    try:
        with collector_for_a_command():
            given = parse_arguments(arguments)
            options = make_options(given)
            is_debugging = options.log_level in ("DEBUG", "NOTSET")
            if not given.get("input_model") and not options.list_passes:
                raise Error("no model is given", hint="Name one, as in mo net.onnx, or see mo --help.")
            # numpy would start a thread per core, which takes longer than the few products that we compute.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
            defer_onnx()
            # Imported only now, so that --help and a wrong call do not wait for numpy and onnx.
            from .command import run

            reuse_freed_memory()
            run(options, given)
            sys.stdout.flush()
    except Error as error:
        if is_debugging:
            from traceback import format_exception

            complain("DEBUG", "".join(format_exception(error)).rstrip())
        complain("ERROR", str(error))
        return 2 if isinstance(error, WrongCall) else 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # as under `mo ... | head`; Python would report it again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    return 0
