"""Splits large depthwise filters, which XNNPACK would run as a slow matrix product for each channel."""

from math import prod

from mo.graph import Graph, Node, Tensor
from mo.rewrite import Builder, Replacement, graph_pass, rewrite, rule
from mo.symbolic import at_least

from ...ops.windows import Window, conv_windows

_MOST_TAPS = 25  # of XNNPACK's depthwise kernels
_MOST_PARTS = 4


@graph_pass
def split_large_depthwise_filters(graph: Graph) -> None:
    """Writes a depthwise convolution of over 25 taps as a sum of smaller ones."""
    rewrite(graph, [split_even_and_odd_taps])


@rule("Conv", implied=["kernel_shape"])
def split_even_and_odd_taps(node: Node, new: Builder) -> Replacement:
    """On an axis of odd length both halves are centred as the filter is, so they need a Pad only if it does."""
    x, weights, shape = node.input(0), node.input(1), node.input(1).static_shape
    if weights.data is None or not shape or shape[:2] != (node["group"], 1) or node["group"] == 1 or len(shape) > 4:
        return None
    kernel = shape[2:]
    if not _MOST_TAPS < prod(kernel) <= _MOST_TAPS * _MOST_PARTS:
        return None
    windows = conv_windows(node, x.shape[2:], kernel)
    if not all(isinstance(pad, int) for window in windows for pad in (window.before, window.after)):
        return None
    axes = [axis for axis, window in enumerate(windows) if _can_split(window)]
    if not axes:
        return None
    axis = max(axes, key=kernel.__getitem__)

    def half(first: int, *bias: Tensor) -> Tensor:
        whole, part = windows[axis], list(windows)
        inset = first * whole.dilation
        part[axis] = whole._replace(dilation=2 * whole.dilation, before=whole.before - inset, after=whole.after - inset)
        return new.Conv(
            x,
            new.Slice(weights, [first], [kernel[axis]], [2 + axis], [2]),
            *bias,
            group=node["group"],
            strides=[window.stride for window in part],
            dilations=[window.dilation for window in part],
            pads=[window.before for window in part] + [window.after for window in part],
        )

    return new.Add(half(0), half(1, *node.inputs[2:]))


def _can_split(window: Window) -> bool:
    is_padded = at_least(window.before, window.dilation) and at_least(window.after, window.dilation)
    return window.kernel != 1 and window.kernel % 2 == 1 and is_padded
