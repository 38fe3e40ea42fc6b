"""PyTorch modules, programs and .pt2 files as sources."""

import collections
import json
import pickle
import zipfile

import numpy as np
import pytest
import torch
from torch import nn

from mo import Error, convert_model
from support import mo, onnxruntime, openvino


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def module(forward, **parts):
    made = type("Net", (nn.Module,), {"forward": forward})()
    for name, part in parts.items():
        setattr(made, name, part)
    return made


def small_net():
    net = nn.Sequential(nn.Conv2d(3, 4, 3, 2), nn.BatchNorm2d(4), nn.Dropout(), nn.ReLU(), nn.AdaptiveAvgPool2d(1))
    net(torch.randn(4, 3, 9, 9) + 1)  # gives the normalisation statistics
    return net


def interface(result):
    graph = result.to_onnx().graph
    return [x.name for x in graph.input], [x.name for x in graph.output]


def test_a_module_in_training_is_exported_for_evaluation_and_left_as_it_was(tmp_path):
    net = small_net()
    net[3].eval()
    before = {name: value.clone() for name, value in net.state_dict().items()}
    result = convert_model(net, example_input=torch.randn(1, 3, 16, 16), input_shape=[-1, 3, -1, -1])
    result.save(tmp_path / "net.tflite")
    assert [part.training for part in net.modules()] == [True, True, True, True, False, True]
    assert all(torch.equal(value, before[name]) for name, value in net.state_dict().items())
    for shape in (1, 3, 16, 16), (3, 3, 21, 10):
        x = torch.randn(shape)
        for run in onnxruntime(result.to_onnx()), openvino(result.to_openvino()):
            np.testing.assert_allclose(run({"input": x.numpy()})[0], net.eval()(x).detach(), atol=1e-5)
    assert result.report["tensors"]["output"]["shape"] == ["input_0", 4, 1, 1]
    assert "0.weight" in result.report["tensors"]
    verification = result.verify()
    assert (verification.ok, verification.samples > 1) == (True, True)


def test_inputs_and_outputs_take_the_names_of_the_code():
    def forward(self, Image, pair, scale=1.0, mask=None, **more):
        return {"add": Image * scale + pair[0], "same": pair[1], "none": None, "rest": (more["bias"], more["bias"] + 1)}

    x = torch.ones(2)
    result = convert_model(module(forward), example_input={"bias": x, "pair": (x, x), "scale": 3.0, "Image": x})
    assert interface(result) == (["Image", "pair_0", "pair_1", "bias"], ["add", "same", "rest_0", "rest_1"])
    feed = {name: np.float32([value] * 2) for value, name in enumerate(interface(result)[0], 1)}
    assert [y[0] for y in openvino(result.to_openvino())(feed)] == [5, 3, 4, 5]


def test_a_tuple_a_named_tuple_and_shapes_by_name():
    pair = collections.namedtuple("pair", "total rows")
    net = module(lambda self, a, b: pair(a + b, a.shape[0]))
    result = convert_model(net, example_input=(torch.ones(1, 2), np.ones((1, 2), "f")), input="a[?,2],b[?,2]")
    assert interface(result) == (["a", "b"], ["total", "rows"])
    total, rows = onnxruntime(result.to_onnx())({"a": np.ones((5, 2), "f"), "b": np.ones((5, 2), "f")})
    assert (total.sum(), rows) == (20, 5)


def test_shapes_can_stand_in_for_an_example():
    assert convert_model(nn.Linear(3, 2), input_shape=[7, 3]).report["tensors"]["output"]["shape"] == [7, 2]
    with pytest.raises(Error, match=r"needs example_input, with the arguments of forward\(input\)"):
        convert_model(nn.Linear(3, 2))


def counting(self, x):
    self.calls.add_(1)
    return x * self.calls


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda self, x: x if x.sum() > 0 else -x, r"(?s)test_torch.py:\d+.*torch.where"),
        (lambda self, x: x.reshape(4, 3), "Give that size in input_shape"),
        (lambda self, x: x * 2 if x.shape[0] > 100 else x + 1, r"another path at x\[101, 3\]"),
        (lambda self, x: x * 2 if x.shape[0] % 2 else x + 1, r"another path at x\[[35], 3\]"),
        (lambda self, x: x * 2 if x.shape[0] == 1 else x + 1, r"another path at x\[1, 3\]"),
        (lambda self, x: (x, object()), "the output 'output_1' is a object"),
        (lambda self, x, y: x, r"does not fit forward\(x, y\)"),
        (counting, "changes the buffer 'calls'"),
    ],
)
def test_a_failure_is_short_and_names_its_cause(forward, message, capfd):
    net = module(forward, calls=nn.Buffer(torch.zeros(1)))
    with pytest.raises(Error, match=message) as caught:
        convert_model(net, example_input=torch.ones(4, 3), input_shape=[-1, 3])
    assert len(str(caught.value).splitlines()) <= 6
    assert (net.training, net.calls.item(), capfd.readouterr()) == (True, 0, ("", ""))


