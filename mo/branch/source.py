"""The model as read, in whatever format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple, TypeAlias

from onnx import ModelProto, helper

from ..errors import Error
from ..graph import Graph, Workspace

# How another process gets the model: a file or its content to read, or a function that pickles and hashes by value.
StoredSource: TypeAlias = Path | bytes | Callable[[], "Source"]


class SourceNode(NamedTuple):
    """A node as its file has it, with its tensors by name. An absent one has an empty name."""

    name: str
    inputs: Sequence[str]
    outputs: Sequence[str]


class Files(dict[Path, tuple[int, int]]):
    """The model's files, each with its size and modification time. Weights stay there until they are written."""

    def add(self, path: Path) -> None:
        self[path] = _stamp(path)

    def require_unchanged(self) -> None:
        for path, stamp in self.items():
            if not path.is_file() or _stamp(path) != stamp:
                raise Error(f"{path} has changed or gone since it was read, and its weights are still needed")


class Source(ABC):
    """An immutable source model. Each branch of the pipeline builds its own graph from it."""

    format: ClassVar[str]  # the name of its reader
    exported: "Source | None" = None  # what a framework's own exporter made of the model, if the graph comes from that

    def __init__(self, path: Path, files: Files, opset: int) -> None:
        self.path = path
        self.files = files
        self.named_as: list[Path] = []  # the path that the user gave, which may not be among those
        self.stored: StoredSource | None = None
        self.opset = opset  # the default for ONNX output

    @abstractmethod
    def build_graph(self, workspace: Workspace) -> Graph:
        """Builds a graph that has no shapes yet, and fills its `source_tensors`."""

    @abstractmethod
    def operators(self) -> Iterable[str]:
        """Lists the operator of each node, including those in bodies. Constants are not nodes."""

    @abstractmethod
    def nodes(self) -> Iterable[SourceNode]:
        """Lists the nodes of the main graph, at which the model can be cut."""

    @abstractmethod
    def input_sizes(self) -> dict[str, list[str]]:
        """Returns the inputs in order, each with the names of its dynamic dimensions."""

    def inputs_with_defaults(self) -> list[str]:
        """Lists the initializers that a caller may override."""
        return []

    def header(self) -> ModelProto:
        """Returns the model-level fields that ONNX output keeps, such as the producer and opsets."""
        opsets = [helper.make_opsetid("", self.opset)]
        return ModelProto(ir_version=helper.find_min_ir_version_for(opsets), opset_import=opsets, producer_name="mo")

    def metadata(self) -> dict[str, str]:
        """Returns the model's metadata, such as class names. Every writer keeps it."""
        return {_text(entry.key): _text(entry.value) for entry in self.header().metadata_props}

    @property
    def rounds_data(self) -> bool:
        """Whether its runtime quantises the data of layers with integer weights, though the model does not say so."""
        return False

    @property
    def has_external_data(self) -> bool:
        """Whether ONNX output should keep its weights in a second file, however small they are."""
        return False


def _text(field: str | bytes) -> str:
    """Decodes a string field. Protobuf returns bytes for one that is not UTF-8."""
    return field if isinstance(field, str) else field.decode(errors="surrogateescape")


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
