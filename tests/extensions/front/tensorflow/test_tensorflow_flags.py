"""Signatures, tags, cutting, extensions and the other flags on TensorFlow sources."""

import numpy as np
import onnx
import pytest
from google.protobuf import text_format
from tensorflow_models import (
    call,
    converted,
    copy_of,
    function,
    graph_file,
    models,
    new_folder,
    node,
    placeholder,
    refused,
    runs,
)

from mo import convert_model
from mo.schemas.tensorflow import message_class
from support import assert_same, folder, mo, onnxruntime

X = np.float32([[1, -2, 3, 0.5]])


def ends(path):
    graph = onnx.load(path).graph
    return [value.name for value in graph.input], [value.name for value in graph.output]


def test_a_signature_is_picked_by_name():
    assert ends(converted(models()["sharded"])) == (["x"], ["y", "z"])
    assert ends(converted(models()["sharded"], "--signature", "other")) == (["x"], ["x:0"])
    assert "other, serving_default" in refused(models()["sharded"], "--signature", "absent")
    assert "no signatures" in refused(models()["unary"], "--signature", "other")


def test_the_classic_flags():
    path, out = models()["session"], new_folder()
    flags = "--saved_model_tags", "inner,serve", "--framework", "tf", "--output_format", "onnx", "-o", out
    assert mo("--saved_model_dir", path, *flags).status == 0
    assert ends(out / "model.onnx") == (["x"], ["hidden"])
    assert "serve; inner,serve" in refused(path, "--saved_model_tags", "train")


@pytest.mark.parametrize("name", ["session", "branches_v1"])
def test_text(name):
    path = copy_of(name)
    file, message = (path / "saved_model.pb", "SavedModel") if path.is_dir() else (path, "Graph")
    text = text_format.MessageToString(message_class(message).FromString(file.read_bytes()))
    file.unlink()
    file.with_suffix(".pbtxt").write_text(f"# a comment\n{text}")
    inputs, expected = next(runs(name))
    for flags in [], ["--input_model_is_text"]:
        result = converted(path if path.is_dir() else file.with_suffix(".pbtxt"), *flags)
        assert_same(onnxruntime(result)(inputs), [expected[key] for key in ends(result)[1]])


def test_a_branch_for_training_counts_only_if_it_can_run():
    assert "no translation: Lgamma (1)" in refused(models()["session"], "--input", "training")


def test_cutting_at_ports():
    path = graph_file(
        placeholder("x", -1, 4),
        node("odd", "Digamma", "x"),
        node("axis", "Const", value=np.array(1, "i")),
        node("halves", "Split", "axis", "odd", num_split=2),
        node("y", "Sub", "halves:1", "halves"),
    )
    cut = converted(path, "--input", "1:halves[?,4]{f32}", "--output", "halves:1,y:0")
    assert ends(cut) == (["odd"], ["halves:1", "y"])
    assert_same(onnxruntime(cut)({"odd": X}), [X[:, 2:], X[:, 2:] - X[:, :2]])


def test_cutting_inside_a_function():
    path = graph_file(
        placeholder("x", -1, 4),
        call("outer", "f", "x"),
        functions=[function("f", "second:y:0", node("first", "Abs", "a"), node("second", "Neg", "first:y:0"))],
    )
    for place in "first", "outer/first:0":
        assert_same(onnxruntime(converted(path, "--output", place))({"x": X}), [abs(X)])


def test_unknown_operators_are_listed_together_and_an_extension_translates_them():
    path = graph_file(placeholder("x", 1, 4), node("a", "Twice", "x"), node("b", "Twice", "a"), node("y", "Odd", "b"))
    assert "no translation: Odd (1), Twice (2)" in refused(path)
    rule = "import mo\n@mo.rule('tensorflow::Twice')\ndef twice(node, new):\n    return new.Mul(node.input(0), 2.0)"
    assert_same(onnxruntime(converted(path, "--extensions", folder(rules=rule), "--output", "b"))({"x": X}), [X * 4])


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (node("y", "Relu", "x", leak=0.5), "its attribute 'leak'"),
        (node("y", "Mul", "x", "x", T=np.dtype("complex64")), "the output 'y' is complex"),
        (
            node("y", "MaxPool", "x", ksize={"list": {"i": [1, 1, 1, 2]}}, strides={"list": {}}, padding=b"SAME"),
            "ksize",
        ),
        (node("y", "VarHandleOp"), "no checkpoint holds"),
    ],
)
def test_what_is_not_understood_is_named(last, message):
    assert message in refused(graph_file(placeholder("x", 1, 2, 2, 4), last))


@pytest.mark.parametrize("name", ["counter", "initialized"])
def test_a_written_variable_is_refused(name):
    assert "the model writes this variable" in refused(models()[name])


def test_a_run_fails_if_the_items_of_a_list_differ_in_shape():
    numbers = (node(name, "Const", value=np.array(x, "i")) for x, name in enumerate(["open", "zero", "one", "two"], -1))
    path = graph_file(
        *(placeholder("a", -1), placeholder("b", -1), *numbers),
        node("blank", "TensorListReserve", "open", "two", element_dtype=np.dtype("f")),
        node("first", "TensorListSetItem", "blank", "zero", "a"),
        node("both", "TensorListSetItem", "first", "one", "b"),
        node("y", "TensorListGetItem", "both", "one", "open"),
    )
    run = onnxruntime(converted(path))
    assert_same(run({"a": X[0], "b": -X[0]}), [-X[0]])
    for a, b in (X[0], X[0, :1]), (X[0, :1], X[0]):
        with pytest.raises(Exception, match=r"Gather|Reshape"):
            run({"a": a, "b": b})


def test_an_input_without_a_shape_needs_one():
    path = graph_file(node("x", "Placeholder", dtype=np.dtype("f")), node("y", "Pack", "x", "x"))
    assert "--input 'x[" in refused(path)
    assert onnxruntime(converted(path, "--input_shape", "[1,4]"))({"x": X})[0].shape == (2, 1, 4)


def test_layout_and_preprocessing():
    inputs, expected = next(runs("keras_image"))
    path = converted(models()["keras_image"], "--layout", "image(nhwc->nchw),y0(nhwc->nchw)", "--scale", "2")
    assert "Transpose" not in {each.op_type for each in onnx.load(path).graph.node}
    results = onnxruntime(path)({"image": inputs["image"].transpose(0, 3, 1, 2) * 2})
    assert_same(results, [expected["y0"].transpose(0, 3, 1, 2), expected["y1"]])


def test_the_bytes_of_a_graph_in_python():
    content = graph_file(placeholder("x", 1, 4), node("y", "Neg", "x")).read_bytes()
    assert_same(onnxruntime(convert_model(content, output_format="onnx").to_onnx())({"x": X}), [-X])
