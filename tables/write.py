"""Data frames to files, by suffix."""

import sys
from pathlib import Path

import pandas as pd

from rollcast.runtime.errors import RollcastError, naming_extras
from rollcast.runtime.files import PathLike, writing

MAX_SHEET_ROWS = 1_048_575  # under its header


def write_table(frame: pd.DataFrame, path: PathLike | None = None) -> None:
    """Write CSV or TSV (either compressed too), Parquet or xlsx. Without a path, CSV goes to stdout."""
    if path is None:
        _write_text(frame, sys.stdout, ",")
        return
    suffixes = [suffix.lower() for suffix in ("", *Path(path).suffixes)]
    with naming_extras(), writing(path) as scratch:
        if suffixes[-1] in (".parquet", ".pq"):
            import pyarrow  # noqa: F401

            frame.to_parquet(scratch, index=False)
        elif suffixes[-1] == ".xlsx":
            _write_workbook(frame, scratch, path)
        else:
            _write_text(frame, scratch, "\t" if ".tsv" in suffixes[-2:] else ",")


def _write_text(frame: pd.DataFrame, target: object, separator: str) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    texts = {name: column for name, column in frame.items() if column.dtype.kind == "O"}
    guarded = {
        name: column.astype("category").map(_guard, na_action="ignore") for name, column in texts.items()
    }
    frame.assign(**guarded).rename(columns=_guard).to_csv(
        target, sep=separator, index=False, lineterminator="\n"
    )


def _guard(cell: object) -> object:
    formula = isinstance(cell, str) and cell.lstrip()[:1] in tuple("=+-@")
    return f"'{cell}" if formula and pd.isna(pd.to_numeric(cell, errors="coerce")) else cell


def _write_workbook(frame: pd.DataFrame, target: Path, path: PathLike) -> None:
    from openpyxl.utils.exceptions import IllegalCharacterError

    if len(frame) > MAX_SHEET_ROWS:
        raise RollcastError(f"{len(frame):,} rows do not fit the sheet of {path}: write .csv or .parquet")
    zoned = frame.select_dtypes("datetimetz")  # a sheet has no zones, so these go as text
    try:
        with pd.ExcelWriter(target, engine="openpyxl") as writer:
            frame.astype(dict.fromkeys(zoned, str)).to_excel(writer, index=False)
            for row in writer.book.active.iter_rows():
                for cell in row:
                    if isinstance(cell.value, str):
                        cell.data_type = "s"
    except IllegalCharacterError as error:
        raise RollcastError(f"a name holds a control character, which {path} cannot: write .csv") from error
