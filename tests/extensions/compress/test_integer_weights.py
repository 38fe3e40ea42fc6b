import json

import numpy as np
import onnx
import pytest

import mo as api
from litert import KERNELS, builtins, left_by_xnnpack, litert
from mo.host.runtimes import import_openvino
from support import convert, feed, folder, mo, model, onnxruntime, openvino, ops, refusal, save, weight

ALL = "--output_format", "ir,onnx,tflite"
LIMITS = {"int8": 0.03, "int4": 0.2}

TABLE = weight(200, 64)
DECODER = model(
    """(int64[N,S] ids) => (float[] y) {
        e = Gather(table, ids) a = MatMul(e, up) b = Add(a, bias) r = Relu(b) [inner] h = MatMul(r, down)
        y = MatMul(h, head) }""",
    table=TABLE,
    up=weight(64, 256),
    bias=weight(256),
    down=weight(256, 64),
    head=TABLE.T.copy(),
)
SIZES = {"N": 2, "S": 5}


def runners(out):
    yield "ir", openvino(out / "model.xml")
    yield "onnx", onnxruntime(out / "model.onnx")
    yield from ((kernels, litert(out / "model.tflite", kernels)) for kernels in KERNELS)


def error(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def check(proto, kind, *flags, **given):
    """Every format is near the source in its runtime. Returns the folder, and by format what became of each weight."""
    report = save(proto).with_suffix(".json")
    out = convert(proto, *ALL, "--weight_format", kind, "--report", report, *flags)
    onnx.checker.check_model(out / "model.onnx")
    inputs = feed(proto, **given)
    expected = onnxruntime(proto)(inputs)
    for name, run in runners(out):
        assert max(map(error, run(inputs), expected)) < LIMITS[kind], name
    results = json.loads(report.read_text())["result"]
    return out, {key: {x["name"]: x for x in result["weights"]["tensors"]} for key, result in results.items()}


def types(entries):
    return {name: entry["type"] for name, entry in entries.items()}


@pytest.mark.parametrize(("kind", "bytes_each"), [("int8", 1), ("int4", 0.5)])
def test_a_decoder_shrinks_in_every_format_and_reaches_the_fast_kernels(kind, bytes_each):
    out, entries = check(DECODER, kind, **SIZES)
    assert all(types(found) == {"table": "int8", "up": kind, "down": kind} for found in entries.values())
    for name in "model.bin", "model.onnx", "model.tflite":
        assert (out / name).stat().st_size < TABLE.size + 2 * 64 * 256 * bytes_each + 12_000  # under a second table
    assert ops(onnx.load(out / "model.onnx")).count("MatMulNBits") == (2 if kind == "int4" else 0)
    assert builtins(out / "model.tflite")["FULLY_CONNECTED"] == 3
    assert "FULLY_CONNECTED" not in left_by_xnnpack(out / "model.tflite")
    running = import_openvino().Core().compile_model(out / "model.xml", "CPU").get_runtime_model()
    dense = [op for op in running.get_ops() if op.get_rt_info()["layerType"] == "FullyConnected"]
    assert sorted(op.get_input_element_type(1).bitwidth for op in dense) == [int(kind[3])] * 2 + [8]


@pytest.mark.parametrize(
    ("rows", "has_cache", "flags", "kernel"),
    [
        ("N", False, (), "MatMul"),
        ("N", False, ("--device", "x86-vnni"), "MatMulNBits"),
        ("N", True, (), "MatMulNBits"),
        ("64", True, (), "MatMul"),
        ("4", False, (), "MatMulNBits"),
    ],
)
def test_onnx_computes_on_int8_weights_only_where_every_processor_gains(rows, has_cache, flags, kernel):
    rest = "y = Concat<axis=0>(past, k)" if has_cache else "y = Add(past, k)"
    proto = model(
        f"(float[{rows},64] x, float[P,32] past) => (float[] y) {{ k = MatMul(x, w) {rest} }}", w=weight(64, 32)
    )
    out = convert(proto, "--output_format", "onnx", "--weight_format", "int8", *flags)
    assert [op for op in ops(onnx.load(out / "model.onnx")) if op.startswith("MatMul")] == [kernel]
    inputs = feed(proto, N=3, P=1)
    assert error(onnxruntime(out / "model.onnx")(inputs)[0], onnxruntime(proto)(inputs)[0]) < LIMITS["int8"]


@pytest.mark.parametrize(
    ("shape", "node", "weights"),
    [
        ("1,32,9,9", "Conv(x, w)", (16, 32, 3, 3)),
        ("1,32,9,9", "Conv<group=32>(x, w)", (32, 1, 7, 7)),
        ("1,32,9", "Conv(x, w)", (16, 32, 3)),
        ("1,32,9,9", "ConvTranspose<strides=[2,2]>(x, w)", (32, 16, 2, 2)),
        ("2,5,64", "MatMul(x, w)", (2, 64, 32)),
        ("2,64,5", "MatMul(w, x)", (32, 64)),
    ],
)
def test_no_rounded_weight_is_rearranged_or_scaled_in_a_tflite_call(shape, node, weights):
    proto = model(f"(float[{shape}] x) => (float[] y) {{ y = {node} }}", w=weight(*weights))
    plain, (out, entries) = convert(proto, "--output_format", "tflite"), check(proto, "int8")
    assert types(entries["tflite"]) == {"w": "int8"}
    assert builtins(out / "model.tflite") - builtins(plain / "model.tflite") == {"DEQUANTIZE": 1}
    assert left_by_xnnpack(out / "model.tflite") == left_by_xnnpack(plain / "model.tflite")


CASES = {
    "gemm": ("float[N,64] x", "y = Gemm<alpha=0.5, beta=2.0, transB=1>(x, w, c)", {"w": (33, 64), "c": (33,)}, "int4"),
    "gemm of a transpose": ("float[96,N] x", "y = Gemm<transA=1>(x, w)", {"w": (96, 33)}, "int4"),
    "vector": ("float[64] x", "y = MatMul(x, w)", {"w": (64, 32)}, "int4"),
    "rank 5": ("float[N,2,3,2,64] x", "y = MatMul(x, w)", {"w": (64, 32)}, "int4"),
    "odd rows": ("float[N,50] x", "y = MatMul(x, w)", {"w": (50, 33)}, "int8"),
    "left": ("float[N,32,3] x", "y = MatMul(w, x)", {"w": (48, 32)}, "int8"),
    "stack": ("float[3,N,32] x", "y = MatMul(x, w)", {"w": (3, 32, 32)}, "int8"),
    "einsum": ("float[N,2,32] x", 'y = Einsum<equation="nhi,hio->nho">(x, w)', {"w": (2, 32, 24)}, "int8"),
    "conv": ("float[N,16,6,6] x", "y = Conv(x, w, c)", {"w": (24, 16, 3, 3), "c": (24,)}, "int8"),
    "conv 1d": ("float[N,16,9] x", "y = Conv(x, w)", {"w": (24, 16, 3)}, "int8"),
    "conv 3d": ("float[N,8,4,4,4] x", "y = Conv(x, w)", {"w": (8, 8, 3, 3, 3)}, "int8"),
    "grouped": ("float[N,16,6,6] x", "y = Conv<group=2>(x, w)", {"w": (24, 8, 3, 3)}, "int8"),
    "depthwise": ("float[N,48,8,8] x", "y = Conv<group=48>(x, w)", {"w": (48, 1, 7, 7)}, "int8"),
    "transposed": ("float[N,16,4,4] x", "y = ConvTranspose<strides=[2,2]>(x, w)", {"w": (16, 24, 2, 2)}, "int8"),
    "transposed groups": ("float[N,16,4,4] x", "y = ConvTranspose<group=2>(x, w)", {"w": (16, 12, 3, 3)}, "int8"),
    "table of rank 3": ("int64[N] x", "n = Neg(x) y = Gather(w, n)", {"w": (40, 4, 8)}, "int8"),
    "one row": ("int64 x", "y = Gather(w, x)", {"w": (40, 32)}, "int8"),
    "columns": ("int64[N] x", "t = Transpose(w) y = Gather(t, x)", {"w": (32, 40)}, "int8"),
    "both sides": (
        "float[N,32,32] x",
        "t = Transpose(w) a = MatMul(x, w) y = MatMul(t, a)",
        {"w": (32, 32)},
        "int8",
    ),
    "two ways": ("float[N,64] x", "t = Transpose(w) a = MatMul(x, w) y = MatMul(a, t)", {"w": (64, 32)}, "float"),
    "added too": ("float[32,32] x", "a = MatMul(x, w) y = Add(a, w)", {"w": (32, 32)}, "float"),
    "small": ("float[N,16] x", "y = MatMul(x, w)", {"w": (16, 16)}, "float"),
    "short rows": ("float[N,128,4,4] x", "y = Conv<group=128>(x, w)", {"w": (128, 1, 3, 3)}, "float"),
    "angles": ("int64[N] x", "g = Gather(w, x) y = Sin(g)", {"w": (40, 32)}, "float"),
    "branches": (
        "float[N,64] x, bool go",
        """y = If(go) <then_branch = a () => (float[] p) { p = MatMul(x, w) },
                       else_branch = b () => (float[] q) { n = Abs(x) q = MatMul(n, w) }>""",
        {"w": (64, 256)},
        "int4",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_reader(case):
    inputs, text, shapes, narrowest = CASES[case]
    proto = model(f"({inputs}) => (float[] y) {{ {text} }}", **{name: weight(*x) for name, x in shapes.items()})
    out, entries = check(proto, "int4", N=3)
    for found in entries.values():
        assert found["w"]["type"] == narrowest
        assert (found["w"]["reason"] is None) == (narrowest == "int4")
    if narrowest != "float":
        assert (out / "model.bin").stat().st_size < 1.5 * np.prod(shapes["w"])
        assert all(
            (out / f"model.{end}").stat().st_size < 2 * np.prod(shapes["w"]) + 2000 for end in ("onnx", "tflite")
        )
    if narrowest == "int8":
        check(proto, "int8", N=3)


@pytest.mark.parametrize("kind", LIMITS)
@pytest.mark.parametrize(
    "text",
    [
        "(float16[N,64] x) => (float16[] y) { y = MatMul(x, w) }",
        "(float[N,64] x) => (float[] y) { f = Cast<to=1>(w) y = MatMul(x, f) }",
    ],
)
def test_fp16_sources(text, kind):
    _, entries = check(model(text, w=weight(64, 48).astype(np.float16)), kind, N=3)
    assert types(entries["onnx"]) == {"w": kind}


def test_both_factors_of_a_low_rank_product_shrink():
    text = "(float[N,32] x) => (float[] y) { a = MatMul(x, right) w = MatMul(left, right) y = Gemm<transB=1>(a, w) }"
    proto = model(text, left=weight(256, 32), right=weight(32, 256))
    out, _ = check(proto, "int8", N=2)
    assert all((out / f"model.{end}").stat().st_size < 4 * 256 * 32 for end in ("bin", "onnx", "tflite"))


@pytest.mark.parametrize("kind", LIMITS)
def test_no_tokens(kind):
    out, inputs = convert(DECODER, *ALL, "--weight_format", kind), feed(DECODER, N=2, S=0)
    for name, run in runners(out):
        if (name, kind) != ("plain", "int4"):  # that kernel refuses an empty input from LiteRT 2.4 on
            assert run(inputs)[0].shape == (2, 0, 200), name


@pytest.mark.parametrize(("channels", "in_tflite"), [(1, "int8"), (3, "int8"), (4, "int4"), (5, "int4")])
def test_a_layer_too_narrow_for_the_4_bit_kernel_of_tflite(channels, in_tflite):
    proto = model("(float[N,2048] x) => (float[] y) { y = MatMul(x, w) }", w=weight(2048, channels))
    _, entries = check(proto, "int4", N=64)
    assert {key: found["w"]["type"] for key, found in entries.items()} == {
        "ir": "int4",
        "onnx": "int4",
        "tflite": in_tflite,
    }


@pytest.mark.parametrize("kind", LIMITS)
@pytest.mark.parametrize("rows", [32, 128])
def test_layers_that_share_a_weight_or_only_its_codes(kind, rows):
    text = f"""(float[N,{rows}] x, float[N,{rows}] z, bool c) => (float[] a, float[] b, float[] d, float[] e) {{
        a = MatMul(x, w) b = MatMul(z, w) d = MatMul(z, doubled)
        e = If(c) <then_branch = t () => (float[] p) {{ s = Sin(x) p = MatMul(s, w) }},
                   else_branch = f () => (float[] q) {{ o = Cos(x) q = MatMul(o, w) }}> }}"""
    matrix = weight(rows, 32)
    _, entries = check(model(text, w=matrix, doubled=2 * matrix), kind, N=8)
    assert all(types(found) == {"w": kind, "doubled": kind} for found in entries.values())


@pytest.mark.parametrize("kind", LIMITS)
def test_compressed_onnx_converts_again(kind):
    written = onnx.load(convert(DECODER, "--output_format", "onnx", "--weight_format", kind) / "model.onnx")
    out, inputs = convert(written, *ALL), feed(DECODER, **SIZES)
    for name, run in runners(out):
        assert error(run(inputs)[0], onnxruntime(DECODER)(inputs)[0]) < LIMITS[kind], name
    assert (out / "model.bin").stat().st_size < 2 * (TABLE.size + 2 * 64 * 256)


@pytest.mark.parametrize("kind", LIMITS)
def test_with_fp16_arithmetic(kind):
    _, entries = check(DECODER, kind, "--precision", "fp16", **SIZES)
    assert types(entries["onnx"]) == {"table": "int8", "up": kind, "down": kind}


def dense(matrix):
    return model(f"(float[N,{len(matrix)}] x) => (float[] y) {{ y = MatMul(x, w) }}", w=matrix)


def as_stored(matrix, kind, *flags):
    run = openvino(convert(dense(matrix), "--weight_format", kind, *flags) / "model.xml")
    return run({"x": np.eye(len(matrix), dtype=np.float32)})[0]


def test_the_default_group_is_smaller_in_an_ir_without_states():
    text = "(float[1,256] x, float[1,8] h) => (float[1,8] y) { p = MatMul(x, w) y = Add(p, h) }"
    proto = model(text, w=weight(256, 8))
    _, entries = check(proto, "int4")
    assert [entries[format]["w"]["group_size"] for format in ("ir", "onnx", "tflite")] == [64, 128, 128]
    source, state = save(proto), "MakeStateful[param_res_names={'h':'y'}]"
    assert "in groups of 128" in mo(source, "--weight_format", "int4", "--transform", state, "-o", source.parent).out


@pytest.mark.parametrize("size", [16, 32, 256])
def test_scales_beat_those_from_the_extremes_and_the_report_has_their_error(size):
    matrix = weight(512, 24)
    groups = matrix.reshape(-1, size, 24)
    step = np.ptp(groups, axis=1, keepdims=True) / 15
    zero = np.rint(-groups.min(1, keepdims=True) / step)
    plain = (np.clip(np.rint(groups / step) + zero, 0, 15) - zero) * step
    found = error(as_stored(matrix, "int4", "--group_size", size), matrix)
    assert found < 0.98 * error(plain, groups)
    _, entries = check(dense(matrix), "int4", "--group_size", size, N=2)
    assert entries["ir"]["w"]["error"] == pytest.approx(found, rel=0.02)
    assert [entries[format]["w"]["group_size"] for format in ("ir", "onnx", "tflite")] == [size, size, max(size, 32)]


def test_a_feature_with_a_peak_is_rounded_with_more_care():
    matrix = weight(128, 256)
    matrix[7, 0] = 30
    misses = np.square(as_stored(matrix, "int4") - matrix)[:, 1:].mean(1)
    assert misses[7] < 0.5 * np.median(misses)


def test_a_small_layer_among_large_ones_stays_int8():
    text = "(float[N,64] x) => (float[] y) { a = MatMul(x, small) b = MatMul(a, large) y = MatMul(b, last) }"
    _, entries = check(model(text, small=weight(64, 32), large=weight(32, 2048), last=weight(2048, 4)), "int4", N=2)
    assert types(entries["ir"]) == {"small": "int8", "large": "int4", "last": "int8"}


@pytest.mark.parametrize(("axis", "gap"), [(0, 0), (0, 1000), (1, 0)])
def test_weights_that_are_read_in_parts_give_the_same_files(axis, gap, monkeypatch):
    proto = model(f"(float[N,96] x) => (float[] y) {{ y = Gemm<transB={axis}>(x, w) }}", w=weight(96, 96))
    whole = convert(proto, "--weight_format", "int4")
    monkeypatch.setattr("mo.graph.data._SLAB_BYTES", 5000)
    monkeypatch.setattr("mo.graph.data._SHORT_GAP", gap)
    monkeypatch.setattr("mo.extensions.compress.rounding._BLOCK", 500)
    source = save(proto).with_name("apart.onnx")
    onnx.save(proto, source, save_as_external_data=True)
    assert mo(source, "-o", source.parent, "--weight_format", "int4").status == 0
    assert source.with_suffix(".bin").read_bytes() == (whole / "model.bin").read_bytes()


@pytest.mark.parametrize("kind", LIMITS)
def test_whole_numbers_and_zeros_stay_exact(kind):
    matrix = np.sign(np.rint(weight(64, 32)))
    matrix[:, 3] = 0
    np.testing.assert_array_equal(as_stored(matrix, kind), matrix)
    check(dense(matrix), kind, N=2)


@pytest.mark.parametrize("kind", LIMITS)
@pytest.mark.parametrize(
    "change", [np.abs, lambda x: -np.abs(x), np.ones_like, lambda x: x * 1e-10, lambda x: x * 1e10]
)
def test_weights_of_one_sign_or_far_from_one(change, kind):
    check(dense(change(weight(64, 32))), kind, "--compress_to_fp16", "False", N=2)


@pytest.mark.parametrize(("outlier", "kind"), [(100, "int8"), (1e4, "float"), (np.inf, "float"), (np.nan, "float")])
def test_outliers_keep_a_weight_wider(outlier, kind):
    matrix = weight(64, 32)
    matrix[5] = outlier
    (entry,) = api.convert_model(dense(matrix), weight_format="int4").report["result"]["ir"]["weights"]["tensors"]
    assert entry["type"] == kind


def test_the_summary_says_what_stays_wider_and_why():
    text = "(float[N,64] x) => (float[] y) { a = MatMul(x, first) b = MatMul(a, mine) y = MatMul(b, last) }"
    source = save(model(text, **{name: weight(64, 64, seed=k) for k, name in enumerate(["first", "mine", "last"])}))
    run = mo(source, "-o", source.parent, "--weight_format", "int4", "--keep_precision", "mine", "--report", "-")
    assert "Weights stored as int4, in groups of 64: 1. As int8: 1. Left as floats: 1." in run.out
    assert "int8, since it is a last layer, whose errors go straight into the result: 'last'" in run.out
    assert "float 'mine': --keep_precision names it" in run.out
    assert not run.err


def test_either_name_keeps_a_tied_weight():
    for name in "table", "head":
        _, entries = check(DECODER, "int8", "--keep_precision", f"{name},inner", **SIZES)
        assert types(entries["onnx"]) == {"table": "float", "up": "int8", "down": "float"}


def test_compressing_nothing_is_a_warning():
    source = save(model("(float[N] x) => (float[] y) { y = Relu(x) }"))
    assert "compresses nothing" in mo(source, "-o", source.parent, "--weight_format", "int8").err
    assert "no model is written" in mo(source, "--output_format", "none", "--weight_format", "int8").err
    source = save(dense(weight(50, 40)))
    assert "gives what int8 does" in mo(source, "-o", source.parent, "--weight_format", "int4").err
    assert "without --weight_format int4" in refusal(DECODER, "--weight_format", "int8", "--group_size", "32")
    assert mo(source, "--weight_format", "int4", "--group_size", "48").status == 2


@pytest.mark.parametrize("opset", [11, 13, 21])
def test_every_opset_has_the_forms(opset):
    check(DECODER, "int4", "--opset", opset, **SIZES)


@pytest.mark.parametrize("kind", LIMITS)
def test_verify_prints_its_measure_and_still_catches_a_fault(kind):
    source = save(DECODER)
    flags = source, "-o", source.parent / "out", *ALL, "--weight_format", kind, "--verify"
    run = mo(*flags)
    assert (run.status, run.out.count("per call"), "largest difference" in run.out) == (0, 3, False), run
    wrong = folder(a="import mo\n@mo.rule('Relu')\ndef wrong(node, new):\n    return new.Abs(node.input(0))")
    assert mo(*flags, "--extensions", wrong).out.count("MISMATCH") == 3


@pytest.mark.parametrize("flags", [["--stateful"], ["--output_format", "onnx"]])
def test_rounded_weights_are_verified_from_empty_caches(flags):
    text = """(float[N,S,64] x, float[N,P,32] past) => (float[] y, float[] present) {
        k = MatMul(x, w) present = Concat<axis=1>(past, k) y = Relu(present) }"""
    source = save(model(text, w=weight(64, 32)))
    run = mo(source, "-o", source.parent / "out", "--verify", "--weight_format", "int8", *flags)
    assert run.status == 0, run
    assert run.out.count("Verifying at") == run.out.count(",0,32]") > 1


def test_the_api_gives_what_the_command_does(tmp_path):
    result = api.convert_model(DECODER, weight_format="int4", group_size=32)
    result.save(tmp_path / "model.tflite")
    out = convert(DECODER, "--output_format", "tflite", "--weight_format", "int4", "--group_size", "32")
    assert (tmp_path / "model.tflite").read_bytes() == (out / "model.tflite").read_bytes()
    assert "MatMulNBits" in ops(result.to_onnx())
