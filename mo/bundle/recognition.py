"""Recognises the sources that become a folder."""

from pathlib import Path

ENCODER, DECODER, WITH_PAST, MERGED = (
    "encoder_model",
    "decoder_model",
    "decoder_with_past_model",
    "decoder_model_merged",
)
SINGLE = "model"
STEMS = SINGLE, ENCODER, DECODER, WITH_PAST, MERGED
SAFETENSORS = "model*.safetensors"
WEIGHTS = "*.safetensors", "pytorch_model*.bin"


def hub_name(path: Path) -> str | None:
    """Returns the NAME of `hf://NAME`, from which `Path` has dropped a slash."""
    return "/".join(path.parts[1:]) if path.parts[:1] == ("hf:",) else None


def is_bundle(path: Path) -> bool:
    if hub_name(path) is not None:
        return True
    return path.is_dir() and (path / "config.json").is_file() and bool(onnx_files(path) or is_checkpoint(path))


def is_checkpoint(folder: Path) -> bool:
    """Safetensors come before ONNX files beside them, which may be older or quantised. Pickles come last."""
    return any(folder.glob(SAFETENSORS)) or (not onnx_files(folder) and any(any(folder.glob(x)) for x in WEIGHTS))


def onnx_files(folder: Path) -> dict[str, Path]:
    """Finds the models by optimum's names. Hub repositories keep them in the subfolder `onnx`."""
    for place in folder, folder / "onnx":
        if found := {stem: path for stem in STEMS if (path := place / f"{stem}.onnx").is_file()}:
            return found
    return {}
