"""Tensor lists and TensorArrays, each as one tensor with the items along its first axis.

Until its items' shape is known, a list is *blank*: its items have a placeholder shape without elements. A TensorArray's
flow stands for its contents, and its handle for whether it can grow.
"""

from collections.abc import Sequence
from contextlib import suppress

from mo.errors import Error
from mo.graph import ABSENT, DType, Target, Tensor, Unknown, dtypes
from mo.ops import require
from mo.symbolic import Dim, at_least, same, simplify, symbols_of

from ...building.size_planner import Planner
from ...building.size_plans import Plans
from ..tf_common.slicing import items as items_of
from ..translate import Integers, Translator, behind_copies, check_equal_sizes
from .table import translation

_SHAPE_HINTS = "element_shape element_shape_except0"
_BLANK = 0, 1_000_003  # not just 0: models have real tensors of the shape [n, 0], which then grow in a loop


def is_blank(items: Tensor) -> bool:
    return items.known_shape is not None and items.shape[1:] == _BLANK


def materialized(new: Translator, blank: Tensor, shape: Sequence[Dim], sources: Sequence[Tensor]) -> Tensor:
    """Fills a blank list with zeros, whose sizes it computes from the shapes of `sources` and of the inputs."""
    planner = Planner(Plans(new), Target())
    for source in *sources, *new.graph.inputs, *new.graph.captures:
        planner.offer_shape(source, 1)
    if (plan := planner.plan(tuple(map(simplify, shape)))) is None:
        raise Error("it fills a list out of order, with items whose shape is known only inside it")
    return _zeros(new, blank, planner.build(plan))


def with_first_items(new: Translator, items: Tensor, firsts: Tensor) -> Tensor:
    """Replaces the first items of a list, which grows if they are more."""
    if at_least(firsts.shape[0], items.shape[0]):
        return firsts
    if is_blank(items):
        missing = new.Max(new.Sub(new.size(items, 0), new.size(firsts, 0)), 0)
        return new.Pad(firsts, new.vector(*[0] * firsts.rank, missing, *[0] * (firsts.rank - 1)))
    # The Reshape restores the sizes that a loop without an iteration does not give.
    firsts = new.reshaped(firsts, new.size(firsts, 0), new.sizes(items, range(1, items.rank)))
    return new.Concat(firsts, new.part(items, 0, new.size(firsts, 0)), axis=0)


def _zeros(new: Translator, blank: Tensor, shape: Tensor) -> Tensor:
    return new.filled(0, blank.dtype, new.vector(new.size(blank, 0), shape))


def _is_complete(new: Translator, shape: Tensor) -> bool:
    """Whether an element shape has no -1."""
    return bool(shape) and shape.rank == 1 and new.is_at_least(shape, 0)


def _readable(new: Translator, items: Tensor, shape: Tensor) -> Tensor:
    """An item that was never set reads as zeros."""
    if is_blank(items) and not _is_complete(new, shape):
        raise Error("it reads a list that has no item yet, and no shape for one")
    return _zeros(new, items, shape) if is_blank(items) else items


def _counts_up(new: Translator, indices: Tensor, length: Dim) -> bool:
    """Whether the indices are 0, 1, 2 and so on, at least to this length."""
    if indices.data is not None:
        return indices.tolist() == list(range(len(indices.tolist()))) and at_least(indices.size, length)
    steps = behind_copies(indices).made_by("Range")
    with suppress(Unknown):
        if steps is not None:
            return steps.input(0).tolist() == [0] and steps.input(2).tolist() == [1] and at_least(indices.size, length)
    return False


@translation("TensorListReserve")
def reserve(new: Translator, shape: Tensor, count: Integers, *, element_dtype: DType) -> Tensor:
    return new.filled(0, element_dtype, new.vector(count, *([shape] if _is_complete(new, shape) else _BLANK)))


@translation("EmptyTensorList")
def empty(new: Translator, shape: Tensor, most: Tensor, *, element_dtype: DType) -> Tensor:
    return reserve(new, shape, new.vector(0), element_dtype=element_dtype)


@translation("TensorListFromTensor")
def from_tensor(new: Translator, x: Tensor, shape: Tensor) -> Tensor:
    return x


@translation("TensorListStack")
def stack(new: Translator, items: Tensor, shape: Tensor, *, num_elements: int = -1) -> Tensor:
    if num_elements >= 0:
        require(new.source, items.shape[0], "==", num_elements, "the length of the list")
    return _readable(new, items, shape)


@translation("TensorListLength")
def length(new: Translator, items: Tensor) -> Tensor:
    return new.cast(new.size(items, 0), dtypes.INT32)


@translation("TensorListElementShape")
def element_shape(new: Translator, items: Tensor, *, shape_type: DType) -> Tensor:
    return new.cast(new.sizes(_readable(new, items, ABSENT), range(1, items.rank)), shape_type)


@translation("TensorListGetItem", "TensorListGather")
def get(new: Translator, items: Tensor, index: Tensor, shape: Tensor = ABSENT) -> Tensor:
    items = _readable(new, items, shape)
    if index.rank and _counts_up(new, index, 0):
        return items if same(index.size, items.shape[0]) else new.part(items, 0, 0, new.size(index, 0))
    return new.Gather(items, index)


