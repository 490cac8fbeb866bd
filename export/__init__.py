"""Write a checkpoint as ONNX or TorchScript, checked against PyTorch."""

from typing import TYPE_CHECKING

from rollcast.runtime.lazy import exports

if TYPE_CHECKING:
    from .exporting import Exported as Exported
    from .exporting import compare as compare
    from .exporting import export as export

__all__, __getattr__ = exports(__name__, exporting=["Exported", "compare", "export"])
