"""Files as users have them. Each converts like a clean one, or gets one message that names the cause."""

import gzip
import os
import pickle
import zipfile

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support import assert_same, convert, mo, model, onnxruntime, openvino, refusal, report, save, weight

W, X = weight(4, 512), weight(3, 4)
EXPECTED = np.maximum(X @ W, 0)
BOTH = "--output_format", "ir,onnx", "--compress_to_fp16", "False"


def clean():
    return model("(float[N,4] x) => (float[N,512] y) { [a] t = MatMul(x, w) [b] y = Relu(t) }", w=W)


def out_of_order(graph):
    graph.node.reverse()


def without_node_names(graph):
    graph.node[0].name = graph.node[1].name = ""


def with_repeated_node_names(graph):
    graph.node[0].name = "b"


def with_weights_as_inputs(graph):
    graph.input.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, W.shape))


def with_typed_fields(graph):
    graph.initializer[0].CopyFrom(helper.make_tensor("w", TensorProto.FLOAT, W.shape, W.ravel()))


def with_a_constant_node(graph):
    graph.node.insert(0, helper.make_node("Constant", [], ["w"], value=graph.initializer.pop()))


def with_a_sparse_weight(graph):
    graph.initializer.pop()
    values, places = numpy_helper.from_array(W.ravel(), "w"), numpy_helper.from_array(np.arange(W.size))
    graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, W.shape))


def with_stale_shapes(graph):
    graph.value_info.append(helper.make_tensor_value_info("t", TensorProto.INT64, [7]))
    graph.output[0].type.tensor_type.shape.dim[1].dim_value = 9


def with_minus_one(graph):
    graph.input[0].type.tensor_type.shape.dim[0].dim_value = -1


@pytest.mark.parametrize(
    "change",
    [
        *(out_of_order, without_node_names, with_repeated_node_names, with_weights_as_inputs, with_typed_fields),
        *(with_a_constant_node, with_a_sparse_weight, with_stale_shapes, with_minus_one),
    ],
)
def test_these_convert_like_a_clean_file(change):
    proto = clean()
    change(proto.graph)
    out = convert(proto, *BOTH)
    onnx.checker.check_model(out / "model.onnx", full_check=True)
    for run in onnxruntime(out / "model.onnx"), openvino(out / "model.xml"):
        assert_same(run({"x": X}), [EXPECTED])
    assert report(proto)["tensors"]["y"]["shape"][1] == 512


def test_an_input_without_a_shape():
    proto = clean()
    proto.graph.input[0].type.tensor_type.ClearField("shape")
    assert_same(onnxruntime(convert(proto, "--output_format", "onnx") / "model.onnx")({"x": X}), [EXPECTED])
    assert "--input_shape" in refusal(proto, "--output_format", "ir")
    assert_same(openvino(convert(proto, *BOTH, "--input_shape", "[?,4]") / "model.xml")({"x": X}), [EXPECTED])


def test_outputs_that_are_inputs_constants_or_listed_twice_and_unused_inputs():
    proto = model(
        "(float[3,4] x, float[1] spare) => (float[3,4] x, float[4,512] w, float[3,4] y, float[3,4] y) { y = Neg(x) }",
        w=W,
    )
    out = convert(proto, *BOTH)
    for run in onnxruntime(out / "model.onnx"), openvino(out / "model.xml"):
        assert_same(run({"x": X, "spare": weight(1)}), [X, W, -X, -X])


@pytest.mark.parametrize("name", ["a b", "a,b", 'it\'s "so"', "<x>&amp;", "größe/名前:0"])
def test_odd_names_of_tensors_and_files(name, tmp_path):
    proto = clean()
    proto.graph.input[0].name = proto.graph.node[0].input[0] = proto.graph.node[0].name = name
    stem = name.replace("/", "")
    onnx.save(proto, tmp_path / f"{stem}.onnx")
    assert mo(tmp_path / f"{stem}.onnx", "-o", tmp_path / "out", *BOTH).status == 0
    for run in onnxruntime(tmp_path / "out" / f"{stem}.onnx"), openvino(tmp_path / "out" / f"{stem}.xml"):
        assert_same(run({name: X}), [EXPECTED])


@pytest.mark.parametrize("file", ["net", "net.pb", "net.json", "net.v1.ONNX"])
def test_any_suffix(file, tmp_path):
    (tmp_path / file).write_bytes(clean().SerializeToString())
    assert mo(tmp_path / file, "-o", tmp_path / "out", "--verify").status == 0


def with_external_data(folder):
    folder.mkdir(exist_ok=True)
    onnx.save(clean(), folder / "model.onnx", save_as_external_data=True, location="weights.bin")
    return folder / "model.onnx"


def test_a_model_and_its_data_behind_links(tmp_path):
    blobs, snapshot = with_external_data(tmp_path / "blobs").parent, tmp_path / "snapshot"
    snapshot.mkdir()
    for name, blob in ("model.onnx", "1f"), ("weights.bin", "2e"):
        (snapshot / name).symlink_to(os.path.relpath((blobs / name).rename(blobs / blob), snapshot))
    assert mo(snapshot / "model.onnx", "-o", tmp_path / "out", *BOTH).status == 0
    assert (tmp_path / "out" / "model.onnx.data").exists()
    assert_same(onnxruntime(tmp_path / "out" / "model.onnx")({"x": X}), [EXPECTED])


