"""The bipartite graph, and every edit of its links. Its three classes point at each other, so they share a file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from onnx import GraphProto, NodeProto, TensorProto

from ..errors import Error
from ..symbolic import default_of, spell_shape
from . import dtypes
from .data import Data
from .facts import Declared, Facts
from .marks import Mark
from .workspace import Workspace

if TYPE_CHECKING:
    import networkx


class Tensor(Facts):
    """The data node: a value that flows between op nodes."""

    kind = "data"
    __slots__ = ("declared", "made_of", "name", "omitted", "producer", "proto", "uses", "why_exact")

    def __init__(self, name: str = "") -> None:
        self.name = name  # empty for a tensor that a pass made
        self.producer: Node | None = None
        self.uses: dict[tuple[Node, int], None] = {}  # (reader, port), in the order of linking
        self.declared: Declared | None = None
        self.omitted = False  # an optional output that the model leaves out
        self.proto: TensorProto | NodeProto | None = None  # of a constant, as read, for its doc string and metadata
        self.made_of: tuple[str, ...] = ()  # for a computed constant, the names of its source weights
        self.why_exact = ""  # why a writer must not round this constant
        self.dtype, self.must_stay = dtypes.UNDEFINED, False
        self.known_shape = self.data = self.symbolic = self.extremes = self.container = None

    @staticmethod
    def constant(data: Data, name: str = "", proto: TensorProto | NodeProto | None = None) -> Tensor:
        tensor = Tensor(name)
        tensor.dtype, tensor.known_shape, tensor.data, tensor.proto = data.dtype, data.shape, data, proto
        return tensor

    def copy_of_constant(self) -> Tensor:
        """Copies the constant, for use in another graph."""
        assert self.data is not None
        copy = Tensor.constant(self.data, self.name, self.proto)
        copy.made_of, copy.must_stay = self.made_of, self.must_stay
        return copy

    def facts(self) -> Tensor:
        """Returns a tensor outside any graph, with the same type, shape and value."""
        copy = Tensor()
        copy.set_like(self)
        return copy

    @property
    def is_constant(self) -> bool:
        """Whether the model stores the value. A computed tensor may have a known `value` as well."""
        return self.producer is None and self.data is not None

    @property
    def readers(self) -> list[Node]:
        """The nodes that read this tensor, once per port. The graph's `sink` reads the graph's outputs."""
        return [node for node, _ in self.uses]

    @property
    def is_output(self) -> bool:
        return any(node is node.graph.sink for node, _ in self.uses)

    def made_by(self, *ops: str) -> Node | None:
        """The producer, if it is one of `ops`."""
        node = self.producer
        if node is None or node.op not in ops:
            return None
        node.graph.asked.add((node, 0))
        return node

    def __repr__(self) -> str:
        dtype = "?" if self.dtype == dtypes.UNDEFINED else self.dtype.name
        # Show default sizes as the numbers that users know from their model.
        shape = self.known_shape and [dim if (size := default_of(dim)) is None else size for dim in self.known_shape]
        return f"'{self.name}': {dtype}{spell_shape(shape)}"


class _Absent(Tensor):
    def __bool__(self) -> bool:
        return False


# Holds the place of an optional input that is left out. It is false, and never records its readers.
ABSENT: Tensor = _Absent()


@dataclass(frozen=True, eq=False)
class Origin:
    """A source node that was translated. Messages and reports name it in place of the nodes made from it."""

    op: str
    name: str
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]


class Node:
    """The op node: one use of an operator. `op` is its type, as `domain::Type` outside ONNX's own domain.

    `inputs` holds the operands and then, body by body, the outer tensors that the node's bodies capture.
    """

    kind = "op"
    __slots__ = ("absorbed", "attrs", "bodies", "graph", "inputs", "marks", "name", "op", "origin", "outputs", "proto")

    def __init__(self, graph: Graph, op: str, attrs: dict[str, Any], name: str) -> None:
        self.graph = graph
        self.op = op
        self.attrs = attrs  # only those that are given; `node[name]` knows the defaults too
        self.marks: dict[Mark[Any], Any] = {}  # annotations by passes; never written to a file
        self.name = name
        self.inputs: list[Tensor] = []
        self.outputs: list[Tensor] = []
        self.bodies: dict[str, Graph] = {}
        self.proto: NodeProto | None = None  # as read, for what the writer passes through
        self.absorbed: tuple[NodeProto, ...] = ()  # likewise, of the nodes that it replaced
        self.origin: Origin | None = None

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    @property
    def operands(self) -> list[Tensor]:
        captured = sum(len(body.captures) for body in self.bodies.values())
        return self.inputs[: len(self.inputs) - captured]

    def input(self, port: int) -> Tensor:
        """The operand at `port`, or `ABSENT`, which is false."""
        operands = self.operands if self.bodies else self.inputs
        if port >= len(operands):
            return ABSENT
        self.graph.asked.add((self, port))
        return operands[port]

    def captured(self, body: Graph) -> list[Tensor]:
        """The outer tensors that `body.captures` stand for."""
        start = len(self.operands)
        for other in self.bodies.values():
            if other is body:
                break
            start += len(other.captures)
        return self.inputs[start : start + len(body.captures)]

    def absorb(self, other: Node) -> None:
        """Takes over the annotations of `other`. Those from a node of the same operator win if keys conflict."""
        proto = other.proto
        own = (proto,) if proto is not None and (proto.doc_string or proto.metadata_props) else ()
        if protos := own + other.absorbed:
            self.absorbed = protos + self.absorbed if other.op == self.op else self.absorbed + protos

    def get(self, name: str, fallback: Any = None) -> Any:
        """An attribute as given, else the operator's default, else `fallback`."""
        if name in self.attrs:
            self.graph.asked.add((self, name))
            return self.attrs[name]
        return self.graph.operators.defaults(self.op).get(name, fallback)

    def __getitem__(self, name: str) -> Any:
        value = self.get(name)
        if value is None:
            raise Error(f"the attribute '{name}' is missing", node=self)
        return value

    def axis(self, rank: int, axis: int | None = None) -> int:
        """Returns `axis`, by default the attribute of that name, as a non-negative index."""
        if axis is None:
            axis = self["axis"]
        if not -rank <= axis < rank:
            raise Error(f"axis {axis} is out of range for rank {rank}", node=self)
        return axis % rank

    def axes(self, rank: int, axes: list[int]) -> list[int]:
        """Returns `axes` as non-negative indices, in their order."""
        result = [self.axis(rank, axis) for axis in axes]
        if len(set(result)) < len(result):
            raise Error(f"the axes {axes} name one axis twice", node=self)
        return result

    @property
    def label(self) -> str:
        """Returns the node's name for messages. An unnamed node uses that of its first output."""
        if self.origin is not None:
            return self.origin.name
        return self.name or next((tensor.name for tensor in self.outputs if tensor.name), self.op)

    @property
    def source_op(self) -> str:
        """Returns the operator's name for messages."""
        return self.op if self.origin is None else self.origin.op

    def __repr__(self) -> str:
        return f"{self.source_op} node '{self.label}'"


