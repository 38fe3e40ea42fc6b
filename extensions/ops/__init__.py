"""The operators: one file each, or one per family."""
