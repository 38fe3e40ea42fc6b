"""Decides which models a folder gets in each output format."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from onnx import ModelProto, TensorProto

from ..errors import Error
from ..formats import WRITERS
from ..front.onnx.functions import with_nested
from ..front.onnx.source import OnnxSource
from ..front.recognition import read_source
from ..request.options import Options
from . import decoders, protos
from .recognition import DECODER, ENCODER, MERGED, SINGLE, WITH_PAST


class Part(NamedTuple):
    source: OnnxSource
    options: Options


def has_states(format: str) -> bool:
    return "stateful" in WRITERS[format].flags


def parts_of(files: Mapping[str, Path], options: Options, format: str, kind: str) -> dict[str, Part]:
    """Returns the models by the stems of their files. `kind` is the config's model type."""
    parts = _parts(files, replace(options, output_formats=(format,), stateful=False, model_name=None), format, kind)
    sizes = _distributed(options.dims, parts, lambda x: chain(*x.input_sizes().values()))
    kept = _distributed(options.keep_precision, parts, _names_in)
    for stem, (source, own) in parts.items():
        dims = {name: options.dims[name] for name in sizes[stem]}
        parts[stem] = Part(source, replace(own, dims=dims, keep_precision=kept[stem]))
    return parts


def _distributed(
    patterns: Iterable[str], parts: Mapping[str, Part], names_in: Callable[[OnnxSource], Iterable[str]]
) -> dict[str, tuple[str, ...]]:
    """Gives each model those names of a flag that it has. One that none has goes to all, which then report it."""
    owners = {
        x: [stem for stem, part in parts.items() if any(fnmatchcase(name, x) for name in names_in(part.source))]
        for x in patterns
    }
    return {stem: tuple(x for x, stems in owners.items() if stem in stems or not stems) for stem in parts}


def _names_in(source: OnnxSource) -> Iterable[str]:
    return (name for node in with_nested(source.proto.graph.node) for name in (node.name, *node.input, *node.output))


def _parts(files: Mapping[str, Path], options: Options, format: str, kind: str) -> dict[str, Part]:
    files = {SINGLE: files[SINGLE]} if SINGLE in files else files
    if not has_states(format):
        stems = [stem for stem in files if MERGED not in files or stem not in (DECODER, WITH_PAST)]
        return {stem: _part(protos.read(files[stem]), files[stem], options, has_states=False) for stem in stems}
    parts = {stem: _part(protos.read(files[stem]), files[stem], options) for stem in (SINGLE, ENCODER) if stem in files}
    if set(files) - set(parts):
        first, later, path = decoders.first_and_later(files)
        decoder = decoders.joined(first, later)
        if not decoders.takes_several_tokens(decoder) and (kind == "whisper" or ENCODER not in files):
            hint = "Give mo the checkpoint, or export it again with a newer optimum."
            raise Error(f"{path} takes one token at a time, and the pipelines give it a whole prompt", hint=hint)
        held = (decoders.ENCODED,) if ENCODER in files else ()
        parts[DECODER if held else SINGLE] = _part(decoder, path, replace(options, held_inputs=held), is_edited=True)
    return parts


def _part(proto: ModelProto, path: Path, options: Options, has_states: bool = True, is_edited: bool = False) -> Part:
    # OpenVINO's pipelines take only FP32, and no runtime has BF16 kernels for all operators.
    if protos.float_type(proto) in (protos.HALVES if has_states else [TensorProto.BFLOAT16]):
        protos.widen(proto)
        is_edited = True
    source = protos.source_of(proto, path) if is_edited else read_source(path, options)
    assert isinstance(source, OnnxSource)
    return Part(source, replace(options, stateful=has_states and decoders.has_past(proto)))
