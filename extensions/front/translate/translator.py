"""The builder that translations use, with the helpers that most of them need."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from mo.errors import Error
from mo.graph import Array, DType, Node, Tensor, dtypes
from mo.ops import entries
from mo.rewrite import Builder, Operand
from mo.symbolic import Dim, at_least

from ...building import basics

Integer: TypeAlias = Tensor | int
Slots: TypeAlias = dict[str, list[Tensor]]


class Translator(Builder):
    """Builds the replacement of the node `source`. Reports and errors attribute every new node to it.

    A format may override the methods from `input_slots` to `as_declared`, and add helpers of its own.
    """

    widens_scalars = True  # where branches join; False: each keeps its own shape

    def __init__(self, source: Node) -> None:
        super().__init__(source.graph, source.name)
        self.source = source
        self.operator = source.source_op  # without its domain
        self.checks: list[Tensor] = []  # see checks.py

    def add(self, op: str, operands: Sequence[Operand], outputs: int, attrs: dict[str, Any]) -> Node:
        node = super().add(op, operands, outputs, attrs)
        node.origin = self.source.origin
        return node

    def input_slots(self) -> Slots:
        """Groups the operands by slot name. By default each has its own slot, named by its position."""
        return {str(port): [x] for port, x in enumerate(self.source.inputs) if x}

    def output_slots(self) -> Slots:
        return {str(port): [x] for port, x in enumerate(self.source.outputs)}

    def is_inert(self, name: str, value: Any) -> bool:
        """Whether an attribute changes no operator's result, so that no translation need take it."""
        return False

    def element_type(self, spelling: Any) -> DType:
        """The type that an attribute names."""
        dtype: DType = np.dtype(spelling)
        return dtype

    def integers(self, items: list[Integer]) -> Tensor:
        """Joins the operands or the numbers that are given for an `Integers` parameter."""
        return self.vector(*items)

    def as_declared(self, old: Tensor, tensor: Tensor) -> Tensor:
        """Adapts the result `tensor` to what the consumers of the source's `old` expect."""
        return tensor

    def slot(self, place: int | str) -> list[Tensor]:
        """The operands at a position or in the slot of this name. One that is left out has none."""
        return self.input_slots().get(str(place), [])

    def declared_type(self, fallback: DType) -> DType:
        """Returns the type of the first output, if the source declares it."""
        declared = self.source.output.declared
        return fallback if declared is None or declared.dtype == dtypes.UNDEFINED else declared.dtype

    def entries(self, x: Tensor) -> list[Dim]:
        return entries(self.source, x)

    def is_at_least(self, x: Tensor, least: int) -> bool:
        """Whether every element of an integer tensor provably meets the bound."""
        if x.data is None and x.symbolic is None:
            return x.extremes is not None and at_least(x.extremes[0], least)
        return all(at_least(entry, least) for entry in self.entries(x))

    def cast(self, x: Tensor, dtype: DType) -> Tensor:
        if x.dtype != dtype and x.is_constant and x.size == 1 and dtypes.is_float(x.dtype):
            return self.constant(converted(x.array(), dtype))
        return basics.cast(self, x, dtype)

    def number(self, value: Tensor | float, dtype: DType) -> Tensor:
        """A scalar of this type."""
        if not isinstance(value, Tensor):
            return self.constant(converted(value, dtype))
        if value.is_constant:
            return self.constant(converted(value.array().reshape(()), dtype))
        return self.cast(basics.scalar(self, value), dtype)

    def vector(self, *parts: Integer) -> Tensor:
        """Concatenates scalars and vectors into one int64 vector."""
        tensors = [part if isinstance(part, Tensor) else self.constant(part, dtypes.INT64) for part in parts]
        tensors = [tensor for tensor in tensors if tensor.size != 0]
        if all(tensor.is_constant for tensor in tensors):
            return self.constant([int(value) for tensor in tensors for value in tensor.tolist()], dtypes.INT64)
        rows = [self.cast(x if x.rank == 1 else self.Reshape(x, [-1]), dtypes.INT64) for x in tensors]
        return rows[0] if len(rows) == 1 else self.Concat(*rows, axis=0)

    def item(self, vector: Tensor, index: int) -> Tensor:
        return self.constant(vector.array()[index]) if vector.is_constant else self.Gather(vector, index)

    def sizes(self, x: Tensor, axes: Iterable[int]) -> Tensor:
        listed = list(axes)
        if all(isinstance(x.shape[axis], int) for axis in listed):
            return self.constant([x.shape[axis] for axis in listed], dtypes.INT64)
        return basics.sizes(self, x, listed)

    def size(self, x: Tensor, axis: int) -> Tensor:
        size = x.shape[axis]
        return self.constant(size, dtypes.INT64) if isinstance(size, int) else basics.size(self, x, axis)

    def count_to(self, end: Integer) -> Tensor:
        return self.Range(0, end, 1)

    def reshaped(self, x: Tensor, *parts: Integer) -> Tensor:
        """Reshapes to explicit sizes, any of which may be 0."""
        return self.Reshape(x, self.vector(*parts), allowzero=1)

    def along(self, vector: Tensor, axis: int, rank: int) -> Tensor:
        """A vector that broadcasts along one axis of a tensor of this rank."""
        return self.unsqueezed(vector, range(1, rank - axis))

    def unsqueezed(self, x: Tensor, axes: Iterable[int]) -> Tensor:
        return basics.unsqueeze(self, x, list(axes))

    def part(self, x: Tensor, axis: int, start: Integer, end: Integer = dtypes.INT64_MAX) -> Tensor:
        return self.Slice(x, self.vector(start), self.vector(end), [axis])

    def filled(self, value: Tensor | float, dtype: DType, shape: Tensor) -> Tensor:
        scalar = self.number(value, dtype)
        if shape.size == 0:
            return scalar
        if scalar.is_constant:
            return self.ConstantOfShape(shape, value=scalar.array().reshape(1))
        return self.Expand(scalar, shape)

    def chosen(self, condition: Tensor, then: Tensor, otherwise: Tensor) -> Tensor:
        """Builds a Where, also for booleans, which ONNX Runtime's does not support."""
        if then.dtype != dtypes.BOOL:
            return self.Where(condition, then, otherwise)
        return self.Or(self.And(condition, then), self.And(self.Not(condition), otherwise))

    def channels_first(self, x: Tensor, layout: str) -> Tensor:
        return basics.moved(self, x, -1, 1) if _is_last(x, layout) else x

    def in_layout(self, x: Tensor, layout: str) -> Tensor:
        """Undoes `channels_first`."""
        return basics.moved(self, x, 1, -1) if _is_last(x, layout) else x


def converted(value: Any, dtype: DType) -> Array:
    """A source may store integers as doubles, in which the greatest int64 rounds out of range."""
    array = np.asarray(value)
    with np.errstate(all="ignore"):
        if array.dtype.kind == "f" and dtype == dtypes.INT64:
            return np.where(array >= 2.0**63, dtypes.INT64_MAX, array.astype(dtype))
        return array.astype(dtype)


def one_of(name: str, value: Any, choices: dict[Any, Any]) -> Any:
    """Looks up an attribute's value in `choices`."""
    if value not in choices:
        raise Error(f"its '{name}' is {value!r}, and only {', '.join(map(repr, choices))} can be translated")
    return choices[value]


def behind_copies(x: Tensor) -> Tensor:
    while copy := x.made_by("Identity"):
        x = copy.input(0)
    return x


def _is_last(x: Tensor, layout: str) -> bool:
    first = dict.fromkeys(("NCHW", "NCDHW", "NCL", "NCW", "NC", "AnyLayout", "ANYLAYOUT"), False)
    return (
        bool(one_of("data_format", layout, first | dict.fromkeys(("NHWC", "NDHWC", "NLC", "NWC"), True))) and x.rank > 2
    )
