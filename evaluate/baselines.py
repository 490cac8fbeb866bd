"""What a user could do without a model, as ensembles that are scored like paths.

Each gives (origins, members, horizon, columns). A member is NaN where the readings it needs are missing.
"""

import numpy as np

from rollcast.runtime.clock import Clock
from rollcast.runtime.seasons import calendar_periods

from .origins import Origins

CYCLES = 28  # members of the seasonal ensemble
LONG_CYCLES = 8  # if a cycle is a week or more, since 28 of those reach into another season or era

_CHANGE_LAGS = np.array([1 + k + k * k // 10 for k in range(50)])  # dense at first, and back to 290 rows
_LONGEST_SEARCH = 20_000  # rows


def last_value(origins: Origins, horizon: int) -> np.ndarray:
    """The last reading, plus and minus 50 earlier changes over as many steps. The mean is that reading.

    Where the history is too short for a change over h steps, one over a single step times sqrt(h) stands in.
    """
    recent = origins.before(np.arange(1, _CHANGE_LAGS[-1] + 1))
    last = np.take_along_axis(recent, np.isnan(recent).argmin(1)[:, None], 1)[:, None]
    steps, ends = np.arange(1, horizon + 1), recent[:, _CHANGE_LAGS - 1, None]
    changes = ends - origins.before(_CHANGE_LAGS[:, None] + steps)
    if np.isnan(changes).any():
        changes = np.where(np.isnan(changes), changes[:, :, :1] * np.sqrt(steps)[:, None], changes)
        changes[:, 0] = np.nan_to_num(changes[:, 0])
    return np.concatenate([last + changes, last - changes], 1)


def seasonal(origins: Origins, horizon: int, period: int, cycles: int = CYCLES) -> np.ndarray:
    """The readings at the same point of each of the last `cycles` cycles of `period` steps."""
    return origins.before(period * np.arange(1, cycles + 1)[:, None] - np.arange(horizon) % period)


def choose_season(clock: Clock, values: np.ndarray) -> int | None:
    """The calendar's shortest cycle if `values`, (rows, columns), hold two of it, or else their own."""
    periods = calendar_periods(clock)
    return periods[0] if periods and len(values) >= 2 * periods[0] else strongest_period(values)


def season_cycles(clock: Clock, period: int) -> int:
    return LONG_CYCLES if period * (clock.seconds or 0) >= 7 * 86_400 else CYCLES


def strongest_period(values: np.ndarray) -> int | None:
    """The lag at which the columns' mean autocorrelation has recovered most from a dip, if it clearly has."""
    recent = values[-_LONGEST_SEARCH:]
    present = ~np.isnan(recent)
    centred = np.nan_to_num(recent - np.nansum(recent, 0) / np.maximum(present.sum(0), 1))
    varying = centred[:, centred.std(0) > 0]
    if len(recent) < 8 or not varying.size:
        return None
    power = (np.abs(np.fft.rfft(varying / varying.std(0), 2 * len(recent), 0)) ** 2).mean(1)
    correlation = np.fft.irfft(power)[: len(recent) * 2 // 3] / len(recent)
    recovery = np.minimum(correlation - np.minimum.accumulate(correlation), correlation)
    return int(recovery.argmax()) if recovery.max() > 0.3 else None
