"""Opens an exported file, with the inputs saved beside it. Each function imports only its own runtime."""

from collections.abc import Callable
from pathlib import Path

import numpy as np


def _inputs(path: str) -> dict[str, np.ndarray]:
    return dict(np.load(Path(path).with_suffix(".npz")))


def rollcast(path: str, series: int, device: str) -> Callable[[], object]:
    from rollcast.runtime import load

    model, history = load(path, device), _inputs(path)["history"][None].repeat(series, 0)
    end = np.datetime64("2016-04-01T00:00")
    return lambda: model.forecast(history, end=end, seed=0).samples


def torchscript(path: str, device: str) -> Callable[[], object]:
    import torch

    network = torch.jit.freeze(torch.jit.load(path, device))
    inputs = [torch.tensor(it, device=device) for it in _inputs(path).values()]
    return torch.no_grad()(lambda: network(*inputs).cpu().numpy())


def onnx(path: str, device: str) -> Callable[[], object]:
    import onnxruntime as ort

    options, provider = ort.SessionOptions(), f"{device.upper()}ExecutionProvider"
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    if device == "cuda":
        ort.preload_dlls()
    session = ort.InferenceSession(path, options, [provider])
    if provider not in session.get_providers():
        raise RuntimeError(f"{provider} did not start")
    inputs = _inputs(path)
    feeds = {it.name: inputs[it.name] for it in session.get_inputs()}
    return lambda: session.run(None, feeds)[0]
