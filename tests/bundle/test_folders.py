"""Folders as optimum exports them. Those from real exports are in tests/frameworks."""

import json

import numpy as np
import onnx
import pytest
from decoders import decoder
from onnx import TensorProto, helper, numpy_helper

from mo import Error, convert_model
from mo.bundle import protos
from mo.bundle.checkpoints import shards_of
from mo.bundle.recognition import is_checkpoint
from mo.host.runtimes import import_openvino
from support import layers, mo, model, onnxruntime, weight

WEIGHTS = {"table": weight(40, 32), "heads": [0, 0, 2, 16], "flat": [0, 0, 32], "zero": 0.0, "lowest": -3e38}
WEIGHTS |= {name: weight(32, 32, seed=ord(name[1])) / 4 for name in ("wq", "wk", "wv", "wx", "wy")}
WEIGHTS |= {"i0": 0, "i1": 1, "i2": 2, "l1": [1]}
OWN, CROSS = ([f"0.{side}.{part}" for part in ("key", "value")] for side in ("decoder", "encoder"))
EXACT = {"INFERENCE_PRECISION_HINT": "f32", "KV_CACHE_PRECISION": "f32"}


def split(result, x, matrix):
    return f"m{matrix} = MatMul({x}, {matrix}) r{matrix} = Reshape(m{matrix}, heads) {result} = Transpose<perm=[0,2,1,3]>(r{matrix})"  # noqa: E501


def attend(result, queries, keys, values, mask=""):
    scores = f"Add(p{result}, {mask})" if mask else f"Identity(p{result})"
    return f"""t{result} = Transpose<perm=[0,1,3,2]>({keys}) p{result} = MatMul({queries}, t{result})
        s{result} = {scores} w{result} = Softmax(s{result}) {result} = MatMul(w{result}, {values})"""


def one_decoder(has_past, is_causal=True):
    own, cross = ([f'"present.{name}"' for name in names] for names in (OWN, CROSS))
    nodes = f"h = Gather(table, input_ids) {split('q', 'h', 'wq')} {split('k', 'h', 'wk')} {split('v', 'h', 'wv')} "
    if has_past:
        pasts, cross = ([f'"past_key_values.{name}"' for name in names] for names in (OWN, CROSS))
        nodes += " ".join(f"{after} = Concat<axis=2>({before}, {x})" for after, before, x in zip(own, pasts, "kv"))
        inputs = ", ".join(f"float[B,2,{'P' if name in pasts else 'E'},16] {name}" for name in (*pasts, *cross))
    else:
        nodes += f"{own[0]} = Identity(k) {own[1]} = Identity(v) "
        nodes += " ".join(split(x, "encoder_hidden_states", matrix) for x, matrix in zip(cross, ("wx", "wy")))
        inputs = "float[B,E,32] encoder_hidden_states"
    nodes += (
        f""" ids = Shape(input_ids) count = Gather(ids, i1) sizes = Shape({own[0]}) total = Gather(sizes, i2)
        start = Sub(total, count) places = Range(i0, total, i1) mine = Range(start, total, i1)
        rows = Unsqueeze(mine, l1) seen = LessOrEqual(places, rows) mask = Where(seen, zero, lowest)"""
        * is_causal
    )
    nodes += f""" {attend("a", "q", *own, "mask" * is_causal)} {attend("b", "a", *cross)} c = Add(a, b)
        d = Transpose<perm=[0,2,1,3]>(c) e = Reshape(d, flat) head = Transpose(table) logits = MatMul(e, head)"""
    outputs = ", ".join(f"float[] {name}" for name in ("logits", *own, *([] if has_past else cross)))
    return model(f"(int64[B,S] input_ids, {inputs}) => ({outputs}) {{ {nodes} }}", **WEIGHTS)


