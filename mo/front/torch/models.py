"""Exports modules and programs, and keeps a way to run each in PyTorch."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch.export.graph_signature import InputKind, TensorArgument
from torch.utils import _pytree as pytree

from ...request.options import Options
from .calls import FlatCall, as_array, as_tensor, evaluating, leaves_of, name_of, output_names, unique
from .exporting import export, quietly, rename
from .guards import declared_limits, refuse_branches_on_sizes
from .sizes import dynamic_axes, fitted, made_up_example, wanted_shapes
from .source import TorchSource, source_of


def of_module(module: Any, options: Options) -> TorchSource:
    given = options.example_input
    call = FlatCall(module, made_up_example(module, options) if given is None else given.arguments)
    shapes = wanted_shapes(call.input_names, call.examples(), options)
    examples = list(map(fitted, call.examples(), shapes))
    devices = [example.device for example in examples]
    with evaluating(module):
        program = export(call, examples, list(map(dynamic_axes, shapes)))
        with quietly():
            refuse_branches_on_sizes(call, program.exported_program, examples, shapes)
    rename(program, call.input_names, unique(_output_names(program.exported_program), call.input_names))

    def run(arrays: list[Any]) -> list[Any]:
        with evaluating(module):
            results = call(*(as_tensor(array).to(device) for array, device in zip(arrays, devices)))
            return list(map(as_array, results.values()))

    return source_of(options, program, run)


def of_program(exported: Any, options: Options) -> TorchSource:
    program, inputs = export(exported), _input_names(exported)
    rename(program, inputs, unique(_output_names(exported), inputs))
    source = source_of(options, program, runner_of(exported))
    shapes = [value.shape for value in program.model.graph.inputs]
    source.size_limits = {str(shapes[index][axis]): x for (index, axis), x in declared_limits(exported).items()}
    return source


def of_onnx_program(program: Any, options: Options) -> TorchSource:
    exported = program.exported_program
    return source_of(options, program, exported and runner_of(exported))


def _user_inputs(exported: Any) -> list[Any]:
    return [spec.arg for spec in exported.graph_signature.input_specs if spec.kind is InputKind.USER_INPUT]


def _input_names(exported: Any) -> list[str]:
    arguments, signature = _user_inputs(exported), exported.module_call_graph[0].signature
    positional, keywords = pytree.tree_unflatten(range(len(arguments)), signature.in_spec)
    if len(signature.forward_arg_names or ()) < len(positional):
        return [argument.name for argument in arguments if isinstance(argument, TensorArgument)]
    named = dict(zip(signature.forward_arg_names or (), positional)) | keywords
    paths = {index: path for path, index in leaves_of(named)}
    return unique([name_of(paths[index]) for index, x in enumerate(arguments) if isinstance(x, TensorArgument)])


def _output_names(exported: Any) -> list[str]:
    results = exported.graph_signature.user_outputs
    nested = pytree.tree_unflatten(range(len(results)), exported.call_spec.out_spec)
    return output_names([path for path, index in leaves_of(nested) if results[index] is not None])


def runner_of(exported: Any) -> Callable[[list[Any]], list[Any]]:
    module = cache(exported.module)  # building it takes longer than a small model's run

    def run(arrays: list[Any]) -> list[Any]:
        tensors = map(as_tensor, arrays)
        leaves = [next(tensors) if isinstance(x, TensorArgument) else x.value for x in _user_inputs(exported)]
        positional, keywords = pytree.tree_unflatten(leaves, exported.call_spec.in_spec)
        with torch.no_grad(), quietly():
            results = pytree.tree_leaves(module()(*positional, **keywords))
        return [as_array(torch.as_tensor(result)) for result in results if result is not None]

    return run