def test_a_bound_keeps_a_branch_out_of_reach():
    net = module(lambda self, x: x * 2 if x.shape[0] > 100 else x + 1)
    result = convert_model(net, example_input=torch.ones(4, 3), input_shape="[1..100,3]")
    assert openvino(result.to_openvino())({"x": np.zeros((100, 3), "f")})[0].sum() == 300


def program():
    net = module(lambda self, X, n: {"y": self.net(X) * n + torch.tensor([1.0])}, net=small_net()).eval()
    sizes = {0: torch.export.Dim("batch", max=8), 2: 2 * torch.export.Dim("half", min=3, max=64)}
    return torch.export.export(net, (torch.randn(2, 3, 8, 8), 3), dynamic_shapes=(sizes, None))


def test_programs_in_memory():
    exported, x = program(), torch.randn(3, 3, 12, 8)
    result = convert_model(exported)
    assert interface(result) == (["X"], ["y"])
    assert result.to_openvino().input().partial_shape[0].max_length == 8
    for each in result, convert_model(torch.onnx.export(exported, input_names=["X"], verbose=False)):
        (y,) = onnxruntime(each.to_onnx())({"X": x.numpy()})
        np.testing.assert_allclose(y, exported.module()(x, 3)["y"].detach(), atol=1e-5)
    with pytest.raises(Error, match="exported for sizes 0 to 8 on axis 0 of 'X'"):
        convert_model(exported, batch=9)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    torch.export.save(program(), path := tmp_path_factory.mktemp("torch") / "net.pt2")
    return path


def test_the_command_verifies_a_file_against_pytorch(saved, tmp_path):
    run = mo(saved, "--output_format", "ir,onnx,tflite", "--verify", "-o", tmp_path)
    assert all(f"net.{suffix}, 'y': largest difference" in run.out for suffix in ("xml", "onnx", "tflite")), run.err
    assert run.out.count("Verifying at") > 1
    assert "SUCCESS" in run.out
    assert (tmp_path / "net.xml").is_file()


def edited(saved, path, name, change):
    with zipfile.ZipFile(saved) as archive, zipfile.ZipFile(path, "w") as copy:
        for member in archive.namelist():
            content = archive.read(member)
            copy.writestr(member, change(content) if member.endswith(name) else content)
            assert not member.endswith(name) or change(content) != content
    return path


class Touch:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("model.json", '"expr_str": "', '"expr_str": "CODE and ', "it has the formula"),
        ("model.json", '"expr_str": "', '"expr_str": "Max(\\"CODE\\") + ', "it has the formula"),
        ("model.json", "torch.ops.aten.relu.default", "torch.os.system", "the operator 'torch.os.system'"),
        ("model.json", "torch.ops.aten.relu.default", "torch.ops.aten.from_file.default", "it has the operator"),
        ("model.json", '"name": "weight"', '"name": "weight=CODE,w"', "it has the name"),
        ("model.json", '"guards_code": [', '"guards_code": ["CODE"], "metadata": [', None),
        ("model.json", '"range_constraints": {', '"range_constraints": {"u99999999999": {}, ', "is damaged"),
        ("model_weights_config.json", '"use_pickle": false', '"use_pickle": true', "is pickled"),
        ("model_constants_config.json", '"tensor_0"', '"opaque_obj_0"', "is pickled"),
        ("sample_inputs/model.pt", None, None, None),
    ],
)
def test_a_file_runs_no_code(saved, tmp_path, name, old, new, message):
    mark = tmp_path / "mark"

    def change(content):
        if old is None:
            return pickle.dumps(Touch(mark))
        text = content.decode().replace(old, new.replace("CODE", f"open('{mark}', 'w')"))
        return json.dumps(json.loads(text)).encode()

    run = mo(edited(saved, tmp_path / "edited.pt2", name, change), "-o", tmp_path, "--verify")
    assert message in run.err if message else "SUCCESS" in run.out, run.err
    assert not mark.exists()


@pytest.mark.parametrize("name", ["net.pt", "net.pt2"])
def test_a_pickle_is_refused_with_the_lines_that_export_it(tmp_path, name):
    torch.save(Touch(tmp_path / "mark"), tmp_path / name)
    assert "torch.export.save(torch.export.export(" in mo(tmp_path / name).err
    assert not (tmp_path / "mark").exists()


def test_verification_blames_the_exporter(tmp_path, monkeypatch):
    from onnxscript.function_libs.torch_lib.ops import nn as translations

    export = torch.onnx.export
    faulty = {torch.ops.aten.relu.default: translations.aten_relu6}
    monkeypatch.setattr(torch.onnx, "export", lambda *a, **k: export(*a, **k, custom_translation_table=faulty))
    torch.export.save(
        torch.export.export(module(lambda self, x: (x * 20).relu()), (torch.ones(9),)), tmp_path / "m.pt2"
    )
    run = mo(tmp_path / "m.pt2", "--verify", "-o", tmp_path)
    assert (run.status, "Cause: the framework's exporter" in run.out) == (1, True)
