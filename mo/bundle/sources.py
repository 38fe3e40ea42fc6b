"""A checkpoint's export as a source, which --verify compares with the checkpoint itself."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ..front.onnx.source import OnnxSource, read_file
from ..front.torch.source import TorchSource
from ..host.runtimes import import_extra
from ..request.options import Options
from .checkpoints import load_as_users_do


class Checkpoint(NamedTuple):
    folder: Path
    task: str | None
    is_one_call: bool  # False: the export is a part of the model or takes caches, so PyTorch has no equal call

    def source(self, exported: OnnxSource) -> TorchSource:
        source = TorchSource(exported.path, exported, self._call(exported) if self.is_one_call else None)
        source.stored = _Stored(self, exported.stored) if isinstance(exported.stored, Path) else None
        return source

    def _call(self, exported: OnnxSource) -> Callable[[list[Any]], list[Any]]:
        """Returns a function that runs the checkpoint, which it loads on its first call."""
        inputs, outputs = list(exported.input_sizes()), [value.name for value in exported.proto.graph.output]
        loaded = cache(lambda: load_as_users_do(self.folder, self.task))

        def run(arrays: list[Any]) -> list[Any]:
            model, torch = loaded(), import_extra("torch", "hub")
            with torch.no_grad():
                results = model(**{name: torch.from_numpy(array.copy()) for name, array in zip(inputs, arrays)})
            return [results.get(name, results[index]).numpy() for index, name in enumerate(outputs)]

        return run


@dataclass(frozen=True)
class _Stored:
    """Makes the source again in the runtime's process, without another export."""

    checkpoint: Checkpoint
    export: Path

    def __call__(self) -> TorchSource:
        return self.checkpoint.source(read_file(self.export, Options()))
