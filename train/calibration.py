"""Widens or narrows any model's paths until their 90% interval holds 90% of the held-out readings."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rollcast.evaluate.scores import covered, crps
from rollcast.runtime.forecast import quantile

from .dataset import Dataset, evenly
from .forecaster import Forecaster, make_draws

LEVEL = 0.9
_PATHS = 59  # 5% of 60 is a whole rank, so the interval's ends need no interpolation
_VALUES = 6_000_000  # drawn in all
_VALUES_PER_CALL = 300_000
_FOLDS = 4
_OPTIMISM_VARIANCE = 0.06**2  # of ln(optimism) among data sets
_STRONGEST_PULL = 0.3
_MOST_WIDENING, _MOST_OVER_USUAL = 100.0, 1.75
_PRIOR_FORECASTS = 4.0  # separate forecasts that a target needs before its own evidence counts for half


@dataclass(frozen=True)
class Validation:
    """Scores on held-out rows, each forecast calibrated without the stretch of rows that it starts in."""

    crps: list[float]  # by target, in the table's units
    coverage: float  # of the 90% interval
    forecasts: int


class _Trial(NamedTuple):
    """Uncalibrated forecasts of some rows."""

    origins: np.ndarray
    paths: Tensor  # (horizon, origins, targets, paths), behind the mean rollout
    readings: np.ndarray  # (origins, horizon, targets), in the table's units
    needed: np.ndarray  # of the same shape: the widening at which the interval would reach each


class _Usual(NamedTuple):
    """What the fitted rows suggest."""

    widening: float
    doubt: float  # the variance of ln(widening) among spells as long as the held-out one


def calibrate(forecaster: Forecaster, data: Dataset, raw: Dataset, optimism: float | None) -> Validation:
    """Set `forecaster.widening`. `raw` holds the rows of `data` in the table's units."""
    held_out = data.origins(held_out=True, within=forecaster.window)
    origins, paths, readings, needed = _try(forecaster, data, raw, held_out)
    separate, usual = len(held_out) / len(forecaster.widening), None
    if optimism is not None:
        usual = _usual(_try(forecaster, data, raw, data.origins(False, forecaster.window)).needed, optimism)

    scores, hits = [], []
    for fold in np.array_split(np.arange(len(origins)), _FOLDS):
        widening = _fit_widening(np.delete(needed, fold, 0), separate, usual)
        history = raw.windows(origins[fold], 1, 0).history
        samples = forecaster.calibrated(paths[:, fold], widening, history).permute(1, 3, 0, 2).numpy()
        scores.append(crps(samples, readings[fold]))
        hits.append(covered(samples, readings[fold], LEVEL))
    forecaster.widening[:] = _fit_widening(needed, separate, usual)
    with warnings.catch_warnings(action="ignore"):  # a target may have no held-out reading
        by_target = np.nanmean(np.concatenate(scores), (0, 1))
    return Validation(by_target.tolist(), float(np.nanmean(np.concatenate(hits))), len(origins))


