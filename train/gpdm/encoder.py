"""From a history with gaps to the latent state and its uncertainty.

A complete window gives the latents by ridge regression. Probabilistic PCA of the training windows gives
the Gaussian posterior of what is missing, and the regression carries that through to the state.
"""

import torch
from torch import Tensor, nn

from ..recurrence import Recurrence
from .extent import Extent
from .model import Config

FACTORS = 16  # of the probabilistic PCA


class _Elimination(nn.Module):
    """One step of Gaussian elimination on [A | I], which yields one row of [L' | L^-1], for A = L L'."""

    def forward(
        self, state: list[Tensor], inputs: list[Tensor], shared: list[Tensor]
    ) -> tuple[list[Tensor], list[Tensor]]:
        table, pick_row, pick_column = state[0], inputs[0], inputs[1]
        row, column = pick_row @ table, table @ pick_column
        pivot = torch.sqrt(pick_row @ column)
        row = row / pivot
        return [table - (column / pivot) @ row], [row]


class InverseFactor(nn.Module):
    """L^-1 of a batch of positive definite matrices, from operators that ONNX has."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.eliminate = Recurrence(_Elimination())
        eye = torch.eye(2 * size, dtype=torch.float64)
        self.pick_rows = nn.Buffer(eye[:size, None, :size].clone(), persistent=False)
        self.pick_columns = nn.Buffer(eye[:size, :, None].clone(), persistent=False)
        self.left = nn.Buffer(eye[:size].clone(), persistent=False)
        self.right = nn.Buffer(eye[size:].clone(), persistent=False)

    def forward(self, matrices: Tensor) -> Tensor:
        nothing: list[Tensor] = []
        table = matrices @ self.left + self.right
        picks = [self.pick_rows, self.pick_columns]
        rows = self.eliminate([table], picks, nothing)[1][0]
        return rows[:, :, 0].transpose(0, 1)[:, :, self.size :]


class Encoder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width, size = config.reach * len(config.channels), config.state_size
        self.factors, self.state_size = min(FACTORS, width), size
        self.extent, self.inverse_factor = Extent(len(config.channels)), InverseFactor(self.factors)

        def zeros(*shape: int) -> Tensor:
            return nn.Buffer(torch.zeros(shape, dtype=torch.float64))

        self.centre, self.rest = zeros(width), zeros(width)  # rest: the variance that the factors leave
        self.loadings = zeros(width, self.factors)
        self.to_state, self.to_recent = zeros(width, size), zeros(width, config.recent * config.latent)
        self.state_mean, self.recent_mean = zeros(size), zeros(config.recent * config.latent)
        self.error_root = zeros(size, size)
        self.prior = nn.Buffer(torch.eye(self.factors, dtype=torch.float64), persistent=False)
        self.eye = nn.Buffer(torch.eye(size, dtype=torch.float64), persistent=False)

    def forward(self, window: Tensor, seen: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """window, seen: (batch, reach * channels), with `seen` zero where a value is missing.

        Returns the latents of the recent rows, (batch, recent * latent), the state, (batch, state), and a
        root of its covariance, (batch, state, factors + 2 state).
        """
        window, unseen = (window - self.centre) * seen, 1.0 - seen
        weighted = self.loadings.t() * (seen / self.rest).unsqueeze(1)
        inverse = self.inverse_factor(weighted @ self.loadings + self.prior)
        spread = inverse.transpose(1, 2)
        factors = spread @ (inverse @ (weighted @ window.unsqueeze(2)))
        filled = window + unseen * (factors[:, :, 0] @ self.loadings.t())

        through_factors = (self.to_state.t() * unseen.unsqueeze(1)) @ self.loadings @ spread
        own = torch.sqrt((unseen * self.rest) @ (self.to_state * self.to_state)).unsqueeze(2)
        root = torch.cat([through_factors, own * self.eye, self.error_root + torch.zeros_like(own)], 2)
        return filled @ self.to_recent + self.recent_mean, filled @ self.to_state + self.state_mean, root
