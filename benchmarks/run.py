"""Times mo and its peers, and prints Markdown tables: python run.py [peers|scaling|large] [NAME...]"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import other_sources
import pir
from meter import cost, head, measure, row
from models import SCALED, SIDE_BY_SIDE, decoder, heavy_layers, saved, transformer

ROUNDS = 3
SCALES = 3_000, 30_000
MOST_GROWTH = 12
JOBS = {
    "IR": ["--compress_to_fp16"],  # as ovc does by default
    "ONNX": ["--output_format", "onnx"],
    "TFLite": ["--output_format", "tflite"],
    "report": ["--output_format", "none", "--report", "OUT/r.json"],
}
# ovc is started through Python, so that the module with which it sends telemetry can be switched off first.
OVC = "import mo.host.runtimes as r; r.import_openvino(); from openvino.tools.ovc.main import main; exit(main())"


def ours(model: Path, flags: list[str]) -> list[object]:
    out = model.parent / "out"
    return [sys.executable, "-m", "mo", model, "--output_dir", out, *(flag.replace("OUT", str(out)) for flag in flags)]


def peers(model: Path) -> dict[str, dict[str, list[object]]]:
    out, python = model.parent / "out", sys.executable
    symbolic = [python, "-m", "onnxruntime.tools.symbolic_shape_infer", "--auto_merge", "--input", model]
    return {
        "IR": {"ovc": [python, "-c", OVC, model, "--output_model", out / "peer.xml"]},
        "ONNX": {peer: [peer, model, out / "peer.onnx"] for peer in ("onnxsim", "onnxslim") if shutil.which(peer)},
        "report": {"symbolic_shape_infer": symbolic},
    }


def beside_the_peers(folder: Path, names: list[str]) -> None:
    head("Model", "Job", "mo", "Peers")
    for name in names or SIDE_BY_SIDE:
        model = saved(SIDE_BY_SIDE[name](), folder)
        for job, tools in peers(model).items():
            own = cost(ours(model, JOBS[job]), ROUNDS)
            row(name, job, own, "; ".join(f"{tool} {cost(command, ROUNDS)}" for tool, command in tools.items()))


def scaling(folder: Path, names: list[str]) -> None:
    calibration = ["--quantize", "int8", "--calibration_data", str(folder / "samples.npz")]
    only = {"--stateful": ["IR"]} | dict.fromkeys(["--quantize int8", "--verify"], ("IR", "ONNX", "TFLite"))
    graphs: dict[str, tuple[Callable[[int], Path], list[str]]] = {
        **{name: (lambda count, build=build: saved(build(count), folder), []) for name, build in SCALED.items()},
        "Paddle": (lambda count: pir.layers(count // 2, 4, folder), []),
        "TensorFlow": (lambda count: other_sources.frozen_graph(count // 3, folder), []),
        "TFLite": (lambda count: other_sources.tflite(count // 3, folder), []),
        "--quantize int8": (lambda count: other_sources.with_samples(count // 30, folder), calibration),
        "--verify": (lambda count: other_sources.with_samples(count // 30, folder), ["--verify"]),
        "--dynamic_batch": (lambda count: saved(transformer(count // 76, 8, batch=1), folder), ["--dynamic_batch"]),
        "--stateful": (lambda count: saved(decoder(count // 12), folder), ["--stateful"]),
    }
    head("Graph", *JOBS)
    too_slow = []
    for name in names or graphs:
        (build, flags), seconds = graphs[name], {job: [] for job in JOBS}
        jobs = only.get(name, JOBS)
        for count in SCALES:
            model = build(count)
            for job in jobs:
                seconds[job].append((measure(ours(model, JOBS[job] + flags), 1) or [float("nan")])[0])
        row(name, *(f"{x[1]:.1f} s, {x[1] / x[0]:.1f} times" if x else "" for x in seconds.values()))
        too_slow += (f"{name}, {job}" for job, x in seconds.items() if x and not x[1] <= MOST_GROWTH * x[0])
    if too_slow:
        sys.exit(f"Failed, or over {MOST_GROWTH} times as long: {'; '.join(too_slow)}")


def large(folder: Path, names: list[str]) -> None:
    """3 GiB of weights in 48 matrices."""
    int8 = "--weight_format", "int8", "--output_format"
    jobs = JOBS | {f"{job}, int8": [*int8, job.lower()] for job in ("IR", "ONNX", "TFLite")}
    jobs |= {"IR, int4": ["--weight_format", "int4"]}
    models = heavy_layers(48, 4096, folder), pir.layers(48, 4096, folder)
    head("Job", "From ONNX", "From Paddle")
    for job in names or jobs:
        row(job, *(cost(ours(model, jobs[job]), 1) for model in models))
        shutil.rmtree(folder / "out", ignore_errors=True)


if __name__ == "__main__":
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    tables = {"peers": beside_the_peers, "scaling": scaling, "large": large}
    for table in sys.argv[1:2] or tables:
        with tempfile.TemporaryDirectory() as scratch:
            tables[table](Path(scratch), sys.argv[2:])
        print()
