"""The noise of a path: its shape at each step, and how draws carry over to later steps and other targets."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from .config import Config

_KNOTS = (-8.0, -1.3, -0.6, 0.0, 0.6, 1.3, 2.1)
SLOPES = len(_KNOTS) - 1  # that are learned
_TAPS = 24


class NoiseShape(nn.Module):
    """Bends a standard normal z into skewed or spiky noise of mean zero, with a slope after each knot.

    Too few readings lie past the last knot to learn from, and the steep rise to a rare spike must not carry
    on there. So its slope is the geometric mean of the three before.
    """

    knots: Tensor
    means: Tensor
    turns: Tensor
    tying: Tensor

    def __init__(self) -> None:
        super().__init__()
        knots = torch.tensor(_KNOTS)[:, None]
        means = knots * torch.special.ndtr(knots) + torch.exp(-(knots**2) / 2) / math.sqrt(2 * math.pi)
        self.register_buffer("knots", knots)
        self.register_buffer("means", means)  # of max(z, knot)
        self.register_buffer("turns", torch.eye(SLOPES + 1) - torch.ones(SLOPES).diag(1))
        self.register_buffer("tying", torch.eye(SLOPES, SLOPES + 1))
        self.tying[-3:, -1] = 1 / 3

    def forward(self, log_slopes: Tensor, z: Tensor) -> Tensor:
        """log_slopes: (..., SLOPES); z: (..., 1, paths). Returns (..., paths)."""
        slopes = torch.exp(torch.matmul(log_slopes, self.tying))
        changes = torch.matmul(slopes, self.turns).unsqueeze(-2)
        return torch.matmul(changes, torch.maximum(z, self.knots) - self.means).squeeze(-2)


class Memory(nn.Module):
    """Feeds each path's earlier draws e back: z[t] = sum(psi[k] e[t - k]) / norm[t].

    That is how a linear system's errors build up. Within the trained steps `norm` keeps z standard normal.
    After them it stays put, so the spread grows as far as psi says: not at all for white noise, and
    as the root of t for a random walk. psi is constant after `_TAPS` steps.
    """

    taps: Tensor
    norm: Tensor
    mixing: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__()
        targets, self.length = len(config.targets), min(_TAPS, config.leads)
        self.mixes = targets > 1
        self.register_buffer("taps", torch.zeros(targets, 1, 1, self.length))  # steps of psi, oldest first
        self.register_buffer("norm", torch.ones(targets, config.leads, 1, 1))
        self.register_buffer("mixing", torch.eye(targets))  # Cholesky factor of the targets' correlation

    def forward(self, draws: Tensor, steps: Tensor, leads: Tensor) -> Tensor:
        """draws: (horizon, batch, targets, paths). Returns (batch, targets, horizon, 1, paths)."""
        if self.mixes:
            draws = torch.matmul(self.mixing, draws)
        totals = nn.functional.pad(torch.cumsum(draws, 0).permute(1, 2, 0, 3), [0, 0, self.length - 1, 0])
        recent = totals[:, :, steps.unsqueeze(1) + torch.arange(self.length, device=steps.device)]
        return torch.matmul(self.taps / self.norm.index_select(1, leads), recent)

    def fit(self, scores: np.ndarray) -> None:
        """scores: (origins, targets, leads), the z that would have drawn each reading, or NaN."""
        for target in range(scores.shape[1]):
            psi = _response(scores[:, target], self.length)
            self.taps[target, 0, 0] = torch.from_numpy(np.diff(psi[: self.length], prepend=0)[::-1].copy())
            self.norm[target, :, 0, 0] = torch.from_numpy(np.sqrt(np.cumsum(psi**2)))
        pooled = np.nan_to_num(scores.transpose(0, 2, 1).reshape(-1, scores.shape[1]))
        products = pooled.T @ pooled + 1e-3 * len(pooled) * np.eye(scores.shape[1])
        size = np.sqrt(products.diagonal())
        self.mixing[:] = torch.from_numpy(np.linalg.cholesky(products / size / size[:, None]))


def _response(scores: np.ndarray, taps: int) -> np.ndarray:
    """One target's psi, such that totals over the horizon vary as they did. scores: (origins, leads)."""
    leads = scores.shape[1]
    present, scores = (~np.isnan(scores)).astype(float), np.nan_to_num(scores)
    scores = scores / np.sqrt(((scores**2).sum(0) + 1e-9) / (present.sum(0) + 1e-9))
    correlation = scores.T @ scores / (present.T @ present + 1)
    lags = np.arange(leads)
    first = np.array(
        [correlation[0, k - k // 4 : k + k // 4 + 1].mean() for k in lags]
    )  # smoother further out

    def response(lift: float) -> np.ndarray:
        """From corr(z[0], z[k]) = psi[k] / norm[k], lifted towards a random walk's."""
        psi = np.ones(leads)
        for k, value in enumerate(np.clip(first + lift / np.sqrt(lags + 1), -0.9, 0.9)[1:taps], 1):
            psi[k:] = value * np.sqrt((psi[:k] ** 2).sum() / (1 - value**2))
        return psi

    def total_variance(psi: np.ndarray) -> float:
        return float((np.convolve(np.cumsum(psi**2)[::-1] ** -0.5, psi)[:leads] ** 2).sum())

    options = map(response, np.linspace(-0.3, 0.6, 46))
    return min(options, key=lambda psi: abs(total_variance(psi) - correlation.sum()))
