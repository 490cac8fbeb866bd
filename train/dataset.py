"""Standardised training rows, split in time, and windows cut from them on demand."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from rollcast.runtime.layout import Layout

HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Windows:
    history: Tensor  # (batch, window, columns), NaN before the start of the series
    end: Tensor  # (batch,), ticks of the last row of the history
    ahead: Tensor  # (batch, horizon, columns), NaN past the end of the rows in use


@dataclass(frozen=True)
class Dataset:
    """All series end to end. An origin is the number of the first row that a forecast covers."""

    layout: Layout
    values: np.ndarray  # (rows, columns) float64, NaN where missing
    ticks: np.ndarray  # (rows,) int64
    starts: np.ndarray  # (series,) each series' first row
    splits: np.ndarray  # (series,) its first held-out row
    stops: np.ndarray  # (series,) the row after its last

    @property
    def fitting(self) -> list[np.ndarray]:
        """Each series' rows before its held-out part. A series that is wholly held out has none."""
        return [self.values[start:split] for start, split in zip(self.starts, self.splits, strict=True)]

    @property
    def whole(self) -> list[np.ndarray]:
        return [self.values[start:stop] for start, stop in zip(self.starts, self.stops, strict=True)]

    @cached_property
    def targets(self) -> list[int]:
        return self.layout.positions(self.layout.targets)

    @cached_property
    def known(self) -> list[int]:
        return self.layout.positions(self.layout.future)

    def origins(self, held_out: bool) -> np.ndarray:
        """The rows of one part that hold a reading and follow an earlier one of their series."""
        read = ~np.isnan(self.values[:, self.targets]).all(1)
        count, lengths = np.cumsum(read) - read, self.stops - self.starts
        follows = count > np.repeat(count[self.starts], lengths)
        late = np.arange(len(read)) >= np.repeat(self.splits, lengths)
        return np.flatnonzero(read & follows & (late == held_out))

    def windows(self, origins: np.ndarray, window: int, horizon: int, fitting: bool = False) -> Windows:
        """Cut the rows around `origins`. With `fitting`, held-out rows read as missing."""
        series = np.searchsorted(self.starts, origins, "right") - 1
        rows = origins[:, None] + np.arange(-window, horizon)
        stops = self.splits if fitting else self.stops
        values = self.values.take(rows, axis=0, mode="clip")
        values[(rows < self.starts[series, None]) | (rows >= stops[series, None])] = np.nan
        cut = torch.from_numpy(values)
        return Windows(cut[:, :window], torch.from_numpy(self.ticks[origins - 1]), cut[:, window:])


def split_rows(readings: list[np.ndarray]) -> np.ndarray:
    """How many rows of each series to fit on. `readings` marks the rows that hold a target."""
    kept = [np.flatnonzero(read) for read in readings]
    return np.array([rows[int(np.ceil(len(rows) * (1 - HELD_OUT_SHARE))) - 1] + 1 for rows in kept])
