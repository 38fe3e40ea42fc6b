"""How an operator says that it can work on its tensors with their axes in another order."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

# A permutation, as Transpose has it: the new axis `i` is the old axis `order[i]`.
Order: TypeAlias = tuple[int, ...]


class AxisRule(NamedTuple):
    """What has to change in a node when the inputs at `ports`, and so its outputs, are permuted."""

    ports: Sequence[int] = (0,)  # one of lower rank is aligned at its last axis, as in broadcasting
    axis_attr: int | None = None  # the value of the attribute `axis`
    axis_inputs: Mapping[int, int | Sequence[int]] = {}  # by port, the inputs that name axes, with their values
    per_axis_inputs: Sequence[int] = ()  # the ports of vectors with an entry per axis, or several such runs on end
    dropped: Sequence[int] = ()  # axes that the outputs lack. The others must then keep their order.
    accepts: Callable[[Order], bool] = lambda order: True


def inverse(order: Sequence[int]) -> Order:
    """The permutation that undoes `order`."""
    return tuple(sorted(range(len(order)), key=order.__getitem__))
