"""Expands a graph's nodes into operations. Calls are inlined, and If, Case and While get their blocks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...errors import Error
from .attributes import Callee, text
from .frames import structure
from .outputs import first_ports
from .program import COPIES, Block, Operation, Region, Value, make_case, make_if, resolved

_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_WITH_FUNCTIONS = {*_CALLS, *(f"{kind}{op}" for op in ("If", "Case", "While") for kind in ("", "Stateless"))}
_REFERENCE = re.compile(r"([^:]*)(?::([^:\d][^:]*))?(?::(\d{1,9}))?")
MAX_DEPTH = 48  # of calls, branches and loops within each other
MAX_OPERATIONS = 1_000_000


class Library:
    def __init__(self, graph: Any, operators: Iterable[Any] = ()) -> None:
        self.functions = {function.signature.name: function for function in graph.library.function}
        self.operators = {op.name: op for op in operators}
        self.operators |= {name: function.signature for name, function in self.functions.items()}
        self._measures: dict[str, tuple[int, int]] = {}

    def measure(self, node: Any, callers: tuple[str, ...] = ()) -> tuple[int, int]:
        """Returns how many operations a node expands to, and how deeply. Too many are refused before any is made."""
        size, depth = 1, 0
        for name in self.callees(node):
            if name in callers:
                raise Error(f"its functions call each other in a cycle: {' -> '.join([*callers, name][-6:])}")
            if name not in self._measures and len(callers) < MAX_DEPTH:
                parts = [self.measure(inner, (*callers, name)) for inner in self.function(name).node_def]
                self._measures[name] = sum(x for x, _ in parts), 1 + max((x for _, x in parts), default=0)
            its_size, its_depth = self._measures.get(name, (0, MAX_DEPTH + 1))
            size, depth = size + its_size, max(depth, its_depth)
        if depth > MAX_DEPTH:
            raise Error(f"its functions are nested too deeply: the limit is {MAX_DEPTH}")
        if size > MAX_OPERATIONS:
            raise Error(f"its functions expand to more than {MAX_OPERATIONS} nodes")
        return size, depth

    def callees(self, node: Any) -> Iterator[str]:
        if node.op in self.functions:
            yield Callee(text(node.op))
        elif node.op in _WITH_FUNCTIONS:
            for value in (entry.value for entry in node.attr):
                yield from (Callee(text(x.name)) for x in (value.func, *value.list.func) if x.name)

    def function(self, name: object) -> Any:
        if not isinstance(name, Callee) or name not in self.functions:
            raise Error(f"it calls the function {name!r}, which the file lacks")
        return self.functions[name]


class Expansion:
    """The operations that some nodes of a graph need."""

    def __init__(self, graph: Any, library: Library) -> None:
        self.library = library
        self.region = Region()
        self.operations: list[Operation] = []
        self.size = 0
        self.top = _Scope(self, graph.node, {}, self.region, "", [])

    def values(self, references: Iterable[str]) -> list[Value]:
        """Expands what these tensors or `^nodes` need. Call it once."""
        values = list(map(self.top.value, references))
        self.top.expand()
        self.finish(self.top.members, self.region)
        for loop in self.operations:  # inner loops come first
            for state, first, result in zip(
                loop.states, loop.inputs, loop.blocks["body"].results if loop.states else ()
            ):
                if resolved(result, COPIES) is state:
                    state.alias = loop.output(state.port).alias = first
        return values

    def finish(self, members: list[Operation], region: Region) -> None:
        self.operations += structure(members, region)


class _Scope:
    """The main graph, or one call of a function. `members` gathers the operations of its region."""

    def __init__(
        self,
        expansion: Expansion,
        nodes: Any,
        arguments: dict[str, Value],
        region: Region,
        prefix: str,
        members: list[Operation],
    ) -> None:
        self.expansion, self.library = expansion, expansion.library
        self.nodes = {text(node.name): node for node in nodes}
        if len(self.nodes) < len(nodes):
            raise Error("two of its nodes have the same name")
        self.arguments, self.region, self.prefix, self.members = arguments, region, prefix, members
        self.made: dict[str, Operation] = {}
        self.pending: list[Operation] = []
        self.guessed: dict[Operation, list[str]] = {}  # the output arguments that are read, of unknown operators

    def operation(self, name: str) -> Operation:
        if name not in self.made:
            if (node := self.nodes.get(name)) is None:
                raise Error(f"it refers to the node '{name}', which it lacks")
            if not self.prefix:
                self.expansion.size += self.library.measure(node)[0]
                if self.expansion.size > MAX_OPERATIONS:
                    raise Error(f"it expands to more than {MAX_OPERATIONS} nodes")
            self.made[name] = Operation(text(node.op), name, self.region, self.prefix, node)
            self.pending.append(self.made[name])
        return self.made[name]

    def value(self, reference: str) -> Value:
        if text(reference).startswith("^"):
            return self.arguments.get(reference[1:]) or self.operation(reference[1:]).done
        if reference in self.arguments:
            return self.arguments[reference]
        if (match := _REFERENCE.fullmatch(reference)) is None:
            raise Error(f"'{reference}' names no tensor")
        operation = self.operation(match[1])
        port = int(match[3] or 0) + (self._first_port(operation, match[2]) if match[2] else 0)
        return operation.output(port)

    def _first_port(self, operation: Operation, argument: str) -> int:
        ports = first_ports(operation, self.library.operators.get(operation.type))
        if ports is None:
            if argument not in (names := self.guessed.setdefault(operation, [])):
                names.append(argument)
            return names.index(argument)
        if argument not in ports:
            raise Error(f"{operation} has no output '{argument}'")
        return ports[argument]

    def expand(self) -> None:
        for operation in self.pending:
            for reference in operation.node.input:
                (operation.after if reference[:1] == "^" else operation.inputs).append(self.value(reference))
        self.members += self.pending
        for operation, names in self.guessed.items():
            if len(names) > 1:  # their order is unknown, so no built-in translation may match
                operation.type += f"({', '.join(names)})"
        for operation in self.pending:
            self._open(operation)

    def _open(self, operation: Operation) -> None:
        kind = operation.type.removeprefix("Stateless")
        if operation.type in self.library.functions or kind in _CALLS:
            name = operation.attrs.get("f") if kind in _CALLS else Callee(operation.type)
            operation.passes_on(self._called(operation, name, operation.inputs, self.region, self.members))
        elif kind == "IdentityN":
            operation.passes_on(operation.inputs)
        elif kind == "If":
            names = (operation.attrs.get(side) for side in ("then_branch", "else_branch"))
            make_if(operation, operation.input(0), *(self._branch(operation, name) for name in names))
        elif kind == "Case":
            self._open_case(operation)
        elif kind == "While":
            self._open_loop(operation)

    def _open_case(self, operation: Operation) -> None:
        names, index = operation.attrs.get("branches"), resolved(operation.input(0), COPIES).producer
        if not isinstance(names, list) or not 0 < len(names) <= MAX_DEPTH:
            raise Error(f"{operation} must have 1 to {MAX_DEPTH} branches")
        if index.type == "DeviceIndex":  # Keras 2 has a branch for cuDNN beside the portable one
            devices = np.atleast_1d(index.attrs.get("device_names", [])).tolist()
            name = names[min(devices.index("CPU") if "CPU" in devices else len(names), len(names) - 1)]
            operation.passes_on(self._called(operation, name, operation.inputs[1:], self.region, self.members))
        else:
            make_case(operation, operation.input(0), [self._branch(operation, name) for name in names])

    def _branch(self, operation: Operation, name: object) -> Block:
        return self._block(operation, name, operation.inputs[1:], Region())

    def _open_loop(self, loop: Operation) -> None:
        region = Region()
        loop.type, loop.states = "While", [Value(loop, at, region, is_state=True) for at in range(len(loop.inputs))]
        loop.blocks = {side: self._block(loop, loop.attrs.get(side), loop.states, region) for side in ("cond", "body")}
        cond, body = loop.blocks.values()
        if len(cond.results) != 1 or not len(body.results) == len(loop.inputs) >= len(loop.outputs):
            raise Error(f"the functions of {loop} do not give a condition, and a result for each state")

    def _block(self, caller: Operation, name: object, arguments: list[Value], region: Region) -> Block:
        members: list[Operation] = []
        results = self._called(caller, name, arguments, region, members)
        self.expansion.finish(members, region)
        return Block(region, results)

    def _called(
        self, caller: Operation, name: object, arguments: list[Value], region: Region, members: list[Operation]
    ) -> list[Value]:
        function = self.library.function(name)
        names, returned = [x.name for x in function.signature.input_arg], {x.key: x.value for x in function.ret}
        if len(names) != len(arguments):
            raise Error(f"{caller} passes {len(arguments)} tensors to '{name}', which takes {len(names)}")
        prefix = f"{self.prefix}{caller.name}/"
        scope = _Scope(self.expansion, function.node_def, dict(zip(names, arguments)), region, prefix, members)
        for node in scope.nodes:  # all of them, since one may write a variable
            scope.operation(node)
        results = [scope.value(text(returned.get(x.name, "")).removeprefix("^")) for x in function.signature.output_arg]
        scope.expand()
        return results
