import sys

import numpy as np
import onnx
import pytest

from support import convert, example_model, folder, mo, model, save, weight

BOTH = "--output_format", "ir,onnx"


def verify(proto, *flags):
    source = save(proto)
    return mo(source, "-o", source.parent / "out", "--verify", *flags)


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--input", "relu_2", "--output", "concat_2,relu_4"],
        ["--mean_values", "[1,2,3]", "--scale_values", "[2,3,4]", "--reverse_input_channels"],
        ["--layout", "image(nhwc->nchw),classes(nhwc->nchw)", "--mean_values", "[1,2,3]", "--dim", "H=8..40"],
    ],
)
def test_cuts_preprocessing_and_layouts_verify_at_three_sizes(flags):
    run = verify(example_model(), *BOTH, *flags)
    assert run.status == 0, run
    assert run.out.count("Verifying at") == 3
    assert run.out.count(": ok") >= 2


def test_a_wrong_rule_is_caught():
    wrong = folder(a="import mo\n@mo.rule('Relu')\ndef wrong(node, new):\n    return new.Abs(node.input(0))")
    run = verify(model("(float[N,4] x) => (float[N,4] y) { y = Relu(x) }"), *BOTH, "--extensions", wrong)
    assert (run.status, run.out.count("MISMATCH")) == (1, 2)
    assert "SUCCESS" not in run.out


def test_a_fault_at_one_size_only_is_caught():
    text = "import mo\n@mo.rule('Softmax')\ndef wrong(node, new):\n    return new.Div(node.input(0), node.input(0))"
    proto = model("(float[N,4] x) => (float[N,4] y) { y = Softmax<axis=0>(x) }")
    assert verify(proto, "--extensions", folder(a=text)).status == 1
    assert verify(proto, "--extensions", folder(a=text), "--batch", "1").status == 0


def test_indices_stay_in_their_table_and_frozen_inputs_are_fed():
    proto = model(
        "(int64[N,S] ids, float k) => (float[] y) { u = Unsqueeze(ids, one) e = Gather(table, u) y = Mul(e, k) }",
        table=weight(3, 4),
        one=[1],
    )
    assert verify(proto, *BOTH, "--freeze_placeholder_with_value", "k->2").status == 0


def test_states_and_random_outputs():
    text = """(float[1,S] x, float[1,P] past) => (float[] y, float[] now) {
        now = Concat<axis=1>(past, x) y = RandomNormalLike(now)
    }"""
    run = verify(model(text), "--transform", "MakeStateful[param_res_names={'past':'now'}]")
    assert run.status == 0, run
    assert "'y': random" in run.out


def test_external_data(tmp_path):
    proto = model("(float[N,4] x) => (float[] y) { y = MatMul(x, w) }", w=weight(4, 512))
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True)
    assert mo(tmp_path / "m.onnx", "-o", tmp_path / "out", "--verify", *BOTH).status == 0


def test_real_inputs(tmp_path):
    proto = model("(float[6] x, int64[2] s) => (float[] y) { y = Reshape(x, s) }")
    assert "--verify_inputs" in verify(proto).err
    np.savez(tmp_path / "good.npz", x=np.arange(6.0), s=[2, 3])
    assert verify(proto, "--verify_inputs", tmp_path / "good.npz").status == 0
    np.savez(tmp_path / "short.npz", x=np.arange(6.0))
    assert "no array named 's'" in verify(proto, "--verify_inputs", tmp_path / "short.npz").err
    assert "not an .npz file" in verify(proto, "--verify_inputs", __file__).err


def test_a_missing_runtime_names_its_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "pip install onnxruntime" in verify(example_model()).err


def test_outputs_are_paired_by_name():
    swaps = """
        import mo

        @mo.graph_pass("back")
        def swap_outputs(graph):
            graph.keep_outputs([1, 0])
    """
    proto = model("(float[N] x) => (float[] y, float[] z) { y = Sin(x) z = Cos(x) }")
    out = convert(proto, "--verify", "--output_format", "ir,onnx", "--extensions", folder(back__swap=swaps))
    assert [output.name for output in onnx.load(out / "model.onnx").graph.output] == ["z", "y"]


def test_a_source_whose_nodes_need_their_rank_verifies():
    text = """(float[H] x) => (float[] y) {
        s = Shape(x) n = Squeeze(s) half = Div(n, two) size = Reshape(half, flat) sizes = Concat<axis=0>(one, size)
        y = Resize(table, , , sizes)
    }"""
    proto = model(text, two=2, flat=[-1], one=[1], table=weight(1, 5))
    assert verify(proto, *BOTH).status == 0


def test_a_source_that_gives_only_nan_verifies_nothing():
    text = "(float[4] x) => (float[] y, {} z) {{ a = Sub(x, five) y = Sqrt(a) z = {} }}"
    assert "gives only NaN or infinity" in verify(model(text.format("int64[]", "ArgMax(y)"), five=5.0)).err
    run = verify(model(text.format("float[]", "Neg(x)"), five=5.0), "--output_format", "onnx")
    assert (run.status, "the source gives no finite value" in run.out) == (0, True)


def test_made_up_tokens_vary_behind_a_where():
    text = """(int64[1,16] ids) => (float[] y) {
        is_negative = Less(ids, zero) wrapped = Add(ids, rows) places = Where(is_negative, wrapped, ids)
        y = Gather(table, places)
    }"""
    wrong = """
        import mo

        @mo.rule("Gather")
        def read_row_one(node, new):
            return new.constant(node.input(0).array()[1] + [[[0]] * 16], "float32")
    """
    proto = model(text, zero=0, rows=9, table=weight(9, 4))
    run = verify(proto, "--output_format", "onnx", "--rename", "ids=tokens", "--extensions", folder(a=wrong))
    assert "MISMATCH" in run.out
    assert list(np.load(run.out.split("--verify_inputs ")[1].split()[0])) == ["tokens"]
