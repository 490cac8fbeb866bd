"""How to read a table. This module stays light: the command line reads it for `--help`."""

from dataclasses import dataclass
from math import isfinite
from numbers import Real

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.options import Checked, option

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)  # in the summary of a forecast


@dataclass(frozen=True, kw_only=True)
class FormatOptions(Checked):
    """What settles a file that is ambiguous by itself. Most files need none of these."""

    date_order: str | None = option(
        None, "Order of day, month and year in dates such as 01/02/03.", choices=("dmy", "mdy", "ymd")
    )
    decimal: str | None = option(None, "Decimal mark in numbers such as 1,234.", choices=(".", ","))
    time_unit: str | None = option(
        None,
        "What a numeric time column counts: an index, time since 1970, or spreadsheet days.",
        choices=("index", "s", "ms", "us", "ns", "excel"),
    )
    zone: str | None = option(None, "Time zone of the table's clock, such as Europe/Berlin.")
    sheet: str | None = option(None, "Sheet of a workbook to read.")
    encoding: str = option("utf-8", "Encoding of a text file.")


@dataclass(frozen=True, kw_only=True)
class TableOptions(FormatOptions):
    """The roles of a training table's columns, and its step. The model remembers them."""

    time: tuple[str, ...] = option(
        (), "Column of times or of an index. Repeat it if the time is spread over columns.  [default: found]"
    )
    target: tuple[str, ...] = option((), "Column to forecast.  [default: every other numeric column]")
    past: tuple[str, ...] = option((), "Covariate that is known up to now.")
    future: tuple[str, ...] = option((), "Covariate that is known ahead too, such as a tariff.")
    ignore: tuple[str, ...] = option((), "Column to leave out.")
    series: str | None = option(None, "Column whose values split the table into series.")
    only: str | None = option(None, "Train on this series alone. The model then passes over the others.")
    resample: str | None = option(None, "Gather the readings into bins of this length: 15min, 1h, 1d, 1mo.")
    aggregate: str = option("mean", "How to fill a bin: sum suits amounts.", choices=("mean", "sum"))
    missing: tuple[float, ...] = option((), "Number that stands for a missing reading, such as -200.")
    until: str | None = option(None, "Use only rows before this time, and leave the rest for a backtest.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(isinstance(it, Real) and isfinite(it) for it in self.missing):
            raise RollcastError(f"missing takes finite numbers, such as -200, not {self.missing}")
        object.__setattr__(self, "missing", tuple(map(float, self.missing)))
        if self.only is not None and self.series is None:
            raise RollcastError("--only names one series: give their column with --series")
        if self.aggregate == "sum" and self.resample is None:
            raise RollcastError("--aggregate sum adds up bins: give their length with --resample")
