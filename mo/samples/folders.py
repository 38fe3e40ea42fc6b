"""Finds the files that hold samples."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, NoReturn

from ..errors import Error

_PICTURES = frozenset(".avif .bmp .gif .jfif .jpeg .jpg .pbm .pgm .png .pnm .ppm .tif .tiff .webp".split())  # noqa: SIM905


class Listing(NamedTuple):
    archives: list[Path]
    pictures: list[Path]
    passed_over: int


def listing(path: Path) -> Listing:
    """Lists a folder and its subfolders by name. The more numerous of its .npz files and its pictures are taken."""
    try:
        if not path.is_dir():
            path.stat()
            return Listing([], [path], 0) if path.suffix.lower() in _PICTURES else Listing([path], [], 0)
        files = sorted(_files_in(path))
    except OSError as error:
        raise Error(f"cannot read {error.filename}: {error.strerror}") from None
    shown = [x for x in files if x.is_file() and not any(part.startswith(".") for part in x.relative_to(path).parts)]
    archives = [file for file in shown if file.suffix.lower() == ".npz"]
    pictures = [file for file in shown if file.suffix.lower() in _PICTURES]
    if len(pictures) > len(archives):
        from .pictures import is_picture

        archives, pictures = [], list(filter(is_picture, pictures))
    else:
        pictures = []
    if not archives and not pictures:
        others = f", only {len(files)} other file(s)" if files else ""
        raise Error(f"the folder {path} has no .npz file and no picture{others}")
    return Listing(archives, pictures, len(files) - len(archives) - len(pictures))


def _files_in(path: Path) -> Iterator[Path]:
    """Follows links to folders, and visits each folder once."""
    seen = set()
    for folder, subfolders, names in os.walk(path, onerror=_raise, followlinks=True):
        subfolders.sort()
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
        else:
            seen.add(real)
            yield from (Path(folder, name) for name in names)


def _raise(error: OSError) -> NoReturn:
    raise error
