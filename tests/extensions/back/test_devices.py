"""--device, as far as LiteRT, ONNX's checker and a C compiler can judge. tests/frameworks has Micro and Vela."""

import shutil
import subprocess

import numpy as np
import onnx
import pytest
from device_cases import EVERYWHERE, IN_MICRO, case

import mo as api
from litert import builtins, litert, parsed, tflite
from support import assert_same, convert, example_model, feed, model, onnxruntime, ops, refusal, report, weight

NOT_IN_MICRO = {"GELU", "POW", "SIGN", "ATAN2", "TILE", "REDUCE_PROD", "REDUCE_ANY", "TOPK_V2", "CONV_3D", "SCATTER_ND"}
NOT_ON_GPUS = {
    "CEIL",
    "ROUND",
    "ATAN2",
    "REDUCE_ANY",
    "LOGICAL_OR",
    "LOGICAL_NOT",
    "BROADCAST_TO",
    "ARG_MAX",
    "CONV_3D",
}
CASES = [("tflite-micro", name) for name in EVERYWHERE | IN_MICRO] + [("tflite-gpu", name) for name in EVERYWHERE]
SIZES = "--dim", "batch=1,H=16,W=16"


@pytest.mark.parametrize(("device", "name"), CASES)
def test_the_substitutes_compute_the_same(device, name):
    proto, inputs, expected = case((EVERYWHERE | IN_MICRO)[name])
    path = convert(proto, "--device", device) / "model.tflite"
    assert_same(litert(path)(inputs), expected, 0.02 if name == "quantised" else 1e-4)
    assert builtins(path).keys().isdisjoint(NOT_IN_MICRO if device == "tflite-micro" else NOT_ON_GPUS)
    if device == "tflite-gpu":
        newest = {6: 3, 9: 9, 67: 3}  # DEQUANTIZE, FULLY_CONNECTED and TRANSPOSE_CONV
        assert all(code.version <= newest.get(code.builtinCode, 6) for code in parsed(path).operatorCodes)
        assert max(len(x.shape) for x in parsed(path).subgraphs[0].tensors) <= 4


@pytest.mark.parametrize("device", ["tflite-micro", "tflite-gpu", "ethos-u", "npu"])
def test_dynamic_sizes_are_refused_with_the_flag_that_fixes_them(device):
    assert "as in --dim H=16,batch=1,W=128" in refusal(example_model(), "--device", device, "--dim", "H=16")


@pytest.mark.parametrize(
    ("device", "names"), [("tflite-micro", "WHERE RANDOM_UNIFORM"), ("npu", "NonZero custom::Odd")]
)
def test_one_error_lists_what_cannot_be_fitted(device, names):
    other = "custom.Odd(x)" if device == "npu" else "RandomUniformLike(x)"
    error = refusal(
        model(f"(float[4] x) => (int64[] y, float[4] z) {{ y = NonZero(x) z = {other} }}"), "--device", device
    )
    assert all(f"{name} (1)" in error for name in names.split())
    assert "Cut these nodes off" in error


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Add(ids, ids)",
        "s = CumSum(ids, zero) y = Max(s, ids)",
        "y = Cast<to=7>(x)",
        "y = Identity(huge)",
        "s = Add(ids, ids) m = Mod(s, two) y = Gather(ids, m)",
    ],
)
def test_int64_that_may_not_fit_32_bits_is_refused(nodes):
    proto = model(f"(float[2] x, int64[2] ids) => (int64[2] y) {{ {nodes} }}", zero=0, two=2, huge=[1, 2**40])
    assert "computes int64 in 32 bits" in refusal(proto, "--device", "tflite-micro")


def test_int64_indices_and_counts_are_narrowed():
    proto = model(
        """(float[3] x, int64[2] ids) => (float[] y, int64[] z, int64[] best) {
            next = Add(ids, one) y = Gather(x, next)
            low = Less(x, nought) marks = Cast<to=7>(low) z = CumSum(marks, zero)
            top, places = TopK(x, three) best = Add(places, one)
        }""",
        **{"zero": 0, "one": 1, "three": [3], "nought": 0.0},
    )
    run = litert(convert(proto, "--device", "tflite-micro") / "model.tflite")
    results = run({"x": np.float32([-np.inf, 2, -np.inf]), "ids": np.int32([0, 0])})
    assert_same(results, [np.float32([2, 2]), np.int32([1, 1, 2]), np.int32([2, 1, 3])])


