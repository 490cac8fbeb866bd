"""Which forecasts a backtest makes."""

import math
from dataclasses import dataclass
from itertools import count

import numpy as np

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.seasons import calendar_periods
from rollcast.runtime.spec import Spec
from rollcast.tables import Series, Table

from .options import FORECASTS, BacktestOptions
from .seen import seen_rows


@dataclass(frozen=True, eq=False)
class Plan:
    candidates: list[np.ndarray]  # for each series, every row from which a forecast may start
    series: np.ndarray  # (forecasts,) the number of each one's series
    rows: np.ndarray  # (forecasts,) and its first row there
    stride: int
    in_sample: int  # how many of them cover a row that training saw


def plan_backtest(
    spec: Spec, table: Table, horizon: int, season: int | None, options: BacktestOptions
) -> Plan:
    seen = [seen_rows(spec, series) for series in table.series]
    candidates = [
        _candidates(spec, series, rows, horizon, options.start)
        for series, rows in zip(table.series, seen, strict=True)
    ]
    total = sum(map(len, candidates))
    if not total:
        raise RollcastError(_why_none(table, any(seen), options.start))
    stride = options.stride or _stride(total, [*calendar_periods(spec.clock), season or 1])
    # Series that get few forecasts each would otherwise all be tested at the same time of day.
    chosen = [
        rows[0 if options.stride else number % min(stride, len(rows) or 1) :: stride]
        for number, rows in enumerate(candidates)
    ]
    in_sample = sum(int(_overlaps(rows, horizon, it).sum()) for rows, it in zip(chosen, seen, strict=True))
    numbers = np.repeat(np.arange(len(chosen)), [len(rows) for rows in chosen])
    return Plan(candidates, numbers, np.concatenate(chosen), stride, in_sample)


def _candidates(spec: Spec, series: Series, seen: range, horizon: int, start: object) -> np.ndarray:
    """The rows that have a reading in the window before them, and one in the horizon to score."""
    read = np.r_[0, np.cumsum(~np.isnan(series.values[:, spec.positions(spec.targets)]).all(1))]
    length = len(series.values)
    rows = np.arange(length)
    usable = read[rows] > read[np.maximum(rows - spec.window, 0)]
    usable &= read[np.minimum(rows + horizon, length)] > read[rows]
    if start is not None:
        usable &= series.moments(rows) >= spec.clock.moments(start)
    else:
        warm = rows >= min(spec.window, length // 3)  # a series that training did not see needs a history
        usable &= np.where(bool(seen) & (rows >= seen.stop), True, warm & ~_overlaps(rows, horizon, seen))
    rows = rows[usable]
    whole = rows[rows + horizon <= length]  # so that all steps are scored on the same forecasts
    return whole if len(whole) else rows[:1]


def _overlaps(rows: np.ndarray, horizon: int, seen: range) -> np.ndarray:
    return bool(seen) & (rows < seen.stop) & (rows + horizon > seen.start)


def _stride(candidates: int, periods: list[int]) -> int:
    """It shares no factor with a cycle, so forecasts start at every point of each."""
    strides = count(math.ceil(candidates / FORECASTS))
    return next(stride for stride in strides if math.gcd(stride, math.prod(periods)) == 1)


def _why_none(table: Table, seen: bool, start: object) -> str:
    if start is not None:
        last = max(int(series.moments(len(series.values) - 1)) for series in table.series)
        return (
            f"{table.name} has no reading to forecast from {start} on (it ends at "
            f"{table.layout.clock.label(last)}): give an earlier --start"
        )
    if seen:
        return (
            f"training saw all the rows of {table.name} that could be scored: hold the latest back with "
            "`rollcast train --until TIME`, or give backtest `--start TIME` for in-sample scores"
        )
    return f"{table.name} is too short to backtest: a series needs a reading to forecast, and one before it"