def merged(first, later):
    """Joins the decoders as optimum does: the later one returns empty caches for the cross-attention."""
    for name in CROSS:
        empty = numpy_helper.from_array(np.zeros((0, 2, 1, 16), "f"))
        later.graph.node.append(helper.make_node("Constant", [], [f"present.{name}"], value=empty))
    outputs, bodies = first.graph.output, {}
    for side, proto in ("else_branch", first), ("then_branch", later):
        bodies[side] = helper.make_graph(proto.graph.node, side, [], outputs)
    inputs = {value.name: value for proto in (first, later) for value in proto.graph.input}
    switch = helper.make_tensor_value_info("use_cache_branch", TensorProto.BOOL, [1])
    node = helper.make_node("If", [switch.name], [value.name for value in outputs], **bodies)
    graph = helper.make_graph([node], "merged", [*inputs.values(), switch], outputs, first.graph.initializer)
    return helper.make_model(graph, opset_imports=first.opset_import, ir_version=first.ir_version)


def saved(folder, config=None, **models):
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config or {"model_type": "t5"}))
    for stem, proto in models.items():
        onnx.save(proto, folder / f"{stem}.onnx")
    return folder


def encoder():
    text = "(int64[B,E] input_ids) => (float[] last_hidden_state) { last_hidden_state = Gather(table, input_ids) }"
    return model(text, table=weight(40, 32, seed=5))


@pytest.fixture
def pair(tmp_path):
    decoders = {"decoder_model": one_decoder(False), "decoder_with_past_model": one_decoder(True)}
    return saved(tmp_path / "source", encoder_model=encoder(), **decoders)


def test_two_decoders_become_one_that_reads_the_encoder_once_after_each_reset(pair, tmp_path):
    convert_model(pair).save(out := tmp_path / "out")
    stems = "openvino_decoder_model", "openvino_encoder_model"
    assert sorted(x.name for x in out.iterdir()) == ["config.json", *(x + y for x in stems for y in (".bin", ".xml"))]
    assert (out / f"{stems[0]}.bin").stat().st_size < 4 * (40 + 5 * 32 + 8) * 32  # the table is there once
    compiled = import_openvino().Core().compile_model(out / f"{stems[0]}.xml", "CPU", EXACT)
    assert [port.any_name for port in compiled.inputs] == ["input_ids", "encoder_hidden_states", "beam_idx"]
    kernels = [x.get_rt_info()["layerType"].astype(str) for x in compiled.get_runtime_model().get_ops()]
    assert "ScaledDotProductAttention" in kernels
    request, whole = compiled.create_infer_request(), onnxruntime(one_decoder(False))
    for seed, length in (1, 5), (2, 7):
        request.reset_state()
        encoded, tokens = weight(1, length, 32, seed=seed).repeat(2, 0), np.array([[1, 2, 3], [4, 5, 6]])
        request.infer([tokens, encoded, np.int32([0, 1])])
        logits = request.infer([np.array([[7], [8]]), np.zeros_like(encoded), np.int32([1, 0])])[0]
        expected = whole({"input_ids": np.array([[4, 5, 6, 7], [1, 2, 3, 8]]), "encoder_hidden_states": encoded})[0]
        np.testing.assert_allclose(logits, expected[:, -1:], atol=1e-4)


def test_a_merged_decoder_loses_its_if_and_verifies_by_generating(tmp_path):
    decoders = merged(one_decoder(False), one_decoder(True))
    source = saved(tmp_path / "source", encoder_model=encoder(), decoder_model_merged=decoders)
    flags = "--output_format", "ir,onnx", "--verify", "--report", tmp_path / "r.json", "--keep_precision", "wx"
    run = mo(source, "-o", tmp_path / "out", *flags)
    assert (run.status, run.out.count("48 of 48 tokens are the source's: ok")) == (0, 2), run.err
    assert "If" not in layers(tmp_path / "out" / "openvino_decoder_model.xml")
    assert (tmp_path / "out" / "decoder_model_merged.onnx").is_file()
    assert json.loads((tmp_path / "r.openvino_decoder_model.xml.json").read_text())["result"]["ir"]["verification"][
        "ok"
    ]


