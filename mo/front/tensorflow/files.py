"""Parses a SavedModel or a graph, in binary or in text, and picks its meta graph and its signature."""

from pathlib import Path
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from ...errors import Error, WrongFormat
from ...errors.hints import did_you_mean
from ...schemas.tensorflow import ROUTES, message_class
from ...schemas.wire import without_weights
from .attributes import text

DEFAULT_SIGNATURE = "serving_default"
_INITIALIZERS = "__saved_model_init_op", "saved_model_main_op", "legacy_init_op"


def parse(path: Path, message: str, is_text: bool) -> Any:
    if not path.stat().st_size:
        raise Error("the file is empty")
    title = "SavedModel" if message == "SavedModel" else "TensorFlow graph"
    try:
        if is_text:
            content = path.read_text("utf-8-sig")
            proto = text_format.Merge(content, message_class(message)(), allow_unknown_field=True)
        else:
            with path.open("rb") as file:
                proto = message_class(message).FromString(without_weights(file, ROUTES, message))
    except RecursionError:
        raise Error("its messages are nested too deeply") from None
    except (text_format.ParseError, ValueError) as error:
        raise WrongFormat(f"it is not a {title} in text form: {error!s:.200}") from None
    except DecodeError:
        raise WrongFormat(f"it is not a {title}, or it is truncated or damaged") from None
    if not (proto.meta_graphs if message == "SavedModel" else proto.node):
        raise WrongFormat(f"it is not a {title}, or an empty one")
    return proto


def meta_graph(saved_model: Any, tags: tuple[str, ...]) -> Any:
    by_tags = {frozenset(map(text, meta.meta_info_def.tags)): meta for meta in saved_model.meta_graphs}
    if not tags and len(by_tags) == 1:
        return saved_model.meta_graphs[0]
    if (wanted := frozenset(tags or ["serve"])) not in by_tags:
        listed = "; ".join(",".join(sorted(each)) for each in by_tags)
        hint = f"Give --saved_model_tags one of these sets: {listed}."
        raise Error(f"it has no graph with the tags {','.join(sorted(wanted))}", hint=hint)
    return by_tags[wanted]


def signature(meta: Any, name: str | None) -> Any:
    """Returns the signature of this name, or else the default or the only one. None if the model has none."""
    known = {text(entry.key): entry.value for entry in meta.signature_def if not text(entry.key).startswith("__")}
    if name is None and len(known) <= 1:
        return next(iter(known.values()), None)
    if (name := name or DEFAULT_SIGNATURE) not in known:
        hint = f"{did_you_mean(name, known)} --signature takes one of: {', '.join(sorted(known)) or 'none'}."
        raise Error(f"it has no signature '{name}'", hint=hint.strip())
    return known[name]


def initializers(meta: Any) -> list[str]:
    """Names the nodes that the loader runs after it restores the variables. Older files list them in a collection."""
    signed = (port.value.name for x in meta.signature_def if x.key in _INITIALIZERS for port in x.value.outputs)
    return [*signed, *(name for x in meta.collection_def if x.key in _INITIALIZERS for name in x.value.node_list.value)]
