"""The ONNX writer."""

from .file import path_beside_input, write_onnx

__all__ = ["path_beside_input", "write_onnx"]
