"""Whole folders from mo and from optimum-intel: the cost of the command, and the speed of generation on one thread."""

import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from math import nan
from pathlib import Path
from typing import Any

from meter import head, measure, row
from speech import speech

ROUNDS, NEW_TOKENS = 9, 32
ONE_THREAD = {"INFERENCE_NUM_THREADS": 1}
EXACT = {"INFERENCE_PRECISION_HINT": "f32", "KV_CACHE_PRECISION": "f32"}
SENTENCE = "translate English to German: We have been waiting for the train since this morning, and it is getting cold."

# Each returns a function that generates, and gives the text and its number of tokens.
Generator = Callable[[], tuple[str, int]]


def whisper(folder: Path, settings: dict[str, object]) -> Generator:
    from openvino_genai import WhisperPipeline

    pipeline, sound = WhisperPipeline(folder, "CPU", **settings), speech().tolist()
    return lambda: _counted(pipeline.generate(sound, language="<|en|>", task="transcribe"))


def decoder(folder: Path, settings: dict[str, object]) -> Generator:
    from openvino_genai import LLMPipeline

    pipeline = LLMPipeline(folder, "CPU", **settings)
    greedy = {"max_new_tokens": NEW_TOKENS, "ignore_eos": True, "do_sample": False}
    return lambda: _counted(pipeline.generate(["Tell me about the moon."], **greedy))


def _counted(result: Any) -> tuple[str, int]:
    return result.texts[0], result.perf_metrics.get_num_generated_tokens()


def translator(folder: Path, settings: dict[str, object]) -> Generator:
    import onnxruntime
    import torch
    from optimum.intel import OVModelForSeq2SeqLM
    from optimum.onnxruntime import ORTModelForSeq2SeqLM
    from transformers import AutoTokenizer

    torch.set_num_threads(1)
    if any(folder.glob("*.onnx")):
        (options := onnxruntime.SessionOptions()).intra_op_num_threads = 1
        model = ORTModelForSeq2SeqLM.from_pretrained(folder, session_options=options)
    else:
        model = OVModelForSeq2SeqLM.from_pretrained(folder, ov_config=settings)
    tokenizer = AutoTokenizer.from_pretrained(folder)

    def generate() -> tuple[str, int]:
        tokens = model.generate(**tokenizer(SENTENCE, return_tensors="pt"), max_new_tokens=NEW_TOKENS)[0]
        return tokenizer.decode(tokens), len(tokens) - 1

    return generate


# Each with its task, its generator, and the folder whose speed it is compared with.
MODELS = {
    "whisper": ("openai/whisper-tiny", "automatic-speech-recognition", whisper, "optimum-intel"),
    "t5": ("google-t5/t5-small", "text2text-generation", translator, "source"),
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation", decoder, "optimum-intel"),
}


def cost(*command: object) -> tuple[float, float]:
    """The CPU seconds of all processes, and the MiB of the largest. Both are NaN if the command fails."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    if (found := measure(list(command), 1)) is None:
        print("This fails:", *command, file=sys.stderr)
        return nan, nan
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, found[1]


def speeds(generators: list[Generator]) -> list[float]:
    """The median tokens a CPU second, with the encoder's time. The models take turns."""

    def speed(generate: Generator) -> float:
        start = time.process_time()
        return generate()[1] / (time.process_time() - start)

    return list(map(statistics.median, zip(*(list(map(speed, generators)) for _ in range(ROUNDS)))))


def compare_folders(work: Path, names: list[str]) -> None:
    from huggingface_hub import snapshot_download

    head("Model", "Measure", "mo", "Peer", "Ratio")
    for name in names:
        (repository, task, generator, peer), folder = MODELS[name], work / name
        snapshot_download(repository, allow_patterns=["*.json", "*.safetensors"], ignore_patterns=["*/*"])
        export = "--model", repository, "--task", f"{task}-with-past"
        if not (folder / "source").exists():
            subprocess.run(
                ["optimum-cli", "export", "onnx", *export, folder / "source"], check=True, capture_output=True
            )
        theirs = cost("optimum-cli", "export", "openvino", *export, folder / "optimum-intel")
        for kind, source in ("an ONNX folder", folder / "source"), ("the checkpoint", f"hf://{repository}"):
            shutil.rmtree(folder / "mo", ignore_errors=True)  # the two bring different tokenizer files
            for unit, own, other in zip(("CPU s", "MiB"), cost("mo", source, "-o", folder / "mo"), theirs):
                row(name, f"From {kind}, {unit}", f"{own:.4g}", f"{other:.4g}", f"{own / other:.2f}")
        texts = {generator(folder / tool, ONE_THREAD | EXACT)() for tool in ("mo", peer)}
        row(name, "The same text in FP32", "yes" if len(texts) == 1 else "no", "", "")
        own, other = speeds([generator(folder / tool, ONE_THREAD) for tool in ("mo", peer)])
        row(name, "Tokens a second", f"{own:.4g}", f"{other:.4g}", f"{own / other:.2f}")
