"""What users see of a Paddle model: its names, the refusals, the flags, and their own translations."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from paddle_models import Pir, copy_of, new_folder, recorded_run

import mo as api
from support import assert_same, folder, mo, onnxruntime, ops, weight

MANUAL = (Path(__file__).parents[4] / "docs" / "extensions.md").read_text()


def to_onnx(path, **flags):
    return api.convert_model(path, output_format="onnx", **flags).to_onnx()


def refusal(path, **flags):
    with pytest.raises(api.Error) as caught:
        api.infer_shapes(path, **flags)
    return str(caught.value)


def dense(batch=-1):
    net = Pir()
    product = net.op("matmul", net.input("x", batch, -1, 4), net.weight("w", weight(4, 3)))
    return net.save(net.op("gelu", net.op("tanh", product)), product)


def unary(kind, **attrs):
    net = Pir()
    return net.save(net.op(kind, net.input("x", 2, 3), **attrs))


@pytest.mark.parametrize("is_legacy", [False, True])
def test_inputs_and_outputs_keep_their_names_and_order(is_legacy):
    path = copy_of("branches", is_legacy)
    graph = to_onnx(path).graph
    stem = "save_infer_model/scale_{}.tmp_0" if is_legacy else "fetch_name_{}"
    assert [x.name for x in graph.input] == ["x0", "x1"]
    assert [y.name for y in graph.output] == [stem.format(0), stem.format(1)]
    assert api.convert_model(path).report["outputs"] == [stem.format(0), stem.format(1)]


def test_each_open_size_has_a_symbol_that_can_be_fixed():
    assert api.convert_model(dense()).report["tensors"]["y0"]["shape"] == ["x_0", "x_1", 3]
    assert api.convert_model(dense(), dim="x_1=7").report["tensors"]["y0"]["shape"] == ["x_0", 7, 3]


def test_reports_and_errors_name_paddles_operators():
    path = new_folder() / "report.json"
    run = mo(dense(), "--output_format", "none", "--report", path, "--explain", "tanh.0.out")
    assert "matmul" in run.out and "MatMul" not in run.out
    assert set(json.loads(path.read_text())["tensors"]) == {
        "x",
        "w",
        "matmul.0.out",
        "tanh.0.out",
        "gelu.0.out",
        "y0",
        "y1",
    }
    assert "matmul node 'matmul.0'" in refusal(dense(), input_shape="[1,2,5]")


@pytest.mark.parametrize(
    "cut", [{"input": "tanh.0", "output": "tanh.0"}, {"input": "matmul.0.out", "output": "tanh.0.out"}]
)
def test_a_model_is_cut_at_paddles_names(cut):
    x = weight(2, 5, 3)
    assert_same(onnxruntime(to_onnx(dense(), **cut))({"matmul.0.out": x}), [np.tanh(x)])


@pytest.mark.parametrize(("given", "written"), [(None, 21), (11, 11), (23, 23)])
def test_the_opset(given, written):
    proto = to_onnx(path := copy_of("normalizations"), opset=given)
    inputs, expected = recorded_run(path)
    assert [(entry.domain, entry.version) for entry in proto.opset_import] == [("", written)]
    assert_same(onnxruntime(proto)(inputs), expected)


def test_a_batch_of_one_is_opened():
    x = weight(3, 2, 4)
    assert_same(onnxruntime(to_onnx(dense(batch=1), dynamic_batch=True))({"x": x})[1:], [x @ weight(4, 3)])


def test_rms_norm_for_which_paddle_has_no_cpu_kernel():
    net, x, scale = Pir(), weight(2, 3, 4), weight(3, 4)
    y = net.op("rms_norm", net.input("x", -1, 3, 4), net.weight("w", scale), normalized_shape=[3, 4], epsilon=0.5)
    expected = x / np.sqrt((x * x).mean((1, 2), keepdims=True) + 0.5) * scale
    assert_same(onnxruntime(to_onnx(net.save(y)))({"x": x}), [expected])


def test_quantized_weights_are_integers():
    proto = to_onnx(copy_of("quantized", is_legacy=True), device="x86-vnni")
    (filters,) = (x for x in proto.graph.initializer if list(x.dims) == [16, 3, 3, 3])
    assert filters.data_type == onnx.TensorProto.INT8


def test_all_missing_operators_are_named_at_once_unless_they_are_cut_off():
    net = Pir()
    y = net.op("3.my_op", net.op("digamma", net.op("digamma", net.op("relu", net.input("x", 2)))))
    net.op("lgamma", y)  # no output needs it
    path = net.save(y)
    assert "no translation: digamma (2), my_op (1)" in refusal(path)
    assert ops(to_onnx(path, output="relu.0")) == ["Relu"]


@pytest.mark.parametrize(
    ("kind", "attrs", "message"),
    [
        ("relu", {"slope": 2}, "its attribute 'slope', which is 2, has no translation"),
        ("relu", {"fuse_relu": True}, "its attribute 'fuse_relu'"),
        ("transpose", {}, "it lacks its 'perm'"),
        ("softmax", {"axis": "last"}, "its 'axis' cannot be 'last'"),
        ("dropout", {"mode": "upscale_in_train", "p": 0.5}, "as in training"),
        ("pixel_shuffle", {"upscale_factor": 1, "data_format": "CHWN"}, "its 'data_format' is 'CHWN'"),
    ],
)
def test_what_a_translation_does_not_know_is_refused(kind, attrs, message):
    assert message in refusal(unary(kind, **attrs))


def test_an_unknown_operand_and_a_computed_axis_are_refused():
    for kind, message in ("relu", "its operand 1 has no translation"), ("cumsum", "must be a constant"):
        net = Pir()
        assert message in refusal(net.save(net.op(kind, net.input("x", 2, 3), net.input("axis"))))


def test_the_manuals_extension_adds_an_operator():
    (text,) = (text for text in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL) if "paddle::" in text)
    net, x, y = Pir(), weight(2, 3), weight(3)
    path = net.save(net.op("3.blend", net.input("x", -1, 3), net.weight("y", y), 0, net.input("share", 1)))
    run = onnxruntime(to_onnx(path, extensions=folder(rules=text)))
    assert_same(run({"x": x, "share": np.float32([0.25])}), [x + (y - x) / 4])


def test_an_extension_comes_first_and_may_pass():
    text = """
        import mo

        @mo.rule("paddle::gelu")
        def rough_gelu(node, new):
            return new.Relu(node.input(0)) if node.attrs["approximate"] else None

        @mo.rule("paddle::abs")
        def slip(node, new):
            return new.IsNaN(node.input(0))
    """
    extensions = folder(rules=text)
    for approximate, op in (True, "Relu"), (False, "Gelu"):
        assert ops(to_onnx(unary("gelu", approximate=approximate), extensions=extensions)) == [op]
    assert "slip gives bool for 'abs.0.out', where the program has float32" in refusal(
        unary("abs"), extensions=extensions
    )


def test_an_extension_keeps_an_operator_as_a_node():
    text = """
        import mo

        class digamma(mo.Op):
            domain = "paddle"

            @staticmethod
            def infer(node):
                node.output.set_like(node.input(0))
    """
    (node,) = to_onnx(unary("digamma"), extensions=folder(ops=text)).graph.node
    assert (node.domain, node.op_type) == ("paddle", "digamma")


def test_verify_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "paddle.inference", None)
    run = mo(dense(), "--verify", "--output_dir", new_folder())
    assert run.status == 1 and "pip install paddlepaddle" in run.err
