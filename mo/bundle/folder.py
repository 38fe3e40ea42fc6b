"""One folder under one request: a job for each of its models, and the files that go with them."""

import filecmp
import shutil
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from ..back.files import Staging
from ..errors import Error
from ..formats import WRITERS
from ..job import Job
from ..request.options import Options
from ..samples import replayable
from .checkpoints import INDEX, architectures, read_json, require_plain, shards_of
from .children import started
from .companions import COMPANIONS, TOKENIZER_IRS, companions_of, files_named
from .decoders import has_past
from .hub import download
from .parts import has_states, parts_of
from .recognition import SINGLE, STEMS, WEIGHTS, hub_name, is_checkpoint, onnx_files
from .sources import Checkpoint

# The flags that change one model's inputs or outputs.
INTERFACE_FLAGS = """input output input_shape batch dynamic_batch freeze_placeholder_with_value mean_values scale_values
    scale reverse_input_channels layout source_layout target_layout transform rename io_type""".split()  # noqa: SIM905
_FOR_ONE_MODEL = *INTERFACE_FLAGS, "explain", "calibration_data"
_NOT_FOR_FOLDERS = "c_array", "dump_after", "example_input", "signature"
_TOKENIZER_FILES = "tokenizer.json", "tokenizer_config.json", "vocab.json", "vocab.txt", "spiece.model"


