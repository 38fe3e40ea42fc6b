"""Converts each operand or attribute to the type that the translation's parameter is annotated with."""

from collections.abc import Callable
from inspect import Parameter
from typing import Annotated, Any, TypeAlias

import numpy as np

from mo.errors import Error
from mo.graph import DType, Tensor, Unknown, dtypes
from mo.ops import pinned

from .translator import Translator

Integers: TypeAlias = Annotated[Tensor, "a vector of int64"]
MaybeComplex: TypeAlias = Annotated[Tensor, "real, or complex with a last axis for the two parts"]
Numbers: TypeAlias = Annotated[list[Any], "integers that stay exact, or floats"]

NONE: list[Any] = []  # the default of a list parameter; never modified


def argument(new: Translator, parameter: Parameter, place: str, value: Any) -> Any:
    """`value` is that of an attribute, or the list of a slot's tensors."""
    name = parameter.name.removesuffix("_") if place.isdigit() else place
    annotation, items = parameter.annotation, value if isinstance(value, list) else [value]
    if annotation != MaybeComplex and any(isinstance(item, Tensor) and is_complex(item) for item in items):
        raise Error(f"its '{name}' is complex, for which it has no translation")
    convert = _KINDS[annotation]
    try:
        return convert(new, items)
    except Unknown:
        raise Error(f"its '{name}' is computed as the model runs, but must be a constant") from None
    except (TypeError, ValueError, OverflowError):
        raise Error(f"its '{name}' cannot be {value!r:.80}") from None


def is_complex(x: Tensor) -> bool:
    """Whether the source has complex numbers here. Once translated, the tensor itself is real."""
    return x.dtype.kind == "c" or (x.declared is not None and x.declared.dtype.kind == "c")


def _tensor(new: Translator, items: list[Any]) -> Tensor:
    if len(items) == 1 and isinstance(items[0], Tensor):
        return items[0]
    if len(items) == 1 and isinstance(items[0], str):  # more exact than the float beside it
        items = [int(items[0]) if items[0].lstrip("-").isdigit() else float(items[0])]
    if not all(isinstance(item, int | float) for item in items):
        raise TypeError
    array = np.array(items[0] if len(items) == 1 else items)
    return new.constant(array, dtypes.FLOAT64 if array.dtype.kind == "O" else None)


def _numbers(new: Translator, items: list[Any]) -> list[Any]:
    numbers = []
    for item in items:
        if not isinstance(item, Tensor):
            numbers.append(item)
        elif item.data is None and dtypes.is_integer(item.dtype):
            numbers += [pinned(new.source, entry) for entry in new.entries(item)]
        else:
            numbers += item.tolist()
    if not all(isinstance(number, int | float) for number in numbers):
        raise TypeError
    return numbers


def _all(kind: type) -> Callable[[Translator, list[Any]], list[Any]]:
    def convert(new: Translator, items: list[Any]) -> list[Any]:
        if kind in (str, Tensor):
            if not all(isinstance(item, kind) for item in items):
                raise TypeError
            return items
        return [kind(number) for number in _numbers(new, items)]

    return convert


def _one(kind: type) -> Callable[[Translator, list[Any]], Any]:
    def convert(new: Translator, items: list[Any]) -> Any:
        (value,) = _all(kind)(new, items)
        return value

    return convert


def _dtype(new: Translator, items: list[Any]) -> DType:
    (spelling,) = items
    return new.element_type(spelling)


def _integers(new: Translator, items: list[Any]) -> Tensor:
    return new.integers([item if isinstance(item, Tensor) else int(item) for item in items])


_KINDS: dict[Any, Callable[[Translator, list[Any]], Any]] = {
    Tensor: _tensor,
    MaybeComplex: _tensor,
    Integers: _integers,
    Numbers: _numbers,
    DType: _dtype,
    **{kind: _one(kind) for kind in (int, float, bool, str)},
    **{annotation: _one(kind) for annotation, kind in ((int | None, int), (bool | None, bool))},
    list[Tensor]: _all(Tensor),
    list[int]: _all(int),
    list[float]: _all(float),
}
