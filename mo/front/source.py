"""The model as read: its protobuf without the large weights, and the way to those."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod
from mmap import ACCESS_READ, mmap
from pathlib import Path, PureWindowsPath

import numpy as np
from google.protobuf.message import DecodeError
from onnx import ModelProto, SparseTensorProto, TensorProto, numpy_helper

from ..errors import Error
from ..graph import MAX_RANK, Array, Data, Recipe, Stored, dtypes
from ..graph.data import decode
from ..ops.schemas import NEWEST_OPSET, OLDEST_OPSET, find_schema, join_op
from .foreign import about_folder, foreign_format
from .functions import with_nested, without_functions
from .wire import SKIPPED, Damaged, without_weights


@dataclass
class Source:
    path: Path
    proto: ModelProto
    content: bytes | None = None  # of a model that is given in memory, for which `path` is only a name
    external_files: dict[str, Path] = field(default_factory=dict)  # by `location`, as they are met
    files: dict[Path, tuple[int, int]] = field(default_factory=dict)  # all that weights lie in, with their stamps

    @staticmethod
    def read(path: Path) -> Source:
        try:
            if path.is_dir():
                raise Error("it is a folder", hint=about_folder(path))
            with path.open("rb") as file:
                if not file.peek(1):
                    raise Error("the file is empty")
                with mmap(file.fileno(), 0, access=ACCESS_READ) as mapped:
                    source = Source(path, _parsed(mapped, path))
        except OSError as error:
            raise Error(f"cannot read {path}: {error.strerror}") from None
        except Error as error:
            raise Error(f"cannot read {path}: {error.cause}", hint=error.hint) from None
        source.files[path.absolute()] = _stamp(path)
        return source._checked()

    @staticmethod
    def from_bytes(content: bytes, name: Path) -> Source:
        try:
            return Source(name, _parsed(content, name), content)._checked()
        except Error as error:
            raise Error(f"cannot read the model: {error.cause}", hint=error.hint) from None

    def _checked(self) -> Source:
        if not OLDEST_OPSET <= self.opset <= NEWEST_OPSET and not _reads_as_the_oldest(self):
            raise Error(
                f"{self.path} uses opset {self.opset}, and only {OLDEST_OPSET} to {NEWEST_OPSET} are supported",
                hint="Export it with one of those, or convert it with onnx.version_converter.",
            )
        return self

    def require_unchanged(self) -> None:
        for path, stamp in self.files.items():
            if not path.is_file() or _stamp(path) != stamp:
                raise Error(f"{path} has changed or gone since it was read, and its weights are still needed")

    @property
    def opset(self) -> int:
        """The version of the default domain. A model that imports none has no operator of that domain."""
        versions = (entry.version for entry in self.proto.opset_import if entry.domain in ("", "ai.onnx"))
        return next(versions, NEWEST_OPSET)

    def data(self, tensor: TensorProto) -> Data:
        """A tensor's value: lazy if it is large or external."""
        dtype, shape = dtypes.from_onnx(tensor.data_type), tuple(tensor.dims)
        try:
            if dtype == dtypes.UNDEFINED or min(shape, default=0) < 0 or len(shape) > MAX_RANK:
                raise ValueError
            notes = {entry.key: entry.value for entry in tensor.external_data}
            if tensor.data_location == TensorProto.EXTERNAL:
                path, offset = self._external_file(notes.get("location", "")), int(notes.get("offset", 0))
                length = int(notes.get("length", dtypes.byte_count(dtype, prod(shape))))
            elif SKIPPED in notes:
                offset, length = map(int, notes[SKIPPED].split())
                if self.content is not None:
                    return decode(memoryview(self.content)[offset : offset + length], dtype, shape)
                path = next(iter(self.files))
            elif raw := tensor.raw_data:
                return decode(raw, dtype, shape)
            else:
                return numpy_helper.to_array(tensor)
            stored = Stored(dtype, shape, path, offset)
            if length != stored.length or offset < 0 or dtype == dtypes.STRING:
                raise ValueError
        except ValueError:
            raise Error(f"the data of the weight '{tensor.name}' does not fit {dtype.name}{list(shape)}") from None
        if offset + length > path.stat().st_size:
            raise Error(f"{path} is too short: the weight '{tensor.name}' should end at byte {offset + length}")
        return stored

    def dense(self, sparse: SparseTensorProto) -> Data:
        values, indices, shape = self.data(sparse.values), self.data(sparse.indices), tuple(sparse.dims)

        def scatter(values: Array, indices: Array) -> Array:
            dense = np.zeros(shape, values.dtype)
            try:
                dense.flat[indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), shape)] = values
            except (IndexError, ValueError):
                raise Error(f"the indices of the sparse weight '{sparse.values.name}' do not fit its shape") from None
            return dense

        return Recipe(values.dtype, shape, scatter, [values, indices])

    def _external_file(self, location: str) -> Path:
        """The file at `location`, which may lie only in the model's folder, or in the one that the model links to."""
        if self.content is not None:
            raise Error(f"a model in memory has no folder for its external data '{location}'", hint="Give its path.")
        if location not in self.external_files:
            written = PureWindowsPath(location)  # takes both kinds of slash, and knows drives
            path = self.path.parent.joinpath(*written.parts).resolve()
            folders = self.path.parent.resolve(), self.path.resolve().parent
            if written.anchor or ".." in written.parts or not any(map(path.is_relative_to, folders)):
                raise Error(f"the external data '{location}' lies outside the model's folder")
            if not path.is_file():
                hint = "Keep the model and its data files together."
                raise Error(f"the external data '{location}' is missing from {folders[0]}", hint=hint)
            self.external_files[location], self.files[path] = path, _stamp(path)
        return self.external_files[location]


def _parsed(content: mmap | bytes, path: Path) -> ModelProto:
    try:
        proto = ModelProto.FromString(without_weights(content))
        if not proto.HasField("graph"):
            raise Damaged
    except (Damaged, DecodeError) as error:
        if "depth" in str(error).lower():
            raise Error("its bodies are nested too deeply") from None
        raise foreign_format(content[:4096], path) or Damaged() from None
    return without_functions(proto)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _reads_as_the_oldest(source: Source) -> bool:
    """Whether an older model has only operators that were unchanged up to the oldest opset that we support."""
    schemas = (
        find_schema(join_op(node.domain, node.op_type), OLDEST_OPSET) for node in with_nested(source.proto.graph.node)
    )
    return 0 < source.opset < OLDEST_OPSET and all(s is None or s.since_version <= source.opset for s in schemas)
