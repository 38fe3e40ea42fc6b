"""What the operators that take indices have in common."""

from mo.graph import Node, Tensor
from mo.ops import require_any
from mo.symbolic import Dim, Relation


def require_in_bounds(node: Node, indices: Tensor, size: Dim) -> None:
    """Demands that constant indices lie in `[-size, size)`."""
    values = indices.value
    if values is None or not values.size:
        return
    low, high = int(values.min()), int(values.max())
    worst, needed = (high, high + 1) if high >= -low else (low, -low)
    require_any(node, [Relation(size, ">=", needed)], f"the index {worst} is out of bounds for an axis of size {size}")