def _try(forecaster: Forecaster, data: Dataset, raw: Dataset, origins: np.ndarray) -> _Trial:
    horizon, targets = forecaster.widening.shape
    origins = evenly(origins, int(np.clip(_VALUES // (_PATHS * horizon * targets), 2 * _FOLDS, 1000)))
    paths = _draw(forecaster, data, origins, horizon)
    truth, readings = (
        rows.windows(origins, 0, horizon).ahead[..., data.targets].numpy() for rows in (data, raw)
    )
    needed = _needed_widening(paths.permute(1, 3, 0, 2).numpy(), truth)
    # Where the mean rollout is under the floor and the reading is on it, any width would do.
    floor = ((forecaster.scaling.floor - forecaster.scaling.centre) / forecaster.scaling.spread)[data.targets]
    needed[(readings == 0) & (paths[..., 0] <= floor).transpose(0, 1).numpy()] = np.nan
    return _Trial(origins, paths, readings, needed)


@torch.no_grad()
def _draw(forecaster: Forecaster, data: Dataset, origins: np.ndarray, horizon: int) -> Tensor:
    sampler, parts = forecaster.sampler, []
    cost = _PATHS * horizon * len(data.targets) + sampler.window * len(data.layout.columns)
    for some in np.array_split(origins, min(len(origins), 1 + len(origins) * cost // _VALUES_PER_CALL)):
        cut = data.windows(some, sampler.window, horizon)
        draws = make_draws(
            torch.from_numpy(some), torch.arange(_PATHS), torch.tensor(horizon), torch.tensor(2)
        )
        state = torch.full((len(some), sampler.state_size), torch.nan, dtype=torch.float64)
        parts.append(sampler(cut.history, cut.end, cut.ahead[..., data.known], state, draws)[0])
    return torch.cat(parts, 1)


def _needed_widening(paths: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The least factor at which the interval reaches each reading: (origins, horizon, targets)."""
    centre = paths[:, 0]
    bounds = quantile(paths[:, 1:], [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    reach = np.where(truth < centre, centre - bounds[:, 0], bounds[:, 1] - centre)
    return np.abs(truth - centre) / np.maximum(reach, 0.1 * (bounds[:, 1] - bounds[:, 0]) + 1e-300)


def _fit_widening(needed: np.ndarray, separate: float, usual: _Usual | None) -> Tensor:
    """A smooth curve over the steps times a factor per target. `separate` counts disjoint forecasts."""
    horizon, targets = needed.shape[1:]
    edges = np.unique(np.minimum([0, 1, *(3 ** np.arange(1, 10))], horizon))  # steps 1, 2-3, 4-9, ...
    middles = np.sqrt((edges[:-1] + 1) * edges[1:])
    levels = np.array([_level_of(part) for part in np.split(needed, edges[1:-1], 1)])
    known = ~np.isnan(levels)
    if not known.any():
        return torch.ones(horizon, targets)
    curve = np.interp(np.log(np.arange(1, horizon + 1)), np.log(middles[known]), levels[known])[:, None]
    own = np.array([_level_of(needed[..., k] / curve[:, 0]) for k in range(targets)])
    widening = curve * np.nan_to_num(own, nan=1.0) ** (separate / (separate + _PRIOR_FORECASTS))
    widening *= _level_of(needed / widening)
    if usual is not None:
        widening *= _pull_towards(usual, _level_of(needed))
    # One outage or jump among the held-out rows can ask for any factor, and must not set it for good.
    most = _MOST_WIDENING if usual is None else _MOST_OVER_USUAL * max(usual.widening, 1.0)
    return torch.from_numpy(widening.clip(max=most)).float()


def _usual(needed: np.ndarray, optimism: float) -> _Usual | None:
    """The fitted rows hold about four spells. Halves of them give a steadier variance, twice as large."""
    halves = np.log([_level_of(part) for part in np.array_split(needed, 8)])
    if np.isfinite(halves).sum() < 2:
        return None
    return _Usual(optimism * _level_of(needed), float(np.nanvar(halves, ddof=1)) / 2)


def _pull_towards(usual: _Usual, level: float) -> float:
    """The held-out rows are one spell, calm or wild. The more spells differ, the less this one counts."""
    pull = np.log(usual.widening / level) * usual.doubt / (1.25 * usual.doubt + _OPTIMISM_VARIANCE)
    return float(np.exp(np.clip(pull, -_STRONGEST_PULL, _STRONGEST_PULL)))


def _level_of(needed: np.ndarray) -> float:
    """The factor that covers `LEVEL` of the readings, within bounds that keep paths apart and finite."""
    values = needed[~np.isnan(needed)]
    return (
        float(np.clip(np.quantile(values, LEVEL, method="weibull"), 0.01, _MOST_WIDENING))
        if len(values)
        else np.nan
    )
