"""Runs a graph in ONNX Runtime, whatever its source and target, and returns its inner tensors."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

from ..back.files import Staging
from ..back.onnx.file import write_onnx
from ..branch import Branch, Notes
from ..errors import Error
from ..formats import WRITERS
from ..graph import Array, Graph, Target, Tensor
from ..host.runtimes import Feed, RunFailed, import_onnxruntime, run_failures
from ..request.options import Options
from ..rewrite import Builder, copy_nodes
from .checks import FLAG
from .taps import tap

# The values of some tensors for one sample. Those in bodies come as matrices, with a column per channel.
Observer: TypeAlias = Callable[[Feed, Collection[Tensor]], dict[Tensor, Array]]

_RANDOM = "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial"
_OPSET = 21  # ONNX Runtime lacks some kernels at later ones


@contextmanager
def observing(
    branch: Branch, outer: Collection[Tensor], inner: Mapping[Tensor, int | None], optimizes: bool = True
) -> Iterator[Observer]:
    """Yields an observer of tensors of the main graph, and of tensors in bodies, each with its channel axis."""
    copy, names = _observable(branch, outer, inner)
    with TemporaryDirectory(prefix="mo-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "model.onnx")
        try:
            for step in WRITERS["onnx"].passes("back"):
                if step.is_required and step.runs_for(None, copy.graph.target):
                    step.run(copy)
            with Staging() as staging:
                write_onnx(copy, path, staging, keeps_weights_apart=True)
            sessions = [_session(path, optimizes)]
        except (Error, RunFailed) as error:
            raise Error(f"cannot calibrate, since ONNX Runtime does not load the model: {error}") from None

        def observe(feed: Feed, wanted: Collection[Tensor]) -> dict[Tensor, Array]:
            tensors = [tensor for tensor in wanted if tensor in names]
            try:
                with run_failures():
                    values = sessions[0].run([names[tensor] for tensor in tensors], feed) if tensors else []
            except RunFailed as error:
                sizes = ", ".join(f"{name}{list(array.shape)}" for name, array in feed.items())
                raise Error(f"{FLAG}: the model does not run on the sample {sizes:.200}: {error}") from None
            return dict(zip(tensors, values))

        try:
            yield observe
        finally:
            sessions.clear()  # frees the weights, though the caller may still hold the observer


def _observable(
    branch: Branch, outer: Collection[Tensor], inner: Mapping[Tensor, int | None]
) -> tuple[Branch, dict[Tensor, str]]:
    """Copies the graph, with an output for each tensor, and returns the outputs' names."""
    original, notes = branch.graph, Notes()
    assert original.target is not None
    opset = original.target.opset if original.target.keeps_operators else _OPSET
    graph = Graph(replace(original.workspace, target=Target(opset), warn=notes.warn, admitted=list))
    copies = {tensor: tensor.facts() for tensor in original.inputs}
    for tensor, copy in copies.items():
        copy.name, copy.declared = tensor.name, tensor.declared
    graph.inputs = list(copies.values())
    nodes, new = original.ordered(), Builder(graph)
    copy_nodes(new, nodes, copies)
    found = {tensor: copies.get(tensor) or tensor.copy_of_constant() for tensor in outer}
    for node, twin in zip(nodes, list(new.nodes)):
        found |= tap(node, twin, inner)
    names = {tensor: f"mo::observed_{index}" for index, tensor in enumerate(found)}
    for tensor, name in names.items():
        graph.add_output(found[tensor], name)
    graph.remove_dead(graph.nodes)
    for seed, node in enumerate(graph.ordered_with_bodies()):
        if node.op in _RANDOM:  # so that the same samples give the same statistics
            node.attrs = {"seed": float(seed)} | node.attrs
    return replace(branch, graph=graph, options=Options(), format="onnx", notes=notes), names


@run_failures()
def _session(path: Path, optimizes: bool) -> Any:
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it would keep a plan for each size of sample
    if not optimizes:
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # numpy needs the cores between runs
    return runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
