"""Which of the first rows of a file names the columns, under titles and notes and above units."""

import re
from collections.abc import Collection, Sequence
from statistics import mode

from .numbers import BLANKS
from .sheet import name_key
from .time_columns import TIME_NAMES

HEAD_ROWS = 200  # that are looked at
_DATUM = re.compile(r"\W*\d[\d\W_eETZ]*")  # a number or a date, roughly


def is_datum(cell: str) -> bool:
    return bool(_DATUM.fullmatch(cell))


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[list[str], int]:
    """Return the column names, [] if there are none, and the number of the first row of data."""
    keys = TIME_NAMES | set(map(name_key, filter(None, wanted)))
    rows = rows[: 30 + 2000 // max(map(len, [[""], *rows]))]
    filled = [[cell for cell in map(str.strip, row) if cell not in BLANKS] for row in rows] + [[]]
    words = [[cell for cell in row if not is_datum(cell)] for row in filled]
    known = [len(keys.intersection(map(name_key, row))) for row in filled]
    usual = mode([len(row) for row in filled if row] or [1])
    wide = [at for at, row in enumerate(filled) if row and (2 * len(row) >= usual or known[at])]
    if not wide:
        return [], 0

    def is_header(at: int) -> bool:
        if known[at] or words[at] == filled[at]:
            return True
        if at != wide[0] or not filled[at + 1]:
            return False
        # Columns may be named by numbers: after a word or an unnamed index, or above fractions.
        cells, below = filled[at], filled[at + 1]
        unnamed_index = not rows[at][0].strip() and bool(rows[at + 1][0].strip())
        numbered = len(set(filter(str.isdigit, cells))) == len(cells) and (
            all("." in cell for cell in below) or cells == list(map(str, range(max(len(cells), 2))))
        )
        return len(words[at]) > len(words[at + 1]) or unnamed_index or numbered

    def rank(at: int) -> tuple[int, int, bool]:
        return known[at], len(set(words[at])), bool(filled[at + 1])

    header = max(filter(is_header, wide), key=rank, default=None)
    if header is None:
        return [], wide[0]
    below = filled[header + 1]
    units = bool(below) and not any(re.match(r"\W*\d|.*\d{4}", cell) for cell in below)
    units = units and len(words[header + 1]) > len(words[min(header + 2, len(rows))])
    return [cell.strip() for cell in rows[header]], header + 1 + units
