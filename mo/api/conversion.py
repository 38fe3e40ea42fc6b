"""`convert_model` and its result."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, cast

import onnx

from ..back.files import Staging, is_stream
from ..errors import Error
from ..formats import WRITERS
from ..host.collector import paused_collector
from ..host.runtimes import import_openvino
from ..host.signals import unwinding_on_termination
from ..job import Job, Written
from ..request.reading import make_options, require_states
from .request import Model, begin, is_folder, options_of

if TYPE_CHECKING:
    from ..samples import SampleData
    from ..verify.findings import Verification


def convert_model(input_model: Model, **flags: Any) -> Result:
    """Converts a model, and writes nothing. Keywords are the command's flags.

    A checkpoint or one of optimum's folders gives a result with only `save`, `report` and `verify`.
    """
    with paused_collector():
        if is_folder(input_model):
            from ..bundle.folder import Bundle
            from .folders import FolderResult

            return FolderResult(Bundle(Path(cast(str, input_model)), options_of(flags)))  # type: ignore[return-value]
        return Result(begin(input_model, flags))


class Result:
    """A converted model. Its weights are still in the source's files, which must not change while it is in use."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._report: dict[str, Any] | None = None
        self._used: list[str] = []  # the formats that were saved or handed out
        for format in job.options.output_formats:
            job.converted(format)
        if not job.options.output_formats:
            self._report = self.report

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the format that the suffix of `path` selects, such as ONNX for .onnx and OpenVINO IR for .xml."""
        path, formats = Path(path), {writer.suffix: name for name, writer in WRITERS.items()}
        if (format := formats.get(path.suffix.lower())) is None:
            raise Error(f"cannot tell the format of {path}", hint=f"End the name with {' or '.join(formats)}.")
        self._job.written[format] = self._write(format, path.absolute())

    @property
    def report(self) -> dict[str, Any]:
        """Returns the data that `--report FILE.json` writes."""
        if self._report is None:
            with paused_collector():
                self._report = dict(json.loads(json.dumps(self._job.report())))  # equal entries were one object
        return self._report

    def to_onnx(self) -> onnx.ModelProto:
        """The ONNX model, with all its weights in memory."""
        with unwinding_on_termination(), TemporaryDirectory() as folder:
            self._write("onnx", path := Path(folder, "model.onnx"))
            return onnx.load(path)

    def to_openvino(self) -> Any:
        """The IR as an `openvino.Model`."""
        core = import_openvino().Core()
        with unwinding_on_termination(), TemporaryDirectory() as folder:
            xml, weights = (path.read_bytes() for path in self._write("ir", Path(folder, "model.xml")).sizes)
            return core.read_model(xml, weights)

    def to_tflite(self) -> bytes:
        """The content of the .tflite file, as LiteRT's `Interpreter(model_content=...)` takes it."""
        with unwinding_on_termination(), TemporaryDirectory() as folder:
            self._write("tflite", path := Path(folder, "model.tflite"))
            return path.read_bytes()

    def verify(
        self,
        inputs: SampleData | None = None,
        *,
        output_format: str | Sequence[str] | None = None,
        output_kind: str | Mapping[str, str] | None = None,
        find_fault: bool = False,
    ) -> Verification:
        """Runs the source and the converted model on `inputs`, or on made-up ones. A mismatch raises nothing."""
        job = self._job
        asked = job.options.output_formats if "output_format" in job.options.given else ()
        formats = [*dict.fromkeys([*asked, *self._used])] or job.options.output_formats
        given = {"output_format": output_format, "output_kind": output_kind}
        flags = make_options({name: value for name, value in given.items() if value is not None})
        formats = formats if output_format is None else flags.output_formats
        if not formats:
            raise Error("there is no model to verify", hint="Name a format, as in verify(output_format='onnx').")
        job.require_runtimes(formats)
        samples = job.samples(inputs, "inputs")
        with unwinding_on_termination(), TemporaryDirectory(prefix="mo-") as folder:
            used = list(self._used)
            written = {format: self._file(format, Path(folder)) for format in formats}
            self._used, self._report = used, None
            return job.verify(written, samples, finds_fault=find_fault, output_kinds=flags.output_kinds)

    def _file(self, format: str, folder: Path) -> Written:
        """Returns the files that `save` wrote, if they are still there, or else temporary ones."""
        saved = self._job.written.get(format)
        if saved and all(path.is_file() and not is_stream(path) for path in saved.sizes):
            return saved
        return self._write(format, folder / f"{self._job.options.stem}{WRITERS[format].suffix}")

    def _write(self, format: str, path: Path) -> Written:
        require_states(self._job.options, [format])
        with paused_collector(), Staging() as staging:
            self._report = None
            self._used.append(format)
            return self._job.write(format, path, staging)
