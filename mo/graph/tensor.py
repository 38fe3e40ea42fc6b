"""The data node."""

from __future__ import annotations

from collections.abc import Iterable
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

from ..symbolic import Dim, Shape, default_of, product, spell_shape
from . import dtypes
from .data import Array, Data, load
from .dtypes import DType

if TYPE_CHECKING:
    from onnx import ValueInfoProto

    from .node import Node
    from .outline import Container

MAX_RANK = 64  # numpy's own limit


class Unknown(Exception):
    """Something that the caller relied on is not known until the model runs.

    The drivers catch it: an operator's outputs then have an open rank, and a rule does not fire.
    """


class Declared(NamedTuple):
    """What the model or the user says of a tensor. A dimension is a size, a name, a range of sizes or nothing."""

    dtype: DType
    shape: tuple[int | str | range | None, ...] | None
    proto: ValueInfoProto | None = None


class Tensor:
    """A value that flows between op nodes, and the facts that hold of it in every run."""

    __slots__ = (
        "container",
        "data",
        "declared",
        "dtype",
        "extremes",
        "known_shape",
        "must_stay",
        "name",
        "omitted",
        "producer",
        "symbolic",
        "uses",
    )

    def __init__(self, name: str = "") -> None:
        self.name = name  # empty for a tensor that a pass made
        self.producer: Node | None = None
        self.uses: dict[tuple[Node, int], None] = {}  # (reader, port), in the order of linking
        self.declared: Declared | None = None
        self.omitted = False  # an optional output that the model leaves out
        self.dtype = dtypes.UNDEFINED
        self.known_shape: Shape | None = None
        self.data: Data | None = None  # the value, where it is the same in every run
        self.symbolic: Array | None = None  # else a formula per element, where the tensor is small
        self.extremes: tuple[Dim, Dim] | None = None  # the least and the greatest integer in it, unless it is empty
        self.must_stay = False  # `data` is known but is not to be folded, as when it stems from quantised weights
        self.container: Container | None = None  # of a sequence or an optional, which has no type or shape itself

    @staticmethod
    def constant(data: Data, name: str = "") -> Tensor:
        tensor = Tensor(name)
        tensor.dtype, tensor.known_shape, tensor.data = data.dtype, data.shape, data
        return tensor

    def set(self, dtype: DType, shape: Iterable[Dim] | None) -> None:
        """States the type and the shape, None for an open rank. Any value is forgotten."""
        self.dtype = dtype
        self.known_shape = None if shape is None else tuple(shape)
        self.data = self.symbolic = self.extremes = self.container = None
        self.must_stay = False

    def set_value(self, data: Data) -> None:
        self.set(data.dtype, data.shape)
        self.data = data

    def set_like(self, other: Tensor) -> None:
        """Takes over every fact of `other`, its value included."""
        self.dtype, self.known_shape, self.extremes = other.dtype, other.known_shape, other.extremes
        self.data, self.symbolic, self.must_stay = other.data, other.symbolic, other.must_stay
        self.container = other.container

    def facts(self) -> Tensor:
        """A tensor outside any graph, of which the same is known."""
        copy = Tensor()
        copy.set_like(self)
        return copy

    @property
    def shape(self) -> Shape:
        if self.known_shape is None:
            raise Unknown
        return self.known_shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Dim:
        return product(self.shape)

    @property
    def static_shape(self) -> tuple[int, ...] | None:
        """The shape, if it is all numbers."""
        shape: Any = self.known_shape
        for dim in shape or ():
            if type(dim) is not int:
                return None
        return shape  # type: ignore[no-any-return]

    @property
    def nbytes(self) -> int:
        """What the tensor takes in a file."""
        shape = self.static_shape
        if shape is None:
            raise Unknown
        return dtypes.byte_count(self.dtype, prod(shape))

    @property
    def is_constant(self) -> bool:
        """Whether the model stores the value. A computed tensor may have a known `value` as well."""
        return self.producer is None and self.data is not None

    @property
    def value(self) -> Array | None:
        """The value if it is known. A large one is read or computed anew each time, and none may be written to."""
        return None if self.data is None else load(self.data)

    def array(self) -> Array:
        """The value, for callers that cannot go on without it."""
        if self.data is None:
            raise Unknown
        return load(self.data)

    def tolist(self) -> list[Any]:
        """The value as a flat list of Python numbers."""
        return list(self.array().ravel().tolist())

    @property
    def readers(self) -> list[Node]:
        """The nodes that read this tensor, once per port. The graph's `sink` reads the graph's outputs."""
        return [node for node, _ in self.uses]

    @property
    def is_output(self) -> bool:
        return any(node is node.graph.sink for node, _ in self.uses)

    def made_by(self, *ops: str) -> Node | None:
        """The producer, if it is one of `ops`."""
        return self.producer if self.producer is not None and self.producer.op in ops else None

    def __repr__(self) -> str:
        dtype = "?" if self.dtype == dtypes.UNDEFINED else self.dtype.name
        # Users know a default size as the number in their model.
        shape = self.known_shape and [dim if (size := default_of(dim)) is None else size for dim in self.known_shape]
        return f"'{self.name}': {dtype}{spell_shape(shape)}"


class _Absent(Tensor):
    def __bool__(self) -> bool:
        return False


# Holds the place of an optional input that is left out. It is false, and never records its readers.
ABSENT: Tensor = _Absent()
