"""Work on other cores. It helps when a thread waits for numpy or a file, not for Python."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from queue import Queue
from threading import Thread
from typing import Any, Self, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 4  # more would only wait for the interpreter's lock


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yields what `map` would. It takes only a few items ahead, so that they need not all be in memory."""
    from concurrent.futures import Future, ThreadPoolExecutor

    count = min(os.cpu_count() or 1, _MOST_THREADS)
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(count) as threads:
        for item in items:
            pending.append(threads.submit(function, item))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


class Background:
    """Runs calls in order on another thread. The first failure skips the rest, and is raised in the caller."""

    def __init__(self, backlog: int) -> None:
        self._calls: Queue[Callable[[], Any] | None] = Queue(backlog)
        self._failure: Exception | None = None
        self._thread = Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._calls.put(None)
        self._thread.join()
        if kind is None:
            self._raise_failure()

    def submit(self, call: Callable[[], Any]) -> None:
        self._raise_failure()
        self._calls.put(call)

    def wait(self) -> None:
        self._calls.join()
        self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._failure

    def _serve(self) -> None:
        while call := self._calls.get():
            try:
                if not self._failure:
                    call()
            except Exception as failure:
                self._failure = failure
            self._calls.task_done()
