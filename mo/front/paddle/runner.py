"""Runs the source files, not our graph, in Paddle, for --verify."""

import importlib
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...branch import Branch
from ...errors import Error
from ...graph import Graph, Tensor
from ...host.runtimes import Feed, Runner, run_failures
from .files import find_weights
from .runnable import End, runnable_legacy, runnable_pir
from .source import PaddleSource


def import_paddle() -> Any:
    os.environ.setdefault("GLOG_minloglevel", "2")
    try:
        return importlib.import_module("paddle.inference")
    except ImportError as error:
        hint = "Install it: pip install paddlepaddle"
        raise Error(f"--verify runs a Paddle model in Paddle, which is missing: {error}", hint=hint) from None


def run_optimized(branch: Branch, inputs: list[Tensor], outputs: list[str]) -> Runner:
    return run_source(branch, inputs, outputs, optimizes=True)


def run_source(branch: Branch, inputs: list[Tensor], outputs: list[str], optimizes: bool = False) -> Runner:
    source, inference = branch.source, import_paddle()
    assert isinstance(source, PaddleSource)
    whole = source.build_graph(branch.graph.workspace)
    if {tensor.name for tensor in inputs} != set(source.input_sizes()):
        hint = "Verify it without --input, and with an --output that needs all inputs."
        raise Error("cannot verify, since Paddle runs a program only from its own inputs", hint=hint)
    end = None if set(outputs) <= set(whole.output_names) else _end(source, whole, outputs)
    names = whole.output_names if end is None else outputs
    runnable, name = (runnable_legacy, "model.pdmodel") if source.program.is_legacy else (runnable_pir, "model.json")
    content = runnable(source.path.read_bytes(), end)
    with TemporaryDirectory(prefix="mo-") as folder, run_failures():
        program = Path(folder, name)
        program.write_bytes(content)
        config = inference.Config()
        config.set_prog_file(str(program))
        if weights := find_weights(source.path):
            config.set_params_file(str(weights))
        if not optimizes:  # the unoptimised kernels define a program's meaning
            config.switch_ir_optim(False)
            config.disable_mkldnn()
        config.disable_glog_info()
        predictor = inference.create_predictor(config)

    @run_failures()
    def run(feed: Feed) -> list[Any]:
        for name in predictor.get_input_names():
            predictor.get_input_handle(name).copy_from_cpu(feed[name])
        predictor.run()
        results = [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]
        return [results[names.index(name)] for name in outputs]

    return run


def _end(source: PaddleSource, whole: Graph, outputs: list[str]) -> End:
    """Finds the single operation to stop at. A later one could overwrite the results of an earlier one."""
    operations = {operation.name: operation for operation in source.program.operations if operation.place is not None}
    for node in whole.nodes:
        names = [tensor.name for tensor in node.outputs]
        if node.name in operations and set(outputs) <= set(names):
            return End(operations[node.name], list(map(names.index, outputs)))
    hint = "Verify the whole model, or cut it with --output after a single operator."
    raise Error("cannot verify, since Paddle gives only a program's outputs, or those of one operator", hint=hint)
