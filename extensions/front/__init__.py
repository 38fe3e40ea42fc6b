"""Passes that run before inference."""