class Bundle:
    def __init__(
        self, given: Path, options: Options, on_step: Callable[[str, str], None] = lambda phase, step: None
    ) -> None:
        self.options = replace(options, calibration_data=replayable(options.calibration_data))
        self.on_step, self.own_warnings = on_step, list[str]()
        _refuse_flags(options, _NOT_FOR_FOLDERS, "a checkpoint or a folder")
        if not options.output_formats:
            raise Error("--output_format none does not work on a folder", hint="Name one of its ONNX files.")
        self.work = Path(mkdtemp(prefix="mo-folder-"))
        self.close = weakref.finalize(self, shutil.rmtree, self.work, ignore_errors=True)
        if (name := hub_name(given)) is not None:
            on_step("read", "download")
        self.folder = given.absolute() if name is None else download(name)
        self.name = options.model_name or (given.resolve().name if name is None else Path(name.partition("@")[0]).name)
        self.config = read_json(self.folder / "config.json")
        self.has_checkpoint = is_checkpoint(self.folder)
        self.weights = shards_of(self.folder) if self.has_checkpoint else list(onnx_files(self.folder).values())
        self.companions = companions_of(self.folder, self.weights)
        self.jobs: dict[str, dict[str, Job]] = {}  # by format, then by the stem of the source's file
        try:
            with ExitStack() as children:
                self._convert(children)
        except BaseException:
            self.close()
            raise

    def _convert(self, children: ExitStack) -> None:
        formats = self.options.output_formats
        if self.has_checkpoint:
            require_plain(self.folder)
        elif self.options.task:
            raise Error("--task is for a checkpoint, and this folder is exported already")
        tokenizer = None
        if any(map(has_states, formats)) and any((self.folder / name).is_file() for name in _TOKENIZER_FILES):
            arguments = self.folder, self.work, "left" if self._is_decoder() else ""
            tokenizer = children.enter_context(started("tokenizer", *arguments, environment={"USE_TORCH": "0"}))
        if self.has_checkpoint:
            merges = "" if all(map(has_states, formats)) else "merge"
            export = children.enter_context(
                started("exporter", self.folder, self.work, self.options.task or "", merges)
            )
            export(lambda step: self.on_step("export", step))
        if len(self.files) > 1 and SINGLE not in self.files:
            _refuse_flags(self.options, _FOR_ONE_MODEL, "a folder of several models")
        for format in formats:
            self.jobs[format] = self._converted(format)
        if tokenizer is not None:
            self.on_step("export", "convert_tokenizer")
            try:
                tokenizer(lambda step: None)
            except Error as error:
                for path in self.work.glob(TOKENIZER_IRS):
                    path.unlink()
                self.own_warnings.append(f"The folder gets no tokenizer for OpenVINO's pipelines: {error}")

    def _converted(self, format: str) -> dict[str, Job]:
        parts, jobs = parts_of(self.files, self.options, format, str(self.config.get("model_type"))), {}
        has_caches = any(has_past(part.source.proto) for part in parts.values())
        if self.options.stateful and not has_caches:
            raise Error("--stateful: no model of the folder takes its past")
        if self._is_decoder() and not has_caches:
            self.own_warnings.append("The decoder was exported without its past, so the pipelines cannot load it.")
        checkpoint = Checkpoint(self.folder, self.options.task, len(self.files) == 1 and not has_caches)
        for stem, (source, options) in parts.items():
            jobs[stem] = Job(checkpoint.source(source) if self.has_checkpoint else source, options, self.on_step)
            jobs[stem].converted(format)
        return jobs

    def _is_decoder(self) -> bool:
        if self.options.task:
            return self.options.task.startswith("text-generation")
        return any(name.endswith(("CausalLM", "LMHeadModel")) for name in architectures(self.config))

    @cached_property
    def files(self) -> dict[str, Path]:
        """The source's models as ONNX."""
        files = onnx_files(self.work if self.has_checkpoint else self.folder)
        exported = {path.stem for path in self.work.glob("*.onnx")}
        if not files or exported - set(files):
            raise Error(f"this kind of model is not supported: it is exported as {', '.join(sorted(exported))}")
        return files

    @property
    def warnings(self) -> list[str]:
        of_jobs = [job.warnings for _, _, job in self.each_job()]
        # A job knows only its own format, and a pass to skip may belong to another.
        found = (x for own in of_jobs for x in own if not x.startswith("--skip") or all(x in each for each in of_jobs))
        return list(dict.fromkeys([*found, *self.own_warnings]))

    def each_job(self) -> Iterator[tuple[str, str, Job]]:
        """Yields each job with its format and the name of its file."""
        for format, jobs in self.jobs.items():
            yield from ((format, _file_name(format, stem), job) for stem, job in jobs.items())

    def write(self, folder: Path, staging: Staging) -> list[Path]:
        """Writes all formats into one folder, and returns the files."""
        folder, paths = folder.absolute(), list[Path]()
        made = files_named(self.work, [*COMPANIONS, TOKENIZER_IRS])
        copies = {folder / path.name: path for path in (*made, *self.companions)}
        self._refuse_other_models(folder, copies)
        staging.protect([*self.weights, *self.companions, self.folder / INDEX])
        for format, name, job in self.each_job():
            job.written[format] = job.write(format, folder / name, staging)
            paths += job.written[format].sizes
        for path, source in copies.items():
            if not (path.exists() and path.samefile(source)):
                with source.open("rb") as content, staging.open(path) as file:
                    shutil.copyfileobj(content, file)
                paths.append(path)
        return paths

    def _refuse_other_models(self, folder: Path, copies: dict[Path, Path]) -> None:
        """The loaders choose by the files that they find, so another model's would be mixed with ours.

        A config or a tokenizer that differs from ours is replaced only together with all of its model.
        """
        models = {folder / name for _, name, _ in self.each_job()}
        given = (path for path, source in copies.items() if source in self.companions and path.is_file())
        changed = [path for path in given if not filecmp.cmp(path, copies[path], shallow=False)]
        patterns = [_file_name(format, stem) for format in (WRITERS if changed else self.jobs) for stem in STEMS]
        patterns += [*WEIGHTS, *COMPANIONS, TOKENIZER_IRS] if changed else []
        others = [path for path in files_named(folder, patterns) if path not in models and path not in copies]
        if found := others or ([] if any(map(Path.exists, models)) else changed):
            raise Error(f"{found[0]} belongs to another model", hint="Choose another folder, or remove that file.")

    def report(self) -> dict[str, Any]:
        """Returns each model's report, by the name of its file."""
        return {name: job.report() for _, name, job in self.each_job()}


def _file_name(format: str, stem: str) -> str:
    return f"{WRITERS[format].prefix}{stem}{WRITERS[format].suffix}"


def _refuse_flags(options: Options, names: Sequence[str], what: str) -> None:
    for name in names:
        if name in options.given:
            raise Error(
                f"--{name} does not work on {what}", hint="Write the folder as ONNX, and convert one of its files."
            )
