"""Simplification of a graph whose shapes are known."""
