"""What FP16 would spoil stays FP32, and every format decides alike."""

import tracemalloc

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from litert import builtins, tflite
from mo import convert_model
from support import assert_same, convert, layers, model, onnxruntime, openvino, report, save, weight

FP16 = "--precision", "fp16"
U, V = weight(32, 32, seed=1) / 6, weight(32, 32, seed=2) / 6
MEANS, NOISE = 1000 + weight(32, 32, seed=3), weight(32, 32, seed=4)
UNITS = np.where(np.arange(32) == 5, 1e-8, 1).astype("f")  # one feature is far larger than the others
SMALL_DIVISORS = np.where(np.eye(32), 1e-8, 1 + abs(NOISE)).astype("f")

# The nodes from `x` to `y`, their constants, and `x`.
CASES = {
    "a short vector of means": ("y = Sub(x, m)", {"m": MEANS[0]}, MEANS[0] + NOISE),
    "a matrix of means": ("y = Sub(x, m)", {"m": MEANS}, MEANS + NOISE),
    "a norm of raw data": (
        "n = BatchNormalization(x, one, one, m, one) y = MatMul(n, u)",
        {"one": np.ones(32, "f"), "m": MEANS[0], "u": U},
        MEANS[0] + NOISE,
    ),
    "a regression on raw data": ("y = Gemm(x, u, b)", {"u": U, "b": -MEANS[0] @ U}, MEANS[0] + NOISE),
    "the same with an Add": (
        "h = MatMul(x, u) s = Add(h, b) r = Relu(s) y = MatMul(r, v)",
        {"u": U, "b": -MEANS[:2, None] @ U, "v": V},
        np.stack([MEANS[0] + NOISE, MEANS[1] + NOISE]),
    ),
    "a large offset after a layer": (
        "h = MatMul(x, u) t = Tanh(h) s = Add(t, m) a = ReduceMean(s) y = Sub(s, a)",
        {"u": U, "m": MEANS},
        NOISE,
    ),
    "a few tiny divisors": ("y = Div(x, d)", {"d": SMALL_DIVISORS}, SMALL_DIVISORS * NOISE),
    "a few tiny factors": ("y = Mul(x, d)", {"d": SMALL_DIVISORS}, NOISE / SMALL_DIVISORS),
    "a row of tiny weights": ("y = MatMul(x, u)", {"u": U * UNITS[:, None]}, NOISE / UNITS),
    "a phase": (
        "h = MatMul(x, u) f = Sigmoid(h) c = CumSum(f, zero) p = Mul(c, k) s = Sin(p) y = MatMul(s, v)",
        {"u": U, "v": V, "zero": 0, "k": 6.2832},
        weight(400, 32) + 1,
    ),
    "the Log of chosen probabilities": (
        "h = MatMul(x, u) s = Softmax(h) g = Gather<axis=1>(s, chosen) y = Log(g)",
        {"u": U * 8, "chosen": [3, 1, 4]},
        NOISE,
    ),
    "the Log of summed probabilities": (
        "h = MatMul(x, u) s = Softmax(h) g = MatMul(s, groups) y = Log(g)",
        {"u": U * 8, "groups": np.repeat(np.eye(16, dtype="f"), 2, 0)},
        NOISE,
    ),
    "an inverse sigmoid": (
        """h = MatMul(x, u) s = Sigmoid(h) c = Clip(s, low, one) r = Sub(one, s) d = Clip(r, low, one)
        q = Div(c, d) l = Log(q) y = MatMul(l, v)""",
        {"u": U * 3, "v": V, "low": 1e-4, "one": 1.0},
        NOISE,
    ),
    "a Log in a branch": (
        """h = MatMul(x, u) s = Softmax(h) t = ReduceMax<keepdims=0>(x) go = IsNaN(t)
        y = If(go) <then_branch = a () => (float[] p) { p = Neg(s) },
                    else_branch = b () => (float[] q) { q = Log(s) }>""",
        {"u": U * 8},
        NOISE,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_fp16_stays_close(case):
    text, constants, x = CASES[case]
    proto = model(f"(float{list(x.shape)} x) => (float[] y) {{ {text} }}", **constants)
    out, inputs = convert(proto, "--output_format", "ir,onnx", *FP16), {"x": x}
    expected = onnxruntime(proto)(inputs)
    assert_same(openvino(out / "model.xml")(inputs), expected, 1e-2)
    # numpy really rounds each tensor, as a GPU does.
    assert_same(ReferenceEvaluator(str(out / "model.onnx")).run(None, inputs), expected, 1e-2)


THRESHOLD = "g = Greater(h, limit) y = Cast<to=1>(g)"
# The nodes, the shape of their weight, and whether it is rounded.
DECISIONS = {
    "a stack of matrices before a threshold": (f"h = MatMul(x, w) {THRESHOLD}", (2, 32, 32), True),
    "a GRU before a threshold": (f"h = GRU<hidden_size=32>(x, w, w) {THRESHOLD}", (1, 96, 32), True),
    "a factor before a threshold": (f"h = Mul(x, w) {THRESHOLD}", (2, 32, 32), False),
    "frequencies": ("u = Unsqueeze(x, last) h = MatMul(u, w) y = Sin(h)", (32, 1, 64), False),
    "a layer before a phase": ("h = MatMul(x, w) c = CumSum(h, one) y = Sin(c)", (32, 32), False),
}


@pytest.mark.parametrize("case", DECISIONS)
def test_every_format_rounds_the_same_weights(case):
    text, shape, is_rounded = DECISIONS[case]
    proto = model(f"(float[2,32,32] x) => (float[] y) {{ {text} }}", w=weight(*shape), limit=0.1, last=[-1], one=1)
    results = report(proto, "--output_format", "ir,onnx,tflite", *FP16)["result"]
    found = {format: results[format]["fp16"]["compressed"] > 0 for format in ("ir", "onnx", "tflite")}
    assert found == dict.fromkeys(found, is_rounded)


def test_a_long_bias_stays_fp32_beside_its_matrix():
    proto = model("(float[2,8] x) => (float[] y) { y = Gemm(x, w, b) }", w=weight(8, 2048), b=weight(2048))
    assert layers(convert(proto, *FP16) / "model.xml")["Convert"] == 1
    assert builtins(tflite(proto, *FP16))["DEQUANTIZE"] == 1


@pytest.mark.parametrize(("count", "rounded"), [(4, 0), (40, 24)])
def test_small_matrices_stay_fp32_while_that_costs_little(count, rounded):
    nodes = " ".join(f"m{i} = MatMul(t{i}, w{i}) t{i + 1} = Tanh(m{i})" for i in range(count))
    weights = {f"w{i}": weight(16, 16, seed=i) for i in range(count)}
    proto = model(f"(float[2,16] t0) => (float[] t{count}) {{ {nodes} }}", **weights)
    assert layers(convert(proto, *FP16) / "model.xml")["Convert"] == rounded


def test_the_verdict_reaches_a_weight_that_a_lowering_moves_into_a_loop():
    text = "(float[T,2,32] x) => (float[] y) { y = GRU<hidden_size=32>(x, w, r) }"
    proto = model(text, w=weight(1, 96, 32), r=weight(1, 96, 32, seed=1))
    kept = report(proto, "--output_format", "tflite", *FP16)["result"]["tflite"]["fp16"]["kept"]
    assert {item["reason"] for item in kept} <= {"it is small"}


def test_the_search_does_not_unpack_int8_weights():
    source = save(model("(float[N,2048] x) => (float[] y) { t = Tanh(x) y = MatMul(t, w) }", w=weight(2048, 4096)))

    def peak(**flags):
        tracemalloc.start()
        convert_model(source, weight_format="int8", **flags).save(source.with_suffix(".xml"))
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(compress_to_fp16=True) < 1.3 * peak()
