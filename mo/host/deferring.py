"""Puts off the `__init__` of `onnx`, which imports text formats and tools for 45 ms. A conversion uses none."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

_PACKAGE = "onnx"


def defer_onnx() -> None:
    """Makes `import onnx` load only the messages and the submodules that are named. Any other name loads the rest."""
    if _PACKAGE in sys.modules or not (spec := find_spec(_PACKAGE)) or not (loader := spec.loader):
        return
    package = sys.modules[_PACKAGE] = module_from_spec(spec)

    def find(name: str) -> Any:
        if not name.startswith("__") and find_spec(f"{_PACKAGE}.{name}"):
            return import_module(f"{_PACKAGE}.{name}")
        del package.__getattr__
        loader.exec_module(package)
        return getattr(package, name)

    messages = vars(import_module(f"{_PACKAGE}.onnx_pb"))
    vars(package).update({name: x for name, x in messages.items() if name.endswith("Proto")}, __getattr__=find)
