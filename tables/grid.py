"""Readings in any order, with repeats, jitter and gaps, laid out on a clock's grid."""

from dataclasses import replace

import numpy as np

from rollcast.runtime.clock import Clock
from rollcast.runtime.layout import Layout
from rollcast.runtime.limits import MAX_VALUES

from .readings import Readings, run_starts
from .sheet import Sheet
from .steps import describe_step
from .table import Series
from .words import counted, listed

MAX_EMPTY_ROWS = 100_000  # that gaps may add to a table,
MAX_EMPTY_PER_ROW = 20  # and as many more for each row that it has


def lay_out(readings: Readings, layout: Layout, sheet: Sheet) -> list[Series]:
    """One row for every step from each series' first reading to its last."""
    clock = layout.clock
    clocks, readings = _align(readings, clock)
    if clock.source or not clock.aggregate:
        count = len(readings.rows)
        readings = _merge(readings, readings.moments, Clock())
        if repeats := count - len(readings.rows):
            sheet.notes.append(f"{counted(repeats, 'row')} repeated a time, and repeats were averaged")
    if clock.aggregate:
        readings = _gather(readings, clocks, layout, sheet)
    return _spread(readings, clocks, layout, sheet)


def _align(readings: Readings, clock: Clock) -> tuple[dict[int, Clock], Readings]:
    """Move the readings onto the grid that they keep to, which each series may start at its own time."""
    clocks = dict.fromkeys(readings.series[readings.firsts].tolist(), clock)
    fine = clock.source if clock.aggregate else clock
    if fine is None:
        return clocks, readings
    moments, stops = readings.moments.copy(), np.r_[readings.firsts[1:], len(readings.rows)]
    astray = np.logical_or.reduceat(fine.positions(moments) % fine.width != 0, readings.firsts)
    for first, stop in zip(readings.firsts[astray], stops[astray], strict=True):
        own = fine.through(moments[first:stop])
        moments[first:stop] = own.starts(_follow(moments[first:stop], own))
        clocks[readings.series[first]] = replace(clock, source=own) if clock.aggregate else own
    return clocks, replace(readings, moments=moments)


def _follow(moments: np.ndarray, clock: Clock) -> np.ndarray:
    """The nearest slots, except that a reading about halfway keeps its distance from the one before.

    So a logger that drifts, or restarts half a step off, does not flip between gaps and repeats.
    """
    slots = clock.slots(moments)
    offsets = (clock.positions(moments) - slots * clock.width) / clock.width
    halfway = np.abs(offsets) > 0.35
    if not halfway.any():
        return slots
    flips = np.cumsum(np.rint(np.diff(offsets, prepend=offsets[0]))).astype(np.int64)
    last_clear = np.maximum.accumulate(np.where(halfway, 0, np.arange(len(slots))))
    return slots + flips - flips[last_clear]


def _merge(readings: Readings, slots: np.ndarray, clock: Clock) -> Readings:
    """Combine the rows of a series that share a slot. The first of them gives the time."""
    starts = run_starts(readings.series, slots)
    if len(starts) == len(slots) and clock.aggregate != "sum":
        return readings
    present = ~np.isnan(readings.values)
    totals = np.add.reduceat(np.where(present, readings.values, 0.0), starts)
    counts = np.add.reduceat(present, starts, dtype=np.int64)
    return replace(readings.take(starts), values=clock.combine(totals, counts, slots[starts]))


def _gather(readings: Readings, clocks: dict[int, Clock], layout: Layout, sheet: Sheet) -> Readings:
    """Fill the bins. In each series' last one, only known-ahead values count unless it is finished."""
    clock, present = layout.clock, ~np.isnan(readings.values)
    slots = clock.positions(readings.moments) // clock.width
    observed = ~np.isin(layout.columns, layout.future)
    arrived = present[:, observed].any(1) if layout.future else True  # else the row just gives the future
    lasts = np.maximum.reduceat(np.where(arrived, np.arange(len(slots)), -1), readings.firsts)
    unfinished = [
        last
        for last in lasts[lasts >= 0]
        if not clocks[readings.series[last]].finishes(readings.moments[last])
    ]
    bins = _merge(readings, slots, clock)
    values = bins.values.copy()
    values[np.ix_(run_starts(readings.series, slots).searchsorted(unfinished, "right") - 1, observed)] = (
        np.nan
    )
    if unfinished:
        sheet.notes.append("the last bin is not finished, so it is no reading yet")
    return replace(bins, values=values)


def _spread(readings: Readings, clocks: dict[int, Clock], layout: Layout, sheet: Sheet) -> list[Series]:
    """Open the gaps. Empty rows at either end of a series are left off."""
    filled = ~np.isnan(readings.values).all(1)
    if not filled.any():
        raise sheet.error(f"there is no complete reading of {listed(layout.columns)}")
    clock, events = layout.clock, layout.clock.aggregate == "sum" and layout.clock.source is None
    readings = readings if events else readings.take(filled)
    firsts = readings.firsts
    own = [clocks[series] for series in readings.series[firsts].tolist()]
    lengths = np.diff(np.r_[firsts, len(readings.rows)])
    shifts = np.repeat([it.origin - clock.origin for it in own], lengths)
    positions = clock.positions(readings.moments) - shifts
    slots = (positions + (0 if clock.aggregate else clock.width // 2)) // clock.width
    strides = np.diff(slots, prepend=0)
    strides[firsts] = 1
    empty = strides.sum(dtype=float) - len(slots)
    if empty > min(MAX_EMPTY_ROWS + MAX_EMPTY_PER_ROW * len(slots), MAX_VALUES / len(layout.columns)):
        row = strides.argmax()
        raise sheet.error(
            f"the time jumps from {clock.label(readings.moments[row - 1])} to "
            f"{clock.label(readings.moments[row])}, and gaps would add {empty:,.0f} empty rows of "
            f"{describe_step(clock)}: correct the time, or use a longer step with --resample",
            readings.rows[row - 1 if row - 1 in firsts else row],
        )
    places, values = np.cumsum(strides) - 1, np.ascontiguousarray(readings.values)
    if empty:
        values = np.full((places[-1] + 1, len(layout.columns)), np.nan)
        if events:  # a bin without events adds up to nothing
            values[:, layout.positions(layout.targets)] = 0.0
        values[places] = readings.values
    parts = zip(
        readings.series[firsts], np.split(values, places[firsts[1:]]), own, slots[firsts], strict=True
    )
    return [Series(readings.names[series], rows, it, int(first)) for series, rows, it, first in parts]
