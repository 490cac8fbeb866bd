"""The LSTM speed baselines, on onnxruntime with random weights. Each returns the call to time."""

import io
import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from rollcast.runtime.onnx_engine import ort

from .notebook import FEATURES, WINDOW, NotebookNetwork

_INPUTS, _UNITS, _ROWS, _STEPS, _PATHS = 8, 40, 48, 24, 100


class _HandUnrolled(nn.Module):
    """A 2 x 40 LSTM with a Gaussian head: the history once, then each step for all paths, noise passed in."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(_INPUTS, _UNITS, 2), nn.Linear(_UNITS, 2)

    def forward(self, history: Tensor, known: Tensor, noise: Tensor) -> Tensor:
        state = tuple(part.repeat_interleave(_PATHS, 1) for part in self.lstm(history)[1])
        value, known = (part.repeat_interleave(_PATHS, 1) for part in (history[-1:, :, :1], known))
        values = []
        for step in range(_STEPS):
            hidden, state = self.lstm(torch.cat([value, known[step : step + 1]], 2), state)
            mean, log_scale = self.head(hidden).split(1, 2)
            values.append(value := mean + log_scale.exp() * noise[step])
        return torch.cat(values)


def _on_onnxruntime(module: nn.Module, shapes: list[tuple[int, ...]], device: str) -> Callable[[], object]:
    random, buffer = np.random.default_rng(0), io.BytesIO()
    feeds = {f"input{k}": random.standard_normal(shape, np.float32) for k, shape in enumerate(shapes)}
    with warnings.catch_warnings(action="ignore"):
        examples = tuple(map(torch.from_numpy, feeds.values()))
        torch.onnx.export(module, examples, buffer, input_names=list(feeds), opset_version=18, dynamo=False)  # type: ignore[arg-type]
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    provider = "CPUExecutionProvider" if device == "cpu" else "CUDAExecutionProvider"
    session = ort.InferenceSession(
        buffer.getvalue(), options, [provider], disabled_optimizers=["EliminateDropout"]
    )
    return lambda: session.run(None, feeds)


def notebook_tiled(device: str = "cpu") -> Callable[[], object]:
    """The notebook's network, with its window tiled once for each path."""
    return _on_onnxruntime(NotebookNetwork(), [(WINDOW, _PATHS, FEATURES)], device)


def hand_unrolled(series: int = 1, device: str = "cpu") -> Callable[[], object]:
    shapes = [(_ROWS, series, _INPUTS), (_STEPS, series, _INPUTS - 1), (_STEPS, series * _PATHS, 1)]
    return _on_onnxruntime(_HandUnrolled(), list(shapes), device)