def test_verification_catches_a_later_decoder_that_is_wrong_for_a_prompt(pair):
    later = one_decoder(True)
    next(node for node in later.graph.node if node.op_type == "LessOrEqual").op_type = "GreaterOrEqual"
    onnx.save(later, pair / "decoder_with_past_model.onnx")
    assert "MISMATCH" in str(convert_model(pair).verify())


def test_a_later_decoder_without_a_causal_mask_takes_one_token(pair, tmp_path):
    onnx.save(one_decoder(True, is_causal=False), pair / "decoder_with_past_model.onnx")
    convert_model(pair).save(tmp_path / "out")
    written = import_openvino().Core().read_model(tmp_path / "out" / "openvino_decoder_model.xml")
    assert str(written.input("input_ids").partial_shape) == "[?,1]"
    (pair / "config.json").write_text('{"model_type": "whisper"}')
    with pytest.raises(Error, match="takes one token at a time"):
        convert_model(pair)


@pytest.mark.parametrize("half", protos.HALVES)
def test_a_16_bit_decoder_gets_fp32_logits_and_fused_caches(half, tmp_path):
    proto, dtype = decoder("eager", change=("Cast<to=1>", f"Cast<to={half}>")), helper.tensor_dtype_to_np_dtype(half)
    names = {x.name: x.name.replace("past", "past_key_values.") for x in proto.graph.input}
    protos.rename(proto.graph, names | {x.name: x.name.replace("present", "present.") for x in proto.graph.output})
    for value in (*proto.graph.input, *proto.graph.output):
        value.name = names.get(value.name, value.name)
        if value.type.tensor_type.elem_type == TensorProto.FLOAT:
            value.type.tensor_type.elem_type = half
    for tensor in proto.graph.initializer:
        if tensor.data_type == TensorProto.FLOAT:
            array = numpy_helper.to_array(tensor).clip(-6e4).astype(dtype)
            tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    run = mo(saved(tmp_path / "source", model=proto), "-o", tmp_path / "out")
    assert (run.status, run.err) == (0, "")
    alone = mo(tmp_path / "source" / "model.onnx", "--stateful", "-o", tmp_path)
    assert ("The logits stay BF16" in alone.err) == (half == TensorProto.BFLOAT16)
    compiled = import_openvino().Core().compile_model(tmp_path / "out" / "openvino_model.xml", "CPU", EXACT)
    kernels = [x.get_rt_info()["layerType"].astype(str) for x in compiled.get_runtime_model().get_ops()]
    feed = {"input_ids": np.array([[1, 2, 3]]), "attention_mask": np.ones((1, 3), int), "position_ids": [[0, 1, 2]]}
    logits = compiled.create_infer_request().infer(feed | {"beam_idx": np.int32([0])})[0]
    pasts = {f"past{layer}{part}": np.zeros((1, 2, 0, 8), "f") for layer in "01" for part in "kv"}
    expected = onnxruntime(decoder("eager"))({name: np.array(x) for name, x in feed.items()} | pasts)[0]
    assert (logits.dtype, kernels.count("ScaledDotProductAttention")) == (np.float32, 2)
    np.testing.assert_allclose(logits, expected, atol=0.1)


