"""The rollout around GPyTorch's step. With a traced step it needs PyTorch alone."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from . import PATHS

Step = Callable[[Tensor], tuple[Tensor, Tensor]]  # (paths, state) -> mean and variance, (components, paths)


def roll_out(step: Step, parts: dict[str, Tensor], history: np.ndarray | Tensor, horizon: int) -> np.ndarray:
    """(paths, horizon, columns). What the components miss of each column follows an AR(1) process."""
    axes = parts["axes"]
    recent = torch.as_tensor(history[-2:]).to(axes) - parts["centre"]
    previous, x = (recent @ axes.T)[:, None].expand(-1, PATHS, -1)
    velocity, rest, readings = x - previous, recent[1] - x @ axes, []
    for _ in range(horizon):
        mean, variance = step(torch.cat([x, velocity], 1) / parts["state_scale"])
        change = mean + variance.clamp(min=0).sqrt() * torch.randn_like(mean)
        velocity = velocity + change.T * parts["change_scale"]
        x, rest = x + velocity, parts["memory"] * rest + parts["innovation"] * torch.randn_like(rest)
        readings.append(x @ axes + rest)
    return (torch.stack(readings, 1) + parts["centre"]).cpu().numpy()


def traced(path: str, horizon: int) -> Callable[[], object]:
    saved, step = torch.load(path), torch.jit.load(Path(path).with_suffix(".traced"))
    return torch.no_grad()(lambda: roll_out(step, saved["parts"], saved["history"], horizon))
