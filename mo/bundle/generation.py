"""Generates with a folder's models, in each runtime as its users do. Each function here returns a runner.

A feed has the decoder's `prompt`, the encoder's inputs, and optionally the tokens that are `forced` in place of the
greedy ones. A runner returns the logits of each step.
"""

from collections.abc import Callable, Mapping
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from onnx import ModelProto, TensorProto, helper

from ..back.ir.runner import EXACT
from ..branch.states import BEAMS
from ..graph import Array
from ..host.runtimes import Feed, Runner, import_openvino, in_onnxruntime, run_failures
from . import checkpoints, decoders, protos
from .recognition import DECODER, ENCODER, MERGED, SINGLE, WITH_PAST

STEPS = 16
PROMPT, PROMPT_MASK, FORCED = "prompt", "prompt_mask", "forced"

# Takes all that a decoder may ask for, and returns the last position's logits.
Step: TypeAlias = Callable[[Feed], Array]


def _generate(start: Callable[[Feed], Step], feed: Feed) -> list[Any]:
    with run_failures():
        step, tokens, mask, found = start(feed), feed[PROMPT], feed[PROMPT_MASK], []
        for index in range(STEPS):
            count = tokens.shape[1]
            offered = {
                "input_ids": tokens,
                "attention_mask": mask,
                "decoder_attention_mask": mask,
                "encoder_attention_mask": feed.get("attention_mask"),
                "position_ids": np.maximum(mask.cumsum(1) - 1, 0)[:, -count:].copy(),
                "cache_position": np.arange(mask.shape[1] - count, mask.shape[1]),
                BEAMS: np.arange(len(tokens), dtype=np.int32),
            }
            found.append(np.array(step(offered), np.float32))
            tokens = (feed[FORCED][:, index] if FORCED in feed else found[-1].argmax(-1))[:, None].copy()
            mask = np.concatenate([mask, np.ones_like(tokens)], 1)
        return [np.stack(found, 1)]


def with_states(files: Mapping[str, Path], *_: object) -> Runner:
    """Keeps one request for all feeds, so that a state which survives a reset shows."""
    core = import_openvino().Core()
    with run_failures():
        models = {stem: core.compile_model(path, "CPU", EXACT) for stem, path in files.items()}
        decoder = models.get(DECODER) or models[SINGLE]
        request = decoder.create_infer_request()

    def taken(model: Any, feed: Feed) -> Feed:
        return {name: feed[name] for port in model.inputs for name in port.get_names() if name in feed}

    def start(feed: Feed) -> Step:
        request.reset_state()
        encoded = {decoders.ENCODED: models[ENCODER](taken(models[ENCODER], feed))[0]} if ENCODER in models else {}
        return lambda offered: request.infer(taken(decoder, offered | encoded))["logits"][:, -1]

    return partial(_generate, start)


class _Session:
    def __init__(self, path: Path) -> None:
        proto: ModelProto = protos.read(path)
        if protos.float_type(proto) == TensorProto.BFLOAT16:
            protos.widen(proto)
        self.inputs = {value.name: value.type.tensor_type for value in proto.graph.input}
        self.outputs = [value.name for value in proto.graph.output]
        self.run = in_onnxruntime(proto.SerializeToString(), self.outputs, path.parent)

    def __call__(self, offered: Feed, rows: int = 0) -> Feed:
        feed = {}
        for name, kind in self.inputs.items():
            if name.startswith(decoders.PAST) and name not in offered:
                offered[name] = np.zeros([rows, *(size.dim_value for size in kind.shape.dim[1:])])
            feed[name] = np.asarray(offered[name], helper.tensor_dtype_to_np_dtype(kind.elem_type))
        return dict(zip(self.outputs, self.run(feed)))


def with_pasts(files: Mapping[str, Path], *_: object) -> Runner:
    """Runs ONNX files, and feeds each call's present outputs to the next."""
    merged = next((stem for stem in (SINGLE, MERGED) if stem in files), None)
    first = _Session(files[merged or DECODER])
    later = first if merged else _Session(files[WITH_PAST])
    encoder = _Session(files[ENCODER]) if ENCODER in files else None

    def start(feed: Feed) -> Step:
        encoded = {decoders.ENCODED: next(iter(encoder(feed).values()))} if encoder else {}
        pasts: Feed = {}

        def step(offered: Feed) -> Any:
            switch = {decoders.SWITCH: [bool(pasts)]}
            results = (later if pasts else first)(offered | encoded | pasts | switch, len(feed[PROMPT]))
            for name in later.inputs:
                if name.startswith(decoders.PAST) and not (name in pasts and decoders.is_cross_attention(name)):
                    pasts[name] = results[decoders.present_of(name)]
            return results["logits"][:, -1]

        return step

    return partial(_generate, start)


def with_transformers(folder: Path, task: str | None, *_: object) -> Runner:
    """Runs the checkpoint itself, on the whole text in each step, so that it shares no cache logic with an export."""
    model = checkpoints.load_as_users_do(folder, task)
    import torch

    def start(feed: Feed) -> Step:
        given = {name: torch.from_numpy(x) for name, x in feed.items() if name not in (PROMPT, PROMPT_MASK, FORCED)}
        with torch.no_grad():
            encoded = model.get_encoder()(**given) if given else None
        history = []

        def step(offered: Feed) -> Any:
            history.append(offered["input_ids"])
            tokens, mask = torch.from_numpy(np.concatenate(history, 1)), torch.from_numpy(offered["attention_mask"])
            if encoded is not None:
                masks = {name: x for name, x in given.items() if name == "attention_mask"}
                inputs = {"encoder_outputs": encoded, "decoder_input_ids": tokens, **masks}
            else:
                inputs = {"input_ids": tokens, "attention_mask": mask}
                if not mask.all() and "position_ids" in signature(model.forward).parameters:
                    inputs["position_ids"] = (mask.cumsum(1) - 1).clamp(min=0)
            with torch.no_grad():
                return model(**inputs, use_cache=False).logits[:, -1].numpy()

        return step

    return partial(_generate, start)
