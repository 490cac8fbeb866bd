"""The cells of a table under their column names, and where each came from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import lru_cache
from unicodedata import normalize

import numpy as np
import pandas as pd

from rollcast.runtime.errors import RollcastError

from .options import FormatOptions
from .words import listed

_GOLDEN = (5**0.5 - 1) / 2


@lru_cache(4096)
def name_key(name: str) -> str:
    """A column name without its case, padding and choice of word separator."""
    return " ".join(normalize("NFKC", str(name)).replace("_", " ").casefold().split())


def spread_sample(column: pd.Series, count: int = 200) -> list:
    """Filled cells from all along a column, at places that fall in with no season."""
    rows = np.unique((np.arange(count) * _GOLDEN % 1 * len(column)).astype(int))[: len(column)]
    cells = column.array
    return [cell for row in rows if pd.isna(cell := cells[row]) is not True] or list(column.dropna()[:count])


@dataclass
class Sheet:
    cells: pd.DataFrame  # its index counts the rows under the header from 0
    name: str
    place: Callable[[int], str] = lambda row: f"row {row}"  # what the user would call a row
    options: FormatOptions = field(default_factory=FormatOptions)
    decimal: str | None = None  # the decimal mark, once it is known
    learned: dict[str, str | None] = field(default_factory=dict)  # the training table's spelling, by option
    notes: list[str] = field(default_factory=list)

    def holding(self, cells: pd.DataFrame) -> "Sheet":
        """A sheet of some of these rows. Reading it leaves this one as it is."""
        return replace(self, cells=cells, notes=[])

    def error(self, problem: str, row: int | None = None, column: str | None = None) -> RollcastError:
        where = [self.name, None if row is None else self.place(int(row)), column and f"column {column!r}"]
        return RollcastError(" ".join(f"{', '.join(filter(None, where))}: {problem}".splitlines()))

    def refuse(self, bad: np.ndarray, column: str, problem: str) -> None:
        """Raise for the first cell of a column that `bad` marks, if there is one."""
        if bad.any():
            cell = self.cells[column].iloc[bad.argmax()]
            shown = "an empty cell" if pd.isna(cell) is True else repr(str(cell)[:60])
            raise self.error(f"{shown} {problem}", self.cells.index[bad.argmax()], column)

    def has(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.cells.columns)

    def find(self, name: str) -> str:
        """The one column that has this name, exactly or else but for case and padding."""
        names = list(self.cells.columns)
        found = [it for it in names if it == name] or [it for it in names if name_key(it) == name_key(name)]
        if len(found) > 1:
            raise self.error(f"{len(found)} columns are called {name!r}: rename all but one")
        if not found:
            close = get_close_matches(str(name), names, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"its columns are {listed(names, 12)}"
            raise self.error(f"there is no column {name!r}; {hint}")
        return found[0]
