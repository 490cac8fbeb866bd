"""Numbers as people and spreadsheets write them."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from unicodedata import normalize

import numpy as np
import pandas as pd

from rollcast.runtime.limits import MAX_READING

from .sheet import Sheet, spread_sample

BLANKS = frozenset(
    [
        "",
        "-",
        "--",
        "?",
        "NA",
        "N/A",
        "<NA>",
        "NaN",
        "NaT",
        "null",
        "None",
        "#N/A",
        "#DIV/0!",
        "#VALUE!",
        "#NUM!",
    ]
)
_WORDS = {word.lower(): np.nan for word in BLANKS} | {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_WORDS |= {sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("inf", "infinity", "nan")}
_DECORATION = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'", "$€£¥%")
_SPELLINGS = {
    mark: re.compile(
        rf"([+-]?) ?(\d*|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+)(?:[{mark}](\d*))?(e[+-]?\d+)?", re.ASCII
    )
    for mark, other in (".,", ",.")
}


def read_number(cell: object, decimal: str = ".") -> float | None:
    """The number in a cell: NaN if it is marked as missing, None if it holds something else."""
    if not isinstance(cell, str):
        with suppress(TypeError, ValueError, OverflowError):
            return float(cell)  # type: ignore[arg-type]
        return None
    text = normalize("NFKC", cell).translate(_DECORATION).strip().lower()
    if text in _WORDS:
        return _WORDS[text]
    if text[-1] == "-" or (text[0] == "(" and text[-1] == ")"):  # as accountants write negatives
        text = "-" + text[:-1].removeprefix("(")
    found = _SPELLINGS[decimal].fullmatch(text)
    if not found or not (found[2] or found[3]):
        return None
    sign, whole, fraction, exponent = found.groups("")
    return float(f"{sign}{''.join(filter(str.isdigit, whole))}.{fraction}{exponent}")


def find_decimal(cells: Iterable[object]) -> str | None:
    """The decimal mark that most cells require, if any does."""
    marks = ([mark for mark in ".," if read_number(cell, mark) is not None] for cell in cells)
    votes = Counter(mark[0] for mark in marks if len(mark) == 1)
    return votes.most_common(1)[0][0] if votes else None


def is_ambiguous(cell: object) -> bool:
    """Whether a cell is one number with a decimal point and another with a decimal comma."""
    point, comma = read_number(cell, "."), read_number(cell, ",")
    return point is not None and comma is not None and abs(point - comma) > 0


def is_numeric(column: pd.Series) -> bool:
    """Whether a column is meant to hold numbers, though a few cells may be spoilt."""
    if column.dtype.kind in "biufMm":
        return column.dtype.kind not in "Mm"
    read = [(read_number(cell, "."), read_number(cell, ",")) for cell in spread_sample(column)]
    return 2 * read.count((None, None)) <= len(read)


def to_numbers(sheet: Sheet, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A column as floats, and a mask of the cells that hold something else."""
    column = sheet.cells[name]
    if column.dtype.kind in "biuf":
        kind = np.float32 if column.dtype in ("float32", "Float32") else np.float64
        return column.to_numpy(kind, na_value=np.nan), np.zeros(len(column), bool)
    codes, distinct = pd.factorize(column.astype(object))
    decimal = sheet.options.decimal or find_decimal(spread_sample(column)) or sheet.decimal
    decimal = decimal or find_decimal(distinct) or sheet.learned.get("decimal")
    numbers = np.full(len(distinct) + 1, np.nan)  # an empty cell has the code -1
    if decimal == ".":
        numbers[:-1] = pd.to_numeric(distinct.astype(str), errors="coerce")
    rest = np.flatnonzero(np.isnan(numbers[:-1]))
    read = [read_number(cell, decimal or ".") for cell in distinct[rest]]
    numbers[rest] = np.array(read, float)
    if decimal is None and (cell := next(filter(is_ambiguous, distinct), None)):
        raise sheet.error(
            f"{cell!r} is {read_number(cell, '.'):g} with a decimal point and {read_number(cell, ','):g} "
            "with a decimal comma: say which with --decimal . or --decimal ,",
            column.index[np.argmax(codes == distinct.get_loc(cell))],
            name,
        )
    sheet.decimal = sheet.decimal or decimal
    return numbers[codes], np.isin(codes, rest[[number is None for number in read]])


def parse_numbers(sheet: Sheet, name: str, missing: tuple[float, ...] = ()) -> np.ndarray:
    """A column of readings, NaN where they are missing. Text and infinities are errors."""
    numbers, other = to_numbers(sheet, name)
    sheet.refuse(other, name, "is not a number: correct it, or leave the cell empty")
    for sentinel in missing:
        numbers = np.where(numbers == sentinel, np.nan, numbers)
    sheet.refuse(
        np.abs(numbers) > MAX_READING,
        name,
        f"is infinite or beyond {MAX_READING:g}: correct it, or leave the cell empty",
    )
    return numbers
