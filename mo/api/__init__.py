"""The Python API. `mo/__init__.py` names what of it is public."""
