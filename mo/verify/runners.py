"""Models in their runtimes, as functions from inputs by name to the list of outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from ..graph import Array, Graph
from ..runtimes import import_onnxruntime, import_openvino

Feed: TypeAlias = dict[str, Array]
Runner: TypeAlias = Callable[[Feed], list[Any]]

# Left to itself, OpenVINO computes in bfloat16 or int8 on processors that have those.
_EXACT = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"}


class RunFailed(Exception):
    pass


def run_onnx(model: Path | bytes, data_folder: Path | None = None) -> Runner:
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    if data_folder is not None:
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(data_folder))
    with _failures():
        session = runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    @_failures()
    def run(feed: Feed) -> list[Any]:
        return list(session.run(None, feed))

    return run


def run_ir(path: Path, source: Graph) -> Runner:
    """A state of MakeStateful is fed and read as the input and the output that it was."""
    openvino, states = import_openvino(), source.context.options.states
    with _failures():
        compiled = openvino.Core().compile_model(path, "CPU", _EXACT)

    @_failures()
    def run(feed: Feed) -> list[Any]:
        request = compiled.create_infer_request()
        variables = {state.name: state for state in request.query_state()}
        for before, after in states.items():
            variables[before + after].state = openvino.Tensor(feed[before].copy())
        arrays = [feed[tensor.name] for tensor in source.inputs if tensor.name not in states]
        results = iter(request.infer([x.astype(str) if x.dtype == object else x for x in arrays]).to_tuple())
        kept = {after: variables[before + after].state.data.copy() for before, after in states.items()}
        return [kept[name] if name in kept else next(results) for name in source.output_names]

    return run


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the runtimes' errors share no narrower class
        raise RunFailed(str(error).strip()[-400:]) from None
