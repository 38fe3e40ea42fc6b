"""Memory. A conversion does not need Python's collector: it makes many objects that last, and little garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 20_000  # fewer than the imports of any conversion make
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
    with paused_collector():
        yield
        if gc.get_count()[0] > _MANY_OBJECTS:
            gc.freeze()


def reuse_freed_memory() -> None:
    """Makes glibc reuse freed chunks of weights. It returns them to the system until it has freed a larger block."""
    bytes(_LARGE_BLOCK)
