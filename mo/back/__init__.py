"""From a graph to files."""

from collections.abc import Callable
from pathlib import Path

from ..graph import Graph
from ..options import Format
from .files import Staging
from .ir.writer import write_ir
from .onnx import write_onnx

# Each writes a graph that has been through the back phase, and returns the paths, the main file first.
WRITERS: dict[Format, Callable[[Graph, Staging], list[Path]]] = {
    "ir": write_ir,
    "onnx": write_onnx,
}
