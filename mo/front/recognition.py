"""Finds the reader for a file, a folder or an object in memory, or else says what the user has given."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..branch.source import Source
from ..errors import Error, WrongFormat
from ..formats import READERS
from ..request.options import Options

_START_BYTES = 4096


class _Unreadable(Error):
    """An error whose message already names its file."""


def read_source(model: object, options: Options) -> Source:
    """Reads a path, a binary file, bytes, or any other object that a reader accepts."""
    if isinstance(model, Path):
        with reading(model):
            reader = next((reader for reader in READERS.values() if reader.recognizes(model)), None)
            if reader is None:
                raise WrongFormat("it is a folder" if model.is_dir() else "its format is unknown")
            source = reader.read(model, options)
        source.named_as.append(model)
        if source.exported is None:  # an export takes too long to repeat
            source.stored = model
        return source
    content = _content(model)
    reader = next((reader for reader in READERS.values() if reader.accepts(content)), None)
    if reader is None or reader.read_object is None:
        kinds = " or ".join(reader.objects for reader in READERS.values() if reader.objects)
        raise Error(f"a model is a path, bytes, a binary file or {kinds}, not {type(model).__name__}")
    with reading(content):
        source = reader.read_object(content, options)
    if isinstance(content, bytes) and source.exported is None:
        source.stored = content
    if content is not model and isinstance(name := getattr(model, "name", None), str):
        source.named_as.append(Path(name))
    return source


@contextmanager
def reading(model: object) -> Iterator[None]:
    """Adds the file's name to errors, and its real format if that is wrong. A reader may nest this for another file."""
    name = model if isinstance(model, Path) else "the model"
    try:
        try:
            yield
        except WrongFormat as error:
            raise _identified(model) or error from None
    except _Unreadable:
        raise
    except OSError as error:
        raise _Unreadable(f"cannot read {error.filename or name}: {error.strerror}", hint=_hub_hint(model)) from None
    except Error as error:
        raise _Unreadable(f"cannot read {name}: {error.cause}", hint=error.hint) from error.__cause__


def _hub_hint(model: object) -> str:
    if isinstance(model, Path) and len(model.parts) == 2 and not model.parent.exists():
        return f"For the checkpoint of that name on the Hugging Face Hub, give hf://{model.as_posix()}."
    return ""


def _identified(model: object) -> Error | None:
    from .file_kinds import identify_file, identify_folder

    if not isinstance(model, Path):
        return identify_file(model[:_START_BYTES], None) if isinstance(model, bytes) else None
    if model.is_dir():
        return identify_folder(model)
    if not os.path.isfile(model):  # a pipe can be read only once
        return None
    with model.open("rb") as file:
        return identify_file(file.read(_START_BYTES), model)


def _content(model: object) -> object:
    """Returns the bytes of a file or buffer, and any other object unchanged."""
    if hasattr(model, "read"):
        try:
            model = model.read()
        except (OSError, ValueError) as error:
            raise Error(f"cannot read the model: {error}", hint="Open the file with 'rb'.") from None
    return bytes(model) if isinstance(model, bytearray | memoryview) else model
