"""mo and onnx2tf, and LiteRT on their files: python beside_onnx2tf.py ONNX2TF

onnx2tf needs an environment of its own, with Python 3.12, so the argument is the path of its command.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from ai_edge_litert.interpreter import Interpreter
from meter import head, measure, row
from models import channels_last_resnet, saved, transformer
from runtimes import call_times

ROUNDS, OPEN_SIZE = 3, 32
NETWORKS = {
    "transformer, 4 x 256": lambda: transformer(4, 256),
    "transformer, 12 x 32": lambda: transformer(12, 32),
    "channels-last ResNet, 8 x 64": lambda: channels_last_resnet(8, 64),
}


def fixed(model: onnx.ModelProto) -> onnx.ModelProto:
    for axis, dim in enumerate(model.graph.input[0].type.tensor_type.shape.dim):
        dim.dim_value = dim.dim_value or (OPEN_SIZE if axis else 1)
    return model


def prepared(path: Path) -> Callable[[object], None]:
    """Returns a call to the file on one thread. It needs no signature, which onnx2tf's files may lack."""
    interpreter = Interpreter(str(path), num_threads=1)
    interpreter.allocate_tensors()
    (given,) = interpreter.get_input_details()
    interpreter.set_tensor(given["index"], np.random.default_rng(0).standard_normal(given["shape"], np.float32))
    return lambda _: interpreter.invoke()


def compare(name: str, source: Path, onnx2tf: Path) -> None:
    folder = source.parent
    ours = measure([sys.executable, "-m", "mo", source, "--output_format", "tflite", "-o", folder], ROUNDS)
    # Second, since it overwrites its input.
    theirs = measure([onnx2tf, "-i", source, "-o", folder, "-tb", "flatbuffer_direct", "-kat", "x0"], ROUNDS)
    if ours is None or theirs is None:
        row(name, *("fails" if found is None else "" for found in (ours, theirs)), "", "")
        return
    files = source.with_suffix(".tflite"), folder / f"{source.stem}_float32.tflite"
    calls = call_times({path.name: prepared(path) for path in files}, {}).values()
    costs = (f"{seconds:.2f} s, {memory:.0f} MiB" for seconds, memory in (ours, theirs))
    row(name, *costs, f"{ours[0] / theirs[0]:.2f}", "{:.2f} ms; {:.2f} ms".format(*calls))


if __name__ == "__main__":
    command = Path(sys.argv[1]).resolve()
    os.environ["PATH"] = f"{command.parent}{os.pathsep}{os.environ['PATH']}"
    head("Model", "mo", "onnx2tf", "Ratio of times", "A call to mo's file; to onnx2tf's")
    for name, build in NETWORKS.items():
        with tempfile.TemporaryDirectory() as scratch:
            compare(name, saved(fixed(build()), Path(scratch)), command)
