"""Moves blocks of pixels into the batch or the channels, and back. Around a convolution, the pair is a dilation."""

from contextlib import suppress
from math import prod
from typing import Any, NamedTuple

from mo.errors import Error
from mo.graph import Mark, Node, Tensor, Unknown
from mo.ops import divide
from mo.symbolic import Dim, simplify

from ...building.views import rebuilt
from ..translate import Translator
from .slicing import Range, items, ranged

_AROUND_A_CONV = ("Identity", "Transpose", "Unsqueeze", "Squeeze", "Conv", "Add")


class _Spaced(NamedTuple):
    """The arguments of a space to batch."""

    x: Tensor
    blocks: list[int]
    pads: list[Dim]  # before and after each axis


_SPACED: Mark[_Spaced] = Mark()


def space_to_batch(new: Translator, x: Tensor, blocks: list[int], paddings: Tensor) -> Tensor:
    count, amounts, rest = _count(x, blocks), items(new, paddings), range(len(blocks) + 1, x.rank)
    padded = new.Pad(x, new.vector(0, *amounts[::2], *[0] * len(rest), 0, *amounts[1::2], *[0] * len(rest)))
    for axis, block in enumerate(blocks, 1):
        divide(new.source, padded.shape[axis], block, f"axis {axis} with its padding")
    outer = [new.Div(new.size(padded, axis), block) for axis, block in enumerate(blocks, 1)]
    pairs = (size for pair in zip(outer, blocks) for size in pair)
    split = new.reshaped(padded, new.size(x, 0), *pairs, new.sizes(x, rest))
    order = [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, split.rank)]
    batch = new.Mul(new.size(x, 0), prod(blocks))
    y = new.reshaped(new.Transpose(split, perm=order), batch, *outer, new.sizes(x, rest))
    _SPACED.put(new.nodes[-1], _Spaced(x, blocks, new.entries(paddings)))
    return y


def batch_to_space(new: Translator, x: Tensor, blocks: list[int], crops: Tensor) -> Tensor:
    count, amounts = _count(x, blocks), items(new, crops)
    with suppress(Unknown):
        return _dilated(new, x, blocks, new.entries(crops))
    divide(new.source, x.shape[0], prod(blocks), "the batch size")
    batch, rest = new.Div(new.size(x, 0), prod(blocks)), new.sizes(x, range(count + 1, x.rank))
    split = new.reshaped(x, *blocks, batch, new.sizes(x, range(1, x.rank)))
    pairs = (axis for at in range(count) for axis in (count + 1 + at, at))
    turned = new.Transpose(split, perm=[count, *pairs, *range(2 * count + 1, split.rank)])
    y = new.reshaped(turned, batch, new.Mul(new.sizes(x, range(1, count + 1)), blocks), rest)
    cuts = [(axis, *pair) for axis, pair in enumerate(zip(amounts[::2], amounts[1::2]), 1) if pair != (0, 0)]
    return ranged(new, y, [Range(first, new.Sub(new.size(y, axis), last), axis, 1) for axis, first, last in cuts])


def _count(x: Tensor, blocks: list[int]) -> int:
    if not 0 < len(blocks) < x.rank or min(blocks) < 1:
        raise Error(f"the block sizes {blocks} do not fit an input of rank {x.rank}")
    return len(blocks)


def _dilated(new: Translator, y: Tensor, blocks: list[int], crops: list[Dim]) -> Tensor:
    """Rewrites space to batch, Conv, batch to space as a dilated Conv. Raises `Unknown` if the pattern is absent."""
    chain: list[Node] = []
    while node := y.made_by(*_AROUND_A_CONV):
        chain.insert(0, node)
        y = node.input(0)
    spaced = y.producer.marks.get(_SPACED) if y.producer else None
    if spaced is None or spaced.blocks != blocks or y.rank != len(blocks) + 2:
        raise Unknown
    pads: list[Any] = [simplify(pad - crop) for pad, crop in zip(spaced.pads, crops)]
    if [node.op for node in chain].count("Conv") != 1 or not all(isinstance(pad, int) and pad >= 0 for pad in pads):
        raise Unknown
    x: Tensor = spaced.x
    axes = list(range(y.rank))  # the input's axis at each place, or -1 for a new one
    has_convolved = False
    for node in chain:
        attrs = {}
        if node.op == "Conv":
            is_plain = set(node["strides"]) == {1} and node["auto_pad"] == "NOTSET" and not any(node["pads"])
            if not is_plain or axes[:2] != [0, y.rank - 1]:
                raise Unknown
            rates = [blocks[axis - 1] if axis > 0 else 1 for axis in axes[2:]]
            attrs["dilations"] = [rate * own for rate, own in zip(rates, node["dilations"])]
            attrs["pads"] = [pads[2 * axis - 2 + side] if axis > 0 else 0 for side in (0, 1) for axis in axes[2:]]
            has_convolved = True
        elif node.op == "Add" and not (has_convolved and node.input(1).rank == 1 and axes[-1] == y.rank - 1):
            raise Unknown
        x, axes = rebuilt(new, node, x, **attrs), _axes_after(node, axes)
    if axes != list(range(y.rank)):
        raise Unknown
    return x


def _axes_after(node: Node, axes: list[int]) -> list[int]:
    if node.op == "Transpose":
        return [axes[axis] for axis in node["perm"]]
    if node.op not in ("Squeeze", "Unsqueeze"):
        return axes
    rank, kept = max(len(axes), node.output.rank), iter(axes)
    named = node.axes(rank, node.input(1).tolist())
    if node.op == "Unsqueeze":
        return [-1 if at in named else next(kept) for at in range(rank)]
    if any(axes[at] >= 0 for at in named):
        raise Unknown
    return [axis for at, axis in enumerate(axes) if at not in named]


def depth_to_space(new: Translator, x: Tensor, block: int, layout: str = "NHWC") -> Tensor:
    return new.in_layout(new.DepthToSpace(new.channels_first(x, layout), blocksize=block), layout)


def space_to_depth(new: Translator, x: Tensor, block: int, layout: str = "NHWC") -> Tensor:
    return new.in_layout(new.SpaceToDepth(new.channels_first(x, layout), blocksize=block), layout)
