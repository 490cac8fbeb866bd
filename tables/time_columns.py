"""Which columns hold the time, and which part of it, judged by their names and their cells."""

import re
from numbers import Real

import numpy as np
import pandas as pd

from .dates import is_date, read_time_of_day, split_stamp
from .numbers import is_numeric, read_number
from .sheet import Sheet, name_key, spread_sample

CALENDAR = ("year", "quarter", "month", "week", "day")
_CLOCK = ("hour", "minute", "second")
_STAMP_NAMES = {"date", "datetime", "date time", "timestamp", "time stamp", "unixtime", "datum"}
_INDEX_NAMES = {
    "time",
    "t",
    "ts",
    "ds",
    "epoch",
    "frame",
    "step",
    "tick",
    "period",
    "seconds",
    "zeit",
    "uhrzeit",
}
TIME_NAMES = frozenset({*_STAMP_NAMES, *_INDEX_NAMES, *CALENDAR, *_CLOCK})
_UNIT = re.compile(r" ?[(\[].*| (?:[mun]?s|sec|utc)$")  # as in "time (s)" and "timestamp_ms"
_EPOCH_NAME = re.compile(r"time|date|unix|epoch| at$|^column 1$")


def time_part(name: str, column: pd.Series) -> str | None:
    """What a column would give to a time: "date", "clock" (a time of day), "year", "hour"... or None."""
    if column.dtype.kind in "Mm" or isinstance(column.dtype, pd.PeriodDtype):
        return "clock" if column.dtype.kind == "m" else "date"
    cells = spread_sample(column, 9)
    if is_numeric(column):
        if _exceeds(column, 10_000):
            return "date"
    elif 2 * sum(is_date(str(cell)) for cell in cells) > len(cells):
        return "date"
    elif 2 * sum(read_time_of_day(str(cell)) is not None for cell in cells) > len(cells):
        return "clock"
    return name_key(name) if name_key(name) in CALENDAR + _CLOCK else None


def find_time(sheet: Sheet, taken: set[str]) -> tuple[str, ...]:
    """The obvious time: a date, with its time of day if that stands apart; calendar fields; or an index."""
    free = {name: column for name, column in sheet.cells.items() if name not in taken}
    keys = {name: _UNIT.sub("", name_key(name)) for name in free}
    named = [name for name in free if keys[name] in TIME_NAMES and spread_sample(free[name])]
    texts = [name for name in named + list(free) if not is_numeric(free[name])]
    parts = {name: time_part(name, free[name]) for name in named + texts}

    def named_as(*wanted: str) -> list[str]:
        return [name for name in named if parts[name] in wanted]

    dates = [name for name in texts if parts[name] == "date"]
    dates += [name for name in named_as("date") if keys[name] in _STAMP_NAMES]
    dates += [name for name in free if _EPOCH_NAME.search(keys[name]) and _is_ordered(free[name], above=3e8)]
    time_of_day = named_as("clock")[:1] or (named_as(*_CLOCK) if named_as("hour") else [])
    if dates:  # one that never changes is the date of export, if there is another
        date = max(dates, key=lambda name: bool(time_of_day) or len(set(spread_sample(free[name]))) > 1)
        return (date, *time_of_day) if all(map(_is_day, spread_sample(free[date]))) else (date,)
    if named_as("year") and named_as("month"):
        return (*named_as("year", "month", "day"), *time_of_day)
    if named_as("year") and named_as("quarter", "week"):
        return (*named_as("year"), *(named_as("week") or named_as("quarter")))
    unreadable = [name for name in texts if keys[name] in {"time", *_STAMP_NAMES}]  # taken, they raise
    return tuple([name for name in named if _is_ordered(free[name])] or unreadable)[:1]


def _exceeds(column: pd.Series, number: float) -> bool:
    return any((read_number(cell) or 0) > number for cell in spread_sample(column, 9))


def _is_day(cell: object) -> bool:
    """Whether a date has no time of day."""
    if isinstance(cell, Real):
        return float(cell).is_integer() and cell < 1e8
    return read_time_of_day(split_stamp(str(cell))[1]) == 0


def _is_ordered(column: pd.Series, above: float | None = None) -> bool:
    """Whether a column has numbers that mostly keep rising, or keep falling."""
    if not is_numeric(column) or not (above is None or _exceeds(column, above)):
        return False
    head = pd.to_numeric(column.iloc[:10_000], errors="coerce").astype(float)
    changes = np.sign(head.diff().dropna())
    return abs(changes.sum()) > 0.7 * changes.abs().sum()
