"""Models as ONNX graphs. This needs the `onnx` package."""

from steadfit.export.models import to_onnx, write_onnx

__all__ = ["to_onnx", "write_onnx"]
