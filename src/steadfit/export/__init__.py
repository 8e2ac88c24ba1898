"""Models as ONNX graphs. This needs the `onnx` package."""

from steadfit.export.feed import onnx_inputs
from steadfit.export.models import to_onnx, write_onnx

__all__ = ["onnx_inputs", "to_onnx", "write_onnx"]
