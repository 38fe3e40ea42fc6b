"""Builds a graph of TensorFlow's own nodes, from the outputs backwards. Blocks become bodies."""

from __future__ import annotations

from collections.abc import Collection

from ...branch.source import SourceNode
from ...errors import Error
from ...graph import Graph, Tensor, Workspace
from .interface import Interface
from .outputs import result_count
from .program import Operation, Region, Value, resolved

DOMAIN = "tensorflow::"
_READS = ("ReadVariableOp", "Identity")
_MAX_LOOPS = 8  # within each other; each doubles the time that its body's translation takes
_MAX_BODIES = 64
_MAX_NODES = 1_000_000


class GraphBuilder:
    """One graph, and how its tensors and nodes relate to the source's."""

    def __init__(
        self, interface: Interface, region: Region, live: Collection[Value], workspace: Workspace, name: str
    ) -> None:
        self.live = live
        self.taken = dict.fromkeys([*interface.inputs, *interface.outputs], 0)
        self.main = main = _Body(self, Graph(workspace, name), region, None)
        self.graph = graph = main.graph
        for key, (value, declared) in interface.inputs.items():
            tensor = main.tensors[value] = graph.source_tensors[key] = Tensor(key)
            tensor.declared = declared
            graph.inputs.append(tensor)
        self.fed = set(main.tensors)
        for key, value in interface.outputs.items():
            main.names.setdefault(self.source_of(value), key)
        for key, value in interface.outputs.items():
            tensor = main.tensor(value)
            if tensor.name != key:
                given, tensor = tensor, graph.source_tensors.setdefault(key, Tensor(key))
                graph.add(DOMAIN + "Identity", [given], [tensor], {}, key)
            graph.add_output(tensor, key)
        main.complete()
        graph.ordered()

    def source_of(self, value: Value) -> Value:
        """Skips aliases, and the reading of a constant."""
        while value not in self.fed:
            operation = value.producer
            if value.alias is None and not reads_constant(operation):
                break
            value = value.alias or operation.inputs[0]
        return value

    def unique(self, operation: Operation, suffix: str = "") -> str:
        """Returns the name that a node has in its function, or else that with the calls before it."""
        if len(self.taken) > _MAX_NODES:
            raise Error(f"it expands to more than {_MAX_NODES} tensors")
        name = stem = operation.name + suffix
        if name in self.taken:
            name = stem = operation.scope + name
        while name in self.taken:
            self.taken[stem] += 1
            name = f"{stem}#{self.taken[stem]}"
        self.taken[name] = 0
        return name

    def source_nodes(self, operations: list[Operation]) -> list[SourceNode]:
        """Lists the places to cut at. A node in a function also answers to its name with the calls before it."""

        def names(values: list[Value]) -> list[str]:
            found = (self.main.tensors.get(self.source_of(value)) for value in values)
            return [tensor.name if tensor else "" for tensor in found]

        nodes = []
        top = {operation.name for operation in operations if not operation.scope}
        for operation in (x for x in operations if x.region is self.main.region):
            if any(outputs := names(operation.outputs)):
                labels = {operation.scope + operation.name: None}
                labels |= {} if operation.name in top else {operation.name: None}
                nodes += [SourceNode(label, names(operation.inputs), outputs) for label in labels]
        return nodes


def reads_constant(operation: Operation) -> bool:
    """Whether it only passes a weight on, which the report should count for the layer that uses it."""
    is_read = operation.type in _READS and len(operation.inputs) == 1
    return is_read and resolved(operation.inputs[0], _READS).data is not None


class _Body:
    def __init__(self, builder: GraphBuilder, graph: Graph, region: Region, outer: _Body | None, is_loop: bool = False):
        self.builder, self.graph, self.region, self.outer = builder, graph, region, outer
        self.loops: int = is_loop + (outer.loops if outer else 0)
        self.depth: int = outer.depth + 1 if outer else 0
        if self.loops > _MAX_LOOPS or self.depth > _MAX_BODIES:
            raise Error(f"it is nested too deeply: the limits are {_MAX_LOOPS} loops and {_MAX_BODIES} bodies")
        self.tensors: dict[Value, Tensor] = {}
        self.names: dict[Value, str] = {}  # that the interface gives
        self.captured: list[Tensor] = []
        self.pending: list[tuple[Operation, list[Value]]] = []

    def tensor(self, value: Value) -> Tensor:
        value = self.builder.source_of(value)
        if value in self.tensors:
            return self.tensors[value]
        operation = value.producer
        if value.region is not self.region or value.is_state:
            if self.outer is None:
                raise Error(f"{operation} is read outside the branch or the loop that it belongs to")
            self.captured.append(self.outer.tensor(value))
            self.tensors[value] = Tensor(self.captured[-1].name)
            self.graph.captures.append(self.tensors[value])
        elif value.data is not None:
            self._define(value).set_value(value.data)
        else:
            if operation.blocks:
                ports = range(len(operation.states) or len(operation.outputs))
                kept = (port for port in ports if (operation.states or operation.outputs)[port] in self.builder.live)
                values = [x for x in map(operation.output, kept) if x.alias is None]
            else:
                operation.output(result_count(operation) - 1)
                values = operation.outputs
            self.pending.append((operation, values))
            for output in values:
                if output not in self.tensors:
                    self._define(output)
        return self.tensors[value]

    def _define(self, value: Value) -> Tensor:
        name = self.names.get(value) or self.builder.unique(value.producer, value.suffix)
        self.tensors[value] = self.graph.source_tensors[name] = Tensor(name)
        return self.tensors[value]

    def complete(self) -> None:
        for operation, values in self.pending:
            ports = [value.port for value in values]
            inputs = [operation.inputs[port] for port in ports] if operation.states else operation.inputs
            # An output that the signature feeds is an input of the graph, and no result of this node.
            outputs = [Tensor() if value in self.builder.fed else self.tensors[value] for value in values]
            attrs = {"case": operation.case} if operation.blocks else dict(operation.attrs)
            node = self.graph.add(DOMAIN + operation.type, map(self.tensor, inputs), outputs, attrs, operation.name)
            for side, block in operation.blocks.items():
                body = _Body(
                    self.builder, Graph(self.graph.workspace, side), block.region, self, bool(operation.states)
                )
                body.graph.inputs = [body._define(operation.states[port]) for port in ports if operation.states]
                for port in [0] if side == "cond" else ports:
                    body.graph.add_output(body.tensor(block.results[port]), f"{side}_{port}")
                body.complete()
                body.graph.ordered()
                self.graph.add_body(node, side, body.graph, body.captured)
