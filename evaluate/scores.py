"""Scores of sample paths against what happened, one for each step and target.

samples: (..., paths, horizon, targets). truth: (..., horizon, targets). A score is NaN where the truth is.
"""

import numpy as np

from rollcast.runtime.forecast import Forecast


def crps(samples: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The fair ensemble CRPS, mean|s - y| - sum|s_i - s_j| / (2n(n - 1)). One path gives its absolute error.

    With the paths in order, the sum over pairs is 2 sum((2k - n - 1) s_k), for k from 1 to n.
    """
    errors = samples - np.expand_dims(truth, -3)  # also keeps the precision of readings far from zero
    errors.sort(-3)
    count = errors.shape[-3]
    weights = np.arange(1 - count, count, 2) / max(count * (count - 1), 1)
    return np.abs(errors).mean(-3) - np.einsum("k,...kht->...ht", weights, errors)


def covered(samples: np.ndarray, truth: np.ndarray, level: float) -> np.ndarray:
    """1.0 where the central interval at `level` holds the truth, and 0.0 where it does not."""
    return inside(*Forecast(samples).interval(level), truth)


def inside(lower: np.ndarray, upper: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """1.0 where the truth lies between the bounds or on one, and 0.0 where it does not."""
    return np.where(np.isnan(truth), np.nan, (lower <= truth) & (truth <= upper))
