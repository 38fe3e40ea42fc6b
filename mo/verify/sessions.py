"""Loads and runs a model in its runtime's own process, through a `Reader`'s or a `Writer`'s functions."""

from __future__ import annotations

import pickle
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple

from ..back.files import Staging
from ..branch import Branch, Interface, Notes
from ..branch.ports import Ports
from ..branch.source import StoredSource
from ..branch.states import State
from ..formats import READERS, WRITERS, Reader, Writer
from ..graph import DType, Graph, Tensor, Workspace
from ..host.runtimes import Feed, Runner
from ..host.workers import Worker, held, worker_for
from ..request.options import Options

_KEYS = count()


class _Port(NamedTuple):
    name: str
    dtype: DType
    shape: tuple[int | None, ...] | None

    @staticmethod
    def of(tensor: Tensor) -> _Port:
        shape = tuple(size if isinstance(size, int) else None for size in tensor.known_shape or ())
        return _Port(tensor.name, tensor.dtype, None if tensor.known_shape is None else shape)

    def tensor(self, graph: Graph) -> Tensor:
        tensor = Tensor(self.name)
        sizes = (graph.scope.symbol("size").expr if size is None else size for size in self.shape or ())
        tensor.set(self.dtype, None if self.shape is None else sizes)
        return tensor


class _Ends(NamedTuple):
    """What a runner gets of a branch in the other process: its inputs, outputs, states and flags, but no nodes."""

    inputs: list[_Port]
    outputs: list[tuple[str, _Port]]
    states: list[State]
    options: Options

    @staticmethod
    def of(branch: Branch) -> _Ends:
        graph, options = branch.graph, branch.options
        plain = bool, str, int, float, tuple  # the others may hold the user's tensors or generators
        kept = {x.name: value for x in fields(options) if type(value := getattr(options, x.name)) in plain}
        outputs = list(zip(graph.output_names, map(_Port.of, graph.outputs)))
        options = Options(**{name: value for name, value in kept.items() if _is_picklable(value)})
        return _Ends(list(map(_Port.of, graph.inputs)), outputs, branch.interface.states, options)

    def branch(self, source: Any = None) -> Branch:
        from ..plugins.loader import Extensions

        notes, operators = Notes(), source and Extensions.load().operators
        graph = Graph(Workspace(operators, None, notes.warn, notes.assume, list))
        graph.inputs = [port.tensor(graph) for port in self.inputs]
        for name, port in self.outputs:
            graph.add_output(port.tensor(graph), name)
        branch = Branch(graph, source, self.options, None, notes, lambda options: branch)
        return replace(branch, interface=Interface(states=self.states))


class Session:
    """A runner that raises `RunFailed` if its runtime crashes, and loads the model again for the next run.

    A model that exists only as an object of this process, such as a PyTorch module, runs here.
    """

    def __init__(self, load: Callable[[], Runner], worker: Callable[[], Worker] | None) -> None:
        self.seconds = 0.0  # that its runs have taken, without the transfers
        self._load, self._find_worker = load, worker
        self._local = load() if worker is None else None
        self._place: tuple[Worker, int, int] | None = None
        if worker is not None:
            self._loaded()

    def __call__(self, feed: Feed) -> list[Any]:
        if self._local is not None:
            results, seconds = _timed(self._local, feed)
        else:
            worker, _, key = self._loaded()
            results, seconds = worker.call(_run, key, feed)
        self.seconds += seconds
        return results

    def _loaded(self) -> tuple[Worker, int, int]:
        if self._place is None or not self._place[0].is_usable or self._place[0].rounds != self._place[1]:
            assert self._find_worker is not None
            worker, key = self._find_worker(), next(_KEYS)
            worker.call(_hold, key, self._load)
            self._place = worker, worker.rounds, key
            weakref.finalize(self, _forget, worker, key)
        return self._place


def require_runtime(row: Reader | Writer, runs_here: bool = False) -> None:
    if not runs_here and (worker := _worker(row)):
        worker().call(_check, row.runtime)
    else:
        row.runtime()


def source_session(run: Callable[..., Runner], branch: Branch, inputs: list[Tensor], outputs: list[str]) -> Session:
    stored, worker = branch.source.stored, _worker(READERS[branch.source.format], run)
    if stored is None or worker is None:
        return Session(partial(run, branch, inputs, outputs), None)
    ports = list(map(_Port.of, inputs))
    return Session(partial(_load_source, run, stored, _Ends.of(branch), ports, outputs), worker)


def file_session(
    writer: Reader | Writer,
    run: Callable[..., Runner],
    path: Path,
    analyzed: Branch,
    ports: Ports | None = None,
    environment: Mapping[str, str] | None = None,
) -> Session:
    worker, ports = _worker(writer, run, environment), ports or Ports()
    if worker is None and ports == Ports():
        return Session(partial(run, path, analyzed), None)
    return Session(partial(_load_file, run, path, _Ends.of(analyzed), ports), worker)


@contextmanager
def temporary_file(branch: Branch) -> Iterator[Path]:
    """Writes a converted model, and deletes it when the block ends."""
    writer = WRITERS[str(branch.format)]
    with TemporaryDirectory(prefix="mo-", ignore_cleanup_errors=True) as folder:
        with Staging() as staging:
            paths = writer.write(branch, Path(folder, f"model{writer.suffix}"), staging)
        yield paths[0]


def _worker(
    row: Reader | Writer, run: object = None, environment: Mapping[str, str] | None = None
) -> Callable[[], Worker] | None:
    if not (sys.executable and _is_picklable((row.runtime, run))):
        return None
    return partial(worker_for, pickle.dumps(row.runtime), environment or {})


def _is_picklable(value: object) -> bool:
    try:
        pickle.dumps(value)
    except (AttributeError, TypeError, pickle.PicklingError):
        return False
    return True


def _forget(worker: Worker, key: int) -> None:
    worker.unwanted.append(key)


def _timed(run: Runner, feed: Feed) -> tuple[list[Any], float]:
    start = perf_counter()
    return run(feed), perf_counter() - start


# The rest runs in the worker.


def _check(runtime: Callable[[], object]) -> None:
    runtime()


def _hold(key: int, load: Callable[[], Runner]) -> None:
    held[key] = load()


def _run(key: int, feed: Feed) -> tuple[list[Any], float]:
    return _timed(held[key], feed)


def _load_file(run: Callable[..., Runner], path: Path, ends: _Ends, ports: Ports) -> Runner:
    inputs = [port._replace(name=ports.input(port.name).name) for port in ends.inputs]
    outputs = [(ports.output(name).name, port) for name, port in ends.outputs]
    written = ends._replace(inputs=inputs, outputs=outputs)
    return ports.adapted(run(path, written.branch()), [name for name, _ in ends.outputs])


def _load_source(
    run: Callable[..., Runner], stored: StoredSource, ends: _Ends, inputs: Sequence[_Port], outputs: list[str]
) -> Runner:
    from ..front.recognition import read_source

    if stored not in held:
        held[stored] = stored() if callable(stored) else read_source(stored, ends.options)
    branch = ends.branch(held[stored])
    return run(branch, [port.tensor(branch.graph) for port in inputs], outputs)
