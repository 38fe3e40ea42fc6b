"""Turns each state's input and output into a variable that OpenVINO keeps between calls."""

from functools import cache

from mo.back.ir.layers import layer, layer_node
from mo.branch import Branch
from mo.branch.batch import written_axis
from mo.branch.layouts import layouts_of
from mo.branch.states import BEAMS, Growing, InputAxis, State, batch_size
from mo.errors import Error
from mo.graph import DType, Graph, Tensor, dtypes
from mo.rewrite import Builder
from mo.symbolic import default_of

from .casts import convert


def make_stateful(branch: Branch) -> None:
    """Turns the states of a lowered graph into variables."""
    graph, states = branch.graph, branch.interface.states
    if not states:
        return
    inputs, outputs = {tensor.name: tensor for tensor in graph.inputs}, dict(zip(graph.output_names, graph.outputs))
    starts, beams = _Starts(branch, inputs), beams_of(branch)
    _refuse_unread(graph, states)
    for state in states:
        new = Builder(graph, state.output)
        after = convert(new, outputs[state.output], _kept_type(outputs[state.output]))
        layer(new, "Assign-6", after, like=after, variable_id=state.variable)
    for state in states:
        before, new = inputs[state.input], Builder(graph, state.input)
        read = read_variable(new, state.variable, starts.zeros(state, _kept_type(before)), before)
        read = convert(new, read, before.dtype)
        if state.batch_axis is not None:
            read = layer(new, "Gather-8", read, beams, state.batch_axis, like=before, batch_dims=0)
        graph.redirect(before, read)
    starts.add_second_reader()
    names = {name for state in states for name in (state.input, state.output)}
    graph.inputs = [tensor for tensor in graph.inputs if tensor.name not in names]
    graph.keep_outputs([port for port, name in enumerate(graph.output_names) if name not in names])


def _refuse_unread(graph: Graph, states: list[State]) -> None:
    """Refuses a state that nothing reads. OpenVINO does not load a variable that is assigned and never read."""
    read = {tensor.name for tensor in graph.inputs if tensor.uses}
    for state in states:
        if state.input not in read:
            hint = f"Name only the other pairs in --transform MakeStateful, or leave '{state.output}' out of --output."
            raise Error(f"'{state.input}' cannot be a state, since no output depends on it", hint=hint)


def _kept_type(tensor: Tensor) -> DType:
    """Returns a variable's type. The CPU plugin loses the initial value for any other float type."""
    return dtypes.FLOAT32 if dtypes.is_float(tensor.dtype) else tensor.dtype


def read_variable(new: Builder, variable: str, start: Tensor | None, like: Tensor) -> Tensor:
    shape = ["?" if (size := default_of(dim)) is None else size for dim in like.shape]
    facts = {"variable_id": variable, "variable_type": _kept_type(like), "variable_shape": shape}
    return layer_node(new, "ReadValue-6", [start], [(_kept_type(like), like.shape)], facts).output


def beams_of(branch: Branch) -> Tensor | None:
    """Returns the input that reorders the states, and adds it on first use."""
    graph, rows = branch.graph, batch_size(branch.interface.states)
    if rows is None:
        return None
    if graph.inputs[-1].name != BEAMS:
        size = rows if isinstance(rows, int) else graph.scope.symbol(BEAMS).expr
        graph.inputs.append(Tensor(BEAMS))
        graph.inputs[-1].set(dtypes.INT32, [size])
    return graph.inputs[-1]


class _Starts:
    """The states' initial zeros, shared between states of the same shape."""

    def __init__(self, branch: Branch, inputs: dict[str, Tensor]) -> None:
        self.new = Builder(branch.graph, "start")
        self.inputs = inputs
        self.layouts = layouts_of(branch)
        self.size = cache(self._size)
        self.filled = cache(self._filled)

    def zeros(self, state: State, dtype: DType) -> Tensor | None:
        """Returns None for a static shape, with which a variable starts as zeros by itself.

        So would an empty cache, but OpenVINO 2026.4 does not load a fused attention whose cache has no initial value.
        """
        if state.first is not None:
            return self.new.constant(state.first, dtype)
        sizes = tuple(0 if isinstance(size, Growing) else size for size in state.start)
        return self.filled(sizes, dtype) if not all(isinstance(size, int) for size in state.start) else None

    def add_second_reader(self) -> None:
        """Adds a second reader to an initial value.

        With only one, the CPU plugin fixes the state to that value's shape.
        """
        for zeros in [node.output for node in self.new.nodes if node.op == "ov::Broadcast"]:
            if len(zeros.uses) == 1 and 0 in zeros.shape:
                variable = f"{zeros.readers[0].attrs['variable_id']}/start"
                spare = read_variable(self.new, variable, zeros, zeros)
                spare = layer(self.new, "Concat-1", spare, spare, like=zeros, axis=zeros.shape.index(0))
                layer(self.new, "Assign-6", spare, like=zeros, variable_id=variable)

    def _filled(self, sizes: tuple[int | InputAxis, ...], dtype: DType) -> Tensor:
        parts = [[size] if isinstance(size, int) else self.size(size) for size in sizes]
        shape = layer_node(self.new, "Concat-1", parts, [(dtypes.INT64, [len(sizes)])], {"axis": 0}).output
        dims = [size if isinstance(size, int) else self.new.graph.scope.symbol("rows").expr for size in sizes]
        operands = self.new.constant(0, dtype), shape
        return layer_node(self.new, "Broadcast-3", operands, [(dtype, dims)], {"mode": "numpy"}).output

    def _size(self, place: InputAxis) -> Tensor:
        x, int64 = self.inputs[place.input], dtypes.INT64
        axis = written_axis(self.layouts.get(place.input), place.axis, x.rank)
        shape = layer_node(self.new, "ShapeOf-3", [x], [(int64, [x.rank])], {"output_type": int64}).output
        return layer_node(self.new, "Gather-8", [shape, [axis or 0], 0], [(int64, [1])], {"batch_dims": 0}).output