def test_a_folder_appears_whole_or_not_at_all(pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert mo("source").status == 0
    assert (tmp_path / "source.opt" / "openvino_decoder_model.xml").is_file()
    (tmp_path / "out" / "config.json").mkdir(parents=True)
    assert "cannot write" in mo(pair, "-o", "out").err
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["config.json"]
    (tmp_path / "source.opt" / "openvino_decoder_with_past_model.xml").touch()
    assert "belongs to another model" in mo("source").err
    assert "is never overwritten" in mo(pair, "-o", pair, "--output_format", "onnx").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--output", "logits"], "--output does not work on a folder of several models"),
        (["--output_format", "none"], "none does not work on a folder"),
        (["--task", "fill-mask"], "--task is for a checkpoint"),
        (["--keep_precision", "nothing"], "no weight or node named 'nothing'"),
    ],
)
def test_flags_that_do_not_fit_are_refused(pair, tmp_path, flags, message):
    assert message in mo(pair, "-o", tmp_path / "out", *flags).err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("weights", "config", "message"),
    [
        ("pytorch_model.bin", {"model_type": "bert"}, "never loads a pickle"),
        ("model.safetensors", {"transformers_weights": "adapter_model.bin"}, "never loads a pickle"),
        ("model.safetensors", {"text_config": {"_attn_implementation_internal": "a/b"}}, "runs no repository's code"),
        ("model.safetensors", {"quantization_config": {"bits": 4}}, "the checkpoint is quantised"),
    ],
)
def test_checkpoints_that_need_other_code_are_refused(tmp_path, weights, config, message):
    (saved(tmp_path / "source", config) / weights).touch()
    assert message in mo(tmp_path / "source", "-o", tmp_path / "out").err


def test_only_configs_and_tokenizers_are_copied_and_no_link_leads_outside(pair, tmp_path):
    for name in "merges.txt", "token.txt", "trainer_state.json":
        (pair / name).write_text("text")
    (pair / "config.json").write_text('{"architectures": 5, "decoder": null}')
    result = convert_model(pair, output_format="onnx")
    result.save(out := tmp_path / "out")
    assert sorted(x.name for x in out.iterdir() if x.suffix != ".onnx") == ["config.json", "merges.txt"]
    assert result.verify()
    (pair / "vocab.txt").symlink_to(out / "merges.txt")
    assert "vocab.txt is a link to a file outside" in mo(pair, "-o", out).err


def test_another_models_config_is_replaced_only_with_all_of_that_model(tmp_path):
    source, out = saved(tmp_path / "source", model=encoder()), saved(tmp_path / "out", {"own": 1})
    result = convert_model(source, output_format="onnx")
    with pytest.raises(Error, match=r"config\.json belongs to another model"):
        result.save(out)
    (out / "model.onnx").touch()
    for name in "model.safetensors", "openvino_model.xml", "tokenizer.json":
        (out / name).touch()
        with pytest.raises(Error, match=f"{name} belongs to another model"):
            result.save(out)
        (out / name).unlink()
    assert "own" in (out / "config.json").read_text()
    result.save(out)
    assert "own" not in (out / "config.json").read_text()
    assert "is never overwritten" in mo(source, "-o", source, "--report", source / "config.json").err


def test_the_weights_are_those_that_transformers_would_load(tmp_path):
    folder = saved(tmp_path / "source", model=encoder())
    for name in "model", "shard", "named":
        (folder / f"{name}.safetensors").touch()
    (folder / "model.safetensors.index.json").write_text('{"weight_map": {"w": "shard.safetensors"}}')
    assert is_checkpoint(folder)
    assert shards_of(folder) == [folder / "model.safetensors"]
    (folder / "model.safetensors").unlink()
    assert shards_of(folder) == [folder / "shard.safetensors"]
    (folder / "config.json").write_text('{"transformers_weights": "named.safetensors"}')
    assert shards_of(folder) == [folder / "named.safetensors"]


def test_all_formats_get_the_samples_of_a_generator(tmp_path):
    source = saved(
        tmp_path / "source", model=model("(float[4,32] x) => (float[] y) { y = MatMul(x, wq) }", wq=WEIGHTS["wq"])
    )
    samples = [{"x": weight(4, 32, seed=seed)} for seed in range(16)]
    result = convert_model(source, output_format="onnx,tflite", quantize="int8", calibration_data=iter(samples))
    found = result.verify(iter(samples))
    assert (found.ok, found.samples, list(found.files)) == (True, 16, ["onnx", "tflite"])
    with pytest.raises(Error, match="no model of the folder takes its past"):
        convert_model(source, stateful=True)
