"""Calibrated int8 from mo and from each format's own quantiser: python int8.py [MODEL.onnx SAMPLES.npz]

The model has fixed sizes, and its samples are stacked on a new first axis. Every fourth judges, and the rest
calibrate.
Without arguments, it is MiniLM on sentences of Python's language reference.
"""

import sys
import tempfile
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import onnx
from meter import cpu_cost, head, row
from runtimes import SUFFIXES, call_times, loaded

PEERS = {"onnx": "ONNX Runtime", "ir": "NNCF", "tflite": "ai-edge-quantizer"}
MODEL, SENTENCES, TOKENS = "Xenova/all-MiniLM-L6-v2", 84, 32


def minilm(folder: Path) -> tuple[Path, dict[str, Any]]:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    model, tokenizer = onnx.load(hf_hub_download(MODEL, "onnx/model.onnx")), Tokenizer.from_pretrained(MODEL)
    for value in model.graph.input:
        value.type.CopyFrom(onnx.helper.make_tensor_type_proto(onnx.TensorProto.INT64, [1, TOKENS]))
    onnx.save(model, folder / "minilm.onnx")
    tokenizer.enable_truncation(TOKENS)
    sentences = sorted({x for x in " ".join(" ".join(topics.values()).split()).split(". ") if len(x.split()) > TOKENS})
    ids = np.array([[tokenizer.encode(text).ids[:TOKENS]] for text in sentences[:: len(sentences) // SENTENCES]])[
        :SENTENCES
    ]
    return folder / "minilm.onnx", {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}


def converted(source: Path, format: str, folder: Path) -> dict[str, tuple[Path, tuple[float, float] | None]]:
    """Returns each tool's file with its seconds and MiB. The peers of IR and TFLite start from mo's float file."""
    paths = {tool: folder / tool / f"model{SUFFIXES[format]}" for tool in ("float", "mo", PEERS[format])}
    paths[PEERS[format]].parent.mkdir(exist_ok=True)
    ours: list[object] = ["mo", source, "--output_format", format, "-n", "model", "-o"]
    peer = [sys.executable, Path(__file__).with_name("int8_peers.py"), format]
    commands = [
        [*ours, folder / "float"],
        [*ours, folder / "mo", "--quantize", "int8", "--calibration_data", folder / "samples.npz"],
        [*peer, source if format == "onnx" else paths["float"], folder / "samples.npz", paths[PEERS[format]]],
    ]
    return {tool: (path, cpu_cost(command)) for (tool, path), command in zip(paths.items(), commands)}


def compare(source: Path, stacks: dict[str, Any], folder: Path) -> None:
    judges = np.arange(len(next(iter(stacks.values())))) % 4 == 3
    np.savez(folder / "samples.npz", **{name: stack[~judges] for name, stack in stacks.items()})
    feeds = [{name: stack[index] for name, stack in stacks.items()} for index in np.flatnonzero(judges)]
    wanted = np.stack(list(map(loaded(source), feeds)))
    head("Format", "Tool", "Error, %", "A call, ms", "Conversion, CPU s", "Conversion, MiB")
    for format in PEERS:
        results = converted(source, format, folder)
        runs = {tool: loaded(path) for tool, (path, cost) in results.items() if cost}
        times = call_times(runs, feeds[0])
        for tool, (_, cost) in results.items():
            if cost is None:
                row(format, tool, "fails", "", "", "")
                continue
            error = np.linalg.norm(np.stack(list(map(runs[tool], feeds))) - wanted) / np.linalg.norm(wanted)
            row(format, tool, f"{100 * error:.1f}", f"{times[tool]:.2f}", f"{cost[0]:.1f}", f"{cost[1]:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        given = (Path(sys.argv[1]), dict(np.load(sys.argv[2]))) if sys.argv[1:] else minilm(Path(scratch))
        compare(*given, Path(scratch))
