"""`convert_model` and its result."""

from __future__ import annotations

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx

from ..back import SUFFIXES, write_model
from ..back.files import Staging
from ..collector import paused_collector
from ..errors import Error
from ..graph import Graph
from ..options import Format
from ..pipeline import Conversion
from ..report.model import describe_result, describe_source
from ..runtimes import import_openvino
from .request import Model, begin

_FORMATS = {suffix: format for format, suffix in SUFFIXES.items()}


def convert_model(input_model: Model, **flags: Any) -> Result:
    """Converts an ONNX model, and writes nothing. Keywords are the command's flags; FP16 is off unless asked for."""
    with paused_collector():
        return Result(begin(input_model, flags))


class Result:
    """A converted model. Its weights are still in the source's files, which must not change while it is in use."""

    def __init__(self, conversion: Conversion) -> None:
        self._conversion = conversion
        self._graphs = {format: conversion.optimise(format) for format in conversion.options.output_formats}
        self._saved: dict[Format, dict[Path, int]] = {}
        self._report: dict[str, Any] | None = None
        if not self._graphs:
            self._report = self.report

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes OpenVINO IR if `path` ends in .xml, with the .bin beside it, and ONNX if it ends in .onnx."""
        path = Path(path)
        if (format := _FORMATS.get(path.suffix.lower())) is None:
            raise Error(f"cannot tell the format of {path}", hint="End the name with .xml or .onnx.")
        self._saved[format] = self._write(format, path)

    @property
    def report(self) -> dict[str, Any]:
        """What `--report FILE.json` writes."""
        conversion = self._conversion
        if self._report is None:
            conversion.source.require_unchanged()
            with paused_collector():
                self._report = describe_source(conversion.analysed)
            self._report["warnings"] += [*conversion.options.warnings, *conversion.extensions.warnings]
            for format, graph in self._graphs.items():
                describe_result(self._report, graph, self._saved.get(format, {}))
            self._report = dict(json.loads(json.dumps(self._report)))  # equal entries are one object until here
        return self._report

    def to_onnx(self) -> onnx.ModelProto:
        """The ONNX model, with all its weights in memory."""
        with TemporaryDirectory() as folder:
            self._write("onnx", path := Path(folder, "model.onnx"))
            return onnx.load(path)

    def to_openvino(self) -> Any:
        """The IR as an `openvino.Model`."""
        core = import_openvino().Core()
        with TemporaryDirectory() as folder:
            xml, weights = (path.read_bytes() for path in self._write("ir", Path(folder, "model.xml")))
            return core.read_model(xml, weights)

    def _write(self, format: Format, path: Path) -> dict[Path, int]:
        with paused_collector(), Staging(self._conversion.source) as staging:
            paths = write_model(self._graph(format), path, staging)
            self._report = None
            return {path: staging.size(path) for path in paths}

    def _graph(self, format: Format) -> Graph:
        if format not in self._graphs:
            if format == "onnx" and self._conversion.options.states:
                raise Error("the transform MakeStateful is for OpenVINO IR only, since ONNX has no states")
            self._graphs[format] = self._conversion.optimise(format)
        return self._graphs[format]