def test_the_input_is_never_overwritten(tmp_path):
    source = with_external_data(tmp_path)
    before = source.read_bytes()
    run = mo(source, "-o", tmp_path, "--output_format", "onnx")
    assert "model.opt.onnx" in run.err
    assert_same(onnxruntime(tmp_path / "model.opt.onnx")({"x": X}), [EXPECTED])
    assert "never overwritten" in mo(source, "-o", tmp_path, "-n", "weights").err
    assert "never overwritten" in mo(source, "--output_format", "none", "--report", source).err
    assert source.read_bytes() == before


def message(path, *flags):
    run = mo(path, *flags or ("--output_format", "none"))
    assert run.status == 1
    return run.err


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("m.onnx", b"", "empty"),
        ("m.onnx", clean().SerializeToString()[:-300], "cut short"),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
        ("m.tflite", b"\x1c\0\0\0TFL3" + bytes(40), "schema has version 0"),
        ("m.xml", b'<?xml version="1.0"?>\n<net name="m" version="11">', "an OpenVINO IR"),
        ("m.onnx", b"\n<!DOCTYPE html><html>", "a web page"),
        ("m.onnx", onnx.printer.to_text(clean()).encode(), "format='onnxtxt'"),
        ("m.txt", str(clean()).encode(), "format='textproto'"),
        ("m.json", b'{"ir_version": "10", "graph": {}}', "format='json'"),
        ("m.ort", b"\x14\0\0\0ORTM" + bytes(40), "ONNX Runtime's own format"),
        ("m", pickle.dumps({"weights": [1.0]}), "a Python pickle"),
        ("m.onnx", gzip.compress(b"model"), "Unpack it"),
        ("m.bin", b'\x40\0\0\0\0\0\0\0{"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}', "weights without"),
        ("m.txt", b'node {\n  name: "x"\n  op: "Placeholder"\n}', "it has no outputs"),
        ("m.h5", b"\x89HDF\r\n\x1a\n" + bytes(40), "load_model(FILE).export("),
        ("m.pb", b"\n\x1f\n\x05input\x12\x0bPlaceholder*\x09\n\x05dtype\x12\x00", "it has no outputs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_are_no_model(file, content, cause, tmp_path):
    (tmp_path / file).write_bytes(content)
    assert cause in message(tmp_path / file)


def test_a_pytorch_file_a_folder_and_a_missing_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.pt", "w") as archive:
        archive.writestr("archive/data.pkl", b"\x80\x02")
    assert "torch.export.save(" in message(tmp_path / "m.pt")
    assert "is a folder" in message(tmp_path)
    assert "No such file" in message(tmp_path / "missing.onnx")
    assert "give hf://nobody/nothing" in message("nobody/nothing")


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ("a = Add(x, y) y = Neg(a)", "cycle"),
        ("y = Add(x, ghost)", "nothing produces the tensor 'ghost'"),
        ("y = Neg(x) y = Abs(x)", "'y' is produced twice"),
        ("a = Neg(x)", "nothing produces the tensor 'y'"),
        ("y = Concat(x, x)", "'axis' is missing"),
        ("y = MatMul(x)", "MatMul node 'y'"),
    ],
)
def test_faulty_graphs(nodes, cause):
    assert cause in refusal(model(f"(float[2] x) => (float[2] y) {{ {nodes} }}"))


@pytest.mark.parametrize("opset", [0, 99])
def test_an_opset_that_is_not_supported(opset):
    assert f"opset {opset}" in refusal(model("(float[2] x) => (float[2] y) { y = Relu(x) }", opset))


@pytest.mark.parametrize("rows", [3, 5])
def test_a_weight_whose_bytes_do_not_fit(rows):
    proto = clean()
    proto.graph.initializer[0].dims[0] = rows
    assert "the weight 'w' does not fit" in refusal(proto)


def test_faulty_external_data(tmp_path):
    source, data = with_external_data(tmp_path / "model"), tmp_path / "model" / "weights.bin"
    (tmp_path / "secret").write_bytes(data.read_bytes())
    data.write_bytes(data.read_bytes()[:-1])
    assert "too short" in message(source)
    data.unlink()
    assert "is missing" in message(source)
    data.symlink_to(tmp_path / "secret")
    assert "outside the model's folder" in message(source)
    for location in "../secret", str(tmp_path / "secret"):
        proto = onnx.load(source, load_external_data=False)
        proto.graph.initializer[0].external_data[0].value = location
        source.write_bytes(proto.SerializeToString())
        assert "outside the model's folder" in message(source)


def test_an_output_folder_that_cannot_be_written():
    source = save(clean())
    assert "cannot write" in message(source, "-o", source / "out")


def test_names_cannot_put_escape_codes_on_a_terminal():
    proto = model("(float[2] x) => (float[2] y) { y = custom.Odd(x) }")
    proto.graph.node[0].name = proto.graph.node[0].op_type = "\x1b[2J\x9b\u202e"
    source = save(proto)
    for flags in ("--output_format", "ir"), ("--output_format", "onnx", "--report", "-", "--explain", "y"):
        run = mo(source, "-o", source.parent / "out", *flags)
        assert "\\x1b[2J" in run.err
        assert not set("\x1b\x9b\u202e") & set(run.out + run.err)
