"""The time of a call under each flag for smaller weights, against FP32: python flags.py [MODEL.onnx...]

A model that is given has fixed sizes. The exit status is 1 if any ratio is over the limit.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from meter import head, row
from models import image_classifier, language_model, saved, transformer, with_sizes
from runtimes import SUFFIXES, call_times, loaded

LIMIT = 1.1
FLAGS = {
    "fp16": "--precision fp16",
    "int8": "--weight_format int8",
    "int4": "--weight_format int4",
    "int8, fp16": "--weight_format int8 --precision fp16",
    "int4, fp16": "--weight_format int4 --precision fp16",
    "dynamic": "--quantize dynamic",
    "calibrated": "--quantize int8 --calibration_data SAMPLES",
}
MODELS = {
    "CNN": image_classifier,
    "encoder, 4 x 72 tokens": lambda: with_sizes(transformer(6, 384), 4, 72),
    "decoder, a prompt of 64": lambda: language_model(64, 1),
    "decoder, one more token": lambda: language_model(1, 64),
}


def samples_for(source: Path) -> dict[str, Any]:
    random, stacks = np.random.default_rng(0), {}
    for value in onnx.load(source, load_external_data=False).graph.input:
        shape = 4, *(dim.dim_value for dim in value.type.tensor_type.shape.dim)
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        stacks[value.name] = (random.standard_normal(shape) if dtype.kind == "f" else np.ones(shape)).astype(dtype)
    return stacks


def compare(name: str, source: Path, folder: Path) -> Iterator[float]:
    stacks = samples_for(source)
    np.savez(folder / "samples.npz", **stacks)
    settings = {"FP32": ""} | FLAGS
    for index, flags in enumerate(settings.values()):
        words = [folder / "samples.npz" if word == "SAMPLES" else word for word in flags.split()]
        command = [sys.executable, "-m", "mo", source, "--output_format", ",".join(SUFFIXES), "-n", str(index)]
        subprocess.run([*command, "-o", folder, *words], check=True, capture_output=True)
    for format, suffix in SUFFIXES.items():
        runs = {label: loaded(folder / f"{index}{suffix}", is_exact=False) for index, label in enumerate(settings)}
        times = call_times(runs, {key: stack[0] for key, stack in stacks.items()})
        ratios = [times[label] / times["FP32"] for label in FLAGS]
        row(name, format, f"{times['FP32']:.1f}", *(f"{ratio:.2f}" for ratio in ratios))
        yield max(ratios)


if __name__ == "__main__":
    head("Model", "Format", "FP32, ms", *FLAGS)
    worst = 0.0
    for name in sys.argv[1:] or MODELS:
        with tempfile.TemporaryDirectory() as scratch:
            source = saved(MODELS[name](), Path(scratch)) if name in MODELS else Path(name)
            worst = max(worst, *compare(name, source, Path(scratch)))
    sys.exit(worst > LIMIT)
