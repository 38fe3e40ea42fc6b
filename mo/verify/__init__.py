"""--verify: runs the source and each written model on the same inputs, and compares what they give."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import Error
from ..graph import Graph
from ..options import Format
from ..pipeline import Conversion
from ..runtimes import import_onnxruntime, import_openvino
from ..terminal import say
from .difference import Difference, difference, random_outputs, tolerance
from .feeds import made_up_feeds, stored_feed
from .reference import Reference
from .runners import Feed, RunFailed, run_ir, run_onnx


def require_runtimes(formats: Iterable[Format]) -> None:
    import_onnxruntime()
    if "ir" in formats:
        import_openvino()


def verify(conversion: Conversion, files: Mapping[Format, Path]) -> None:
    """Prints the largest difference of each output, and raises `Error` if one is too large."""
    graph = conversion.analysed
    runs = list(_source_runs(graph))
    say(f"Verifying at {_shapes(feed)}" for feed, _ in runs)
    random, failed = random_outputs(graph), []
    for format, path in files.items():
        limit = tolerance(graph, format)
        for name, worst in _largest_differences(graph, format, path, runs).items():
            is_right = worst.is_alike if name in random else worst.relative <= limit
            verdict = "ok" if is_right else f"MISMATCH (the limit is {limit:g})"
            found = "random, so only its shape counts" if name in random else worst
            say([f"  {path.name}, '{name}': {found}: {verdict}"])
            failed += [] if is_right else [path.name]
    if failed:
        is_halved = "ir" in files and files["ir"].name in failed and conversion.options.compress_to_fp16
        hint = "Try --compress_to_fp16 False. " if is_halved else ""
        cause = f"{' and '.join(dict.fromkeys(failed))}, though written, does not compute what the source does"
        raise Error(cause, hint=f"{hint}--skip leaves passes out, and --verify_inputs tries real data.")


def _source_runs(graph: Graph) -> Iterator[tuple[Feed, list[Any]]]:
    """Inputs of the written model on which the source runs, each with the outputs to expect."""
    stored, failure, count = graph.context.options.verify_inputs, "no input sizes meet its constraints", 0
    try:
        reference = Reference(graph)
    except RunFailed as error:
        raise Error(f"cannot verify, since ONNX Runtime does not load the source: {error}") from None
    for choices in [[stored_feed(graph, stored)]] if stored else made_up_feeds(graph, reference):
        usable = None
        for feed in choices:
            try:
                usable = feed, reference.run(feed)
            except RunFailed as error:
                failure = f"at {_shapes(feed)}: {error}"
                continue
            if not any(map(_has_nan, usable[1])):
                break
        if usable is not None:
            count += 1
            yield usable
    if not count:
        hint = "" if stored else "Give inputs on which it does with --verify_inputs FILE.npz."
        raise Error(f"cannot verify, since the source does not run: {failure}", hint=hint)


def _largest_differences(
    graph: Graph, format: Format, path: Path, runs: list[tuple[Feed, list[Any]]]
) -> dict[str, Difference]:
    try:
        run = run_ir(path, graph) if format == "ir" else run_onnx(path)
        found = [list(map(difference, run(feed), expected)) for feed, expected in runs]
    except RunFailed as error:
        raise Error(f"{path.name}, though written, does not run where the source does: {error}") from None
    return dict(zip(graph.output_names, map(max, zip(*found))))


def _has_nan(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "f" and bool(np.isnan(value).any())


def _shapes(feed: Feed) -> str:
    listed = [f"{name}[{','.join(map(str, array.shape))}]" for name, array in feed.items()]
    return ", ".join([*listed[:4], "..."] if len(listed) > 4 else listed) or "no inputs"
