"""Writes weights into a file without holding them in memory."""

import os
import sys
from collections.abc import Iterable
from functools import partial
from typing import BinaryIO

from ..errors import Error
from ..graph import Data, Stored
from ..graph.data import chunks
from ..host.threads import Background

WORTH_A_THREAD = 2**16  # bytes
MOST_GATHERED = 64  # smaller pieces, which go to the thread together


def write_data(file: BinaryIO, data: Data) -> None:
    """Appends the bytes of numeric data. On Linux, those that lie in a file already are copied by the kernel."""
    if not isinstance(data, Stored) or sys.platform != "linux":
        file.writelines(chunks(data))
        return
    file.flush()
    with data.path.open("rb") as source:
        position, end = data.offset, data.offset + data.length
        while position < end:
            copied = os.sendfile(file.fileno(), source.fileno(), position, end - position)
            if not copied:
                raise Error(f"{data.path} became shorter while it was being read")
            position += copied
    file.seek(0, os.SEEK_END)


def write_pieces(file: BinaryIO, pieces: Iterable[bytes | Data]) -> None:
    """Appends the pieces on another core, while this one computes the next."""
    gathered: list[bytes | memoryview] = []

    def submit_gathered() -> None:
        background.submit(partial(file.writelines, gathered.copy()))
        gathered.clear()

    with Background(backlog=8) as background:
        for piece in pieces:
            if isinstance(piece, Stored) and piece.length >= WORTH_A_THREAD:
                submit_gathered()
                background.submit(partial(write_data, file, piece))
                continue
            for chunk in [piece] if isinstance(piece, bytes) else chunks(piece):
                gathered.append(chunk)
                if len(chunk) >= WORTH_A_THREAD or len(gathered) >= MOST_GATHERED:
                    submit_gathered()
        submit_gathered()
