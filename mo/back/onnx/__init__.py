"""The ONNX writer."""

from .file import write_onnx

__all__ = ["write_onnx"]
