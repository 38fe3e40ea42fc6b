"""The whole of a conversion.

.onnx - read - FRONT - infer -+- MIDDLE - BACK - .xml and .bin
                              +- MIDDLE - BACK - .onnx
                              +- report
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from .context import Context
from .errors import Error
from .front.inputs import bind_inputs
from .front.reader import read_graph
from .front.source import Source
from .graph import Graph
from .loader import Extensions
from .middle import Phase
from .ops import infer_graph
from .ops.findings import warn_of_findings
from .ops.inference import apply_constraints
from .options import Format, Options
from .target import Target


class Conversion:
    """One model under one request. Each branch works on a graph of its own, and all share the source's weights."""

    def __init__(
        self, source: Source, options: Options, on_step: Callable[[str, str], None] = lambda phase, step: None
    ) -> None:
        self.source = source
        self.options = options
        self.on_step = on_step  # hears of each step as it begins
        self.extensions = Extensions.load(options.extensions)
        self.extensions.check_skipped(options.skip)

    @cached_property
    def analysed(self) -> Graph:
        """The source, with every fact inferred."""
        return self._analyse(self.options, None)

    def optimise(self, format: Format) -> Graph:
        """The graph as the format's writer takes it."""
        is_ir = format == "ir"
        target = Target("ir", sizes_are_final=self.options.static_shape) if is_ir else Target("onnx", self.source.opset)
        graph = self._analyse(self.options, target)
        apply_constraints(graph)
        graph.context.scope.learning = False  # new nodes demand nothing that the old ones did not
        with self.extensions.blaming():
            self._run("middle", graph)
            self._run("back", graph)
        return graph

    def evaluate(self, bind: Callable[[Graph], None]) -> Graph:
        """The source, inferred from the facts that `bind` gives its inputs."""
        return self._analyse(self.options, None, bind)

    def _analyse(self, options: Options, target: Target | None, bind: Callable[[Graph], None] = bind_inputs) -> Graph:
        context = Context(self.source, options, self.extensions.operators, target)
        context.analyse = lambda options: self._analyse(options, None)
        self.on_step("read", "build_graph")
        graph = read_graph(self.source.proto.graph, context)
        with self.extensions.blaming():
            self._run("front", graph)
            if target is not None:
                graph.remove_dead(graph.nodes)  # what dead nodes demand must not limit the written model
            self.on_step("infer", "infer_shapes")
            bind(graph)
            try:
                infer_graph(graph)
            except Error as error:
                raise self._about_given_sizes(context) or error from error.__cause__
        warn_of_findings(graph)
        return graph

    def _about_given_sizes(self, context: Context) -> Error | None:
        """A better error, if it is the user's sizes that break a constraint."""
        if not context.given_sizes or context.options.leaves_given_sizes_open:
            return None
        from .report.constraints.refusal import refuse_sizes

        try:
            return refuse_sizes(self._analyse(replace(context.options, leaves_given_sizes_open=True), None))
        except Error:
            return None

    def _run(self, phase: Phase, graph: Graph) -> None:
        context = graph.context
        for step in self.extensions.passes(phase):
            is_for_target = step.format is None or (context.target and step.format == context.target.format)
            if is_for_target and step.name not in context.options.skip:
                self.on_step(phase, step.name)
                step.run(graph)
