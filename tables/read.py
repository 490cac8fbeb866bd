"""From a file or data frame to a table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rollcast.runtime.clock import Clock
from rollcast.runtime.layout import Layout

from .grid import Readings, lay_out
from .options import FormatOptions, TableOptions
from .sheet import Sheet
from .sources import Source, open_sheet
from .steps import find_step, parse_step
from .table import Table


def read_table(source: Source, options: TableOptions = TableOptions()) -> Table:
    sheet = open_sheet(source, options, (), options.series)
    names = list(sheet.cells.columns)
    time = (
        options.time or tuple(it for it in names if it.lower() in ("date", "time", "timestamp", "index"))[:1]
    )
    taken = (*time, options.series, *options.past, *options.future, *options.ignore)
    targets = options.target or tuple(it for it in sheet.cells.select_dtypes("number") if it not in taken)
    columns = tuple(it for it in names if it in targets + options.past + options.future)
    layout = Layout(
        columns=columns,
        targets=tuple(it for it in columns if it in targets),
        future=tuple(it for it in columns if it in options.future),
        time=time,
        series=options.series,
        missing=options.missing,
        clock=Clock(),
    )
    readings, clock = _collect(sheet, layout)
    if options.until is not None:
        readings = readings.take(readings.moments < clock.moments(options.until))
    found = find_step(readings.moments, readings.follows, clock)
    if options.resample:
        bins = parse_step(options.resample, clock, readings.moments[0])
        found = replace(bins, aggregate=options.aggregate, source=found)
    layout = replace(layout, clock=found)
    return Table(layout, lay_out(readings, layout, sheet), sheet.name, tuple(sheet.notes))


def read_like(source: Source, layout: Layout, options: FormatOptions = FormatOptions()) -> Table:
    sheet = open_sheet(source, options, (), layout.series)
    readings, _ = _collect(sheet, layout)
    return Table(layout, lay_out(readings, layout, sheet), sheet.name, tuple(sheet.notes))


def read_future(source: Source, layout: Layout, options: FormatOptions) -> Table:
    return read_like(source, replace(layout, columns=layout.future, targets=()), options)


def _collect(sheet: Sheet, layout: Layout) -> tuple[Readings, Clock]:
    cells, clock = sheet.cells, Clock()
    series, names = pd.factorize(cells[layout.series]) if layout.series else (np.zeros(len(cells), int), [""])
    times = cells[layout.time[0]] if layout.time else cells.groupby(series).cumcount()
    if times.dtype.kind not in "if":
        times, clock = pd.to_datetime(times), Clock(unit="us")
    values = cells[[sheet.find(it) for it in layout.columns]].to_numpy(float, copy=True)
    values[np.isin(values, layout.missing)] = np.nan
    moments = clock.moments(times.to_numpy())
    return Readings(list(map(str, names)), series, moments, values, np.arange(len(cells))).sorted(), clock
