"""A bug of ours looks like one, and the graph can be seen after any pass."""

import re

import onnx
import pytest

from mo.extensions.ops.transpose import Transpose
from support import convert, folder, mo, model, ops, refusal, save, weight

NET = model(
    """(float[N,40] x, bool c) => (float[] y) {
        a = Identity(x) b = MatMul(a, w) t = Transpose(b)
        y = If(c) <then_branch = t () => (float[] r) { r = Sin(t) }, else_branch = f () => (float[] s) { s = Cos(t) }>
    }""",
    w=weight(40, 40),
)


def test_a_bug_is_not_blamed_on_the_model(monkeypatch):
    monkeypatch.setattr(Transpose, "infer", lambda node: node.attrs["misspelt"])
    message = refusal(NET)
    assert "Transpose node 't': internal error in shape inference: KeyError: 'misspelt'" in message
    assert "Traceback" not in message
    assert "test_debugging.py" in refusal(NET, "--log_level", "DEBUG")


@pytest.mark.parametrize(
    ("node", "cause"),
    [("Transpose<perm=1>(x)", "its attribute 'perm' must be of type INTS"), ("Where(x)", "its input 'X' is missing")],
)
def test_a_malformed_node_is_no_bug(node, cause):
    message = refusal(model(f"(bool[2,2] x) => (bool[] y) {{ y = {node} }}"))
    assert cause in message
    assert "bug" not in message


def test_a_bug_of_an_extension_is_not_ours():
    broken = folder(a="from mo import rule\n@rule('Transpose')\ndef broken(node, new):\n    return {}['key']")
    message = refusal(NET, "--extensions", broken)
    assert "a.py, line 4" in message
    assert "bug in mo" not in message


# These run only for a device, a quantised file or a newer opset.
ONLY_ON_REQUEST = {
    "decompose_foreign_operators",
    "dequantize_late",
    "narrow_the_interface",
    "note_arena",
    "refuse_for_the_device",
    "refuse_overflows",
    "refuse_what_is_not_portable",
    "replace_what_the_device_lacks",
    "require_fixed_inputs",
    "spell_plainly",
    "suit_the_optimiser",
}


def test_every_pass_can_be_dumped_and_the_outputs_stay_the_same():
    listed = mo("--list_passes").out
    passes = dict.fromkeys(re.findall(r"^  (\w+):(?!.*from (?!onnx)\w+ only)", listed, re.MULTILINE))
    flags = "--output_format", "ir,onnx,tflite"
    plain, dumped = convert(NET, *flags), convert(NET, *flags, "--dump_after", ",".join(passes))
    assert all(path.read_bytes() == (dumped / path.name).read_bytes() for path in plain.iterdir())
    graphs = {path.name: onnx.load(path) for path in dumped.glob("model.*.*.onnx")}
    assert {name.split(".")[2] for name in graphs} == set(passes) - ONLY_ON_REQUEST
    assert "Identity" in ops(graphs["model.ir.cut_model.1.onnx"])
    assert "Identity" not in ops(cleaned := graphs["model.ir.clean.2.onnx"])
    assert [dim.dim_param for dim in cleaned.graph.output[0].type.tensor_type.shape.dim] == ["", "N"]
    assert {"ov", "tfl"} <= {node.domain for proto in graphs.values() for node in proto.graph.node}


def test_a_dump_outlasts_a_later_failure_and_an_idle_or_unknown_pass_is_named():
    source = save(model("(float[2] x) => (float[] y) { y = custom.Unknown(x) }"))
    flags = source, "-o", source.parent, "--dump_after"
    assert mo(*flags, "cut_model", "--output_format", "tflite").status == 1
    assert ops(onnx.load(source.with_name("model.tflite.cut_model.1.onnx"))) == ["Unknown"]
    assert "--dump_after simplify has no effect" in mo(*flags, "simplify", "--output_format", "none").err
    assert "Did you mean 'simplify'" in mo(*flags, "simplfy").err
