"""The grammar of flag values. Each function takes the command line's text, or the API's Python form of it."""

import os
import re
import sys
from pathlib import Path

from ..errors import Error
from ..options import Format, GivenShape

_GROUP = r"\[[^\[\]()]*\]|\([^\[\]()]*\)"
_FORMATS: dict[str, Format] = {"ir": "ir", "onnx": "onnx"}


class WrongCall(Error):
    """A value for which the command exits with 2, as the classic one does for a bad choice. A bad shape gives 1."""


def boolean(value: object) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise WrongCall(f"expected True or False, not '{value}'")
    return str(value).lower() == "true"


def path(value: object) -> Path:
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise Error(f"{value!r} is not a path")
    return Path(value)


def formats(text: str) -> tuple[Format, ...]:
    names = [name.strip().lower() for name in text.split(",")]
    if names == ["none"]:
        return ()
    if not set(names) <= _FORMATS.keys():
        raise WrongCall(f"expected ir, onnx, ir,onnx or none, not '{text}'")
    return tuple(dict.fromkeys(_FORMATS[name] for name in names))


def shapes(text: str) -> tuple[GivenShape, ...]:
    """`[1,3,?,1..8],(2,-1)`: one group per input."""
    if not re.fullmatch(rf"\s*(?:{_GROUP})\s*(?:,\s*(?:{_GROUP})\s*)*", text):
        raise Error(f"'{text}' is not a list of shapes", hint="Write them as [1,3,224,224],[1,10].")
    return tuple(tuple(map(dimension, group[1:-1].split(","))) for group in re.findall(_GROUP, text))


def dimension(text: str) -> int | range | None:
    text = text.strip()
    if text in ("?", "-1"):
        return None
    if re.fullmatch(r"[0-9]{1,18}", text):
        return int(text)
    if match := re.fullmatch(r"([0-9]{0,18})\.\.([0-9]{0,18})", text):
        sizes = range(int(match[1] or 0), int(match[2]) + 1 if match[2] else sys.maxsize)
        if sizes:
            return sizes if len(sizes) > 1 else sizes[0]
    raise Error(
        f"'{text}' is not a dimension",
        hint="Separate dimensions by commas, and write each as 8, ?, -1, 1..10, ..20 or 5..",
    )
