"""The accuracy tasks on sensor logs: their rows, their forecasts and their scores."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rollcast.evaluate.scores import covered, crps
from rollcast.runtime.forecast import quantile
from rollcast.tables import Series, TableOptions, read_table

DATA = Path(os.environ.get("ROLLCAST_DATA", "data"))


def mean_crps(samples: np.ndarray, truth: np.ndarray) -> float:
    return float(np.nanmean(crps(samples, truth)))


def probts_crps(samples: np.ndarray, truth: np.ndarray) -> float:
    """ProbTS's measure: twice the pinball loss at 19 levels, over each forecast's sum of |y|."""
    levels = np.arange(1, 20) / 20
    errors = truth[:, None] - quantile(samples, levels)
    pinball = errors * (levels[:, None, None] - (errors < 0))
    return float((2 * pinball.mean(1).sum((1, 2)) / np.abs(truth).sum((1, 2))).mean())


@dataclass(frozen=True)
class Task:
    file: str
    table: dict[str, Any]  # options that describe the table
    horizon: int
    training_rows: int
    origins: range  # the first row of each forecast
    season: int  # steps in a day
    log: bool = False  # if so, scores are on the logarithm too
    window: int | None = None
    measure: Callable[[np.ndarray, np.ndarray], float] = field(default=mean_crps)

    @property
    def path(self) -> Path:
        return DATA / self.file

    @cached_property
    def series(self) -> Series:
        source: Any = self.path
        if step := self.table.get("resample"):  # the protocol also scores the last bin, which is unfinished
            frame = pd.read_csv(self.path, index_col=self.table["time"], parse_dates=True)
            source = frame.resample(step).mean().reset_index()
        return read_table(source, TableOptions(**self.table)).series[0]

    @property
    def times(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.series.times)

    @cached_property
    def rows(self) -> np.ndarray:
        """The origins that have a reading in the day before them."""
        values = self.series.values
        return np.array([row for row in self.origins if np.isfinite(values[row - self.season : row]).any()])

    def cut(self, start: int, count: int) -> np.ndarray:
        """`count` rows from `start`, relative to each origin: (forecasts, count, columns)."""
        return np.stack([self.series.cut(row + start, count) for row in self.rows])

    def score(self, samples: np.ndarray) -> dict[str, float]:
        """samples: (forecasts, paths, horizon, columns), in the table's units."""
        truth = self.cut(0, self.horizon)
        totals = covered(samples.sum(2, keepdims=True), truth.sum(1, keepdims=True), 0.9)
        if self.log:  # one Wh stands in for a path at zero
            samples, truth = np.log(np.maximum(samples, 1)), np.log(truth)
        return {
            "crps": self.measure(samples, truth),
            "coverage": float(np.nanmean(covered(samples, truth, 0.9))),
            "total_coverage": float(np.nanmean(totals)),
        }


_ENERGY = "energydata_complete.csv.gz", {"time": "date", "target": "Appliances", "resample": "1h"}
_AIR = {"time": ("Date", "Time"), "target": "CO(GT)", "missing": -200}

TASKS = {
    "appliances-1h": Task(*_ENERGY, 1, 2303, range(2313, 3290), 24, log=True),
    "appliances-24h": Task(*_ENERGY, 24, 2303, range(2313, 3266, 5), 24, log=True),
    "etth1-96": Task("ETTh1.csv", {}, 96, 11520, range(11520, 14304, 96), 24, window=96, measure=probts_crps),
    # Like Appliances, these two train on the first 70% of their rows.
    "taxi-48": Task("nab_nyc_taxi.csv", {}, 48, 7224, range(7224, 10273, 11), 48),
    "air-24": Task("AirQualityUCI.csv", _AIR, 24, 6550, range(6550, 9334, 7), 24),
}
