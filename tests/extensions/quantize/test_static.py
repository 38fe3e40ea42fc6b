"""--quantize int8, judged in the real runtimes on samples that it has not seen."""

import json
import sys
from dataclasses import replace
from importlib.resources import files

import jsonschema
import numpy as np
import onnx
import pytest
from calibrated import (
    SUFFIXES,
    cnn,
    dense,
    drawn,
    encoder,
    error,
    layer,
    pictures,
    quantized,
    quantized_cnn,
    remark,
    saved,
    sentences,
)

import mo
from litert import parsed
from mo.back.tflite import INTEGERS
from mo.calibrate import Calibration
from mo.errors import Error
from mo.formats import DEVICES, Device
from mo.host.runtimes import import_openvino
from support import mo as command
from support import model, refusal, save, weight


def mlp():
    return model(
        "(float[4,16] x) => (float[] y) { a=MatMul(x,w1) r=Tanh(a) b=MatMul(r,w2) s=Tanh(b) y=MatMul(s,w3) }",
        w1=dense(16, 32),
        w2=dense(32, 32),
        w3=dense(32, 8),
    )


ROWS = drawn(16, 4, 16)


@pytest.mark.parametrize("format", SUFFIXES)
def test_a_convolutional_network_of_open_size(format):
    result = quantized_cnn()
    assert error(saved(result, format), cnn(), pictures(6, seed=1)) < 0.02
    assert remark(result, format)["integer_work"] > 80
    assert 0 < remark(result, format)["error"] < 5
    assert remark(result, format)["rescaled_tensors"]
    assert "saturation" not in result.report["result"][format]


def test_the_layers_read_bytes_in_openvino_and_litert():
    result = quantized_cnn()
    compiled = import_openvino().Core().compile_model(saved(result, "ir"), "CPU")
    kinds = [(x.get_rt_info()["layerType"].astype(str), x) for x in compiled.get_runtime_model().get_ops()]
    widths = [x.input(0).get_element_type().bitwidth for kind, x in kinds if kind in ("Convolution", "FullyConnected")]
    assert widths.count(8) == [x["type"] for x in remark(result, "ir")["layers"]].count("int8")
    file = parsed(saved(result, "tflite"))
    (graph,), layers, int8 = file.subgraphs, (3, 4, 9), 9
    types = [
        graph.tensors[x.inputs[0]].type
        for x in graph.operators
        if file.operatorCodes[x.opcodeIndex].builtinCode in layers
    ]
    gates = 1  # the HardSigmoid is a depthwise convolution
    assert types.count(int8) == gates + [x["type"] for x in remark(result, "tflite")["layers"]].count("int8")


def test_all_formats_share_one_calibration_and_the_same_samples_give_the_same_bytes(monkeypatch):
    tasks, feeds = [], Calibration.feeds
    monkeypatch.setattr(Calibration, "feeds", lambda *given: tasks.append((given[2], len(given[3]))) or feeds(*given))
    again = quantized(cnn(), pictures(24), "onnx,ir,tflite")
    assert [count for task, count in tasks if task == "calibrating" and count] == [21]
    assert saved(again, "onnx").read_bytes() == saved(quantized_cnn(), "onnx").read_bytes()


def test_attention_with_a_mask_and_an_outlier():
    result = quantized(encoder(), sentences(32), "onnx,ir,tflite")
    for format in SUFFIXES:
        assert error(saved(result, format), encoder(), sentences(6, seed=1)) < 0.04
        assert {x["reason"] for x in remark(result, format)["layers"]} >= {None, "it multiplies two activations"}
    assert saved(result, "onnx").stat().st_size < 0.35 * encoder().ByteSize()


def test_scores_do_not_share_a_scale_with_boxes():
    proto = model(
        """(float[1,8,6,6] x) => (float[] y) {
            a = Conv(x, w1)  r = Relu(a)  boxes = Conv(r, w2)  logits = Conv(r, w3)  scores = Sigmoid(logits)
            y = Concat<axis=1>(boxes, scores)
        }""",
        w1=layer(16, 8, 1, 1),
        w2=layer(4, 16, 1, 1) * 300,
        w3=layer(3, 16, 1, 1),
    )
    path = saved(quantized(proto, drawn(16, 1, 8, 6, 6), "tflite"), "tflite")
    assert error(path, proto, drawn(4, 1, 8, 6, 6, seed=1), np.s_[:, 4:]) < 0.02


