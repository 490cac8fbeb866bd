"""A sheet cut up by series before its cells are read, so that one series' faults stay its own."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd

from .sheet import Sheet
from .time_columns import find_time
from .times import as_text
from .words import natural_order

FOOTER_ROWS = 3  # of totals, that may stand under a table


def series_name(text: str) -> str:
    return normalize("NFC", " ".join(text.split()))


def series_names(sheet: Sheet, column: str) -> pd.Categorical:
    """Each row's series, "" if it has none. The names are sorted, whatever the order of the rows."""
    codes, cells = pd.factorize(sheet.cells[column])
    texts = [*map(series_name, as_text(pd.Series(cells))), ""]  # an empty cell has the code -1
    names = pd.Index(sorted(set(texts), key=natural_order))
    return pd.Categorical.from_codes(names.get_indexer(texts)[codes], names).remove_unused_categories()


def keep_series(sheet: Sheet, column: str, name: str) -> None:
    """Drop the rows of all other series."""
    rows = np.asarray(series_names(sheet, column) == name)
    if not rows.any():
        raise sheet.error(f"no row is of the series {name!r}", column=column)
    sheet.cells = sheet.cells[rows]


def split_sheet(sheet: Sheet, column: str, time: Sequence[str]) -> dict[str, Sheet]:
    """A sheet for each series. Remarks and totals, which have no time, make none."""
    column, filled = sheet.find(column), sheet.holding(sheet.cells.dropna(how="all"))
    time = [sheet.find(name) for name in time if sheet.has(name)] or list(find_time(sheet, {column}))
    return {
        name: sheet.holding(cells)
        for name, cells in filled.cells.groupby(series_names(filled, column), observed=True)
        if not time or len(cells) > FOOTER_ROWS or re.search(r"\d", str(cells[time].to_numpy().tolist()))
    }