@translation("TensorListSetItem")
def set_item(
    new: Translator, items: Tensor, index: Tensor, item: Tensor, *, resize_if_index_out_of_bounds: bool = False
) -> Tensor:
    if items.shape[0] == 1 and not resize_if_index_out_of_bounds:
        return new.Unsqueeze(item, [0])
    return _scattered(new, items, new.Unsqueeze(index, [0]), new.Unsqueeze(item, [0]), resize_if_index_out_of_bounds)


def _scattered(new: Translator, items: Tensor, indices: Tensor, rows: Tensor, grows: bool) -> Tensor:
    if _counts_up(new, indices, items.shape[0]):
        return rows
    if is_blank(items):
        items = _zeros(new, items, new.sizes(rows, range(1, rows.rank)))
    rows, indices = _like_items(new, rows, items), new.cast(indices, dtypes.INT64)
    if grows:
        end = new.Add(new.ReduceMax(new.Concat(indices, [-1], axis=0)), 1)
        missing = new.Max(new.Sub(end, new.size(items, 0)), 0)
        items = new.Pad(items, new.vector(*[0] * items.rank, missing, *[0] * (items.rank - 1)))
    return new.ScatterND(items, new.Unsqueeze(indices, [1]), rows)


def _like_items(new: Translator, rows: Tensor, items: Tensor) -> Tensor:
    """Makes a run fail if new items differ in shape from a list's others. TensorFlow allows that."""
    require(new.source, rows.rank - 1, "==", items.rank - 1, "the rank of an item")
    for axis in (axis for axis in range(1, items.rank) if not same(rows.shape[axis], items.shape[axis])):
        size = new.size(items, axis)
        subject = f"the difference between its items' sizes on axis {axis - 1}"
        check_equal_sizes(new, new.size(rows, axis), size, "a list is held as one tensor", subject)
        # With the list's own size, no later node demands the equality, which would let a rule remove the check.
        rows = new.Gather(rows, new.count_to(size), axis=axis)
    return rows


@translation("TensorListScatterIntoExistingList")
def scatter_into(new: Translator, items: Tensor, rows: Tensor, indices: Tensor) -> Tensor:
    return _scattered(new, items, indices, rows, grows=True)


@translation("TensorListScatter", "TensorListScatterV2")
def scatter(new: Translator, rows: Tensor, indices: Tensor, shape: Tensor, count: Integers = ABSENT) -> Tensor:
    blank = new.filled(0, rows.dtype, new.vector(new.Max(count, 0) if count else 0, *_BLANK))
    return _scattered(new, blank, indices, rows, grows=True)


@translation("TensorListPushBack")
def push_back(new: Translator, items: Tensor, item: Tensor) -> Tensor:
    items = _zeros(new, items, new.Shape(item)) if is_blank(items) else items
    return new.Concat(items, _like_items(new, new.Unsqueeze(item, [0]), items), axis=0)


@translation("TensorListPopBack")
def pop_back(new: Translator, items: Tensor, shape: Tensor) -> tuple[Tensor, Tensor]:
    return new.part(items, 0, 0, -1), new.Gather(_readable(new, items, shape), -1)


@translation("TensorListConcat", "TensorListConcatV2", ignores=_SHAPE_HINTS)
def concat(new: Translator, items: Tensor, shape: Tensor = ABSENT, leading: Tensor = ABSENT) -> tuple[Tensor, Tensor]:
    items = _readable(new, items, shape)
    if not all(symbol.is_input for symbol in symbols_of(items.shape[1])):
        raise Error("its items may differ in length, which has no translation")
    count, each, *rest = items_of(new, new.Shape(items))
    return new.reshaped(items, new.Mul(count, each), *rest), new.Expand(each, new.vector(count))


@translation("TensorArrayV3", ignores=f"{_SHAPE_HINTS} clear_after_read identical_element_shapes tensor_array_name")
def array(new: Translator, count: Integers, *, dtype: DType, dynamic_size: bool = False) -> tuple[Tensor, Tensor]:
    shape = new.source.attrs.get("element_shape")
    sizes = shape if shape is not None and None not in shape else _BLANK
    return new.constant(dynamic_size), new.filled(0, dtype, new.vector(count, *sizes))


@translation("TensorArrayReadV3", "TensorArrayGatherV3", ignores=_SHAPE_HINTS)
def array_read(new: Translator, handle: Tensor, index: Tensor, items: Tensor) -> Tensor:
    return get(new, items, index)


@translation("TensorArrayWriteV3")
def array_write(new: Translator, grows: bool, index: Tensor, item: Tensor, items: Tensor) -> Tensor:
    return set_item(new, items, index, item, resize_if_index_out_of_bounds=grows)


@translation("TensorArrayScatterV3")
def array_scatter(new: Translator, grows: bool, indices: Tensor, rows: Tensor, items: Tensor) -> Tensor:
    return _scattered(new, items, indices, rows, grows)


@translation("TensorArraySizeV3")
def array_size(new: Translator, handle: Tensor, items: Tensor) -> Tensor:
    return length(new, items)


@translation("TensorArrayConcatV3", ignores=_SHAPE_HINTS)
def array_concat(new: Translator, handle: Tensor, items: Tensor) -> tuple[Tensor, Tensor]:
    return concat(new, items)
