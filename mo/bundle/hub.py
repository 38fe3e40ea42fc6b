"""Downloads a repository's weights, configs and tokenizer, and neither its code nor its pickles."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..errors import Error
from ..host.runtimes import import_extra
from .checkpoints import INDEX, PICKLED
from .companions import COMPANIONS
from .recognition import DECODER, MERGED, SAFETENSORS, STEMS, WITH_PAST


def download(name: str) -> Path:
    """Returns the folder in the hub's cache. The name may end with `@REVISION`."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    hub = import_extra("huggingface_hub", "hub")
    repository, _, revision = name.partition("@")

    def fetch(patterns: Sequence[str], ignored: Sequence[str] = ("*/*",)) -> Path:
        try:
            found = hub.snapshot_download(
                repository, revision=revision or None, allow_patterns=[*patterns], ignore_patterns=[*ignored]
            )
        except Exception as error:  # those of the HTTP library share no class with the hub's own
            lines = [line for line in str(error).splitlines() if line.strip()]
            hint = "Check the name. A private or gated model needs `hf auth login`."
            raise Error(f"cannot download hf://{name}: {' '.join(lines[:2])[:400]}", hint=hint) from error
        return Path(found)

    folder = fetch([*COMPANIONS, SAFETENSORS, INDEX])
    if not (folder / "config.json").is_file():
        raise Error(f"hf://{name} has no config.json, so it is not a model of transformers")
    if any(folder.glob(SAFETENSORS)):
        return folder
    for skipped in (DECODER, WITH_PAST), ():  # the merged decoder holds both of those
        stems = [stem for stem in STEMS if stem not in skipped]
        fetch([f"{place}{stem}.onnx*" for place in ("", "onnx/") for stem in stems], ())
        if any(folder.rglob(f"{MERGED}.onnx")):
            break
    if not any(folder.rglob("*.onnx")):
        raise Error(f"hf://{name} has neither safetensors nor ONNX files", hint=PICKLED)
    return folder
