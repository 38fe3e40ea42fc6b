"""Checkpoints from end to end, in the libraries that load the result. The trained ones are downloaded."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from mo.host.runtimes import import_openvino
from support import layers, mo

EXACT = {"INFERENCE_PRECISION_HINT": "f32", "KV_CACHE_PRECISION": "f32"}


@pytest.fixture(autouse=True)
def without_telemetry(monkeypatch):
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    import_openvino()
    torch.manual_seed(0)


def converted(source, folder, *flags):
    run = mo(source, "--output_dir", folder, *flags)
    assert (run.status, "WARNING" in run.err) == (0, False), run.out + run.err
    return run.out


def test_whisper_gives_the_transcript_of_transformers(tmp_path):
    from openvino_genai import WhisperPipeline

    name, sound = (
        "openai/whisper-tiny",
        runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/speech.py"))["speech"](),
    )
    converted(f"hf://{name}", tmp_path)
    assert "If" not in layers(tmp_path / "openvino_decoder_model.xml")
    theirs = transformers.pipeline("automatic-speech-recognition", name, num_beams=1)
    ours = WhisperPipeline(tmp_path, "CPU", **EXACT)
    for part in sound, sound, sound[len(sound) // 2 :]:
        assert ours.generate(part.tolist()).texts[0] == theirs(part)["text"]
    chunks, expected = (
        ours.generate(sound.tolist(), return_timestamps=True).chunks,
        theirs(sound, return_timestamps=True),
    )
    assert [(x.text, (round(x.start_ts, 2), round(x.end_ts, 2))) for x in chunks] == [
        (x["text"], x["timestamp"]) for x in expected["chunks"]
    ]
    assert "weather is nice today" in ours.generate(sound.tolist(), num_beams=3).texts[0]


def test_t5_gives_its_translations_with_beams_and_a_padded_batch(tmp_path):
    from optimum.intel import OVModelForSeq2SeqLM
    from optimum.onnxruntime import ORTModelForSeq2SeqLM

    converted(f"hf://{(name := 'google-t5/t5-small')}", tmp_path, "--output_format", "ir,onnx")
    texts = [
        "translate English to German: The house is wonderful, and so is its garden.",
        "translate English to French: Hi",
    ]
    inputs = transformers.AutoTokenizer.from_pretrained(tmp_path)(texts, padding=True, return_tensors="pt")
    source = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    written = (
        OVModelForSeq2SeqLM.from_pretrained(tmp_path, ov_config=EXACT),
        ORTModelForSeq2SeqLM.from_pretrained(tmp_path),
    )
    for beams in 1, 3:
        expected = source.generate(**inputs, num_beams=beams, max_new_tokens=20).tolist()
        assert [x.generate(**inputs, num_beams=beams, max_new_tokens=20).tolist() for x in written] == [expected] * 2


def test_a_bf16_decoder_gives_its_text(tmp_path):
    from openvino_genai import LLMPipeline

    name, question = "HuggingFaceTB/SmolLM2-135M-Instruct", "What is the capital of France?"
    assert "outside a fused attention" not in converted(f"hf://{name}", tmp_path)
    theirs = transformers.pipeline("text-generation", name, dtype=torch.float32)
    chat = theirs([{"role": "user", "content": question}], max_new_tokens=20, do_sample=False)[0]["generated_text"]
    assert LLMPipeline(tmp_path, "CPU", **EXACT).generate(question, max_new_tokens=20) == chat[-1]["content"]


def test_a_local_decoder_is_verified_against_pytorch_and_loads_in_optimum(tmp_path):
    from optimum.intel import OVModelForCausalLM
    from optimum.onnxruntime import ORTModelForCausalLM

    source = transformers.GPT2LMHeadModel(transformers.GPT2Config(99, 64, 32, 2, 2, initializer_range=0.2)).eval()
    source.save_pretrained(tmp_path / "source", max_shard_size="40KB")
    out = converted(tmp_path / "source", tmp_path / "out", "--output_format", "ir,onnx,tflite", "--verify")
    assert out.count("48 of 48 tokens are the source's: ok") == 2
    assert "model.tflite, 'logits'" in out
    inputs = {"input_ids": torch.tensor([[5, 6, 7]]), "attention_mask": torch.ones(1, 3).long(), "max_new_tokens": 8}
    for written in (
        OVModelForCausalLM.from_pretrained(tmp_path / "out", ov_config=EXACT),
        ORTModelForCausalLM.from_pretrained(tmp_path / "out"),
    ):
        assert written.generate(**inputs).tolist() == source.generate(**inputs).tolist()


def test_bart_is_verified_against_pytorch(tmp_path):
    sizes = {
        f"{side}_{name}": 2 for side in ("encoder", "decoder") for name in ("layers", "attention_heads", "ffn_dim")
    }
    config = transformers.BartConfig(99, 64, d_model=32, init_std=0.2, **sizes)
    transformers.BartForConditionalGeneration(config).save_pretrained(tmp_path / "source")
    out = converted(tmp_path / "source", tmp_path / "out", "--output_format", "ir,onnx", "--verify")
    assert out.count("48 of 48 tokens are the source's: ok") == 2


def test_an_encoder_takes_a_task_that_its_weights_cover(tmp_path):
    from optimum.intel import OVModelForFeatureExtraction

    source = transformers.BertForPreTraining(transformers.BertConfig(99, 32, 1, 2, 32)).eval()
    source.save_pretrained(tmp_path / "source")
    refused = mo(tmp_path / "source", "-o", tmp_path / "out", "--task", "text-classification")
    assert "the checkpoint has no weight 'classifier.weight'" in refused.err
    converted(tmp_path / "source", tmp_path / "out", "--task", "feature-extraction", "--verify")
    inputs = {"input_ids": torch.tensor([[5, 6, 7]]), "attention_mask": torch.ones(1, 3).long()}
    found = OVModelForFeatureExtraction.from_pretrained(tmp_path / "out", ov_config=EXACT)(**inputs)
    np.testing.assert_allclose(found.last_hidden_state, source.bert(**inputs)[0].detach(), atol=1e-4)


def test_no_code_of_a_repository_runs(tmp_path):
    classes = dict.fromkeys(("AutoConfig", "AutoModel", "AutoModelForCausalLM"), "own.Own")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"auto_map": {"AutoTokenizer": ["own.Own", None]}}))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'mark')!r}, 'w')")
    (tmp_path / "model.safetensors").touch()
    assert "its code is in the repository" in mo(tmp_path, "-o", tmp_path / "out").err
    assert not (tmp_path / "mark").exists()


def test_a_repositorys_own_class_is_not_taken_for_that_of_its_model_type(tmp_path):
    config = {"model_type": "bert", "architectures": ["OwnBert"], "auto_map": {"AutoModel": "own.OwnBert"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "model.safetensors").touch()
    assert "cannot export OwnBert" in mo(tmp_path, "-o", tmp_path / "out", "--task", "feature-extraction").err


def test_caches_with_a_fixed_batch_load_in_the_pipelines_version_of_openvino(tmp_path):
    config = transformers.T5Config(99, 32, 16, 32, 1, num_heads=2, decoder_start_token_id=0)
    transformers.T5ForConditionalGeneration(config).save_pretrained(tmp_path / "source")
    out = converted(tmp_path / "source", tmp_path / "out", "--dim", "batch_size=1", "--verify")
    assert "openvino_decoder_model.xml, 'logits'" in out