def test_flags_that_contradict_the_device_are_errors():
    for flags, text in [
        (["--output_format", "onnx"], "takes only tflite"),
        (["--weight_format", "int8"], "no kernels"),
        (["--precision", "fp16"], "no kernels"),
    ]:
        assert text in refusal(example_model(), "--device", "tflite-micro", *SIZES, *flags)


def test_the_api_and_the_report_know_the_device(tmp_path):
    result = api.convert_model(example_model(), device="tflite-micro", dim=SIZES[1], c_array=True)
    result.save(tmp_path / "net.tflite")
    assert {path.name for path in tmp_path.iterdir()} == {"net.tflite", "net.c", "net.h"}
    assert "AddConv2D" in result.report["result"]["tflite"]["micro"]["operators"]


@pytest.mark.parametrize("compiler", ["cc", "c++"])
def test_the_c_array_holds_the_file(compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    proto = model("(float[1,4] x) => (float[] y) { y = MatMul(x, w) }", w=weight(4, 3))
    out = convert(proto, "--device", "tflite-micro", "--c_array", "--model_name", "3-é net")
    (out / "main.c").write_text("""#include <stdio.h>
        #include "3-é net.h"
        int main(void) { fwrite(model_3_net_tflite, 1, model_3_net_tflite_len, stdout);
                         return (size_t)model_3_net_tflite % 16 || MODEL_3_NET_TFLITE_ARENA_BYTES < 1; }""")
    subprocess.run([compiler, "-Wall", "-Werror", "main.c", "3-é net.c", "-o", "main"], cwd=out, check=True)
    assert (
        subprocess.run([out / "main"], capture_output=True, check=True).stdout == (out / "3-é net.tflite").read_bytes()
    )


@pytest.mark.parametrize("opset", [11, 13, 18])
def test_npu_gets_plain_standard_onnx(opset):
    proto = model(
        """(float[N,6,8] x, float[N,6,8] r) => (float[] y, float[] z) {
            s = Add(x, r) n = LayerNormalization(s, gain) g = com.microsoft.FastGelu(n) t = Sum(g, x, r)
            y = Reshape(t, flat) zeros = ConstantOfShape(wide) z = Concat<axis=1>(y, zeros)
        }""",
        gain=weight(8),
        flat=[0, -1],
        wide=[2, 4000],
    )
    path = convert(proto, "--device", "npu", "--opset", opset, "--batch", 2) / "model.onnx"
    onnx.checker.check_model(written := onnx.load(path), full_check=True)
    assert set(ops(written)).isdisjoint({"Sum", "ConstantOfShape", "Expand", "FastGelu"})
    assert [entry.domain for entry in written.opset_import] == [""]
    assert all((onnx.numpy_helper.to_array(x) > 0).all() for x in written.graph.initializer if x.dims == [2])
    assert_same(onnxruntime(path)(inputs := feed(proto, N=2)), onnxruntime(proto)(inputs))


def test_an_opset_without_scales_per_channel_is_an_error():
    proto = model(
        "(float[1,4] x) => (float[] y) { f = DequantizeLinear<axis=1>(q, scales) y = MatMul(x, f) }",
        q=np.int8(weight(4, 300) * 30),
        scales=np.abs(weight(300)),
    )
    error = refusal(proto, "--output_format", "onnx", "--opset", 11)
    assert "a scale for each channel needs opset 13" in error and "--opset 13" in error


def test_only_a_file_that_micro_would_misread_is_marked():
    def is_marked(nodes):
        return any(x.type == 5 for x in parsed(tflite(case(nodes)[0])).subgraphs[0].tensors)

    assert is_marked("f = DequantizeLinear<axis=0>(q, scales) y = MatMul(x, f)") != is_marked("y = MatMul(x, w)")


def test_the_summary_knows_the_gpu_delegates_versions():
    proto = case("c = ConvTranspose<strides=[2,2]>(image, up) r = Relu(c) y = Ceil(r)")[0]
    left = report(proto, "--output_format", "tflite")["result"]["tflite"]["delegates"]["gpu"]
    assert {item["op"]: item["reason"] for item in left} == {
        "TRANSPOSE_CONV": "it stops at version 3 of this operator",
        "CEIL": "it has no such operator",
    }
