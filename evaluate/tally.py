"""Running totals of scores, so that a backtest holds one batch of paths at a time."""

from dataclasses import dataclass

import numpy as np

from rollcast.runtime.forecast import quantile

from .scores import crps, inside

LEVELS = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95)
_QUANTILES = [0.5, *((1 - level) / 2 for level in LEVELS), *((1 + level) / 2 for level in LEVELS)]
_MEASURES = 3 + 2 * len(LEVELS)


@dataclass(frozen=True, eq=False)
class Scores:
    """Means in each target's own unit: (targets,), or (horizon, targets) if by step."""

    crps: np.ndarray
    rmse: np.ndarray  # of the paths' mean
    mae: np.ndarray  # of their median
    coverage: dict[float, np.ndarray]  # by level
    width: dict[float, np.ndarray]


class Tally:
    def __init__(self, series: int, horizon: int, targets: int) -> None:
        # The last measure of each counts the readings.
        self._by_step = np.zeros((_MEASURES + 1, horizon, targets))
        self._by_series = np.zeros((series, 2, targets))

    def add(self, samples: np.ndarray, truth: np.ndarray, series: np.ndarray) -> None:
        """samples: (batch, members, horizon, targets), NaN for no member. series: (batch,) numbers."""
        scored = ~np.isnan(truth)
        measures = np.where(scored, [*_measure_ragged(samples, truth), scored], 0.0)
        self._by_step += measures.sum(1)
        np.add.at(self._by_series, series, measures[[0, -1]].sum(2).swapaxes(0, 1))

    @property
    def counts(self) -> np.ndarray:
        """(targets,) how many readings were scored."""
        return self._by_step[-1].sum(0).astype(int)

    def overall(self) -> Scores:
        return _scores(self._by_step.sum(1))

    def by_step(self) -> Scores:
        return _scores(self._by_step)

    def by_series(self) -> np.ndarray:
        """(series, targets) CRPS."""
        return ratio(self._by_series[:, 0], self._by_series[:, 1])


def ratio(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return totals / np.where(counts > 0, counts, np.nan)


def _scores(totals: np.ndarray) -> Scores:
    means = ratio(totals[:-1], totals[-1])
    coverage, width = (dict(zip(LEVELS, part, strict=True)) for part in np.split(means[3:], 2))
    return Scores(means[0], np.sqrt(means[1]), means[2], coverage, width)


def _measure(samples: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(measures, batch, horizon, targets)"""
    median, *bounds = quantile(samples, _QUANTILES).swapaxes(0, 1)
    lower, upper = np.split(np.array(bounds), 2)
    errors = [crps(samples, truth), (samples.mean(1) - truth) ** 2, np.abs(median - truth)]
    return np.concatenate([errors, inside(lower, upper, truth), upper - lower])


def _measure_ragged(samples: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Score each reading on the members that it has. Filling in the others would bias the fair CRPS."""
    sizes = (~np.isnan(samples)).sum(1)
    if sizes.min() == samples.shape[1]:
        return _measure(samples, truth)
    ordered, measures = np.sort(np.moveaxis(samples, 1, -1)), np.full((_MEASURES, *truth.shape), np.nan)
    for size in np.unique(sizes[sizes > 0]):
        group = sizes == size
        members = ordered[group, :size, None, None]
        measures[:, group] = _measure(members, truth[group, None, None])[..., 0, 0]
    return measures
