"""Sample paths and their summaries, which are computed when asked for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .errors import RollcastError


@dataclass(frozen=True, eq=False)
class Forecast:
    """A forecast in the table's units. If the history had a batch axis, so has every result, in front."""

    samples: np.ndarray  # (samples, horizon, targets)
    latents: np.ndarray | None = None  # (samples, horizon, latent), from a model with a latent state

    @property
    def mean(self) -> np.ndarray:
        """(horizon, targets)"""
        return self.samples.mean(-3)

    @property
    def std(self) -> np.ndarray:
        """(horizon, targets)"""
        return self.samples.std(-3, ddof=int(self.samples.shape[-3] > 1))

    def quantile(self, levels: ArrayLike) -> np.ndarray:
        """(levels, horizon, targets), or (horizon, targets) for a single number."""
        return quantile(self.samples, levels)

    def interval(self, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The bounds of the central interval that holds `level` of the probability."""
        if not 0 < level < 1:
            raise RollcastError(f"level must lie between 0 and 1, such as 0.9, not {level!r}")
        bounds = self.quantile([(1 - level) / 2, (1 + level) / 2])
        return bounds[..., 0, :, :], bounds[..., 1, :, :]


def quantile(samples: np.ndarray, levels: ArrayLike) -> np.ndarray:
    """Quantiles over the paths' axis at plotting positions k / (n + 1), which make intervals unbiased.

    This is NumPy's `weibull` method. One sort is several times faster than its partitions.
    """
    wanted = np.asarray(levels)
    if wanted.dtype.kind not in "fiu" or wanted.ndim > 1 or not ((wanted >= 0) & (wanted <= 1)).all():
        raise RollcastError(f"quantile levels must be numbers from 0 to 1, not {levels!r}")
    count, ordered = samples.shape[-3], np.sort(samples, -3)
    rank = np.clip(wanted * (count + 1.0) - 1, 0, count - 1)
    below = rank.astype(int)
    low, high = ordered.take(below, -3), ordered.take(np.minimum(below + 1, count - 1), -3)
    return low + (high - low) * (rank - below)[..., None, None]
