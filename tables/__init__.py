"""Users' files and data frames as regular series, and forecasts back as tables."""

from typing import TYPE_CHECKING

from rollcast.runtime.lazy import exports

if TYPE_CHECKING:
    from .forecast import TableForecast as TableForecast
    from .forecast import forecast_table as forecast_table
    from .options import FormatOptions as FormatOptions
    from .options import TableOptions as TableOptions
    from .read import read_like as read_like
    from .read import read_table as read_table
    from .read import split_table as split_table
    from .sources import Source as Source
    from .table import Series as Series
    from .table import Table as Table
    from .write import write_table as write_table

__all__, __getattr__ = exports(
    __name__,
    forecast=["TableForecast", "forecast_table"],
    options=["FormatOptions", "TableOptions"],
    read=["read_like", "read_table", "split_table"],
    sources=["Source"],
    table=["Series", "Table"],
    write=["write_table"],
)