class Graph:
    """A model's main graph, or a body. A constant is a tensor with data and no producer; it needs no node."""

    def __init__(self, workspace: Workspace, name: str = "") -> None:
        self.workspace = workspace
        self.scope, self.operators, self.target = workspace.scope, workspace.operators, workspace.target
        self.warn = workspace.warn
        self.name = name
        self.is_body = False
        self.nodes: dict[Node, None] = {}  # in no particular order: see `ordered`
        self.inputs: list[Tensor] = []
        self.captures: list[Tensor] = []  # a body's tensors for the outer tensors that it reads
        # The sink reads the outputs, so that being an output counts as a use like any other. The names and
        # declarations belong to its ports, and so outlast any change of the tensors behind them.
        self.sink = Node(self, "mo::Sink", {}, name)
        self.output_names: list[str] = []
        self.output_declarations: list[Declared | None] = []
        self.source_tensors: dict[str, Tensor] = {}  # as read, whatever became of them
        self.proto: GraphProto | None = None
        # The attributes and ports that were read. The rewrite driver clears it before each rule.
        self.asked: set[tuple[Node, str | int]] = set()

    @property
    def outputs(self) -> list[Tensor]:
        return self.sink.inputs

    @property
    def networkx(self) -> networkx.MultiDiGraph[Node | Tensor]:
        """This graph as a live, read-only `networkx.MultiDiGraph`, with port numbers as the edges' keys."""
        from .view import View

        return View.of(self)

    def __contains__(self, vertex: object) -> bool:
        if isinstance(vertex, Tensor):
            neighbour = vertex.producer or next((node for node, _ in vertex.uses), None)
            return neighbour in self if neighbour else vertex in self.inputs or vertex in self.captures
        return vertex in self.nodes or vertex is self.sink

    def add(
        self,
        op: str,
        inputs: Iterable[Tensor],
        outputs: Sequence[Tensor],
        attrs: dict[str, Any] | None = None,
        name: str = "",
    ) -> Node:
        node = Node(self, op, {} if attrs is None else attrs, name)
        self.nodes[node] = None
        node.inputs, node.outputs = list(inputs), list(outputs)
        self._link(node)
        for tensor in outputs:
            tensor.producer = node
        return node

    def add_output(self, tensor: Tensor, name: str, declared: Declared | None = None) -> None:
        tensor.uses[self.sink, len(self.outputs)] = None
        self.outputs.append(tensor)
        self.output_names.append(name)
        self.output_declarations.append(declared)

    def keep_outputs(self, ports: Sequence[int]) -> None:
        """Drops the other outputs."""
        self.set_inputs(self.sink, [self.outputs[port] for port in ports])
        self.output_names = [self.output_names[port] for port in ports]
        self.output_declarations = [self.output_declarations[port] for port in ports]

    def add_body(self, node: Node, name: str, body: Graph, captured: Sequence[Tensor]) -> None:
        """Gives `node` a body whose `captures` stand for the `captured` tensors of this graph."""
        node.bodies[name] = body
        body.is_body = True
        self.set_inputs(node, [*node.inputs, *captured])

    def capture(self, node: Node, body: Graph, outer: Tensor) -> Tensor:
        """Returns the tensor inside a body of `node` that captures a tensor of this graph."""
        captured = {other: node.captured(other) for other in node.bodies.values()}
        if outer not in captured[body]:
            operands = node.operands
            captured[body].append(outer)
            body.captures.append(Tensor(outer.name))
            body.captures[-1].set_like(outer)
            self.set_inputs(node, [*operands, *(tensor for group in captured.values() for tensor in group)])
        return body.captures[captured[body].index(outer)]

    def drop_unused_captures(self, node: Node) -> None:
        inputs = node.operands
        for body in node.bodies.values():
            inputs += [outer for outer, inner in zip(node.captured(body), body.captures) if inner.uses]
        for body in node.bodies.values():
            body.captures = [inner for inner in body.captures if inner.uses]
        self.set_inputs(node, inputs)

    def set_inputs(self, node: Node, inputs: Iterable[Tensor]) -> None:
        previous, node.inputs = node.inputs, list(inputs)
        for port, tensor in enumerate(previous):
            if tensor is not ABSENT:
                del tensor.uses[node, port]
        self._link(node)

    def _link(self, node: Node) -> None:
        for port, tensor in enumerate(node.inputs):
            if tensor is not ABSENT:
                tensor.uses[node, port] = None

    def set_input(self, node: Node, port: int, tensor: Tensor) -> None:
        """Connects one port, which may lie past the last one of a node without bodies."""
        node.inputs += [ABSENT] * (port + 1 - len(node.inputs))
        node.inputs[port].uses.pop((node, port), None)
        node.inputs[port] = tensor
        if tensor is not ABSENT:
            tensor.uses[node, port] = None

    def redirect(self, old: Tensor, new: Tensor) -> None:
        """Makes every reader of `old` read `new`."""
        for node, port in list(old.uses):
            self.set_input(node, port, new)

    def graft(self, old: Tensor, new: Tensor) -> None:
        """Makes the producer of `new` produce `old`, which keeps its name, type, shape and readers. Drops `new`."""
        if old.producer is not None:
            self.detach(old)
        self.redirect(new, old)
        old.producer, new.producer = new.producer, None
        if old.producer is not None:
            old.producer.outputs[old.producer.outputs.index(new)] = old

    def detach(self, tensor: Tensor) -> None:
        """Disconnects a tensor from its producer, which gets an unused output in its place."""
        node, spare = tensor.producer, tensor.facts()
        assert node is not None
        node.outputs[node.outputs.index(tensor)] = spare
        spare.producer, tensor.producer = node, None

    def remove(self, node: Node) -> None:
        """Removes a node. An output that still has readers must have a value: it is a constant from now on."""
        del self.nodes[node]
        self.set_inputs(node, ())
        for tensor in node.outputs:
            tensor.producer = None

    def remove_dead(self, suspects: Iterable[Node], heir: Node | None = None) -> list[Tensor]:
        """Removes the unused `suspects`, and nodes that only they read. Returns the tensors that lost a reader.

        `heir` takes over their doc strings and metadata.
        """
        pending, touched = list(suspects), []
        while pending:
            node = pending.pop()
            for output in node.outputs:
                if output.uses:
                    break
            else:
                if node in self.nodes:
                    touched += node.inputs
                    if heir is not None:
                        heir.absorb(node)
                    pending += [tensor.producer for tensor in node.inputs if tensor.producer is not None]
                    self.remove(node)
        return touched

    def ordered(self) -> list[Node]:
        """Returns the nodes in topological order, and otherwise in insertion order."""
        done: dict[Node, None] = {}
        for root in self.nodes:
            for tensor in root.inputs:
                if tensor.producer is not None and tensor.producer not in done:
                    break
            else:  # as most are
                done[root] = None
                continue
            path = {root: iter(root.inputs)}
            while path:
                node = next(reversed(path))
                for tensor in path[node]:
                    producer = tensor.producer
                    if producer is not None and producer not in done:
                        if producer in path:
                            raise self._cycle_error(producer)
                        path[producer] = iter(producer.inputs)
                        break
                else:
                    done[path.popitem()[0]] = None
        self.nodes = done
        return list(done)

    def _cycle_error(self, node: Node) -> Error:
        import networkx

        edges = networkx.find_cycle(self.networkx, node)
        labels = [f"'{edge[0].label}'" for edge in edges if isinstance(edge[0], Node)]
        return Error(f"the graph has a cycle: {' -> '.join([*labels[:10], labels[0]])}")

    def with_bodies(self) -> Iterator[Graph]:
        """This graph, then every body nested in it."""
        yield self
        for node in [node for node in self.nodes if node.bodies]:
            for body in node.bodies.values():
                yield from body.with_bodies()

    def ordered_with_bodies(self) -> Iterator[Node]:
        """Yields the nodes of this graph in order, then those of every body nested in it."""
        return (node for body in self.with_bodies() for node in body.ordered())

    def tensors(self) -> list[Tensor]:
        """The inputs, and every tensor that a node reads or writes."""
        found = dict.fromkeys([*self.inputs, *self.captures])
        for node in (*self.nodes, self.sink):
            for tensor in (*node.inputs, *node.outputs):
                found[tensor] = None
        found.pop(ABSENT, None)
        return list(found)
