"""From a history with gaps to the latent state and its uncertainty.

A complete window gives the latents by ridge regression. Probabilistic PCA of the training windows gives
the Gaussian posterior of what is missing, and the regression carries that through to the state.
"""

import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor, nn

from ..recurrence import Recurrence
from .model import Config, Model
from .runs import Runs, ages

FACTORS = 16  # of the probabilistic PCA
COMPONENTS = 256  # that the regression may use
MOST_WINDOWS = 4096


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
        self.inverse_factor = InverseFactor(self.factors)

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
        """window, seen: (batch, reach * channels), both zero where missing.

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


class Windows:
    """The training windows and their decomposition, which serve every fit of the latents."""

    def __init__(self, runs: Runs, config: Config) -> None:
        ends = torch.where(torch.from_numpy(ages(runs.lengths)) >= max(config.reach, config.order) - 1)[0]
        self.all_ends = ends
        self.ends = ends[:: -(-len(ends) // MOST_WINDOWS)]
        rows = self.ends[:, None] + torch.arange(1 - config.reach, 1)
        windows = torch.from_numpy(runs.values[:, config.channels])[rows].flatten(1)
        self.centre, self.variance = windows.mean(0), windows.var(0, correction=0)
        centred = (windows - self.centre).numpy()
        parts = randomized_svd(centred, min(COMPONENTS, *centred.shape), n_iter=2, random_state=0)
        self.left, self.singular, self.right = (torch.from_numpy(part.copy()) for part in parts)

    def regress(self, targets: Tensor, ridge: float) -> Tensor:
        gain = self.singular / (self.singular**2 + ridge * len(targets))
        return self.right.T @ (gain[:, None] * (self.left.T @ targets))

    def left_out_errors(self, targets: Tensor, ridge: float) -> Tensor:
        """The regression's errors on each stretch of windows when that stretch is left out."""
        root = self.left * self.singular * (self.singular**2 + ridge * len(targets)).rsqrt()
        errors, stretch = targets - root @ (root.T @ targets), min(64, -(-len(targets) // 4))
        pairs = zip(root.split(stretch), errors.split(stretch), strict=True)
        return torch.cat([torch.linalg.solve(torch.eye(len(r)) - r @ r.T, e) for r, e in pairs])

    def encode(self, encoder: Encoder, runs: Runs, config: Config, fitted: Tensor) -> Tensor:
        """Each row's latent as a forecast would infer it, or the fitted one where its window is not whole."""
        values, latents = torch.from_numpy(runs.values[:, config.channels]), fitted.clone()
        for ends in self.all_ends.split(1024):
            windows = values[ends[:, None] + torch.arange(1 - config.reach, 1)].flatten(1)
            latents[ends] = ((windows - self.centre) @ encoder.to_state + encoder.state_mean)[:, : config.latent]
        return latents


def fit_encoder(windows: Windows, model: Model) -> Encoder:
    config, latents, ends = model.config, model.latents().detach().cpu(), windows.ends
    encoder = Encoder(config)
    state = latents[ends]
    if config.order == 2:
        state = torch.cat([state, state - latents[ends - 1]], 1)
    recent = latents[ends[:, None] + torch.arange(1 - config.recent, 1)].flatten(1)
    encoder.state_mean, encoder.recent_mean = state.mean(0), recent.mean(0)
    state, recent = state - encoder.state_mean, recent - encoder.recent_mean

    errors = {10.0**k: windows.left_out_errors(state, 10.0**k) for k in range(-7, 2)}
    ridge = min(errors, key=lambda it: float((errors[it] / (state.std(0) + 1e-12)).abs().mean()))
    encoder.to_state, encoder.to_recent = windows.regress(state, ridge), windows.regress(recent, ridge)
    power, directions = torch.linalg.eigh(errors[ridge].T @ errors[ridge] / len(ends))
    encoder.error_root = directions * power.clamp(min=0).sqrt()

    loadings = (windows.right.T * windows.singular)[:, : encoder.factors] / len(ends) ** 0.5
    encoder.loadings[:, : loadings.shape[1]] = loadings
    encoder.centre = windows.centre
    encoder.rest = (windows.variance - loadings.square().sum(1)).clamp(min=0) + 1e-4
    return encoder
