"""Builds a job from the arguments of the API's functions."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import IO, Any, TypeAlias

from onnx import ModelProto

from ..bundle.recognition import is_bundle
from ..errors import Error
from ..errors.hints import did_you_mean
from ..front.recognition import read_source
from ..job import Job
from ..request.classic import FOREIGN_FLAGS, RETIRED_FLAGS
from ..request.flags import FLAGS
from ..request.options import Options
from ..request.reading import make_options

# Any stands for a framework's own objects, such as a PyTorch module.
Model: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | ModelProto | Any

_KEYWORDS = [name for name, flag in FLAGS.items() if flag.is_keyword]


def options_of(flags: Mapping[str, Any]) -> Options:
    for name in flags:
        if name == "saved_model_dir":
            raise Error("saved_model_dir is for the command line", hint="Pass the folder as the model.")
        if name not in (*_KEYWORDS, *RETIRED_FLAGS, *FOREIGN_FLAGS):
            instead = "It is for the command line; see Result.save and Result.report." if name in FLAGS else ""
            raise Error(f"Unrecognized argument: {name}", hint=instead or did_you_mean(name, _KEYWORDS))
    options = make_options({name: value for name, value in flags.items() if value is not None})
    return replace(options, is_reported=True)


def is_folder(model: Model) -> bool:
    return isinstance(model, str | os.PathLike) and is_bundle(FLAGS["input_model"].read(model))


def begin(model: Model, flags: Mapping[str, Any]) -> Job:
    options, is_path = options_of(flags), isinstance(model, str | os.PathLike)
    if is_folder(model):
        raise Error(f"{model!s} becomes a folder of models", hint="Give it to convert_model, or name one ONNX file.")
    source = read_source(FLAGS["input_model"].read(model).absolute() if is_path else model, options)
    return Job(source, options)
