"""The runtimes that check a model, imported with their telemetry off. A conversion needs neither."""

import importlib
import os
import sys
from typing import Any

from .errors import Error


def import_onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return _imported("onnxruntime")


def import_openvino() -> Any:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    return _imported("openvino")


def _imported(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        hint = "Install the extra that has it: pip install 'model-optimizer[verify]'"
        raise Error(f"this needs the package {name}: {error}", hint=hint) from None
