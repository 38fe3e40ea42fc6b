"""Writes the .onnx file and its external data. Weights are streamed straight into the file."""

from pathlib import Path
from typing import BinaryIO

from onnx import GraphProto, ModelProto, TensorProto

from ...branch import Branch
from ...errors import Error
from ...graph import Data, Tensor, dtypes
from ...schemas.wire import varint
from ..files import Staging
from ..streaming import write_data, write_pieces
from .encoder import encode_model, tensor_header
from .versions import METADATA_EVERYWHERE

MAX_FILE_BYTES = 2**31 - 1  # of a message that protobuf will read
_PAGE_BYTES, _MAPPED_BYTES = 4096, 2**20  # runtimes map large external weights, which should start on a page
_LINE_BYTES = 64


def write_onnx(branch: Branch, path: Path, staging: Staging, keeps_weights_apart: bool = False) -> list[Path]:
    data_path = path.with_name(f"{path.name}.data")
    assert branch.graph.target is not None
    is_dated = branch.options.opset is not None or branch.graph.target.opset != branch.source.opset
    try:
        model, weights = encode_model(branch.graph, branch.source.header(), is_dated)
    except UnicodeDecodeError as error:
        raise Error(f"the model's text {error.object!r:.60} is not UTF-8, as ONNX requires") from None
    paths = [path]
    pieces = _pieces(model, weights)
    stays_external = branch.source.has_external_data and not branch.graph.target.is_portable
    if weights and (keeps_weights_apart or stays_external or _length(pieces) > MAX_FILE_BYTES):
        with staging.open(data_path) as file:
            model.graph.initializer.extend(
                _store(file, data_path.name, _header(model, name, weight), _data(weight))
                for name, weight in weights.items()
            )
        paths.append(data_path)
        pieces = _pieces(model, {})
    if _length(pieces) > MAX_FILE_BYTES:
        raise Error("the model takes more than 2 GB even without its weights, which no ONNX file can hold")
    with staging.open(path) as file:
        write_pieces(file, pieces)
    return paths


def _pieces(model: ModelProto, weights: dict[str, Tensor]) -> list[bytes | Data]:
    """Returns the serialised model in chunks, weights included. Protobuf fields may come in any order."""
    graph: list[bytes | Data] = [model.graph.SerializeToString()]
    for name, weight in weights.items():
        tensor = [
            _header(model, name, weight).SerializeToString(),
            *_field(TensorProto.RAW_DATA_FIELD_NUMBER, [_data(weight)]),
        ]
        graph += _field(GraphProto.INITIALIZER_FIELD_NUMBER, tensor)
    rest = ModelProto(**{field.name: value for field, value in model.ListFields() if field.name != "graph"})
    return [rest.SerializeToString(), *_field(ModelProto.GRAPH_FIELD_NUMBER, graph)]


def _header(model: ModelProto, name: str, weight: Tensor) -> TensorProto:
    proto = tensor_header(name, weight)
    if model.ir_version < METADATA_EVERYWHERE:
        proto.ClearField("metadata_props")
    return proto


def _data(weight: Tensor) -> Data:
    assert weight.data is not None
    return weight.data


def _field(number: int, content: list[bytes | Data]) -> list[bytes | Data]:
    return [varint(number << 3 | 2) + varint(_length(content)), *content]


def _length(pieces: list[bytes | Data]) -> int:
    return sum(
        len(piece) if isinstance(piece, bytes) else dtypes.byte_count(piece.dtype, piece.size) for piece in pieces
    )


def _store(file: BinaryIO, location: str, proto: TensorProto, data: Data) -> TensorProto:
    length = _length([data])
    file.write(bytes(-file.tell() % (_PAGE_BYTES if length >= _MAPPED_BYTES else _LINE_BYTES)))
    proto.data_location = TensorProto.EXTERNAL
    for key, value in ("location", location), ("offset", file.tell()), ("length", length):
        proto.external_data.add(key=key, value=str(value))
    write_data(file, data)
    return proto
