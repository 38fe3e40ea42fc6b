"""Output files that appear together and complete, or not at all."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Lock
from types import TracebackType
from typing import BinaryIO, NamedTuple

from ..errors import Error
from ..host.signals import uninterrupted, unwinding_on_termination

_RENAMING = Lock()  # so that two threads which save under one name leave no .xml beside the other's .bin


class _Output(NamedTuple):
    temporary: Path
    place: Path | None  # of the file, with links and `..` resolved. None: a pipe or a device.


class Staging:
    """Files opened here have temporary names until the `with` block succeeds. Several jobs can share one."""

    def __init__(self) -> None:
        self._inputs: dict[int, Collection[Path]] = {}
        self._outputs: dict[Path, _Output] = {}
        self._current: Path | None = None  # the output that an OSError is about
        self._cleanup = ExitStack()
        self._signals = ExitStack()

    def protect(self, *inputs: Collection[Path]) -> None:
        """Prevents outputs from overwriting these files. The collections may still grow."""
        self._inputs |= {id(files): files for files in inputs}

    def is_input(self, path: Path) -> bool:
        identity = _identity(_resolved(path))
        return identity is not None and any(identity in map(_identity, files) for files in self._inputs.values())

    def open(self, path: Path) -> BinaryIO:
        self._current = path
        self._refuse_input(path)
        place = None if is_stream(path) else _resolved(path)
        if place and (place.is_dir() or any(place == output.place for output in self._outputs.values())):
            raise Error(f"cannot write {path}: a folder or another output has that name")
        with uninterrupted():
            path.parent.mkdir(parents=True, exist_ok=True)
            if place is None:  # writers seek, and a reader should get all or nothing
                from tempfile import gettempdir

                temporary = _hidden_in(Path(gettempdir()))
            else:
                temporary = _hidden_in(place.parent)
            mode = 0o600 if place is None or place.exists() else 0o666
            file = open(temporary, "x+b", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
            self._cleanup.callback(_remove, temporary)
            self._outputs[path] = _Output(temporary, place)
        if place and place.exists():
            _copy_permissions(place, temporary)
        return file

    def size(self, path: Path) -> int:
        return self._outputs[path].temporary.stat().st_size

    def __enter__(self) -> Staging:
        self._signals.enter_context(unwinding_on_termination())
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            if error is None:
                for path in self._outputs:
                    self._refuse_input(path)  # a later job may have added inputs
                self._write_streams()
                self._put_in_place()
        except OSError as failure:
            error = failure
        finally:
            with self._signals, uninterrupted():
                self._cleanup.close()
        if isinstance(error, OSError) and self._current:
            raise Error(f"cannot write {self._current}: {error.strerror}") from None

    def _refuse_input(self, path: Path) -> None:
        if self.is_input(path):
            raise Error(f"{path} is an input, and is never overwritten", hint="Choose another name or folder.")

    def _write_streams(self) -> None:
        """Writes the pipes and devices before any file changes, since a pipe can block or break."""
        for path, (temporary, place) in self._outputs.items():
            if place is None:
                self._current, descriptor = path, _descriptor(path)
                target = _resolved(path) if descriptor is None else os.dup(descriptor)
                with temporary.open("rb") as content, open(target, "wb") as stream:
                    shutil.copyfileobj(content, stream)

    def _put_in_place(self) -> None:
        """Renames the files into place. Old ones are moved aside first, to allow rollback and avoid ext4's flush."""
        older = []
        with _RENAMING, uninterrupted(), ExitStack() as undo:
            for path, (temporary, place) in self._outputs.items():
                if place is not None:
                    self._current = path
                    if place.is_file():
                        older.append(place.replace(_hidden_in(place.parent)))
                        undo.callback(older[-1].replace, place)
                    temporary.replace(place)
                    undo.callback(place.unlink)
            undo.pop_all()
            for path in older:
                _remove(path)


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device or an open descriptor, which is written to and never replaced."""
    place = _resolved(path)
    return _descriptor(path) is not None or (os.path.exists(place) and not (place.is_file() or place.is_dir()))


def _descriptor(path: Path) -> int | None:
    """Returns the descriptor behind a name such as /dev/stdout, which may be a regular file."""
    seen = set()
    while (path := _resolved(path.parent) / path.name) not in seen:
        seen.add(path)
        if path.name.isdecimal() and path.parent == _resolved(Path("/dev/fd")):
            return int(path.name)
        if os.path.islink(path):
            path = path.parent / path.readlink()
    return None


def _resolved(path: Path) -> Path:
    """Resolves the path as if its missing folders existed. `Path.resolve` raises on a symlink loop."""
    return Path(os.path.realpath(path))


def _identity(path: Path) -> tuple[int, int] | None:
    """Returns a key that is equal for all paths to one file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _copy_permissions(older: Path, temporary: Path) -> None:
    """Copies the owner, group, mode and ACL, as far as this user and file system allow."""
    status = older.stat()
    for owner in () if sys.platform == "win32" else ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.chown(temporary, *owner)
    with suppress(OSError):
        shutil.copystat(older, temporary)
        os.utime(temporary)


def _hidden_in(folder: Path) -> Path:
    return folder / f".mo-{os.urandom(8).hex()}.tmp"


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
