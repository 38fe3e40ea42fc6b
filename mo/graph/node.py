"""The op node."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import Error
from .tensor import ABSENT, Tensor

if TYPE_CHECKING:
    from onnx import NodeProto

    from .graph import Graph


class Node:
    """One use of an operator. `op` is its ONNX type, as `domain::Type` outside the default domain.

    `inputs` holds the operands and then, body by body, the outer tensors that the node's bodies capture.
    """

    __slots__ = ("attrs", "bodies", "graph", "inputs", "name", "op", "outputs", "proto")

    def __init__(self, graph: Graph, op: str, attrs: dict[str, Any], name: str) -> None:
        self.graph = graph
        self.op = op
        self.attrs = attrs  # only those that are given; `node[name]` knows the defaults too
        self.name = name
        self.inputs: list[Tensor] = []
        self.outputs: list[Tensor] = []
        self.bodies: dict[str, Graph] = {}
        self.proto: NodeProto | None = None  # as read, for what the writer passes through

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
        return operands[port] if port < len(operands) else ABSENT

    def captured(self, body: Graph) -> list[Tensor]:
        """The outer tensors that `body.captures` stand for."""
        start = len(self.operands)
        for other in self.bodies.values():
            if other is body:
                break
            start += len(other.captures)
        return self.inputs[start : start + len(body.captures)]

    def get(self, name: str, fallback: Any = None) -> Any:
        """An attribute as given, else the operator's default, else `fallback`."""
        if name in self.attrs:
            return self.attrs[name]
        return self.graph.context.operators.defaults(self.op).get(name, fallback)

    def __getitem__(self, name: str) -> Any:
        value = self.get(name)
        if value is None:
            raise Error(f"the attribute '{name}' is missing", node=self)
        return value

    def axis(self, rank: int, axis: int | None = None) -> int:
        """`axis`, by default the attribute of that name, counted from the front."""
        if axis is None:
            axis = self["axis"]
        if not -rank <= axis < rank:
            raise Error(f"axis {axis} is out of range for rank {rank}", node=self)
        return axis % rank

    def axes(self, rank: int, axes: list[int]) -> list[int]:
        """`axes` counted from the front, in their order."""
        result = [self.axis(rank, axis) for axis in axes]
        if len(set(result)) < len(result):
            raise Error(f"the axes {axes} name one axis twice", node=self)
        return result

    @property
    def label(self) -> str:
        """How messages name the node: an unnamed one goes by its first output."""
        return self.name or next((tensor.name for tensor in self.outputs if tensor.name), self.op)

    def __repr__(self) -> str:
        return f"{self.op} node '{self.label}'"
