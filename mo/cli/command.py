"""What the command does with its options, and what it prints."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from ..back import SUFFIXES, write_model
from ..back.files import Staging
from ..front.source import Source
from ..graph import Graph
from ..loader import Extensions
from ..middle import Phase
from ..middle.passes import summary_of
from ..options import Format, Options
from ..pipeline import Conversion
from ..report.operators import before_and_after, count_operators, count_source_operators
from ..terminal import complain, say
from .progress import Progress


def run(options: Options, given: Mapping[str, Any]) -> None:
    if options.list_passes:
        say(_pass_list(Extensions.load(options.extensions)))
        return
    is_verified = options.verify or options.verify_inputs is not None
    if is_verified:
        from ..verify import require_runtimes

        require_runtimes(options.output_formats)
    with Progress(options) as progress:
        progress.begin("read", "read_file")
        conversion = Conversion(Source.read(options.input_model), options, progress.begin)
        job = _Job(conversion)
        job.write_files()
    for warning in dict.fromkeys([*options.warnings, *conversion.extensions.warnings, *job.warnings]):
        complain("WARNING", warning)
    say(job.lines)
    if not options.silent:
        say(progress.account(given))
    if is_verified:
        from ..verify import verify

        verify(conversion, {format: paths[0] for format, paths in job.files.items()})
    for format, paths in job.files.items():
        say([f"[ SUCCESS ] Generated {'IR version 11' if format == 'ir' else 'ONNX'} model."])
        say(f"[ SUCCESS ] {path.suffix[1:].upper()} file: {path.absolute()}" for path in paths)


class _Job:
    def __init__(self, conversion: Conversion) -> None:
        self.conversion = conversion
        self.options = conversion.options
        self.files: dict[Format, list[Path]] = {}
        self.lines: list[str] = []  # for the terminal
        self.warnings: list[str] = []

    def write_files(self) -> None:
        """No file changes unless everything succeeds."""
        conversion, options, report = self.conversion, self.options, None
        if options.report is not None or options.explain or not options.output_formats:
            self.warnings += conversion.analysed.context.warnings
        if options.explain:
            from ..report.explain import explain

            self.lines += [line for name in options.explain for line in explain(conversion.analysed, name)]
        if options.report is not None:
            from ..report import files, model

            conversion.on_step("report", "describe")
            report = model.describe_source(conversion.analysed)
        with Staging(conversion.source) as staging:
            for format in options.output_formats:
                graph = conversion.optimise(format)
                sizes = self._write(graph, format, staging)
                if report is not None:
                    model.describe_result(report, graph, sizes)
            if report is not None and options.report == "-":
                from ..report.text import text_lines

                self.lines[:0] = [*text_lines(report), ""]
            elif report is not None:
                conversion.on_step("report", "render")
                files.save_report(report, Path(options.report or ""), staging)

    def _write(self, graph: Graph, format: Format, staging: Staging) -> dict[Path, int]:
        source = self.conversion.source
        wanted = path = self.options.output_dir / f"{self.options.stem}{SUFFIXES[format]}"
        if format == "onnx":
            from ..back.onnx import path_beside_input

            path = path_beside_input(wanted, staging)
        if path != wanted:
            graph.context.warn(f"The output is named {path.name}, since {wanted.name} would overwrite the input.")
        self.conversion.on_step("write", f"write_{format}")
        self.files[format] = write_model(graph, path, staging)
        sizes = {path: staging.size(path) for path in self.files[format]}
        before = count_source_operators(source), sum(size for size, _ in source.files.values())
        self.lines += before_and_after(format, before, (count_operators(graph), sum(sizes.values())))
        self.lines += graph.context.notes
        self.warnings += graph.context.warnings
        return sizes


def _pass_list(extensions: Extensions) -> Iterator[str]:
    for phase in get_args(Phase):
        yield phase.upper()
        for step in extensions.passes(phase):
            notes = [*([f"{step.format} only"] if step.format else []), *(["required"] if step.is_required else [])]
            yield f"  {step.name}: {step.summary}" + (f" ({', '.join(notes)})" if notes else "")
            yield from (f"    {rule.name}: {summary_of(rule.function)}" for rule in step.rules)
