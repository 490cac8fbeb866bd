"""Data frames and files of every format, opened as sheets."""

import csv
import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import pandas as pd
from pandas.io.common import get_handle

from rollcast.runtime.errors import RollcastError, naming_extras
from rollcast.runtime.files import PathLike

from .delimited import read_delimited
from .header import HEAD_ROWS, find_header, is_datum
from .options import FormatOptions
from .sheet import Sheet, name_key
from .words import listed

Source: TypeAlias = PathLike | pd.DataFrame | pd.Series | Sheet


def open_sheet(source: Source, options: FormatOptions, wanted: Sequence[str], series: str | None) -> Sheet:
    """`wanted` names the columns that are expected, which helps to find the header."""
    if isinstance(source, Sheet):
        return source.holding(source.cells)
    if isinstance(source, pd.DataFrame | pd.Series):
        sheet = _from_frame(pd.DataFrame(source), "the data frame", options)
    elif isinstance(source, str | os.PathLike):
        sheet = _from_file(source, options, wanted, series)
    else:
        raise RollcastError(f"a table is a path or a pandas data frame, not {type(source).__name__}")
    if not any(column.notna().any() for _, column in sheet.cells.items()):
        raise sheet.error("there are no rows of data")
    names = [re.sub(r"^Unnamed: \d+$", "", str(name).strip()) for name in sheet.cells.columns]
    sheet.cells.columns = [name or f"column {at + 1}" for at, name in enumerate(names)]
    return sheet


def _from_file(path: PathLike, options: FormatOptions, wanted: Sequence[str], series: str | None) -> Sheet:
    name, suffix = os.fspath(path), Path(path).suffix.lower()
    with _reading(name), get_handle(Path(path).absolute(), "rb", compression="infer", is_text=False) as file:
        content = file.handle.read()
    if suffix in (".parquet", ".pq"):
        with _reading(name):
            import pyarrow.parquet

            frame = pyarrow.parquet.read_table(io.BytesIO(content)).to_pandas(date_as_object=False)
        return _from_frame(frame, name, options)
    if suffix in (".xlsx", ".xlsm"):
        with _reading(name):
            import openpyxl  # noqa: F401

            book = pd.read_excel(
                io.BytesIO(content), None, engine="openpyxl", header=None, dtype=object, na_filter=False
            )
        return _from_workbook(book, name, options, wanted)
    try:
        return read_delimited(content, name, options, wanted, series)
    except (UnicodeError, LookupError, csv.Error) as error:
        raise RollcastError(
            f"{name} is not a table in {options.encoding} text ({error}): give its encoding, as in "
            "--encoding cp1252 or --encoding utf-16, or save it as CSV, Parquet or xlsx"
        ) from error


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with naming_extras():
            yield
    except RollcastError:
        raise
    except Exception as error:  # each codec and format has its own kinds for a damaged file
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise RollcastError(f"cannot read {name}: {reason}") from error


def _from_frame(frame: pd.DataFrame, name: str, options: FormatOptions) -> Sheet:
    """Levels of the index that are named, or hold times, become columns."""
    cells = frame.reset_index(drop=True)
    cells.columns = [" ".join(map(str, it)) if isinstance(it, tuple) else it for it in frame.columns]
    for level in reversed(range(frame.index.nlevels)):
        values = frame.index.get_level_values(level)
        if values.name is not None or values.inferred_type in ("datetime64", "datetime", "date", "period"):
            label = "time" if values.name is None else values.name
            if label not in cells.columns:
                cells.insert(0, label, values)
    return Sheet(cells, name, options=options)


def _from_workbook(
    book: dict[str, pd.DataFrame], name: str, options: FormatOptions, wanted: Sequence[str]
) -> Sheet:
    """The sheet that was asked for, or else the only one that holds such a table."""
    heads = {
        title: cells[:HEAD_ROWS].fillna("").map(str).to_numpy().tolist() for title, cells in book.items()
    }
    headers = {title: find_header(rows, wanted) for title, rows in heads.items()}

    def rank(title: str) -> tuple[int, int]:
        names, start = headers[title]
        data_rows = sum(any(map(is_datum, row)) for row in heads[title][start:])
        return len(set(map(name_key, names)) & set(map(name_key, filter(None, wanted)))), min(data_rows, 5)

    if options.sheet is None:
        best = max(map(rank, book))
        titles = [title for title in book if rank(title) == best]
    else:
        titles = [title for title in book if name_key(title) == name_key(options.sheet)]
    if len(titles) != 1:
        raise RollcastError(f"{name} has the sheets {listed(titles or list(book))}: choose one with --sheet")
    names, start = headers[titles[0]]
    cells = book[titles[0]][start:].reset_index(drop=True)
    cells = cells.mask(cells == "").infer_objects().set_axis(names or [""] * cells.shape[1], axis=1)
    name += f", sheet {titles[0]!r}" if len(book) > 1 else ""
    return Sheet(cells, name, lambda row: f"row {start + row + 1}", options)
