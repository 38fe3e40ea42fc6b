"""Runs and times a written model on one thread of its runtime."""

import os
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

SUFFIXES = {"onnx": ".onnx", "ir": ".xml", "tflite": ".tflite"}
CALLS = 21

# No telemetry. OpenVINO's tools send none where CI is set.
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1", "CI": "true"}


def loaded(path: Path, is_exact: bool = True) -> Callable[[dict[str, Any]], Any]:
    """Returns a function from inputs to the first output. Unless `is_exact`, OpenVINO may compute in 16 bits."""
    if path.suffix == ".onnx":
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        session = onnxruntime.InferenceSession(path, options)
        return lambda feed: session.run(None, feed)[0]
    if path.suffix == ".xml":
        import openvino

        settings = {"INFERENCE_NUM_THREADS": 1} | ({"INFERENCE_PRECISION_HINT": "f32"} if is_exact else {})
        compiled = openvino.Core().compile_model(path, "CPU", settings)
        return lambda feed: compiled(feed)[0]
    from ai_edge_litert.interpreter import Interpreter

    signature = Interpreter(str(path), num_threads=1).get_signature_runner()
    return lambda feed: next(iter(signature(**feed).values()))


def call_times(runs: Mapping[str, Callable[[Any], Any]], feed: dict[str, Any]) -> dict[str, float]:
    """Returns the median CPU milliseconds of a call to each. They take turns, so that all meet the same noise."""

    def timed(run: Callable[[Any], Any]) -> float:
        start = time.process_time()
        run(feed)
        return 1000 * (time.process_time() - start)

    rounds = [{name: timed(run) for name, run in runs.items()} for _ in range(CALLS)]
    return {name: statistics.median(each[name] for each in rounds) for name in runs}
