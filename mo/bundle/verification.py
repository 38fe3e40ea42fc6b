"""--verify on a folder. One that generates does so, beside its source. Any other model is verified as a file is."""

from collections.abc import Callable
from functools import partial
from typing import Any, get_args

import numpy as np

from ..errors import Error
from ..formats import READERS, WRITERS
from ..host.runtimes import Feed, RunFailed
from ..host.workers import release_workers
from ..job import Job
from ..measures import Finding, Kind, Precision
from ..measures.arrays import Unlike
from ..measures.dense import Logits
from ..measures.limits import limits_for
from ..samples import replayable
from ..verify.findings import FileFindings, Run, Verification, describe
from ..verify.lines import about_run
from ..verify.precision import precision_of
from ..verify.sessions import file_session
from . import generation
from .decoders import PAST
from .folder import INTERFACE_FLAGS, Bundle
from .prompts import prompts
from .recognition import ENCODER

_KIND = Kind("logits", "the decoder generates from them")


def verify(bundle: Bundle, inputs: Any = None, on_line: Callable[[str], None] = lambda line: None) -> Verification:
    """Judges the files that the bundle wrote last."""
    found = Verification(0, inputs is None, 0)

    def tell(line: str) -> None:
        found.lines.append(line)
        on_line(line)

    generating = {format: jobs for format, jobs in bundle.jobs.items() if _generates(bundle, format)}
    if generating and (inputs is not None or bundle.options.output_kinds):
        raise Error("a folder that generates is verified on built-in prompts, with no other inputs or --output_kind")
    inputs = replayable(inputs)
    for format, name, job in bundle.each_job():
        if format not in generating:
            job.require_runtimes([format])
            own = job.verify(job.written, job.samples(inputs, "--verify_inputs"), finds_fault=True, on_line=tell)
            found.samples = own.samples
            found.files[format if len(bundle.jobs[format]) == 1 else name] = own.files[format]
    try:
        cases = _cases(bundle, next(iter(generating.values()))) if generating else []
        for format, jobs in generating.items():
            found.samples, found.files[format] = len(cases), _compare(format, jobs, cases)
            tell(f"Generating {generation.STEPS} tokens from one input, and from each of a batch of two")
            for line in about_run(found.files[format].name, found.files[format].runs[0]):
                tell(line)
            for job in jobs.values():
                job.branches[format].notes.remarks["verification"] = describe(found, format)
    finally:
        release_workers()
    return found


def _generates(bundle: Bundle, format: str) -> bool:
    """The prompts need the source's own inputs, with dynamic sizes."""
    decoder = _decoder(bundle.jobs[format])
    if decoder is None or WRITERS[format].generate is None or "logits" not in decoder.analyzed.graph.output_names:
        return False
    return bundle.options.given.keys().isdisjoint([*INTERFACE_FLAGS, "dim"])


def _decoder(jobs: dict[str, Job]) -> Job | None:
    return next((x for x in jobs.values() if any(name.startswith(PAST) for name in x.source.input_sizes())), None)


def _cases(bundle: Bundle, jobs: dict[str, Job]) -> list[tuple[Feed, Any]]:
    """Returns the source's greedy tokens, as feeds that force them, each with the source's logits."""
    decoder = _decoder(jobs)
    assert decoder is not None
    encoder = jobs[ENCODER].analyzed.graph if ENCODER in jobs else None
    if bundle.has_checkpoint:
        row, run = READERS["torch"], partial(generation.with_transformers, bundle.folder, bundle.options.task)
    else:
        row, run = READERS["onnx"], partial(generation.with_pasts, bundle.files)
    try:
        source = file_session(row, run, bundle.folder, decoder.analyzed)
        feeds = prompts(bundle.folder, bundle.config, encoder, decoder.analyzed.graph)
        results = [(feed, source(feed)[0]) for feed in feeds]
    except RunFailed as error:
        raise Error(f"cannot verify, since the source does not generate: {error}") from None
    return [(feed | {generation.FORCED: logits.argmax(-1)}, logits) for feed, logits in results]


def _compare(format: str, jobs: dict[str, Job], cases: list[tuple[Feed, Any]]) -> FileFindings:
    """Feeds the source's tokens. If each step chooses the next of them, greedy generation gives the source's text."""
    decoder, generate = _decoder(jobs), WRITERS[format].generate
    assert decoder is not None and generate is not None
    paths = {stem: next(iter(job.written[format].sizes)) for stem, job in jobs.items()}
    precisions = (precision_of(job.analyzed.graph, job.converted(format)) for job in jobs.values())
    precision = max(precisions, key=get_args(Precision).index)
    path, measure, same, fault = next(iter(decoder.written[format].sizes)), Logits(_KIND), list[bool](), ""
    try:
        run = file_session(WRITERS[format], partial(generate, paths), path, decoder.analyzed)
        for feed, expected in cases:
            (logits,) = run(feed)
            measure.add(logits, expected)
            same += np.ravel(logits.argmax(-1) == feed[generation.FORCED]).tolist()
    except RunFailed as error:
        return FileFindings(path.name, precision, [Run("", failure=str(error))])
    except Unlike as error:
        fault = str(error)
    figures = {} if fault else measure.figures()
    limits, remark = limits_for("logits", precision, figures, measure.counts()), f"{sum(same)} of {len(same)} tokens"
    fault = fault or (measure.inexact if precision == "exact" else "")
    finding = Finding("logits", _KIND.reason, figures, limits, fault, f"{remark} are the source's")
    return FileFindings(path.name, precision, [Run("", {"logits": finding})])
