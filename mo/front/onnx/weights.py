"""Loads the value of a tensor in ONNX's protobuf."""

from dataclasses import dataclass, field
from math import prod
from pathlib import Path, PureWindowsPath

import numpy as np
from onnx import SparseTensorProto, TensorProto, numpy_helper

from ...branch.source import Files
from ...errors import Error
from ...graph import MAX_RANK, Array, Data, Recipe, Stored, dtypes
from ...graph.data import decode, load
from ...schemas.onnx import SKIPPED


@dataclass(eq=False, repr=False)
class Weights:
    path: Path | None = None  # of a model that lies in a file
    content: bytes | None = None  # of one that is given in memory
    files: Files = field(default_factory=Files)
    external_files: dict[str, Path] = field(default_factory=dict)  # by `location`, as they are met

    def data(self, tensor: TensorProto) -> Data:
        """A tensor's value: lazy if it is large or external."""
        dtype, shape = dtypes.from_onnx(tensor.data_type), tuple(tensor.dims)
        try:
            if dtype == dtypes.UNDEFINED or min(shape, default=0) < 0 or len(shape) > MAX_RANK:
                raise ValueError
            notes = {entry.key: entry.value for entry in tensor.external_data}
            if tensor.data_location == TensorProto.EXTERNAL:
                path, offset = self._external_file(notes.get("location", "")), int(notes.get("offset", 0))
                length = int(notes.get("length", 0)) or dtypes.byte_count(dtype, prod(shape))  # 0: not given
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

    def resident(self, tensor: TensorProto) -> TensorProto:
        """Returns the tensor with its data embedded."""
        if tensor.data_location != TensorProto.EXTERNAL:
            return tensor
        return numpy_helper.from_array(load(self.data(tensor)), tensor.name)

    def resident_sparse(self, sparse: SparseTensorProto) -> SparseTensorProto:
        values, indices = self.resident(sparse.values), self.resident(sparse.indices)
        return SparseTensorProto(values=values, indices=indices, dims=sparse.dims)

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
        """Resolves `location`, which must lie in the model's folder or in that of the model's symlink target."""
        if self.path is None:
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
            self.external_files[location] = path
            self.files.add(path)
        return self.external_files[location]
