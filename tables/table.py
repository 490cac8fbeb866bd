"""A table once it is understood: series on a regular grid, and an account of how they came about."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rollcast.runtime.clock import Clock
from rollcast.runtime.layout import Layout
from rollcast.runtime.zones import find_zone

from .steps import describe_step
from .words import counted, listed


@dataclass(frozen=True, eq=False)
class Series:
    name: str  # "" if the table has no series column
    values: np.ndarray  # (rows, columns) float64, NaN where missing
    clock: Clock  # the layout's, shifted to run through this series' readings
    first: int  # the slot of its first row

    @cached_property
    def times(self) -> np.ndarray:
        """Each row's time, as `end=` takes it: naive datetime64 on the table's wall clock, or the index."""
        return self.clock.times(self.moments(np.arange(len(self.values))))

    def times_after(self, row: int, count: int) -> pd.Index:
        """The `count` times that follow a row, zoned if the table was."""
        row += len(self.values) if row < 0 else 0
        return label_moments(self.moments(row + 1 + np.arange(count)), self.clock)

    def moments(self, rows: np.ndarray | int) -> np.ndarray:
        """The clock's moments for rows, which may lie beyond either end."""
        return self.clock.starts(self.first + rows)

    def row_at(self, moment: np.ndarray | int) -> int:
        """The row that a moment labels, which may lie beyond either end."""
        return int(replace(self.clock, source=None).slots(moment)) - self.first

    def cut(self, start: int, count: int) -> np.ndarray:
        """`count` rows from `start`, NaN beyond either end."""
        rows = np.full((count, self.values.shape[1]), np.nan)
        inside = self.values[max(start, 0) : max(start + count, 0)]
        rows[max(-start, 0) :][: len(inside)] = inside
        return rows


@dataclass(frozen=True, eq=False)
class Table:
    layout: Layout
    series: list[Series]
    name: str = "the table"  # what messages call it
    notes: tuple[str, ...] = ()  # what was left out, averaged or assumed
    empty: tuple[str, ...] = ()  # the series that were left out, as they have no reading of a target

    def describe(self) -> str:
        """What was understood, in a few lines."""
        layout, clock = self.layout, self.layout.clock
        ends = np.array([it.moments(np.array([0, len(it.values) - 1])) for it in self.series])
        rows = counted(sum(len(it.values) for it in self.series), "row")
        if layout.series:
            rows += f" in {len(self.series):,} series ({layout.series})"
        time = " + ".join(layout.time) or "no time column, so evenly spaced rows"
        time += f", {clock.label(ends.min())} to {clock.label(ends.max())}"
        step = describe_step(clock)
        if clock.aggregate:
            readings = f"readings every {describe_step(clock.source)}" if clock.source else "the rows in it"
            step += f", each the {clock.aggregate} of {readings}"
        lines = {
            "time": time + (f", zone {clock.zone}" if clock.zone else ""),
            "step": step,
            "targets": listed(layout.targets),
            "past": listed(layout.past),
            "future": listed(layout.future),
            "gaps": self._describe_gaps(),
        }
        shown = [(label, text) for label, text in lines.items() if text] + [("note", it) for it in self.notes]
        return "\n".join([f"{self.name}: {rows}", *(f"  {label:<8} {text}" for label, text in shown)])

    def _describe_gaps(self) -> str:
        targets = self.layout.positions(self.layout.targets)
        missing = np.concatenate([np.isnan(it.values) for it in self.series])[:, targets]
        if not missing.any():
            return "none"
        runs = np.diff(np.flatnonzero(np.r_[True, ~missing.all(1), True])) - 1
        text = f"{counted(missing.sum(), 'target value')} missing ({missing.mean():.1%})"
        if runs.any():
            text += f"; {counted((runs > 0).sum(), 'gap')}, the longest of {counted(runs.max(), 'row')}"
        return text


def label_moments(moments: np.ndarray, clock: Clock) -> pd.Index:
    """Moments as times that are fit for output."""
    if clock.zone is None:
        return pd.Index(clock.times(moments))
    return pd.DatetimeIndex(moments.astype("datetime64[us]"), tz="UTC").tz_convert(find_zone(clock.zone))
