"""A model optimizer for ONNX: exact shapes, smaller models and OpenVINO IR."""

__version__ = "0.1.0"
