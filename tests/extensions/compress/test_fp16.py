"""--precision fp16. ONNX Runtime's CPU computes much of FP16 in FP32, so numpy runs the results too, as they are."""

import os
import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx.backend.test.loader import load_model_tests
from onnx.reference import ReferenceEvaluator

import mo as api
from litert import builtins, check_tflite, tflite
from support import (
    assert_same,
    check_onnx,
    convert,
    feed,
    layers,
    mo,
    model,
    onnxruntime,
    ops,
    refusal,
    report,
    save,
    weight,
)

FP16 = "--precision", "fp16"
WEIGHTS = {name: weight(32, 32, seed=seed) / 6 for seed, name in enumerate("uvw")}


def between_layers(text, inputs="", opset=18, **constants):
    """`text` computes `b` from `a`."""
    nodes = f"a = MatMul(x, u) {text} y = MatMul(b, w)"
    weights = {name: value for name, value in WEIGHTS.items() if f", {name})" in nodes}
    return model(f"(float[N,32] x{inputs}) => (float[N,32] y) {{ {nodes} }}", opset, **weights, **constants)


def halved(proto, *flags, **given):
    written = check_onnx(proto, {"N": 4, **given}, flags=[*FP16, *flags], tolerance=1e-2)
    onnx.checker.check_model(written, full_check=True)
    assert [x.type.tensor_type.elem_type for x in (*written.graph.input, *written.graph.output)] == [
        x.type.tensor_type.elem_type for x in (*proto.graph.input, *proto.graph.output)
    ]
    inputs = feed(proto, N=4, **given)
    assert_same(ReferenceEvaluator(written).run(None, inputs), onnxruntime(proto)(inputs), 1e-2)
    return written


def wide(written):
    """The operators of the main graph that read floats of 32 bits, but for Casts."""
    graph = written.graph
    types = {x.name: x.type.tensor_type.elem_type for x in (*graph.input, *graph.value_info, *graph.output)}
    nodes = [node for node in graph.node if node.op_type != "Cast"]
    return {node.op_type for node in nodes if TensorProto.FLOAT in map(types.get, node.input)}


def large_types(written):
    return [x.data_type for x in written.graph.initializer if np.prod(x.dims) >= 1024]


@pytest.mark.parametrize("opset", [9, 13, 18, 23])
def test_a_plain_network_has_a_cast_at_each_end(opset):
    written = halved(between_layers("r = Relu(a) s = Softmax(r) b = Add(s, a)", opset=opset))
    assert (ops(written).count("Cast"), wide(written)) == (2, set())
    assert large_types(written) == [TensorProto.FLOAT16] * 2


RISKS = {
    "a norm's squares": (
        "k = Mul(a, big) p = Pow(k, two) m = ReduceMean(p, last) s = Sqrt(m) b = Div(k, s)",
        {"big": 500.0, "two": 2.0, "last": [1]},
        {"Pow", "Sqrt"},
    ),
    "an epsilon": (
        "r = Sub(a, a) m = Abs(r) e = Add(m, eps) s = Sqrt(e) i = Reciprocal(s) z = Mul(r, i) b = Add(z, a)",
        {"eps": 1e-12},
        {"Add", "Mul"},
    ),
    "a mask": (
        "k = Mul(a, zero) m = Add(k, huge) s = Softmax(m) b = Add(s, a)",
        {"zero": [0.0] * 31 + [1e-3], "huge": [-1e9] * 31 + [-1e30]},
        {"Softmax"},
    ),
    "a large factor": ("k = Mul(a, huge) n = Abs(k) b = Div(n, huge)", {"huge": 1e6}, {"Abs"}),
    "exponentials": (
        "k = Mul(a, ten) e = Exp(k) s = ReduceSum(e, last) b = Div(e, s)",
        {"ten": 6.0, "last": [1]},
        {"Exp", "ReduceSum", "Div"},
    ),
}


