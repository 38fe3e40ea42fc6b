"""The inputs on which a folder generates for --verify."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..constraints import constrain, example_sizes
from ..errors import Error
from ..graph import Array, Graph, dtypes
from ..host.runtimes import Feed
from ..symbolic import evaluate
from .checkpoints import read_json, section
from .generation import PROMPT, PROMPT_MASK

_BATCHES = (
    ["The river runs through the old town, and in spring"],
    ["translate English to German: We have been waiting for the train since this morning.", "A recipe for bread:"],
)


def prompts(folder: Path, config: dict[str, Any], encoder: Graph | None, decoder: Graph) -> Iterator[Feed]:
    """Yields one text and then a padded batch. An encoder of sound or pictures gets noise."""
    inputs, rng = {tensor.name: tensor for tensor in decoder.inputs}, np.random.default_rng(0)
    if not isinstance(vocabulary := decoder.outputs[decoder.output_names.index("logits")].shape[-1], int):
        raise Error("cannot verify, since the size of the vocabulary is not fixed")
    for texts in _BATCHES:
        if encoder is None:
            ids, mask = _tokens(folder, texts, vocabulary, rng, pads_left=True)
            first = 0 if "position_ids" in inputs else int(mask.argmax(1).max())  # or else padding would shift them
            yield {PROMPT: ids[:, first:].copy(), PROMPT_MASK: mask[:, first:].copy()}
            continue
        text = dict(zip(("input_ids", "attention_mask"), _tokens(folder, texts, vocabulary, rng, pads_left=False)))
        feed = _encoder_inputs(encoder, config, len(texts), text, rng)
        ids = np.full((len(texts), 1), _start_token(folder, config))
        if len(texts) > 1 and inputs["input_ids"].shape[1] != 1:  # as Whisper's prompt has
            ids = np.concatenate([ids, rng.integers(vocabulary // 8, vocabulary // 4, (len(texts), 2))], 1)
        yield feed | {PROMPT: ids, PROMPT_MASK: np.ones_like(ids)}


def _start_token(folder: Path, config: dict[str, Any]) -> int:
    settings = read_json(path) if (path := folder / "generation_config.json").is_file() else {}
    found = (each.get("decoder_start_token_id") for each in (settings, config, section(config, "decoder")))
    return next((token for token in found if isinstance(token, int)), 0)


def _tokens(
    folder: Path, texts: list[str], vocabulary: int, rng: np.random.Generator, pads_left: bool
) -> tuple[Array, Array]:
    try:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.no_padding()
        rows = [np.array(tokenizer.encode(text).ids) % vocabulary for text in texts]
    except Exception:  # the library or its file is missing, for which it has no narrower class
        rows = [rng.integers(vocabulary // 8, vocabulary // 2, len(text.split())) for text in texts]
    ids, mask = np.zeros((2, len(rows), max(map(len, rows))), np.int64)
    for index, row in enumerate(rows):
        place = index, slice(-len(row), None) if pads_left else slice(len(row))
        ids[place], mask[place] = row, 1
    return ids, mask


def _encoder_inputs(encoder: Graph, config: dict[str, Any], rows: int, text: Feed, rng: np.random.Generator) -> Feed:
    if all(tensor.name in text for tensor in encoder.inputs):
        return {tensor.name: text[tensor.name] for tensor in encoder.inputs}
    sizes, feed = example_sizes(*constrain(encoder)) or {}, {}
    for tensor in encoder.inputs:
        shape = [rows, *(int(evaluate(size, sizes)) for size in tensor.shape[1:])]
        if tensor.rank == 4 and (side := section(config, "encoder").get("image_size")):
            shape[2:] = np.broadcast_to(side, 2)
        is_float = dtypes.is_float(tensor.dtype)
        feed[tensor.name] = rng.uniform(-1, 1, shape).astype(np.float32) if is_float else np.ones(shape, tensor.dtype)
    return feed
