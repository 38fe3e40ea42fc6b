"""Turns each kind of PyTorch model into a source."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...errors import Error
from ...request.options import Options
from ..onnx.source import read_file as read_export
from .source import TorchSource, import_torch


def read_file(path: Path, options: Options) -> TorchSource:
    from .archive import load_program

    source = read_object(load_program(path), replace(options, input_model=path))
    source.files.add(path.absolute())
    source.stored = _Stored(path, source.exported.path)
    return source


@dataclass(frozen=True)
class _Stored:
    """Makes the source again in the runtime's process, without another export."""

    program: Path
    export: Path

    def __call__(self) -> TorchSource:
        from .archive import load_program
        from .models import runner_of

        return TorchSource(self.program, read_export(self.export, Options()), runner_of(load_program(self.program)))


def read_object(model: Any, options: Options) -> TorchSource:
    import_torch()
    import torch

    from . import models

    if isinstance(model, torch.jit.ScriptModule):
        raise Error(
            "it is TorchScript, which torch.export does not take", hint="Give the module that it was made from."
        )
    if isinstance(model, torch.nn.Module):
        return models.of_module(model, options)
    if options.example_input is not None:
        raise Error("it is traced already, so it takes no example_input")
    if isinstance(model, torch.export.ExportedProgram):
        return models.of_program(model, options)
    return models.of_onnx_program(model, options)
