"""What the runtime needs of a file format, and the names under which a file keeps its metadata."""

import re
from typing import Protocol

import numpy as np

from .errors import RollcastError

SPEC_KEY = "rollcast.spec"
SELFTEST_KEY = "rollcast.selftest"
MAP_KEY = "rollcast.map."  # followed by the map's name; the value is a whole model file in base64

Feeds = dict[str, np.ndarray]


class Engine(Protocol):
    metadata: dict[str, str]

    def run(self, feeds: Feeds) -> list[np.ndarray]:
        """Run the graph. Several threads may call this at once."""


def cuda_index(device: str) -> int | None:
    """The GPU that `device` names, or None for the CPU."""
    match = re.fullmatch(r"cpu|cuda(?::(\d+))?", str(device).lower())
    if not match:
        raise RollcastError(f"device must be cpu, cuda or cuda:N, not {device!r}")
    return None if match[0] == "cpu" else int(match[1] or 0)


def open_engine(content: bytes, source: object, device: str) -> Engine:
    """Open a model file. `source` is its name."""
    if content.startswith(b"PK"):
        if not str(source).lower().endswith((".pt", ".pth", ".ts")):
            raise RollcastError(
                f"{source} is a zip archive, not an ONNX model. TorchScript is code, "
                "so it is opened only under a name that ends in .pt"
            )
        from .torch_engine import TorchEngine

        return TorchEngine(content, source, device)
    from .onnx_engine import OnnxEngine

    return OnnxEngine(content, source, device)


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
