"""What each column is for: as the options say, or else as its cells show."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from .options import TableOptions
from .readings import Readings
from .sheet import Sheet, name_key
from .words import listed

_COUNTER_NAME = re.compile(r"column \d+|#|id|idx|index|no\.?|nr\.?|row( ?(id|number))?")


def given_roles(sheet: Sheet, options: TableOptions) -> dict[str, tuple[str, ...]]:
    """The columns that each option names, as the table spells them."""
    given = {role: getattr(options, role) for role in ("time", "target", "past", "future", "ignore")}
    given["series"] = () if options.series is None else (options.series,)
    roles = {role: tuple(dict.fromkeys(map(sheet.find, names))) for role, names in given.items()}
    for (role, names), (other, others) in combinations(roles.items(), 2):
        if both := [name for name in names if name in others]:
            raise sheet.error(f"{both[0]!r} is named by both --{role} and --{other}: give it one role")
    return roles


def drop_unfit(
    readings: Readings, sheet: Sheet, columns: list[str], found: list[str]
) -> tuple[Readings, list[str]]:
    """Of the columns that were `found` and not asked for, leave out the empty ones and the row counters."""
    empty = [name for name, blank in zip(columns, np.isnan(readings.values).all(0), strict=True) if blank]
    if asked := [name for name in empty if name not in found]:
        raise sheet.error("every reading is missing: leave the column out", column=asked[0])
    pairs = zip(columns, readings.values.T, strict=True)
    counters = [name for name, numbers in pairs if name in found and _is_counter(name, numbers, readings)]
    if named := [name for name in empty if not name.startswith("column ")]:
        sheet.notes.append(f"empty, so left out: {listed(named)}")
    if counters:
        sheet.notes.append(f"counts the rows, so left out: {listed(counters)}")
    if not empty + counters:
        return readings, columns
    keep = ~np.isin(columns, empty + counters)
    return replace(readings, values=readings.values[:, keep]), np.array(columns)[keep].tolist()


def _is_counter(name: str, numbers: np.ndarray, readings: Readings) -> bool:
    """Whether a column goes up or down by one from row to row. Under a telling name it may skip numbers."""
    if len(numbers) < 3 or not (numbers[:1000] % 1 == 0).all():
        return False
    in_file = np.full(readings.rows.max() + 1, np.nan)
    in_file[readings.rows] = numbers
    for changes in (np.diff(numbers), np.diff(in_file[~np.isnan(in_file)])):
        counting = np.sign(changes) if _COUNTER_NAME.fullmatch(name_key(name)) else changes
        if max((counting == 1).mean(), (counting == -1).mean()) > 0.9:
            return True
    return False


def check_one_series(
    readings: Readings, sheet: Sheet, used: set[str], guessed_index: str | None = None
) -> None:
    """Refuse to average rows that share their times but plainly do not belong together."""
    if readings.clashing_share < 0.25:
        return
    keys = set(map(name_key, used))
    for name, column in sheet.cells.items():
        if name_key(name) in keys or column.dtype.kind == "f":
            continue
        codes, labels = pd.factorize(column.loc[readings.rows])
        pairs = pd.DataFrame({"label": codes, "time": readings.moments})
        if 2 * len(labels) <= len(codes) and pairs.duplicated().mean() < 0.01:
            raise sheet.error(
                f"each time has several rows, told apart by {name!r}: train with --series {name!r} to "
                "forecast each, --ignore to average them, or one more --time if it is part of the time"
            )
    if guessed_index:
        raise sheet.error(
            "this looks like the time, but its values repeat: give the column that tells the rows apart "
            "with --series, leave this one out with --ignore, or confirm it with --time to average them",
            column=guessed_index,
        )
