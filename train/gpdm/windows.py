"""Fits the encoder to the training windows."""

import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from ..dataset import evenly
from .encoder import FACTORS, Encoder
from .model import Config
from .runs import Runs, ages

_COMPONENTS = 256  # that the regression may use
_MOST_WINDOWS = 4_096
_OFFSET_VARIANCE = 5.0  # of a channel's error that lasts through a window, against that of a single row
_RIDGES = [10 ** (k / 2) for k in range(-16, 4)]
_STRETCH = 64  # neighbouring windows overlap, so they are left out together
# Fitted latents share the readings' noise, so the ridge that reproduces them best is too weak to forecast
# from. It is raised by up to so many steps, while its error stays within this factor of the least.
_EXTRA_STEPS, _EXTRA_ERROR = 3, 1.4


class Windows:
    """Whole windows of the runs, and their principal components, which serve every fit of the latents."""

    def __init__(self, runs: Runs, config: Config) -> None:
        self.config, self.values = config, torch.from_numpy(runs.values[:, config.channels])
        self.ages = torch.from_numpy(ages(runs.lengths))
        self.whole = torch.where(self.ages >= max(config.reach, config.order) - 1)[0]
        self.ends = torch.from_numpy(evenly(self.whole.numpy(), _MOST_WINDOWS))
        windows = _ending_at(self.values, self.ends, config.reach)
        self.centre = windows.mean(0)
        self.centred = windows - self.centre
        _, singular, right = _decompose(self.centred, FACTORS)
        self.loadings = right.T * singular / len(windows) ** 0.5

    def fit_encoder(self, latents: Tensor, scales: Tensor) -> Encoder:
        """scales: (channels,), those of the observation process, which tell how noisy each channel is."""
        config, ends, encoder = self.config, self.ends, Encoder(self.config)
        state = torch.cat([latents[ends], latents[ends] - latents[ends - 1]][: config.order], 1)
        recent = _ending_at(latents, ends, config.recent)
        encoder.state_mean, encoder.recent_mean = state.mean(0), recent.mean(0)
        state, recent = state - encoder.state_mean, recent - encoder.recent_mean

        regression = _Regression(self.centred, scales)
        ridge, errors = regression.choose_ridge(state)
        encoder.to_state, encoder.to_recent = (regression.weights(it, ridge) for it in (state, recent))
        power, directions = torch.linalg.eigh(errors.T @ errors / len(ends))
        encoder.error_root = directions * power.clamp(min=0).sqrt()

        levels = (self.centred + self.centre).unflatten(1, (config.reach, -1)).mean(1)
        encoder.extent.fit(self.values, levels)
        encoder.centre = self.centre
        encoder.loadings[:, : self.loadings.shape[1]] = self.loadings
        encoder.rest = (self.centred.square().mean(0) - self.loadings.square().sum(1)).clamp(min=0) + 1e-4
        return encoder

    @torch.no_grad()
    def encoded(self, encoder: Encoder, fitted: Tensor | None = None) -> Tensor:
        """Each row's latent as a forecast would infer it. `fitted` serves where the window is not whole."""
        reach, latent = self.config.reach, self.config.latent
        latents = self.values.new_zeros(len(self.values), latent) if fitted is None else fitted.clone()
        for ends in self.whole.split(1024):
            windows = _ending_at(self.values, ends, reach) - encoder.centre
            latents[ends] = (windows @ encoder.to_state + encoder.state_mean)[:, :latent]
        if fitted is None:
            for ends in torch.where(self.ages < max(reach, self.config.order) - 1)[0].split(128):
                seen = torch.arange(reach - 1, -1, -1) <= self.ages[ends, None]
                seen = seen.repeat_interleave(self.values.shape[1], 1).double()
                latents[ends] = encoder(_ending_at(self.values, ends, reach), seen)[1][:, :latent]
        return latents


class _Regression:
    """Ridge regression on windows, whose penalty is what noise in the readings would cost.

    That noise is greater in some channels, and mostly an offset that lasts through the window: a new series
    sits a little apart from the training ones, and that must not pass for another state.
    """

    def __init__(self, windows: Tensor, scales: Tensor) -> None:
        rows = len(windows.T) // len(scales)
        power, directions = torch.linalg.eigh(torch.eye(rows).to(windows) + _OFFSET_VARIANCE)
        in_time = directions * power.rsqrt() @ directions.T
        noise = torch.where(scales > 0, scales / scales[scales > 0].mean(), 1.0).clamp(min=0.05) ** 2

        def whitened(values: Tensor) -> Tensor:
            return (in_time @ values.unflatten(1, (rows, -1)) / noise).flatten(1)

        self.left, self.singular, right = _decompose(whitened(windows), _COMPONENTS)
        self.right = whitened(right)

    def weights(self, targets: Tensor, ridge: float) -> Tensor:
        gain = self.singular / (self.singular**2 + ridge * len(targets))
        return self.right.T @ (gain[:, None] * (self.left.T @ targets))

    def choose_ridge(self, targets: Tensor) -> tuple[float, Tensor]:
        """The ridge, and its errors on each stretch of windows when that stretch is left out."""
        errors = [self._left_out_errors(targets, ridge) for ridge in _RIDGES]
        sizes = torch.stack([(it / (targets.std(0) + 1e-12)).abs().mean() for it in errors])
        best = int(sizes.argmin())
        best += int((sizes[best + 1 : best + 1 + _EXTRA_STEPS] <= _EXTRA_ERROR * sizes[best]).sum())
        return _RIDGES[best], errors[best]

    def _left_out_errors(self, targets: Tensor, ridge: float) -> Tensor:
        root = self.left * self.singular * (self.singular**2 + ridge * len(targets)).rsqrt()
        errors, stretch = targets - root @ (root.T @ targets), min(_STRETCH, -(-len(targets) // 4))
        pairs = zip(root.split(stretch), errors.split(stretch), strict=True)
        return torch.cat([torch.linalg.solve(torch.eye(len(r)) - r @ r.T, e) for r, e in pairs])


def _decompose(matrix: Tensor, most: int) -> tuple[Tensor, ...]:
    """The leading left vectors, singular values and right vectors."""
    parts = randomized_svd(matrix.numpy(), min(most, *matrix.shape), n_iter=2, random_state=0)
    return tuple(torch.from_numpy(part.copy()) for part in parts)


def _ending_at(values: Tensor, ends: Tensor, rows: int) -> Tensor:
    return values[ends[:, None] + torch.arange(1 - rows, 1)].flatten(1)
