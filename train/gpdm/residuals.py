"""What the latents leave unexplained, as a process in time.

Real residuals persist: a walker holds an arm a little lower for a whole walk. Each target's residual is a
sum of autoregressions with fixed decay times, from white noise to a constant. The recent residuals give
each term's present value, so paths start at the sensor, and each path's noise runs through the same terms.
"""

import numpy as np
import torch
from scipy.optimize import lsq_linear
from torch import Tensor, nn

from .model import Config

DECAY_TIMES = np.array([0.05, 2.0, 8.0, 32.0, 256.0, np.inf])  # in steps
DECAYS = np.exp(-1 / DECAY_TIMES)
NOISE_FACTORS = 8  # independent draws a step; more targets than this share them


class Residuals(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        targets, recent, self.terms = len(config.targets), config.recent, len(DECAYS)
        self.factors = min(NOISE_FACTORS, targets)
        self.gains = nn.Buffer(torch.zeros(targets, recent, self.terms, dtype=torch.float64))
        self.variogram = nn.Buffer(torch.zeros(targets, recent, dtype=torch.float64))
        self.variance = nn.Buffer(torch.zeros(targets, dtype=torch.float64))
        self.mixing = nn.Buffer(torch.zeros(targets, (self.terms - 1) * self.factors))

        def constant(values: np.ndarray) -> Tensor:
            return nn.Buffer(torch.from_numpy(values), persistent=False)

        rows = np.arange(recent)
        self.nearness = constant((np.abs(rows[:, None] - rows) + 0.01) ** -4.0)
        self.later = constant((rows[:, None] >= rows).astype(np.float64))
        self.rates = constant(-1 / DECAY_TIMES[:, None])
        self.noise_decays = constant(DECAYS[:-1, None].repeat(self.factors, 0).astype(np.float32))

    def forward(self, residuals: Tensor, seen: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
        """residuals, seen: (batch, targets, recent), both zero where missing.

        Returns the expected residuals, (batch, targets, horizon), and a variance, (batch, targets), that is
        zero unless the last readings are missing or unlike any in training.
        """
        filled = (residuals @ self.nearness) / (seen @ self.nearness + 1e-12)
        decay = torch.exp((self.rates * (steps + 1).double()).clamp(min=-40.0))
        expected = (filled.unsqueeze(2) @ self.gains)[:, :, 0] @ decay
        stale = (1.0 - seen @ self.later).clamp(min=0.0)
        strange = ((filled * filled).mean(2) - 9.0 * self.variance).clamp(min=0.0)
        return expected, (stale * self.variogram).sum(2) + strange


def fit_residuals(residuals: np.ndarray, ages: np.ndarray, config: Config) -> Residuals:
    """residuals: (rows, targets), NaN where missing; ages: each row's place in its run."""
    module, recent = Residuals(config), config.recent
    powers = _term_variances(residuals, ages, recent + config.horizon)
    rows = np.arange(recent)
    covariance = np.einsum("tj,abj->tab", powers, DECAYS ** np.abs(rows[:, None] - rows)[..., None])
    gains = np.linalg.solve(covariance, powers[:, None] * DECAYS ** rows[::-1, None])
    variogram = 2 * powers @ (1 - DECAYS[:, None] ** np.arange(recent + 1))

    # One innovation moves each term by its gain on the last row, and the residual by their sum.
    predictor = gains @ DECAYS
    one_step = powers.sum(1) - np.einsum("ta,ta->t", predictor, powers @ DECAYS[:, None] ** (recent - rows))
    response = gains[:, -1, :-1].copy()
    response[:, 0] += gains[:, -1, -1]
    loadings = _loadings(residuals, ages, predictor, module.factors) * np.sqrt(one_step.clip(0))[:, None]

    module.gains.copy_(torch.from_numpy(gains))
    module.variance.copy_(torch.from_numpy(powers.sum(1)))
    module.variogram.copy_(torch.from_numpy(np.diff(variogram)).flip(1))
    module.mixing.copy_(torch.from_numpy(response[:, :, None] * loadings[:, None]).flatten(1))
    return module


def _term_variances(residuals: np.ndarray, ages: np.ndarray, longest: int) -> np.ndarray:
    """Each term's variance, (targets, terms), from the variogram. The constant takes what is left."""
    lags = np.unique(np.geomspace(1, max(1, min(longest, ages.max() // 2)), 16).round().astype(int))
    changes = ((residuals[lag:] - residuals[:-lag])[ages[lag:] >= lag] for lag in lags)
    observed = np.stack([_mean_square(change) / 2 for change in changes], 1) + 1e-14
    shapes = 1 - DECAYS[:-1] ** lags[:, None]
    powers = np.array([_fit_variogram(shapes, row) for row in observed])
    powers = np.column_stack([powers, (_mean_square(residuals) - powers.sum(1)).clip(0)])
    powers[:, 0] += 1e-3 * observed[:, 0] + 1e-12 * powers.sum(1)
    return powers


def _fit_variogram(shapes: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Weights of the shapes, none negative, with the least relative error."""
    relative = shapes * (observed.min() / observed)[:, None]
    return observed.min() * lsq_linear(relative, np.ones(len(observed)), (0, np.inf), "bvls").x.clip(0)


def _mean_square(values: np.ndarray) -> np.ndarray:
    return np.nansum(values**2, 0) / np.maximum(np.isfinite(values).sum(0), 1)


def _loadings(residuals: np.ndarray, ages: np.ndarray, predictor: np.ndarray, factors: int) -> np.ndarray:
    """Rows of unit length whose products are close to the correlations of the targets' innovations."""
    recent, filled = predictor.shape[1], np.nan_to_num(residuals)
    rows = np.flatnonzero(ages >= min(recent, ages.max()))
    innovations = filled[rows] - sum(predictor[:, k] * filled[rows - recent + k] for k in range(recent))
    return correlation_root(innovations, factors)


def correlation_root(samples: np.ndarray, rank: int) -> np.ndarray:
    """(columns, rank), with rows of unit length."""
    scaled = samples / np.sqrt(_mean_square(samples) + 1e-30)
    power, directions = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    root = directions[:, ::-1][:, :rank] * np.sqrt(power[::-1][:rank].clip(0)) + 1e-9
    return root / np.linalg.norm(root, axis=1, keepdims=True)
