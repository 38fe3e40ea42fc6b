"""A model with its calls inlined: operations and values, each in a region that a branch or a loop opens."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ...errors import Error
from ...graph import Data
from .attributes import attribute, text

COPIES = ("Identity", "RefIdentity", "StopGradient")
MAX_OUTPUTS = 2**16


@dataclass(eq=False)
class Region:
    """The main graph, a branch or a loop. It may read the values of those around it."""

    outer: Region | None = None  # kept only for the regions of Switch and Enter, like `depth`
    depth: int = 0


@dataclass(eq=False)
class Value:
    producer: Operation
    port: int
    region: Region
    alias: Value | None = None  # the value that it only passes on
    data: Data | None = None
    is_state: bool = False  # of the loop `producer`, as its cond and its body see it

    @property
    def suffix(self) -> str:
        return f":state{self.port}" if self.is_state else f":{self.port}" if self.port else ""


class Block(NamedTuple):
    """A body. It is whatever its results need of its region."""

    region: Region
    results: list[Value]


@dataclass(eq=False)
class Operation:
    """An If has the blocks `then_branch` and `else_branch`. A While has `cond` and `body`, which share its `states`."""

    type: str
    name: str
    region: Region
    scope: str = ""  # the calls that lead to it, each followed by a slash
    node: Any = None
    inputs: list[Value] = field(default_factory=list)
    after: list[Value] = field(default_factory=list)  # what else it waits for
    outputs: list[Value] = field(default_factory=list)
    blocks: dict[str, Block] = field(default_factory=dict)
    states: list[Value] = field(default_factory=list)
    case: int | None = None  # an If of a Case tests whether its input is this number

    def __repr__(self) -> str:
        return f"{self.type} node '{self.name}'"

    @cached_property
    def attrs(self) -> dict[str, Any]:
        """The attributes, without the annotations that begin with `_`."""
        entries = self.node.attr if self.node is not None else ()
        return {key: attribute(entry.value) for entry in entries if not (key := text(entry.key)).startswith("_")}

    @cached_property
    def done(self) -> Value:
        """What a control input reads."""
        return Value(self, -1, self.region)

    def output(self, port: int) -> Value:
        if not 0 <= port < MAX_OUTPUTS:
            raise Error(f"{self} has no output {port}")
        self.outputs += [Value(self, at, self.region) for at in range(len(self.outputs), port + 1)]
        return self.outputs[port]

    def passes_on(self, values: list[Value]) -> None:
        """Makes the outputs other names for these values."""
        if len(self.outputs) > len(values):
            raise Error(f"{self} has no output {len(self.outputs) - 1}")
        for port, value in enumerate(values):
            self.output(port).alias = value

    def input(self, port: int) -> Value:
        if port >= len(self.inputs):
            raise Error(f"{self} lacks its input {port}")
        return self.inputs[port]

    def move_to(self, region: Region) -> None:
        self.region = region
        for value in *self.outputs, self.done:
            value.region = region


def resolved(value: Value, through: tuple[str, ...] = ()) -> Value:
    """Follows aliases, and the first inputs of operations of these types."""
    seen = set()
    while value.alias or (value.producer.type in through and value.producer.inputs):
        if value in seen:
            raise Error(f"the graph has a cycle through {value.producer}")
        seen.add(value)
        value = value.alias or value.producer.inputs[0]
    return value


def make_if(operation: Operation, condition: Value, then: Block, otherwise: Block) -> Operation:
    if len(then.results) != len(otherwise.results) or len(operation.outputs) > len(then.results):
        raise Error(f"the branches of {operation} do not give the outputs that are read")
    operation.type, operation.after = "If", [*operation.after, *operation.inputs]
    operation.inputs, operation.blocks = [condition], {"then_branch": then, "else_branch": otherwise}
    for port in range(len(then.results)):
        operation.output(port)
    return operation


def make_case(operation: Operation, index: Value, blocks: list[Block]) -> None:
    """Makes a chain of Ifs. An index out of range takes the last block."""
    rest = blocks[-1]
    for at in reversed(range(max(len(blocks) - 1, 1))):
        link = Operation("If", f"{operation.name}/else_{at}", Region()) if at else operation
        link.case = at
        rest = Block(link.region, make_if(link, index, blocks[at], rest).outputs)


def in_order(operations: list[Operation], needs: Callable[[Operation], Iterable[Value]]) -> list[Operation]:
    """Sorts these operations so that each follows those of them that it needs."""
    among, done = set(operations), dict[Operation, None]()
    for root in operations:
        path = {} if root in done else {root: iter(needs(root))}
        while path:
            for value in path[next(reversed(path))]:
                if (producer := value.producer) in among and producer not in done:
                    if producer in path:
                        raise Error(f"the graph has a cycle through {producer}")
                    path[producer] = iter(needs(producer))
                    break
            else:
                done[path.popitem()[0]] = None
    return list(done)


def live_values(results: Iterable[Value], given: Iterable[Value]) -> dict[Value, None]:
    """Finds the values that the results depend on. Each state of a loop and output of a branch counts on its own."""
    live, pending = dict.fromkeys(given), list(results)
    while pending:
        if (value := pending.pop()) in live:
            continue
        live[value], operation, port = None, value.producer, value.port
        if value.alias is not None:
            pending.append(value.alias)
        elif operation.type == "While" and operation.blocks:
            cond, body = operation.blocks.values()
            pending += [operation.states[port], operation.inputs[port], body.results[port], *cond.results]
        elif value.data is None:
            pending += [*operation.inputs, *(block.results[port] for block in operation.blocks.values())]
    return live
