"""What passes and rules are written with, and the driver that runs them."""

from .builder import Builder, Operand
from .passes import Pass, Replacement, Rule, graph_pass, rule, rules_in
from .rewrite import rewrite, rewrite_pass

__all__ = [
    "Builder",
    "Operand",
    "Pass",
    "Replacement",
    "Rule",
    "graph_pass",
    "rewrite",
    "rewrite_pass",
    "rule",
    "rules_in",
]
