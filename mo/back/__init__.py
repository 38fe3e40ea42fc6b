"""From a graph to files."""

from pathlib import Path

from ..graph import Graph
from ..options import Format
from .files import Staging

SUFFIXES: dict[Format, str] = {"ir": ".xml", "onnx": ".onnx"}


def write_model(graph: Graph, path: Path, staging: Staging) -> list[Path]:
    """Writes a graph that has been through the back phase, and returns the paths, the main file first."""
    if graph.context.target is not None and graph.context.target.format == "ir":
        from .ir.writer import write_ir

        return write_ir(graph, path, staging)
    from .onnx import write_onnx

    return write_onnx(graph, path, staging)