@pytest.mark.parametrize("risk", RISKS)
def test_what_would_overflow_or_vanish_stays_wide(risk):
    text, constants, expected = RISKS[risk]
    written = halved(between_layers(text, **constants), "--skip", "simplify")
    assert expected <= wide(written)
    assert large_types(written) == [TensorProto.FLOAT16] * 2


def test_a_huge_bound_and_a_bounded_square_endanger_nothing_after_them():
    text = "c = Clip(a, low, high) t = Tanh(c) h = MatMul(t, v) s = Sin(h) b = Mul(s, s)"
    assert wide(halved(between_layers(text, low=0.0, high=3e38))) <= {"Clip", "Tanh"}


def test_counts_positions_and_angles_stay_exact():
    text = """f = Cast<to=1>(n) angle = Mul(f, rate) s = Sin(angle) half = Mul(f, ratio) i = Cast<to=7>(half)
        rest = Mod(i, seven) g = Cast<to=1>(rest) k = Mul(a, s) b = Add(k, g)"""
    halved(between_layers(text, ", int64 n", rate=0.37, ratio=0.5, seven=7), n=20_003)


def test_an_operator_without_the_form_gets_casts():
    proto = between_layers("b = ai.onnx.ml.Scaler<offset=[0.0], scale=[2.0]>(a)")
    assert wide(halved(proto)) == {"Scaler"}


def test_bodies_compute_in_fp16_and_share_a_weight():
    text = """l = Loop(n, yes, a) <body = again (int64 i, bool go, float[N,32] s) => (bool on, float[N,32] t) {
        on = Identity(go) m = MatMul(s, v) t = Tanh(m) }> b = MatMul(l, v)"""
    written = halved(between_layers(text, ", int64 n", yes=True), n=3)
    assert large_types(written) == [TensorProto.FLOAT16] * 3
    (loop,) = [node for node in written.graph.node if node.op_type == "Loop"]
    assert [node.op_type for node in loop.attribute[0].g.node].count("Cast") == 2


def test_a_weight_that_does_not_fit_is_kept_and_reported():
    proto = between_layers("k = MatMul(a, huge) b = Tanh(k)", huge=weight(32, 32) * 1e5)
    found = report(proto, *FP16, "--output_format", "onnx")["result"]["onnx"]["fp16"]
    assert [(x["name"], x["reason"]) for x in found["kept"]] == [("huge", "it would overflow")]
    assert [x["name"] for x in found["kept_nodes"]] == ["k", "b"]


def test_named_weights_and_nodes_stay_wide():
    proto = between_layers("[act] r = Relu(a) h = MatMul(r, v) b = Tanh(h)")
    assert wide(halved(proto, "--keep_precision", "act")) == {"Relu"}
    assert sorted(large_types(halved(proto, "--keep_precision", "v"))) == [
        TensorProto.FLOAT,
        *[TensorProto.FLOAT16] * 2,
    ]
    source = save(proto)
    assert (
        mo(source, "-o", source.parent / "out", "--output_format", "onnx", *FP16, "--keep_precision", "act").err == ""
    )
    assert "Cast" not in ops(halved(proto, "--keep_precision", "*"))


def test_verify_finds_the_layers_between_which_data_overflows():
    text = "h = MatMul(a, up) g = MatMul(h, up) b = Softsign(g)"
    source = save(between_layers(text, up=np.eye(32, dtype="f") * 1000))
    command = source, "-o", source.parent / "out", "--output_format", "onnx", *FP16, "--verify"
    run = mo(*command)
    assert run.status == 1, run
    assert mo(*command, *run.out.partition("Cure:")[2].split()).status == 0


def test_integer_weights_go_with_it():
    proto = between_layers("r = Relu(a) h = MatMul(r, v) b = Tanh(h)")
    flags = [*FP16, "--weight_format", "int8"]
    check_onnx(proto, {"N": 4}, flags=flags, tolerance=5e-2)
    written = check_onnx(proto, {"N": 4}, flags=[*flags, "--device", "x86-vnni"], tolerance=5e-2)
    assert ops(written) == ["Cast", "MatMulNBits", "Relu", "MatMulNBits", "Tanh", "MatMulNBits", "Cast"]


