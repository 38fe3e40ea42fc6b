"""Flags, reports and extensions on TFLite files."""

import json

import numpy as np
import onnx
import pytest
from tflite_cases import CASES, ROWS, bias, out, q, qw, w, window, x
from tflite_models import FIRST_CALL, Net, assert_close, converted, fed, refused, source_runner

import mo as api
from litert import builtins
from mo.host.runtimes import import_onnxruntime
from support import evaluate, folder, mo, ops


def cnn(signature=None):
    net, image = Net(), fed(w(1, 8, 8, 3), name="image", shapeSignature=signature)
    y = net.op("CONV_2D", image, w(4, 3, 3, 3), w(4), **window(2, 2, fusedActivationFunction=1))
    y = net.op("MAX_POOL_2D", y, **window(2, 2, filterHeight=2, filterWidth=2, padding=1))
    return net.gives(net.op("DEPTHWISE_CONV_2D", y, w(1, 3, 3, 4), w(4), **window(depthMultiplier=1)))


def int8_net():
    net = Net()
    y = net.op(
        "CONV_2D", q(1, 4, 4, 2), qw(3, 1, 1, 2, scale=ROWS), bias(3, ROWS / 20), to=out("int8", 0.1, 5), **window()
    )
    y = net.op("FULLY_CONNECTED", y, qw(4, 3), bias(4, 1e-3), to=out("int8", 0.2, -3), keepNumDims=True)
    return net.gives(net.op("DEQUANTIZE", y))


def test_shapes_are_formulas():
    path = cnn([-1, -1, 8, 3]).save()
    assert mo(path, "--output_format", "none", "--report", path.with_suffix(".json")).status == 0
    tensors = json.loads(path.with_suffix(".json").read_text())["tensors"]
    for height, rows in (8, 2), (11, 3), (14, 3):
        assert [evaluate(size, {"image_0": 5, "image_1": height}) for size in tensors["t7"]["shape"]] == [5, rows, 2, 4]


def test_layout_and_batch():
    net = cnn()
    (expected,) = source_runner(path := net.save())(net.feed)
    written, run = converted(path, "onnx", "--layout", "image(nhwc->nchw),t7(nhwc->nchw)", "--dynamic_batch")
    assert "Transpose" not in ops(onnx.load(written))
    images = net.feed["image"].transpose(0, 3, 1, 2).repeat(2, 0)
    assert_close(run({"image": images}), [expected.transpose(0, 3, 1, 2).repeat(2, 0)])


def test_a_part_is_verified_in_litert():
    path = cnn().save()
    cut = "--input", "MAX_POOL_2D.1", "--output", "MAX_POOL_2D.1"
    run = mo(path, "--output_format", "onnx", "-o", path.parent, *cut, "--verify")
    assert run.status == 0 and "Verifying at t3[1,4,4,4]" in run.out, run


def test_quantized_layers_stay_quantized():
    net = int8_net()
    found = builtins(converted(path := net.save(), "tflite")[0])
    assert (found["CONV_2D"], found["FULLY_CONNECTED"], found["DEQUANTIZE"]) == (1, 1, 1)
    weights = onnx.load(converted(path, "onnx")[0]).graph.initializer
    assert not [x.name for x in weights if x.data_type == onnx.TensorProto.FLOAT and len(x.dims) > 1]


@pytest.mark.parametrize("net", [int8_net(), CASES["UNIDIRECTIONAL_SEQUENCE_LSTM-5"][0], CASES["CONV_2D-2"][0]])
def test_onnx_runtimes_optimiser_takes_int8_models(net):
    written, plain = converted(net.save(), "onnx", *FIRST_CALL)
    optimized = import_onnxruntime().InferenceSession(written, providers=["CPUExecutionProvider"]).run(None, net.feed)
    assert_close(optimized, plain(net.feed), steps=2, tolerance=0.02)


def test_a_keras_loop_has_a_trip_count_and_a_fixed_size():
    written, _ = converted(CASES["WHILE-0"][0].save(), "onnx")
    graph = onnx.load(written).graph
    assert [dim.dim_value for dim in graph.output[0].type.tensor_type.shape.dim] == [4, 2]
    assert "ScatterND" not in str(graph)


def test_a_segment_product_of_sizes_keeps_their_formulas():
    net, y = Net(), fed(w(1, 3, 4), shapeSignature=[-1, 3, 4])
    sizes = net.op("UNSORTED_SEGMENT_PROD", net.op("SHAPE", y, to=out("int32")), [0, 1, 1], 2, to=out("int32"))
    report = api.convert_model(net.gives(net.op("RESHAPE", y, sizes)).save(), output_format="onnx").report
    assert report["tensors"]["t5"]["shape"] == ["t0_0", 12]


def test_branches_keep_their_own_ranks():
    net, a, b = Net(), out(), out()
    then, otherwise = net.body(a), net.body(b)
    then.gives(then.op("SUM", a, [0])), otherwise.gives(b)
    net.gives(
        net.op(
            "RANK", net.op("IF", fed(np.array([True])), x(3), thenSubgraphIndex=1, elseSubgraphIndex=2), to=out("int32")
        )
    )
    assert "a rank or a value that is known only at run time" in refused(net)


def with_unknown_operators():
    net = Net()
    y = net.op("Scaled", net.op("NEG", x(3)), to=out(shape=(3,)), custom={"by": 2.5})
    return net.gives(net.op("FlexErf", net.op("Scaled", y, custom={"by": 2.0}), custom=b"\1\2"))


def test_unknown_operators_are_listed_and_can_be_cut_off():
    net = with_unknown_operators()
    assert "these TFLite operators have no translation: FlexErf (1), Scaled (2)" in refused(net)
    assert_close(converted(net.save(), "onnx", "--output", "NEG.0")[1](net.feed), [-net.feed["t0"]])


def test_an_extension_translates_a_custom_operator():
    rules = """
from mo import rule

@rule("tflite::Scaled")
def scaled(node, new):
    return new.Mul(new.real(0), node["by"])

@rule("tflite::FlexErf")
def offset(node, new):
    return new.Add(node.input(0), float(sum(node["custom_options"])))
"""
    net = with_unknown_operators()
    _, run = converted(net.save(), "onnx", "--extensions", folder(rules=rules))
    assert_close(run(net.feed), [np.float32(3) - 5 * net.feed["t0"]])
