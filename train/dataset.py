"""Standardised training rows, split in time, and windows cut from them on demand."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from rollcast.runtime.layout import Layout
from rollcast.tables import Table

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
        """Each series' rows before its held-out part."""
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

    def origins(
        self, held_out: bool | None, within: int | None = None, column: int | None = None
    ) -> np.ndarray:
        """The rows of one part (or with None, of both) that hold a reading of a target, or of `column`.

        Each follows an earlier reading of its series, by at most `within` rows.
        """
        rows = np.flatnonzero(~np.isnan(self.values[:, self.targets if column is None else [column]]).all(1))
        series = self.series_of(rows)
        chosen = (series[1:] == series[:-1]) & (np.diff(rows) <= (within or len(self.values)))
        if held_out is not None:
            chosen &= (rows >= self.splits[series])[1:] == held_out
        return rows[1:][chosen]

    def series_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts, rows, "right") - 1

    def windows(
        self,
        origins: np.ndarray,
        window: int,
        horizon: int,
        fitting: bool = False,
        columns: np.ndarray | None = None,
    ) -> Windows:
        """Cut the rows around `origins`. With `fitting`, held-out rows read as missing.

        `columns`, (origins, n) or (1, n), keeps only those columns.
        """
        series = self.series_of(origins)
        rows = origins[:, None] + np.arange(-window, horizon)
        if columns is None:
            values = self.values.take(rows, axis=0, mode="clip")
        else:
            values = self.values.take(rows[..., None] * self.values.shape[1] + columns[:, None], mode="clip")
        stops = self.splits if fitting else self.stops
        values[(rows < self.starts[series, None]) | (rows >= stops[series, None])] = np.nan
        cut = torch.from_numpy(values)
        return Windows(cut[:, :window], torch.from_numpy(self.ticks[origins - 1]), cut[:, window:])


def evenly(items: np.ndarray, count: int) -> np.ndarray:
    """At most `count` items, spread by the golden ratio so that they lock on to no season."""
    if len(items) <= count:
        return items
    return items[np.unique((np.arange(count) * 0.6180339887498949 % 1 * len(items)).astype(int))]


def gather_rows(table: Table) -> Dataset:
    """The table's series in raw units, each with the latest of its readings held out."""
    layout = table.layout
    targets = layout.positions(layout.targets)
    readings = [np.flatnonzero(~np.isnan(series.values[:, targets]).all(1)) for series in table.series]
    fitted = [
        rows[math.ceil(len(rows) * (1 - HELD_OUT_SHARE)) - 1] + 1 if len(rows) else 0 for rows in readings
    ]
    lengths = np.array([len(series.values) for series in table.series])
    starts = np.cumsum(lengths) - lengths
    values = np.ascontiguousarray(np.concatenate([series.values for series in table.series]))
    ticks = layout.clock.ticks(np.concatenate([series.times for series in table.series]))
    return Dataset(layout, values, ticks, starts, starts + fitted, starts + lengths)
