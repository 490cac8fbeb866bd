"""A sheet's rows as series, times and numbers, in order."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rollcast.runtime.clock import Clock
from rollcast.runtime.zones import find_zone

from .numbers import parse_numbers, read_number
from .parts import FOOTER_ROWS, series_names
from .sheet import Sheet
from .times import Times, parse_times
from .words import counted
from .zones import localize

_SAMPLED_SPACES = 200_000  # between readings, from which the step is judged


@dataclass(frozen=True)
class Readings:
    """Rows sorted by series, then by time."""

    names: list[str]
    series: np.ndarray  # (rows,) which name
    moments: np.ndarray  # (rows,)
    values: np.ndarray  # (rows, columns)
    rows: np.ndarray  # (rows,) where each stood in the sheet

    def take(self, which: np.ndarray) -> "Readings":
        if which.dtype == bool and which.all():
            return self
        return Readings(
            self.names, *(it[which] for it in (self.series, self.moments, self.values, self.rows))
        )

    @cached_property
    def firsts(self) -> np.ndarray:
        """The first row of each series."""
        return run_starts(self.series)

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """The moments of pairs of readings that follow each other, from stretches all along the table."""
        rows = np.flatnonzero((np.diff(self.series) == 0) & (np.diff(self.moments) > 0))
        rows = rows[np.arange(len(rows)) // 10_000 % (len(rows) // _SAMPLED_SPACES + 1) == 0]
        return self.moments[rows], self.moments[rows + 1]

    @cached_property
    def clashing_share(self) -> float:
        """The share of rows that repeat the time of another with other values."""
        rows = np.flatnonzero((np.diff(self.series) == 0) & (np.diff(self.moments) == 0))
        return (np.abs(self.values[rows] - self.values[rows + 1]) > 0).any(1).sum() / len(self.rows)


def run_starts(*keys: np.ndarray) -> np.ndarray:
    """The rows at which any key changes."""
    return np.flatnonzero(np.r_[True, np.logical_or.reduce([key[1:] != key[:-1] for key in keys])])


def order_rows(
    sheet: Sheet, time: tuple[str, ...], series: str | None, like: Clock | None = None
) -> tuple[Readings, Times]:
    """Put the sheet's rows in order, less those that are no readings. The values are yet to be read."""
    times = parse_times(sheet, time, like) if time else None
    if times is not None:
        _drop_untimed(sheet, times.valid, time)
    elif series is not None:
        sheet.cells = sheet.cells.dropna(how="all")
    names, codes = _read_series(sheet, series)
    if times is None:
        moments = pd.Series(codes).groupby(codes).cumcount().to_numpy()
        times = Times(moments, np.ones(len(codes), bool), Clock())
    else:
        moments = times.ticks[times.valid]
    if times.clock.dated:
        model_zone, zone = like and like.zone, sheet.options.zone
        if zone is not None:
            find_zone(zone)
        if times.clock.zone is None and (wall := zone or model_zone):
            moments = localize(moments, codes, wall)
        times = replace(times, clock=replace(times.clock, zone=model_zone or zone or times.clock.zone))
    readings = Readings(names, codes, moments, np.empty((len(codes), 0)), sheet.cells.index.to_numpy())
    ahead = np.diff(codes)
    if not ((ahead > 0) | ((ahead == 0) & (np.diff(moments) >= 0))).all():
        readings = readings.take(np.lexsort((moments, codes.astype(np.min_scalar_type(len(names))))))
    return readings, times


def with_values(readings: Readings, sheet: Sheet, columns: list[str], missing: tuple[float, ...]) -> Readings:
    """Read the columns' numbers, in the rows that `readings` has kept."""
    if len(readings.rows) < len(sheet.cells):
        sheet.cells = sheet.cells.loc[np.sort(readings.rows)]
    values = np.empty((len(columns), len(readings.rows)))
    for row, name in zip(values, columns, strict=True):
        row[:] = parse_numbers(sheet, name, missing)
    in_order = (np.diff(readings.rows) > 0).all()
    return replace(
        readings, values=values.T if in_order else values.T[sheet.cells.index.get_indexer(readings.rows)]
    )


def _read_series(sheet: Sheet, column: str | None) -> tuple[list[str], np.ndarray]:
    """The names in order, and each row's number among them."""
    if column is None:
        return [""], np.zeros(len(sheet.cells), np.int64)
    names = series_names(sheet, column)
    sheet.refuse(np.asarray(names == ""), column, "names no series: fill it in")
    return list(names.categories), names.codes.astype(np.int64)


def _drop_untimed(sheet: Sheet, valid: np.ndarray, time: tuple[str, ...]) -> None:
    """Empty rows, remarks and the totals under a table have no time. A reading without one is an error."""
    if valid.all():
        return
    untimed = sheet.cells[~valid].dropna(how="all")
    last = sheet.cells.index[valid][-1] if valid.any() else None
    totals = 0
    for row, stamp, cells in zip(
        untimed.index,
        untimed[list(time)].itertuples(index=False),
        untimed.drop(columns=list(time)).to_numpy(),
        strict=True,
    ):
        numbers = any(pd.notna(read_number(cell, mark)) for cell in cells for mark in ".,")
        text = " ".join(str(cell) for cell in stamp if not pd.isna(cell))
        totals += numbers
        if last is None or (numbers and (row < last or totals > FOOTER_ROWS or re.search(r"\d", text))):
            problem = f"{text[:60]!r} is not a time" if text else "the time is missing"
            raise sheet.error(
                f"{problem}: write it like 2016-01-11 17:00, or name the time with --time",
                row,
                " + ".join(time),
            )
    if last is None:
        raise sheet.error("there are no rows of data")
    if len(untimed):
        sheet.notes.append(
            f"{counted(len(untimed), 'row')} without a time left out, from {sheet.place(untimed.index[0])}"
        )
    sheet.cells = sheet.cells[valid]
