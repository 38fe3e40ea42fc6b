"""A trace holds only under its guards: the conditions on sizes that the Python code met. ONNX drops them.

Most guards change nothing, as those on strides, or mark sizes at which the model fails anyway. One from an `if` makes
the trace wrong at other sizes. Running the module and the trace at such a size tells them apart.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import sympy
import torch

from ...errors import Error
from ...request.options import GivenShape
from ...symbolic import MAX_SIZE
from .calls import FlatCall
from .sizes import allowed, resized

_MAX_ELEMENTS = 2**24  # of an input that is tried, unless the example is larger


def input_dimensions(program: Any) -> list[list[Any]]:
    """Returns the sizes of each tensor input, as sympy expressions."""
    names = program.graph_signature.user_inputs
    values = [node.meta.get("val") for node in program.graph.nodes if node.op == "placeholder" and node.name in names]
    return [
        [size.node.expr if isinstance(size, torch.SymInt) else sympy.Integer(size) for size in value.shape]
        for value in values
        if isinstance(value, torch.Tensor)
    ]


def shape_environment(program: Any) -> Any:
    """Returns PyTorch's record of a program's symbols, or None if all sizes are static."""
    values = (node.meta.get("val") for node in program.graph.nodes if node.op == "placeholder")
    sizes = (size for value in values for size in getattr(value, "shape", ()) if isinstance(size, torch.SymInt))
    return next((size.node.shape_env for size in sizes), None)


def declared_limits(program: Any) -> dict[tuple[int, int], range]:
    """Returns the bounds of a program's dimensions, by input and axis. The default lower bound of 2 is dropped."""
    limits = {}
    for index, dimensions in enumerate(input_dimensions(program)):
        for axis, size in enumerate(dimensions):
            if (bounds := program.range_constraints.get(size)) is not None:
                low, high = int(bounds.lower) if bounds.lower > 2 else 0, int(min(bounds.upper, MAX_SIZE))
                limits[index, axis] = range(low, high + 1)
    return limits


def refuse_branches_on_sizes(call: FlatCall, program: Any, examples: list[Any], shapes: list[GivenShape]) -> None:
    tries = _unguarded_sizes(program, examples, shapes)
    traced = _unchecked(program) if tries else None
    for sizes in tries:
        inputs = [_varied(resized(example, own)) for example, own in zip(examples, sizes)]
        expected = _tried(call, inputs)
        if expected is not None and (found := _tried(traced, inputs)) is not None and not _agree(found, expected):
            listed = ", ".join(f"{name}{own}" for name, own in zip(call.input_names, sizes))
            raise Error(
                f"forward takes another path at {listed} than for the example, and a trace holds only one",
                hint="Fix or bound that size in input_shape, as in '[1,3,64..512,64..512]', or branch with torch.cond.",
            )


def _unchecked(program: Any) -> Any:
    """Returns the trace as ONNX has it, without any assertion."""
    traced = program.module(check_guards=False)
    traced.validate_inputs = False
    for node in list(traced.graph.nodes):
        if node.target is torch.ops.aten._assert_scalar.default:
            traced.graph.erase_node(node)
    traced.recompile()
    return traced


def _unguarded_sizes(program: Any, examples: list[Any], shapes: list[GivenShape]) -> list[list[list[int]]]:
    """For each guard, finds wanted input sizes that break it, by changing one dimension as little as possible."""
    dimensions = input_dimensions(program)
    axes = [x for row in zip(dimensions, examples, shapes) for x in zip(row[0], row[1].shape, row[2])]
    start = {size: sympy.Integer(own) for size, own, _ in axes if size.is_Symbol}
    budget = max(_MAX_ELEMENTS, *(2 * example.numel() for example in examples))

    def sizes_at(point: dict[Any, Any]) -> list[list[int]] | None:
        if not all(int(size.xreplace(point)) in allowed(wanted) for size, _, wanted in axes):
            return None
        sizes = [[int(size.xreplace(point)) for size in row] for row in dimensions]
        return sizes if all(torch.Size(row).numel() <= budget for row in sizes) else None

    found: list[dict[Any, Any]] = []
    for guard in _guards(program, set(start)):
        points = (start | {x: size} for x in sorted(guard.free_symbols, key=str) for size in _near(guard, start[x]))
        breaking = (point for point in points if _breaks(guard, point) and sizes_at(point))
        if (point := next(breaking, None)) and point not in found:
            found.append(point)
    return [sizes for point in found if (sizes := sizes_at(point))]


def _guards(program: Any, symbols: set[Any]) -> list[Any]:
    if (environment := shape_environment(program)) is None:
        return []
    guards = [*(guard.expr for guard in environment.guards), *environment.get_axioms()]
    for size, bounds in program.range_constraints.items():
        guards += [size >= bounds.lower, *([size <= bounds.upper] if bounds.upper < MAX_SIZE else [])]
    # PyTorch assumes without a guard that no size is 1, which `squeeze()` and `if len(x) == 1` can tell.
    guards += [sympy.Ne(symbol, 1) for symbol in sorted(symbols, key=str)]
    return [guard for guard in dict.fromkeys(guards) if guard.free_symbols and guard.free_symbols <= symbols]


def _near(guard: Any, own: Any) -> Iterator[Any]:
    numbers = {abs(int(number)) + step for number in guard.atoms(sympy.Number) for step in (-1, 0, 1)}
    numbers |= {int(own) + step for step in (-2, -1, 1, 2)} | {2**power for power in range(17)}
    return (sympy.Integer(size) for size in sorted(numbers, key=lambda size: abs(size - int(own))) if size > 0)


def _breaks(guard: Any, point: dict[Any, Any]) -> bool:
    try:
        return guard.xreplace(point) is sympy.false
    except (ArithmeticError, AssertionError):  # a size of 0 divides
        return False


def _varied(tensor: Any) -> Any:
    """Adds noise, since two paths may agree on an example of zeros or ones."""
    if not tensor.is_floating_point():
        return tensor
    return tensor + torch.rand(tensor.shape, generator=torch.Generator().manual_seed(0)).to(tensor) / 4


def _tried(function: Any, inputs: Sequence[Any]) -> list[Any] | None:
    try:
        with torch.random.fork_rng(devices=[]):
            return list(function(*(tensor.clone() for tensor in inputs)).values())
    except Exception:  # the model does not take these sizes
        return None


def _agree(found: list[Any], expected: list[Any]) -> bool:
    return len(found) == len(expected) and all(
        ours.shape == theirs.shape and torch.allclose(ours, theirs.to(ours.dtype), 1e-3, 1e-5, equal_nan=True)
        for ours, theirs in zip(found, expected)
    )
