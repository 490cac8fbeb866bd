"""The two processes alone, as functions from points to a mean and a variance."""

import torch
from torch import Tensor

from ..recipe import Map
from .posterior import Posterior, derived


class ProcessMap(Map):
    """With `step`, the process predicts a step, and the mean adds it to the point's leading entries."""

    def __init__(
        self, posterior: Posterior, examples: Tensor, gives_targets: bool, step: bool = False
    ) -> None:
        super().__init__(examples, gives_targets)
        self.posterior = posterior
        self.base = derived(torch.eye(examples.shape[1], len(posterior.scales), dtype=torch.float64) * step)
        self.noise = derived((posterior.noise * posterior.scales[:, 0] ** 2).double())

    def forward(self, points: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        mean, variance = self.posterior.at(points)
        return mean + points @ self.base, variance + noise * self.noise
