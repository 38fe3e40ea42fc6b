"""Checks and loads a checkpoint of transformers, so that none of its repository's code runs."""

import json
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from ..errors import Error
from ..host.runtimes import import_extra

PICKLED = (
    "mo never loads a pickle, since it can run code. If you trust it, save it as safetensors:\n"
    "  transformers.AutoModelFor<Task>.from_pretrained(NAME).save_pretrained(FOLDER)"
)
_WHOLE, INDEX = "model.safetensors", "model.safetensors.index.json"
_SEQUENCE_TASKS = "automatic-speech-recognition", "text2text-generation", "image-to-text"
_OWN_CODE = "its code is in the repository, and mo runs none"
_CHOOSE = "Choose with --task, as in --task feature-extraction."


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise Error(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if not isinstance(content, dict):
        raise Error(f"cannot read {path}: it holds no JSON object")
    return content


def section(config: dict[str, Any], name: str) -> dict[str, Any]:
    """Returns the config of a part of the model, such as its decoder, or an empty one."""
    return found if isinstance(found := config.get(name), dict) else {}


def architectures(config: dict[str, Any]) -> list[str]:
    return list(map(str, names)) if isinstance(names := config.get("architectures"), list) else []


def shards_of(folder: Path) -> list[Path]:
    """Returns the files that transformers would load: those that config.json names, the whole one, or the shards."""
    usual = INDEX if (folder / INDEX).is_file() and not (folder / _WHOLE).is_file() else _WHOLE
    shards = [str(read_json(folder / "config.json").get("transformers_weights") or usual)]
    if shards[0].endswith(".index.json") and Path(shards[0]).name == shards[0]:
        if not isinstance(places := read_json(index := folder / shards[0]).get("weight_map"), dict):
            raise Error(f"cannot read {index}: it has no weight_map")
        shards = sorted(set(map(str, places.values())))
    for name in shards:
        if Path(name).name != name or not name.endswith(".safetensors") or not (folder / name).is_file():
            raise Error(f"{folder} lacks its weights as safetensors: {name}", hint=PICKLED)
    return [folder / name for name in shards]


def require_plain(folder: Path) -> None:
    """Refuses a checkpoint that needs a kernel from the hub or another library."""
    config = read_json(folder / "config.json")
    if (folder / "adapter_config.json").exists():
        raise Error(f"{folder} holds an adapter", hint="Merge it with merge_and_unload(), and save the result.")
    for key, value in _entries(config):
        if key == "quantization_config" and value:
            raise Error("the checkpoint is quantised", hint="Convert the float one, with --weight_format int8 or int4.")
        if "_implementation" in key and key != "_attn_implementation_autoset" and "/" in str(value):
            raise Error(f"config.json asks for the kernel {value!r}, and mo runs no repository's code")


def _entries(config: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        yield key, value
        if isinstance(value, dict):
            yield from _entries(value)


def loader_for(folder: Path, task: str | None) -> tuple[Any, str]:
    """Returns transformers' Auto class for the checkpoint, and optimum's name for its task."""
    require_plain(folder)
    transformers = import_extra("transformers", "hub")
    import_extra("optimum.exporters.onnx.model_configs", "hub")
    from optimum.exporters.tasks import TasksManager

    config = read_json(folder / "config.json")
    kind = str(config.get("model_type"))
    try:
        tasks = TasksManager.get_supported_tasks_for_model_type(kind, "onnx", library_name="transformers")
    except KeyError:
        why = _OWN_CODE if "auto_map" in config else "optimum does not know it"
        raise Error(f"cannot export a model of type '{kind}': {why}") from None
    own = [name for name in architectures(config) if not hasattr(transformers, name)]
    if own and "auto_map" in config:  # transformers' class for the same model type may compute something else
        raise Error(f"cannot export {own[0]}: {_OWN_CODE}")
    if task is None:
        try:
            architecture = getattr(transformers, architectures(config)[0])
            task = TasksManager.infer_task_from_model(architecture)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise Error("cannot tell the model's task from config.json", hint=_CHOOSE) from None
        if architecture.__name__.endswith("ForConditionalGeneration"):  # BART's is also listed for fill-mask
            task = next((name for name in _SEQUENCE_TASKS if name in tasks), task)
    task = TasksManager.map_from_synonym(task).removesuffix("-with-past")
    if task not in tasks:
        listed = ", ".join(name for name in tasks if not name.endswith("-with-past"))
        raise Error(f"a model of type '{kind}' has no task '{task}'", hint=f"Choose with --task: {listed}.")
    loader = TasksManager.get_model_class_for_task(task, framework="pt", model_type=kind, library="transformers")
    generates = f"{task}-with-past" in tasks and task != "feature-extraction"
    return loader, f"{task}-with-past" if generates else task


def load(folder: Path, loader: Any, weights: dict[str, Any]) -> tuple[Any, set[str]]:
    """Builds the model around these weights. Also returns the names that they lack, which get random numbers."""
    torch, transformers = import_extra("torch", "hub"), import_extra("transformers", "hub")
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    with torch.device("meta"):
        architecture = type(loader.from_config(deepcopy(config), trust_remote_code=False))
    model, found = architecture.from_pretrained(
        None, config=config, state_dict=weights, dtype=torch.float32, output_loading_info=True
    )
    return model.eval(), set(found["missing_keys"])


def load_as_users_do(folder: Path, task: str | None) -> Any:
    """Loads the model for --verify. FP32 holds BF16 and FP16 weights exactly."""
    loader, dtype = loader_for(folder, task)[0], import_extra("torch", "hub").float32
    return loader.from_pretrained(folder, dtype=dtype, use_safetensors=True, trust_remote_code=False).eval()
