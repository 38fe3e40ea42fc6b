"""The whole of a conversion.

.onnx - read - FRONT - infer -+- MIDDLE - BACK - .xml and .bin
                              +- MIDDLE - BACK - .onnx
                              +- report
"""

from dataclasses import dataclass
from pathlib import Path

from .back import WRITERS
from .back.files import Staging
from .context import Context
from .front.inputs import bind_inputs
from .front.reader import read_graph
from .front.source import Source
from .graph import Graph
from .loader import Extensions
from .middle import Pass
from .ops import infer_graph
from .ops.findings import warn_of_findings
from .ops.inference import apply_constraints
from .options import Format, Options
from .report import Report, describe_result, describe_source, save_report
from .target import Target


@dataclass(frozen=True)
class Outcome:
    files: dict[Format, list[Path]]
    report: Report | None
    warnings: list[str]


def convert(options: Options) -> Outcome:
    """Does all that `options` ask for. No file changes unless everything succeeds."""
    source, extensions = Source.read(options.input_model), Extensions.load()
    report, warnings, files = None, list(options.warnings), {}
    with Staging(source) as staging:
        if options.report is not None or not options.output_formats:
            graph = analyse(Context(source, options, extensions.operators, None), extensions)
            report = describe_source(graph)
            warnings += graph.context.warnings
        for format in options.output_formats:
            graph = optimise(
                Context(source, options, extensions.operators, _target(format, source, options)), extensions
            )
            files[format] = WRITERS[format](graph, staging)
            if report is not None:
                describe_result(report, graph, {path: staging.size(path) for path in files[format]})
            warnings += graph.context.warnings
        if report is not None and options.report not in (None, "-"):
            save_report(report, Path(options.report or ""), staging)
    return Outcome(files, report, list(dict.fromkeys(warnings)))


def analyse(context: Context, extensions: Extensions) -> Graph:
    """A graph of its own for `context`, with every fact inferred. All graphs share the source's weights."""
    context.analyse = lambda options: analyse(Context(context.source, options, context.operators, None), extensions)
    graph = read_graph(context.source.proto.graph, context)
    _run(extensions.passes("FRONT"), graph)
    if context.target is not None:
        graph.remove_dead(graph.nodes)  # what dead nodes demand must not limit the written model
    bind_inputs(graph)
    infer_graph(graph)
    warn_of_findings(graph)
    return graph


def optimise(context: Context, extensions: Extensions) -> Graph:
    """The graph as the target's writer takes it."""
    graph = analyse(context, extensions)
    apply_constraints(graph)
    context.scope.learning = False  # new nodes demand nothing that the old ones did not
    _run(extensions.passes("MIDDLE"), graph)
    _run(extensions.passes("BACK"), graph)
    return graph


def _target(format: Format, source: Source, options: Options) -> Target:
    return Target("ir", sizes_are_final=options.static_shape) if format == "ir" else Target("onnx", source.opset)


def _run(passes: list[Pass], graph: Graph) -> None:
    target = graph.context.target
    for step in passes:
        if step.format is None or (target is not None and step.format == target.format):
            step.run(graph)
