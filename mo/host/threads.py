"""Work on a second core. It helps when a thread waits for numpy or a file, not for Python."""

from collections.abc import Callable
from queue import Queue
from threading import Thread
from typing import Any, Self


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
