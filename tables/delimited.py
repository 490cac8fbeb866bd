"""Text files. The first lines tell the separator, header and decimal mark; pandas reads the rest."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import pandas as pd

from rollcast.runtime.errors import RollcastError

from .header import HEAD_ROWS, find_header
from .numbers import BLANKS, find_decimal, is_ambiguous
from .options import FormatOptions
from .sheet import Sheet, name_key


def read_delimited(
    content: bytes, name: str, options: FormatOptions, wanted: Sequence[str], series: str | None
) -> Sheet:
    def lines(skip: int) -> io.TextIOWrapper:
        text = io.TextIOWrapper(io.BytesIO(content), options.encoding)
        for _ in range(skip):
            text.readline()
        return text

    head = [line.lstrip("\ufeff") for line in islice(lines(0), HEAD_ROWS)]
    separator = _find_separator(head)
    records = list(_records(head, separator))
    names, start = find_header([row for _, row in records], wanted)
    if len(names) == 1 and options.decimal == ",":  # its commas separate nothing
        separator, records = ";", list(_records(head, ";"))
    skip, rows = records[start - 1][0] if start else 0, [row for _, row in records[start:]]
    width = max(map(len, [names, *rows]))
    gaps = width == 1  # there a blank line is a missing reading

    def place(row: int) -> str:
        counted = (
            line for line, cells in _records(lines(skip), separator) if gaps or cells not in ([], [""])
        )
        return f"line {skip + next(islice(counted, row, None), row + 1)}"

    sheet = Sheet(pd.DataFrame(), name, place, options)
    if not width:
        return sheet
    text = {at for at, column in enumerate(names) if series and name_key(column) == name_key(series)}
    sample = [
        (at, cell) for row in rows[: 2 + 5000 // width] for at, cell in enumerate(row) if at not in text
    ]
    sheet.decimal = options.decimal or find_decimal(cell for _, cell in sample)
    # Where semicolons separate, a point may group thousands. Such columns wait until all their cells are in.
    unsure = {at for at, cell in sample if separator == ";" and not sheet.decimal and is_ambiguous(cell)}
    too_many = "has more fields than the header: check its separators, quotes and --decimal"
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            sheet.cells = pd.read_csv(
                lines(skip),
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                decimal=sheet.decimal or ".",
                dtype=dict.fromkeys(text | unsure, str),
                keep_default_na=False,
                na_values={at: [""] if at in text else BLANKS for at in range(width)},
                skipinitialspace=True,
                skip_blank_lines=not gaps,
            )
    except pd.errors.ParserError as error:
        found = re.search(r"line (\d+)|row (\d+)", str(error))
        line = f", line {skip + int(found[1] or int(found[2]) + 1)}" if found else ""
        problem = too_many if "fields" in str(error) else "opens a quote that is never closed"
        raise RollcastError(f"{name}{line}: this row {problem}") from error
    if names:
        beyond = sheet.cells.iloc[:, len(names) :].notna().any(axis=1)
        if beyond.any():
            raise sheet.error(f"this row {too_many}", beyond.argmax())
        sheet.cells = sheet.cells.iloc[:, : len(names)]
    sheet.cells.columns = names or [""] * width
    return sheet


def _records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, after the number of its last line."""
    trimmed = (line.strip() if separator == " " else line for line in lines)
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader)


def _find_separator(lines: list[str]) -> str:
    """The one that cuts most lines into the same number of fields. Spaces are the last resort."""
    lines = [line for line in lines if line.strip()]

    def agreeing(separator: str) -> int:
        widths = Counter(len(row) for _, row in _records(lines, separator))
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max("\t;|,", key=agreeing)
    if 4 * agreeing(best) > len(lines):
        return best
    return " " if 2 * agreeing(" ") > len(lines) else ","
