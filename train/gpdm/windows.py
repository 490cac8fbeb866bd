"""Fits the encoder to the training windows."""

import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from ..dataset import evenly
from .encoder import Encoder
from .model import Config
from .runs import Runs, ages

_COMPONENTS = 256  # that the regression may use
_MOST_WINDOWS = 4_096
_RIDGES = [10.0**k for k in range(-7, 2)]
_STRETCH = 64  # neighbouring windows overlap, so they are left out together


class Windows:
    """Whole windows of the runs, and their decomposition, which serves every fit of the latents."""

    def __init__(self, runs: Runs, config: Config) -> None:
        self.config, self.values = config, torch.from_numpy(runs.values[:, config.channels])
        whole = (ages(runs.lengths) >= max(config.reach, config.order) - 1).nonzero()[0]
        self.whole, self.ends = torch.from_numpy(whole), torch.from_numpy(evenly(whole, _MOST_WINDOWS))
        windows = _ending_at(self.values, self.ends, config.reach)
        self.centre, self.variance = windows.mean(0), windows.var(0, correction=0)
        centred = (windows - self.centre).numpy()
        parts = randomized_svd(centred, min(_COMPONENTS, *centred.shape), n_iter=2, random_state=0)
        self.left, self.singular, self.right = (torch.from_numpy(part.copy()) for part in parts)

    def fit_encoder(self, latents: Tensor) -> Encoder:
        config, ends, encoder = self.config, self.ends, Encoder(self.config)
        state = torch.cat([latents[ends], latents[ends] - latents[ends - 1]][: config.order], 1)
        recent = _ending_at(latents, ends, config.recent)
        encoder.state_mean, encoder.recent_mean = state.mean(0), recent.mean(0)
        state, recent = state - encoder.state_mean, recent - encoder.recent_mean

        errors = {ridge: self._left_out_errors(state, ridge) for ridge in _RIDGES}
        ridge = min(errors, key=lambda it: float((errors[it] / (state.std(0) + 1e-12)).abs().mean()))
        encoder.to_state, encoder.to_recent = self._regress(state, ridge), self._regress(recent, ridge)
        power, directions = torch.linalg.eigh(errors[ridge].T @ errors[ridge] / len(ends))
        encoder.error_root = directions * power.clamp(min=0).sqrt()

        loadings = (self.right.T * self.singular)[:, : encoder.factors] / len(ends) ** 0.5
        encoder.loadings[:, : loadings.shape[1]] = loadings
        encoder.centre = self.centre
        encoder.rest = (self.variance - loadings.square().sum(1)).clamp(min=0) + 1e-4
        return encoder

    def encoded(self, encoder: Encoder, latents: Tensor) -> Tensor:
        """Each row's latent as a forecast would infer it, or the fitted one where its window is not whole."""
        latents = latents.clone()
        for ends in self.whole.split(1024):
            windows = _ending_at(self.values, ends, self.config.reach) - self.centre
            latents[ends] = (windows @ encoder.to_state + encoder.state_mean)[:, : self.config.latent]
        return latents

    def _regress(self, targets: Tensor, ridge: float) -> Tensor:
        gain = self.singular / (self.singular**2 + ridge * len(targets))
        return self.right.T @ (gain[:, None] * (self.left.T @ targets))

    def _left_out_errors(self, targets: Tensor, ridge: float) -> Tensor:
        """The regression's errors on each stretch of windows when that stretch is left out."""
        root = self.left * self.singular * (self.singular**2 + ridge * len(targets)).rsqrt()
        errors, stretch = targets - root @ (root.T @ targets), min(_STRETCH, -(-len(targets) // 4))
        pairs = zip(root.split(stretch), errors.split(stretch), strict=True)
        return torch.cat([torch.linalg.solve(torch.eye(len(r)) - r @ r.T, e) for r, e in pairs])


def _ending_at(values: Tensor, ends: Tensor, rows: int) -> Tensor:
    return values[ends[:, None] + torch.arange(1 - rows, 1)].flatten(1)
