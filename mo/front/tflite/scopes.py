"""What a graph or a body can see while it is built: names, captured tensors, variables and tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ...errors import Error
from ...graph import Data, Declared, Graph, Mark, Node, Tensor, dtypes
from .model import Model, Operator, Subgraph


class Handle(NamedTuple):
    """A resource: a variable or a table."""

    name: str


Value: TypeAlias = Tensor | Handle


@dataclass(eq=False)
class Variable:
    """A value that LiteRT keeps from call to call. In the graph as built, each call starts from its first value."""

    before: Tensor
    first: Data | None  # the data of `before`, until the user gives it another value
    declared: Declared
    resource: str | None  # its name, unless it is the state of a recurrent operator


class Variables(NamedTuple):
    assigned: list[Variable]
    holder: Node  # it reads their last values, so that a cut leaves those in the graph


VARIABLES: Mark[Variables] = Mark()  # of the main graph's sink


def handle_of(operator: Operator) -> Handle | None:
    if operator.type == "VAR_HANDLE":
        return Handle("/".join(filter(None, (operator.options["container"], operator.options["shared_name"]))))
    return Handle(f"table {operator.options['table_id']}") if operator.type == "HASHTABLE" else None


def state_name(subgraph: Subgraph, index: int) -> str:
    return f"tensor {index} of subgraph {subgraph.index}"


def assigned_in(model: Model, index: int, arguments: Sequence[Value | None]) -> Iterator[str]:
    """Finds the variables that a call of a subgraph may change."""
    subgraph = model.subgraphs[index]
    values = dict(zip(subgraph.inputs, arguments))
    for operator in subgraph.operators:
        operands = list(map(values.get, operator.inputs))
        yield from (state_name(subgraph, at) for at in operator.states if at not in values)
        if operator.type == "ASSIGN_VARIABLE" and isinstance(operands[0], Handle):
            yield operands[0].name
        for callee in operator.callees:
            yield from assigned_in(model, callee, operands[operator.type == "IF" :])
        results = operands if operator.type == "WHILE" else [handle_of(operator)] * len(operator.outputs)
        values |= dict(zip(operator.outputs, results))


class Block:
    def __init__(self, graph: Graph, outer: Block | None = None, reserved: Iterable[str] = ()) -> None:
        self.graph, self.outer = graph, outer
        self.names: Counter[str] = outer.names if outer else Counter(reserved)
        self.variables: dict[str, Tensor] = {}  # their current values
        self._captures: dict[Tensor, Tensor] = {}
        self._initial: dict[str, Tensor] = {}
        self._read: dict[str, Variable] = {}  # those that are read before they are assigned

    def unique(self, wish: str) -> str:
        name = wish
        while self.names[name]:
            name = f"{wish}#{self.names[wish]}"
            self.names[wish] += 1
        self.names[name] += 1
        return name

    def named(self, name: str, declared: Declared | None) -> Tensor:
        tensor = self.graph.source_tensors[name] = Tensor(name)
        tensor.declared = declared
        return tensor

    def constant(self, data: Data, wish: str) -> Tensor:
        tensor = self.named(self.unique(wish), None)
        tensor.set_value(data)
        return tensor

    def copy(self, tensor: Tensor, name: str) -> Tensor:
        return self.graph.add("Identity", [tensor], [self.named(name, None)], name=name).output

    def tensors(self, values: Iterable[Value]) -> list[Tensor]:
        tensors = []
        for value in values:
            if isinstance(value, Handle) or not value:
                raise Error("a branch or a loop passes on a resource or an absent tensor")
            tensors.append(value)
        return tensors

    def body(self, name: str) -> Block:
        return Block(Graph(self.graph.workspace, name), self)

    def state(self, wish: str) -> Tensor:
        self.graph.inputs.append(self.named(self.unique(wish), None))
        return self.graph.inputs[-1]

    def captured(self, outer: Value) -> Value:
        return outer if isinstance(outer, Handle) else self._capture(*self.tensors([outer]))

    def _capture(self, outer: Tensor) -> Tensor:
        return self._captures.setdefault(outer, Tensor(outer.name))

    def finish(self, results: list[Value], name: str) -> None:
        for port, tensor in enumerate(self.tensors(results)):
            self.graph.add_output(tensor, f"{name}.{self.graph.name}{port}")
        self._captures = {outer: inner for outer, inner in self._captures.items() if inner.uses}
        self.graph.captures = list(self._captures.values())

    def attach(self, node: Node, bodies: dict[str, Block], assigned: list[str]) -> None:
        """Gives the node its bodies. Its last outputs are the values of the variables that they assign."""
        for name, body in bodies.items():
            self.graph.add_body(node, name, body.graph, list(body._captures))
        self.variables |= dict(zip(assigned, node.outputs[len(node.outputs) - len(assigned) :]))

    def variable(self, key: str, name: str = "", zeros: Data | None = None, declared: Declared | None = None) -> Tensor:
        """Returns a variable's current value. `name` and `zeros` are those of a recurrent operator's state."""
        if key in self.variables:
            return self.variables[key]
        if self.outer:
            return self._capture(self.outer.variable(key, name, zeros, declared))
        if zeros is not None:
            before, declared = self.constant(zeros, name or "state"), Declared(zeros.dtype, zeros.shape)
        elif (first := self._initial.get(key)) is None:
            raise Error(f"'{key}' is read, or changed in a branch or a loop, before it has a value")
        elif first.data is None:
            before = self.copy(first, self.unique(key or "variable"))
        else:
            before = self.constant(first.data, key or "variable")
        declared = declared or Declared(dtypes.UNDEFINED, None)
        self._read[key] = Variable(before, before.data, declared, key if zeros is None else None)
        self.variables[key] = before
        return before

    @contextmanager
    def initializing(self) -> Iterator[None]:
        """What is assigned within gives the variables their first values."""
        if self.outer or self._read:
            raise Error("it has a CALL_ONCE in a branch or a loop, or after a variable is read")
        yield
        self._initial |= self.variables
        self.variables, self._read = {}, {}

    def fill_table(self, name: str, keys: Tensor, values: Tensor) -> None:
        if self.outer or keys.data is None or values.data is None:
            raise Error(f"its {name} is filled as the model runs, which has no translation")
        self.variables.setdefault(f"keys of {name}", keys)
        self.variables.setdefault(f"values of {name}", values)

    def table(self, name: str) -> list[Tensor]:
        return [self.variable(f"{part} of {name}") for part in ("keys", "values")]

    def hold_variables(self) -> None:
        changed = {key: variable for key, variable in self._read.items() if self.variables[key] is not variable.before}
        if changed:
            holder = Node(self.graph, "mo::Sink", {}, "variables")
            self.graph.set_inputs(holder, [self.variables[key] for key in changed])
            VARIABLES.put(self.graph.sink, Variables(list(changed.values()), holder))
