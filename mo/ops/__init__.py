"""What operators are written with, and the driver that runs them."""

from .demands import broadcast_shapes, broadcast_to, divide, equal, equal_shapes, fresh, pinned, require, require_any
from .inference import infer_graph, infer_node
from .op import Op
from .registry import Registry
from .values import calculate, compute, entries, formulas, is_tracked, move, set_formulas

__all__ = [
    "Op",
    "Registry",
    "broadcast_shapes",
    "broadcast_to",
    "calculate",
    "compute",
    "divide",
    "entries",
    "equal",
    "equal_shapes",
    "formulas",
    "fresh",
    "infer_graph",
    "infer_node",
    "is_tracked",
    "move",
    "pinned",
    "require",
    "require_any",
    "set_formulas",
]
