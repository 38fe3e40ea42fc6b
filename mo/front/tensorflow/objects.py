"""Reads a model in memory, which its own library first writes to a temporary folder."""

import importlib
import io
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...errors import Error
from ...request.options import Options
from .recognition import is_a
from .source import TensorFlowSource, read_model


def read_object(model: Any, options: Options) -> TensorFlowSource:
    folder = TemporaryDirectory(prefix="mo-")
    path = Path(folder.name, options.input_model.stem)
    if isinstance(model, bytes) or is_a(model, "tensorflow", "GraphDef"):
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    else:
        try:
            with redirect_stdout(io.StringIO()):
                if is_a(model, "keras", "Model") and hasattr(model, "export"):
                    model.export(str(path))
                else:
                    importlib.import_module("tensorflow").saved_model.save(model, str(path))
        except Exception as error:  # the user's own code runs in the export
            raise Error(f"its library cannot export it as a SavedModel: {error}") from error
    source = read_model(path, options)
    source.temporary_folder, source.stored = folder, path
    return source
