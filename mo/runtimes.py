"""The runtimes that check a model, imported with their telemetry off. A conversion needs neither."""

import importlib
import os
import sys
from typing import Any


def import_onnxruntime() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    return importlib.import_module("onnxruntime")


def import_openvino() -> Any:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    return importlib.import_module("openvino")
