"""What each column is for: found from its name and its cells, where the options do not say."""

import re
from itertools import combinations, islice

import numpy as np
import pandas as pd

from .dates import is_date, read_time_of_day, split_stamp
from .numbers import is_numeric, read_number
from .options import TableOptions
from .sheet import Sheet, name_key, spread_sample

CALENDAR = ("year", "quarter", "month", "week", "day")
_PARTS = (*CALENDAR, "hour", "minute", "second")
_STAMP_NAMES = {"date", "datetime", "date time", "timestamp", "time stamp", "unix time", "unixtime", "datum"}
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
    *_PARTS,
}
TIME_NAMES = frozenset(_STAMP_NAMES | _INDEX_NAMES)


def time_part(name: str, column: pd.Series) -> str | None:
    """What a column would give to a time: "date", "clock" (a time of day), "year", "hour"... or None."""
    if column.dtype.kind in "Mm" or isinstance(column.dtype, pd.PeriodDtype):
        return "clock" if column.dtype.kind == "m" else "date"
    cells = spread_sample(column, 9)
    if is_numeric(column):
        if any((read_number(cell) or 0) > 10_000 for cell in cells):
            return "date"
    elif 2 * sum(is_date(str(cell)) for cell in cells) > len(cells):
        return "date"
    elif 2 * sum(read_time_of_day(str(cell)) is not None for cell in cells) > len(cells):
        return "clock"
    return name_key(name) if name_key(name) in _PARTS else None


def find_time(sheet: Sheet, taken: set[str]) -> tuple[str, ...]:
    """The obvious time column or columns, or () if there is none."""
    free = {
        name: column for name, column in sheet.cells.items() if name not in taken and spread_sample(column)
    }
    keys = {
        name: re.sub(r" ?[(\[].*| (?:[mun]?s|sec|utc)$", "", name_key(name)) for name in free
    }  # less units
    named = [name for name in free if keys[name] in TIME_NAMES]
    parts = {
        name: time_part(name, column)
        for name, column in free.items()
        if name in named or not is_numeric(column)
    }
    dates = [name for name in named + list(parts) if parts[name] == "date"]
    dates = [
        name
        for name in dates
        if not is_numeric(free[name]) or keys[name] in _STAMP_NAMES or _is_ordered(free[name])
    ]
    if dates:
        dates.sort(key=lambda name: is_numeric(free[name]))
        if not all(map(_is_midnight, spread_sample(free[dates[0]]))):
            return (dates[0],)
        clocks = [name for name in named if parts[name] == "clock"]
        hours = [name for name in named if parts[name] in _PARTS[-3:]]
        return (dates[0], *(clocks[:1] or hours * ("hour" in parts.values())))
    if "year" in parts.values() and {"quarter", "month", "week"} & set(parts.values()):
        finer = (
            {"year", "month", "day", *_PARTS[-3:], "clock"}
            if "month" in parts.values()
            else set(CALENDAR[:4])
        )
        return tuple(name for name in named if parts[name] in finer)
    # Text under such a name is a time that cannot be read. Taking it makes that an error.
    indexes = (
        name
        for name in named
        if _is_ordered(free[name]) or (keys[name] in {"time", *_STAMP_NAMES} and not is_numeric(free[name]))
    )
    return tuple(islice(indexes, 1))


def _is_midnight(cell: object) -> bool:
    """Whether a date has no time of day."""
    if isinstance(cell, int | float):
        return cell % 1 == 0 and cell < 1e8
    return read_time_of_day(split_stamp(str(cell))[1]) == 0


def _is_ordered(column: pd.Series) -> bool:
    """Whether numbers mostly keep rising, or keep falling, as an index does."""
    changes = np.sign(pd.to_numeric(column[:10_000], errors="coerce").astype(float).diff().dropna())
    return abs(changes.sum()) > 0.7 * changes.abs().sum()


def given_roles(sheet: Sheet, options: TableOptions) -> dict[str, tuple[str, ...]]:
    """The columns that each option names, as the table spells them."""
    given = {role: getattr(options, role) for role in ("time", "target", "past", "future", "ignore")}
    given["series"] = () if options.series is None else (options.series,)
    roles = {role: tuple(dict.fromkeys(map(sheet.find, names))) for role, names in given.items()}
    for (role, names), (other, others) in combinations(roles.items(), 2):
        if both := [name for name in names if name in others]:
            raise sheet.error(f"{both[0]!r} is named by both --{role} and --{other}: give it one role")
    return roles


def is_counter(name: str, numbers: np.ndarray, rows: np.ndarray) -> bool:
    """Whether a column only numbers the rows. `numbers` is in order of time, and `rows` is the file's order."""
    if len(numbers) < 3 or not (numbers[:1000] % 1 == 0).all():
        return False
    if re.fullmatch(r"column \d+|#|id|idx|index|no\.?|nr\.?|row( ?(id|number))?", name_key(name)):
        ordered = np.diff(numbers) > 0
        if ordered.mean() > 0.9 or (not name.startswith("column") and pd.Index(numbers).is_unique):
            return True
    in_file = numbers[np.argsort(rows, kind="stable")]
    return any((np.diff(it) == step).mean() > 0.9 for it in (numbers, in_file) for step in (1, -1))