def test_layers_in_bodies():
    proto = model(
        """(float[4,16] x) => (float[] y) {
            total = ReduceSum<keepdims=0>(x)  positive = Greater(total, zero)  never = Greater(total, huge)
            looped = Loop(three, , x) <body = turn (int64 i, bool go, float[4,16] s) => (bool on, float[4,16] t) {
                on = Identity(go)
                t = If(positive) <
                    then_branch = up () => (float[4,16] u) { p = MatMul(s, w1) u = Tanh(p) },
                    else_branch = down () => (float[4,16] d) { d = MatMul(s, w2) }>
            }>
            rows = Scan(looped) <num_scan_inputs=1, body = each (float[16] v) => (float[16] o) { o = MatMul(v, w3) }>
            y = If(never) <
                then_branch = rare () => (float[4,16] e) { e = MatMul(rows, w4) },
                else_branch = usual () => (float[4,16] f) { f = Neg(rows) }>
        }""",
        **{f"w{seed}": dense(16, 16, seed) for seed in (1, 2, 3, 4)},
        zero=0.0,
        huge=1e6,
        three=3,
    )
    result = quantized(proto, drawn(24, 4, 16), "onnx,ir", max_error=50)
    for format in "onnx", "ir":
        assert sorted(x["reason"] or "" for x in remark(result, format)["layers"]) == [
            "",
            "",
            "",
            "no sample reaches it",
        ]
        assert error(saved(result, format), proto, drawn(6, 4, 16, seed=1)) < 0.06


def test_a_cut_with_preprocessing_and_another_layout():
    flags = {"output": "p", "mean_values": [120, 110, 100], "scale": 60, "layout": "x(nchw->nhwc)"}
    samples = [{"x": each["x"].transpose(0, 2, 3, 1) * 60 + 110} for each in pictures(20)]
    floats = mo.convert_model(cnn(), output_format="onnx", **flags).to_onnx()
    assert error(saved(quantized(cnn(), samples[:16], **flags), "onnx"), floats, samples[16:]) < 0.04


def test_max_error_keeps_as_much_in_integers_as_it_allows():
    loose = remark(quantized(mlp(), ROWS, max_error=50))
    tight = remark(quantized(mlp(), ROWS, max_error=loose["error"] * 0.9))
    assert loose["integer_work"] == 100 > tight["integer_work"] > 0
    assert tight["error"] <= loose["error"] * 0.9
    with pytest.raises(Error, match="cannot be met in the onnx output: the least error with any layer in int8 is"):
        quantized(mlp(), ROWS, max_error=0.001)


def test_kept_weights_stay_exact_and_only_vnni_gets_the_whole_range():
    def weights(**flags):
        return [onnx.numpy_helper.to_array(x) for x in quantized(mlp(), ROWS, **flags).to_onnx().graph.initializer]

    safe, bold = weights(keep_precision="b"), weights(device="x86-vnni")
    assert any(np.array_equal(x, dense(32, 32)) for x in safe)
    pairs = [
        max(np.sort(x.astype(int), 0)[-2:].sum(0).max() for x in each if x.dtype == np.int8 and x.ndim == 2)
        for each in (safe, bold)
    ]
    assert pairs[0] == 128 < pairs[1]


def test_a_poor_result_is_called_poor():
    samples = [{"x": each["x"] * (1000 if index in (4, 12) else 1)} for index, each in enumerate(ROWS)]
    assert any("output is poor" in warning for warning in quantized(mlp(), samples).report["warnings"])


def test_without_the_runtime_the_error_is_simulated(monkeypatch):
    real = remark(quantized(mlp(), ROWS, "tflite"), "tflite")
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    found = remark(quantized(mlp(), ROWS, "tflite"), "tflite")
    assert (real["simulated"], found["simulated"], found["seconds"]) == (False, True, None)
    assert found["error"] == pytest.approx(real["error"], rel=0.2)


