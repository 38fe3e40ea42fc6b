"""From what operators demand to the constraints that users read. Each step is exact or only weakens, so a constraint
holds in every run that succeeds."""

from .clause import Clause
from .nearest import example_sizes, nearest_sizes, within
from .simplify import state_constraints

__all__ = ["Clause", "example_sizes", "nearest_sizes", "state_constraints", "within"]
