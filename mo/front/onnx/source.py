"""An ONNX source model: its protobuf without the large weights, and their locations."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from google.protobuf.message import DecodeError, EncodeError
from onnx import ModelProto

from ...branch.source import Source, SourceNode
from ...errors import Error, WrongFormat
from ...graph import Graph, Workspace
from ...graph.schemas import NEWEST_OPSET, join_op
from ...request.options import Options
from ...schemas.onnx import ROUTES
from ...schemas.wire import without_weights
from .functions import OWN_OPSET, Inliner, opsets_of, with_nested
from .reader import INITIALIZERS_APART_FROM_INPUTS, read_graph
from .weights import Weights


class OnnxSource(Source):
    format = "onnx"

    def __init__(self, path: Path, proto: ModelProto, weights: Weights) -> None:
        self._inliner = Inliner(proto)
        # A model that imports no default domain has no operator of it.
        super().__init__(path, weights.files, opsets_of(proto.opset_import).get("", NEWEST_OPSET))
        self.proto = proto
        self.weights = weights
        if not 1 <= self.opset <= NEWEST_OPSET:
            raise Error(
                f"it uses opset {self.opset}, and only 1 to {NEWEST_OPSET} are supported",
                hint="Export it with one of those, or convert it with onnx.version_converter.",
            )

    def build_graph(self, workspace: Workspace) -> Graph:
        graph = read_graph(self.proto.graph, workspace, self.weights)
        if own_opsets := self._inliner.own_opsets:
            for node in (node for body in graph.with_bodies() for node in body.nodes):
                if opset := max((own_opsets.get(tensor.name, 0) for tensor in node.outputs), default=0):
                    OWN_OPSET.put(node, opset)
        for warning in self._warnings():
            graph.warn(warning)
        return graph

    def _warnings(self) -> Iterator[str]:
        yield from self._inliner.warnings
        model = self.proto
        versions = dict.fromkeys(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
        if len(versions) > 1:
            listed = " and ".join(map(str, versions))
            yield f"The model imports the opsets {listed}. It is read at the last, {self.opset}, as in ONNX Runtime."

    def inputs_with_defaults(self) -> list[str]:
        if self.proto.ir_version < INITIALIZERS_APART_FROM_INPUTS:
            return []
        required = self.input_sizes()
        return [value.name for value in self.proto.graph.input if value.name not in required]

    def operators(self) -> Iterator[str]:
        nodes = with_nested(self.proto.graph.node)
        return (join_op(node.domain, op) for node in nodes if (op := node.op_type) != "Constant")

    def nodes(self) -> Iterator[SourceNode]:
        return (SourceNode(node.name, node.input, node.output) for node in self.proto.graph.node)

    def input_sizes(self) -> dict[str, list[str]]:
        graph = self.proto.graph
        weights = {weight.name for weight in (*graph.initializer, *(x.values for x in graph.sparse_initializer))}
        return {
            value.name: [dim.dim_param for dim in value.type.tensor_type.shape.dim if dim.dim_param]
            for value in graph.input
            if value.name not in weights
        }

    def header(self) -> ModelProto:
        return self.proto

    @property
    def has_external_data(self) -> bool:
        return bool(self.weights.external_files)


def read_file(path: Path, options: Options) -> OnnxSource:
    with path.open("rb") as file:
        if not file.peek(1):
            raise Error("the file is empty")
        proto = _parsed(file)
    weights = Weights(path)
    weights.files.add(path.absolute())
    source = OnnxSource(path, proto, weights)
    source.stored = path
    return source


def accepts(model: object) -> bool:
    return isinstance(model, bytes | ModelProto)


def read_object(model: bytes | ModelProto, options: Options) -> OnnxSource:
    try:
        content = model if isinstance(model, bytes) else model.SerializeToString()
    except (EncodeError, ValueError):
        raise Error("it is over 2 GB", hint="Save it with external data, and give its path.") from None
    source = OnnxSource(options.input_model, _parsed(BytesIO(content)), Weights(content=content))
    source.stored = content
    return source


def _parsed(file: BinaryIO) -> ModelProto:
    try:
        proto = ModelProto.FromString(without_weights(file, ROUTES, "model"))
        if not proto.HasField("graph"):
            raise DecodeError
    except DecodeError as error:
        if "depth" in str(error).lower():
            raise Error("its bodies are nested too deeply") from None
        raise WrongFormat("it is not an ONNX model, or it is cut short or damaged") from None
    return proto
