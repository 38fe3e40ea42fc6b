"""Values at which OpenVINO's own layers, left to themselves, would depart from ONNX."""

import numpy as np
import pytest
from lowering_cases.running import built

from support import assert_same, check_ir, check_values, convert, feed, layers, model, openvino, weight

FP32 = "--compress_to_fp16", "False"


@pytest.mark.parametrize(("to", "name"), [(10, "float16"), (16, "bfloat16")])
def test_a_cast_through_a_16_bit_float_rounds(to, name):
    proto = model(f"(float[N] x) => (float[] y) {{ h = Cast<to={to}>(x) n = Neg(h) y = Cast<to=1>(n) }}")
    powers = 2.0 ** np.arange(-100, 128)
    near = powers[:, None] * [1, 1 - 2**-24, 1 + 2**-23, 1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-11, 1 + 3 * 2**-11]
    x = np.float32([*near.flat, *weight(228) * powers / 8, 0, 65519.9, -65520, np.inf, -np.inf])
    (y,) = openvino(convert(proto) / "model.xml")({"x": x})
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(y, -x.astype(name).astype(np.float32))


def test_a_cast_into_16_bit_arithmetic_stays_one_layer():
    proto = built("h = Cast<to=10>(x) m = Mul(h, half) y = Cast<to=1>(m)")
    assert "Round" not in layers(check_ir(proto, {"N": 2}, tolerance=2e-3))


def test_a_cast_to_4_bits_rounds_half_away_and_wraps():
    x, nodes = [0.5, 1.5, 2.5, -0.5, -2.5, 7.6, -9.2, 0.49999997], "t = Cast<to=22>(x) y = Cast<to=1>(t)"
    check_ir(model(f"(float[N] x) => (float[] y) {{ {nodes} }}", 21), {"x": x})
    check_values(model(f"() => (float[] y) {{ {nodes} }}", 21, x=x))


def test_a_folded_clip_without_a_limit_turns_infinity_finite():
    check_values(model("() => (float[] y) { y = Clip(x, low) }", x=[np.inf, -np.inf], low=0.0))


@pytest.mark.parametrize("length", [5, 11, 20])
def test_an_inverse_real_dft_pads_or_cuts_its_bins(length):
    proto = model("(float[N,6,2] x) => (float[] y) { y = DFT<inverse=1, onesided=1>(x, n) }", 20, n=length)
    x = weight(2, 6, 2)
    expected = np.fft.irfft(x[..., 0] + 1j * x[..., 1], length)[..., None].astype(np.float32)
    assert_same(openvino(convert(proto, *FP32) / "model.xml")({"x": x}), [expected])


def test_dropout_in_training_drops_its_share_and_scales_the_rest():
    proto = model("(float[N] x) => (float[] y, bool[] kept) { y, kept = Dropout<seed=1>(x, r, on) }", r=0.25, on=True)
    inputs = feed(proto, N=20000)
    y, kept = openvino(convert(proto) / "model.xml")(inputs)
    assert kept.mean() == pytest.approx(0.75, abs=0.02)
    assert_same([y], [inputs["x"] * kept / np.float32(0.75)])


@pytest.mark.parametrize(("width", "is_precise"), [(4, True), (64, False)])
def test_an_embedding_is_data_and_not_arithmetic_on_indices(width, is_precise):
    text = """(int64[N] ids) => (int64[] y) {
        c = Gather(table, ids) e = DequantizeLinear(c, scale) m = Mul(e, e) s = Add(m, e) y = Cast<to=7>(s) }"""
    table = np.random.default_rng(0).permutation(3 * width).astype(np.uint8).reshape(3, width)
    path = check_ir(model(text, table=table, scale=np.float32(0.5)), {"ids": [2, 0]})
    assert ('"precise"' in path.read_text()) == is_precise


def test_dynamic_quantisation_for_a_product_stays_in_floats():
    text = """(float[N,32] x) => (float[] y) { q, s, z = DynamicQuantizeLinear(x)
        i = MatMulInteger(q, w, z) f = Cast<to=1>(i) y = Mul(f, s) }"""
    path = check_ir(model(text, w=(weight(32, 8) * 50).astype(np.int8)), {"N": 3})
    assert path.read_text().count('destination_type="u8"') == 1  # the zero point
