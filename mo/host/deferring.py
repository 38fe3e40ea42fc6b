"""Puts off what `import onnx` loads for 50 ms and no conversion uses: text formats, tools and a second protobuf."""

import sys
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import Any

_PACKAGE = "onnx"
_PURE_PYTHON_MESSAGES = "google.protobuf.internal.python_message"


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

    _load_on_first_use(_PURE_PYTHON_MESSAGES)
    messages = vars(import_module(f"{_PACKAGE}.onnx_pb"))
    vars(package).update({name: x for name, x in messages.items() if name.endswith("Proto")}, __getattr__=find)


def _load_on_first_use(name: str) -> None:
    if name not in sys.modules and (spec := find_spec(name)) and spec.loader:
        spec.loader = LazyLoader(spec.loader)
        module = sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(module)
        parent, _, child = name.rpartition(".")
        setattr(sys.modules[parent], child, module)