def test_nothing_to_change_is_a_warning():
    source = save(model("(int64[N] x) => (int64[N] y) { y = Abs(x) }"))
    for format in "onnx", "tflite":
        assert "changes nothing" in mo(source, "-o", source.parent / "out", "--output_format", format, *FP16).err


def test_tflite_stores_halves_but_for_named_weights_and_thresholds():
    text = "above = Greater(a, bounds) r = Cast<to=1>(above) h = MatMul(r, v) b = Tanh(h)"
    proto = model(
        f"(float[4,32] x) => (float[4,32] y) {{ a = Abs(x) {text} y = MatMul(b, w) }}",
        bounds=abs(weight(4, 32)),
        v=WEIGHTS["v"],
        w=WEIGHTS["w"],
    )
    path = check_tflite(proto, flags=FP16, tolerance=1e-2)
    assert builtins(path)["DEQUANTIZE"] == 2
    assert path.stat().st_size < tflite(proto).stat().st_size - 3500
    assert builtins(tflite(proto, *FP16, "--keep_precision", "v"))["DEQUANTIZE"] == 1


def test_an_ir_stores_halves_from_the_api_too(tmp_path):
    proto = between_layers("b = Relu(a)")
    api.convert_model(proto, precision="fp16").save(tmp_path / "net.xml")
    assert layers(tmp_path / "net.xml") == layers(convert(proto, "--compress_to_fp16") / "model.xml")
    assert layers(tmp_path / "net.xml")["Convert"] == 2
    assert "contradicts" in refusal(proto, *FP16, "--compress_to_fp16", "False")


def test_operator_cases_load_and_stay_close():
    """Alone, a node is not worth two Casts. Here its floats come from layers, which leave them as they are."""
    with warnings.catch_warnings(action="ignore"):
        cases = [
            x for x in load_model_tests(kind="node") if not re.search("expanded|bernoulli|random|training", x.name)
        ]
    converted, wrong = 0, []
    for case in cases[:: 1 if os.environ.get("MO_ALL_CASES") else 16]:
        if not (prepared := behind_layers(case)):
            continue
        proto, inputs, expected = prepared
        try:
            path = convert(proto, "--output_format", "onnx", *FP16) / "model.onnx"
            onnx.checker.check_model(path, full_check=True)
            assert_same(onnxruntime(path)(inputs), expected, 2e-2)
        except Exception as error:
            wrong.append((case.name, " ".join(str(error).split())[:200]))
            continue
        converted += not wide(onnx.load(path))
    assert not wrong, "\n".join(map(str, wrong))
    assert converted > 20


def behind_layers(case):
    """The model, inputs that FP16 holds, and the outputs. None unless ONNX Runtime runs it and it has such inputs."""
    proto = onnx.ModelProto()
    proto.CopyFrom(case.model)
    inputs = dict(zip((value.name for value in proto.graph.input), case.data_sets[0][0]))
    floats = [name for name, x in inputs.items() if isinstance(x, np.ndarray) and x.dtype == "f" and x.ndim and x.size]
    if not floats or proto.opset_import[0].domain or not all((abs(inputs[name]) < 1000).all() for name in floats):
        return None
    for value in (value for value in proto.graph.input if value.name in floats):
        name, value.name = value.name, f"{value.name}_given"
        inputs[value.name] = inputs.pop(name).astype(np.float16).astype("f")
        inputs[f"{name}_unit"] = unit = np.eye(inputs[value.name].shape[-1], dtype="f")
        proto.graph.node.insert(0, onnx.helper.make_node("MatMul", [value.name, f"{name}_unit"], [name]))
        proto.graph.input.append(onnx.helper.make_tensor_value_info(f"{name}_unit", TensorProto.FLOAT, unit.shape))
    try:
        return proto, inputs, onnxruntime(proto)(inputs)
    except Exception:
        return None
