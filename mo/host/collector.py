"""Memory. A conversion does not need Python's collector: it makes many objects that last, and little garbage."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_LARGE_BLOCK = 2**22


@contextmanager
def paused_collector() -> Iterator[None]:
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


@contextmanager
def collector_for_a_command() -> Iterator[None]:
    """Pauses garbage collection for a command. If the process continues, the next command collects."""
    if gc.get_freeze_count():
        gc.unfreeze()
        gc.collect()
    blocks = sys.getallocatedblocks()
    with paused_collector():
        yield
        # Freezing spares the collection at exit. In a large process, the next command's would cost far more.
        if sys.getallocatedblocks() > 2 * blocks:
            gc.freeze()


def reuse_freed_memory() -> None:
    """Makes glibc reuse freed chunks of weights. It returns them to the system until it has freed a larger block."""
    bytes(_LARGE_BLOCK)
