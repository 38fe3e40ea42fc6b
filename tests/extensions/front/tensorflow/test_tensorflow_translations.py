"""Each recorded model gives TensorFlow's outputs, and its report has their shapes."""

import json
from collections import Counter
from contextlib import suppress

import numpy as np
import onnx
import pytest
from tensorflow_models import converted, models, new_folder, runs

from mo.host.runtimes import import_litert, import_openvino
from support import assert_same, evaluate, onnxruntime, openvino

CASES = [name for name in models() if name not in ("counter", "initialized")]


def check(name, run, names):
    for inputs, expected in runs(name):
        assert sorted(names) == sorted(expected)
        for output, value in zip(names, run(inputs)):
            assert_same([np.asarray(value)], [expected[output]])


def operators(name, *flags):
    return Counter(node.op_type for node in onnx.load(converted(models()[name], *flags)).graph.node)


@pytest.mark.parametrize("name", CASES)
def test_onnx_and_shapes(name):
    path = converted(models()[name], "--report", report := new_folder() / "report.json")
    onnx.checker.check_model(path)
    check(name, onnxruntime(path), [value.name for value in onnx.load(path).graph.output])
    tensors = json.loads(report.read_text())["tensors"]
    for inputs, expected in runs(name):
        sizes = {f"{key}_{axis}": size for key, x in inputs.items() for axis, size in enumerate(x.shape)}
        for key, value in expected.items():
            assert (tensors[key]["dtype"], len(tensors[key]["shape"])) == (value.dtype.name, value.ndim)
            for formula, size in zip(tensors[key]["shape"], value.shape):
                with suppress(NameError):  # a size that the data decides
                    assert evaluate(formula, sizes) == size, (key, formula)


@pytest.mark.parametrize("name", ["keras_image", "keras_recurrent", "lists_v1"])
def test_ir(name):
    model, wanted = import_openvino().Core().read_model(converted(models()[name], suffix=".xml")), next(runs(name))[1]
    check(name, openvino(model), [min(port.get_names() & wanted.keys()) for port in model.outputs])


@pytest.mark.parametrize("name", ["keras_image", "branches"])
def test_tflite(name):
    runner = import_litert().Interpreter(str(converted(models()[name], suffix=".tflite"))).get_signature_runner()
    check(name, lambda inputs: runner(**inputs).values(), list(runner.get_output_details()))


def test_recurrent_loops_are_fused():
    found = operators("keras_recurrent")
    assert [found[op] for op in ("LSTM", "GRU", "RNN", "Loop")] == [1, 3, 1, 0]
    assert operators("cell_of_one_matrix_v1")["LSTM"] == 1


def test_written_out_layers_are_recognised():
    assert operators("older_layers")["LayerNormalization"] == 1
    found = operators("keras_image")
    assert [found[op] for op in ("Conv", "Gelu", "Transpose", "Pad", "Sqrt", "Mul")] == [2, 1, 2, 0, 0, 0]
    path = converted(models()["keras_attention"], "--opset", "23")
    found = Counter(node.op_type for node in onnx.load(path).graph.node)
    assert [found[op] for op in ("Attention", "LayerNormalization", "Softmax")] == [3, 1, 0]
    check("keras_attention", onnxruntime(path), ["y0", "y1"])
