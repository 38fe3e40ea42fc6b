"""From the values given for flags, on the command line or as keywords, to `Options`."""

from collections.abc import Mapping
from typing import Any

from ..errors import Error
from ..options import Options
from .flags import FLAGS

# Pairs of flags that cannot be given together.
_EXCLUSIVE: list[tuple[str, str]] = []


def make_options(given: Mapping[str, Any]) -> Options:
    for first, second in _EXCLUSIVE:
        if first in given and second in given:
            raise Error(f"--{first} and --{second} cannot be given together")
    return Options(**{FLAGS[name].field or name: _read(name, value) for name, value in given.items()})


def _read(name: str, value: Any) -> Any:
    try:
        return FLAGS[name].read(value)
    except Error as error:
        raise type(error)(f"--{name}: {error.cause}", hint=error.hint) from None