def test_a_device_without_floats_gets_integers_throughout(monkeypatch):
    proto = model(
        "(float[4,16] x) => (float[] y) { a=MatMul(x,w1) s=Sigmoid(a) m=Mul(s,a) t=Add(m,c) y=Softmax(t) }",
        w1=dense(16, 8),
        c=weight(4, 8),
    )
    fixed = dict.fromkeys(("Sigmoid", "Softmax"), mo.graph.Quantization.of(np.dtype(np.int8), 1 / 256, -128))
    rules = replace(INTEGERS, operators=INTEGERS.operators | set(fixed), fixed_results=fixed, throughout=True)
    monkeypatch.setitem(DEVICES, "x86-vnni", Device("", ("tflite",), {"integers": rules}))
    result = quantized(proto, ROWS, "tflite", device="x86-vnni")
    operators = result.report["result"]["tflite"]["operators"]
    assert (operators["QUANTIZE"], operators["DEQUANTIZE"]) == (1, 1)
    assert error(saved(result, "tflite"), proto, drawn(4, 4, 16, seed=1)) < 0.05


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (ROWS[:1], "one sample is too few"),
        (ROWS[:1] * 20, "all 20 samples are the same"),
        ([{"x": np.full((4, 16), value, np.float32)} for value in range(20)], "the samples are constant"),
        ([*ROWS, {"x": ROWS[0]["x"] * np.nan}], "'x' has NaN in sample 17"),
        ([], "there is no sample in it"),
    ],
)
def test_useless_samples_are_refused(samples, message):
    with pytest.raises(Error, match=message):
        quantized(mlp(), samples)


def test_few_samples_are_a_warning_and_a_quantised_source_is_an_error():
    result = quantized(mlp(), ROWS[:4])
    assert "has only 4 different sample(s)" in result.report["warnings"][0]
    for flags in {"quantize": "int8", "calibration_data": ROWS}, {"quantize": "dynamic"}:
        with pytest.raises(Error, match="the model is already quantised"):
            mo.convert_model(result.to_onnx(), **flags)
    with pytest.raises(Error, match="finds no layer"):
        quantized(model("(float[4,16] x) => (float[] y) { y = Relu(x) }"), ROWS)
    with pytest.raises(Error, match="needs --opset 13"):
        quantized(mlp(), ROWS, opset=11)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--quantize int8", "needs --calibration_data"),
        ("--quantize dynamic --calibration_data x.npz", "--calibration_data means nothing without"),
        ("--quantize dynamic --max_error 1", "--max_error means nothing without"),
        ("--quantize dynamic --weight_format int4", "cannot be given together"),
        ("--quantize int8 --calibration_data x.npz --max_error 0", "a percentage over 0"),
    ],
)
def test_flags_that_do_not_fit(flags, message):
    assert message in refusal(mlp(), *flags.split())


def test_the_command_with_verification_a_report_and_other_flags(tmp_path):
    np.savez(tmp_path / "samples.npz", x=np.stack([each["x"] for each in ROWS]))
    data, flags = tmp_path / "samples.npz", ("--precision", "fp16", "--output_format", "onnx,tflite", "-o", tmp_path)
    run = command(save(mlp()), "--quantize", "int8", "--calibration_data", data, "--verify_inputs", data, *flags,
                  "--report", tmp_path / "report.json")  # fmt: skip
    assert run.status == 0
    assert "Error on 2 sample(s) held aside" in run.out
    schema = json.loads(files("mo.report").joinpath("schema.json").read_text())
    jsonschema.validate(json.loads((tmp_path / "report.json").read_text()), schema)


def test_shared_weights_are_stored_once():
    proto = model("(float[4,16] x) => (float[] y) { a = MatMul(x, w) r = Relu(a) y = MatMul(r, w) }", w=dense(16, 16))
    path = saved(quantized(proto, ROWS), "onnx")
    assert [list(x.dims) for x in onnx.load(path).graph.initializer].count([16, 16]) == 1
    assert error(path, proto, drawn(4, 4, 16, seed=1)) < 0.04


def test_angles_stay_exact():
    proto = model(
        "(float[S,1] x) => (float[] y) { angles = MatMul(x, rates) waves = Sin(angles) y = MatMul(waves, w) }",
        rates=np.geomspace(1, 0.01, 16, dtype=np.float32)[None],
        w=dense(16, 8),
    )
    positions = [{"x": np.arange(count, dtype=np.float32)[:, None]} for count in (*range(100, 116), 1000)]
    assert error(saved(quantized(proto, positions[:-1]), "onnx"), proto, positions[-1:]) < 0.05


def test_a_gemm_without_a_bias_does_not_scale_the_correction_by_its_beta():
    proto = model("(float[4,32] x) => (float[] y) { y = Gemm<beta=100.0>(x, w) }", w=dense(32, 32))
    samples = [{"x": each["x"] + 5} for each in drawn(16, 4, 32)]
    assert error(saved(quantized(proto, samples), "onnx"), proto, samples) < 0.02


def test_a_model_that_is_kept_in_floats_must_be_exact():
    assert quantized(mlp(), ROWS, keep_precision="*").verify().files["onnx"].precision == "exact"
