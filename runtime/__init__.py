"""Load an exported model and forecast with it. An ONNX model needs only NumPy and onnxruntime."""

from typing import TYPE_CHECKING

from .errors import RollcastError as RollcastError
from .lazy import exports

if TYPE_CHECKING:
    from .forecast import Forecast as Forecast
    from .model import Model as Model
    from .model import load as load
    from .selftest import verify as verify
    from .spec import Spec as Spec
    from .stream import Step as Step
    from .stream import Stream as Stream
    from .stream import Streams as Streams

__all__, __getattr__ = exports(
    __name__,
    errors=["RollcastError"],
    forecast=["Forecast"],
    model=["Model", "load"],
    selftest=["verify"],
    spec=["Spec"],
    stream=["Step", "Stream", "Streams"],
)
