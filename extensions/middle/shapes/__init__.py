"""Arithmetic on sizes, rebuilt from the formulas."""
