"""Files and data frames as sheets."""

from collections.abc import Sequence

import pandas as pd

from rollcast.runtime.files import PathLike

from .options import FormatOptions
from .sheet import Sheet

Source = PathLike | pd.DataFrame


def open_sheet(source: Source, options: FormatOptions, wanted: Sequence[str], series: str | None) -> Sheet:
    if isinstance(source, pd.DataFrame):
        keep = isinstance(source.index, pd.DatetimeIndex) or any(source.index.names)
        return Sheet(source.reset_index(drop=not keep).rename(columns=str), "the data frame")
    return Sheet(pd.read_csv(source, dtype={series: str}), str(source), lambda row: f"line {row + 2}")
