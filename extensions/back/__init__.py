"""Passes that fit a graph to its target."""
