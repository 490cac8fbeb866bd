"""From a file or data frame to a table: for training, or as a model's training table was read."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rollcast.runtime.layout import Layout

from .grid import lay_out
from .numbers import is_numeric
from .options import FormatOptions, TableOptions
from .readings import Readings, order_rows, with_values
from .roles import find_time, given_roles, is_counter
from .sheet import Sheet
from .sources import Source, open_sheet
from .steps import later_clock, training_clock
from .table import Table
from .words import listed

_SPELLING = ("date_order", "decimal", "time_unit")


def read_table(source: Source, options: TableOptions = TableOptions()) -> Table:
    """Read a table to train on."""
    wanted = (*options.time, *options.target, *options.past, *options.future)
    sheet = open_sheet(source, options, (*wanted, options.series or ""), options.series)
    roles = given_roles(sheet, options)
    taken = {name for names in roles.values() for name in names}
    time = roles["time"] or tuple(map(sheet.find, find_time(sheet, taken)))
    series = next(iter(roles["series"]), None)
    readings, times = order_rows(sheet, time, series)
    if options.until is not None:
        readings = readings.take(readings.moments < times.clock.moments(options.until))
        if not len(readings.rows):
            raise sheet.error(f"no row is before {options.until}: give a later --until")

    free = [name for name in sheet.cells if name not in taken and name not in time]
    found = [] if roles["target"] else [name for name in free if is_numeric(sheet.cells[sheet.find(name)])]
    chosen = {*found, *roles["target"], *roles["past"], *roles["future"]}
    columns = [name for name in sheet.cells if name in chosen]
    readings = with_values(readings, sheet, columns, options.missing)
    if series is None and options.aggregate != "sum":
        _check_one_series(readings, sheet, free)
    readings, columns = _drop_unfit(readings, sheet, columns, found)
    targets = tuple(name for name in columns if name not in roles["past"] + roles["future"])
    if not targets:
        raise sheet.error(
            f"no numeric column is left to forecast among {listed(list(sheet.cells))}: give --target"
        )
    if not roles["target"] and (text := [name for name in free if name not in found]):
        sheet.notes.append(f"not numeric, so left out: {listed(text)}")

    layout = Layout(
        columns=tuple(columns),
        targets=targets,
        future=tuple(name for name in columns if name in roles["future"]),
        time=time,
        series=series,
        missing=options.missing,
        clock=training_clock(readings, times.clock, options, sheet),
        date_order=times.date_order,
        decimal=sheet.decimal,
        time_unit=times.time_unit,
    )
    return _finish(readings, layout, sheet)


def read_like(source: Source, layout: Layout, options: FormatOptions = FormatOptions()) -> Table:
    """Read a later table as the one that `layout`, or a model's spec, came from."""
    sheet = _open_like(source, layout, options)
    readings, layout = _readings_like(sheet, layout)
    if layout.series is None and layout.clock.aggregate is None:
        _check_one_series(readings, sheet, [name for name in sheet.cells if name not in layout.columns])
    return _finish(readings, replace(layout, clock=later_clock(readings, layout.clock, sheet)), sheet)


def read_future(source: Source, layout: Layout, options: FormatOptions) -> Table:
    """Read a table of known-ahead values alone. It need not be split into series."""
    layout = replace(layout, columns=layout.future, targets=())
    sheet = _open_like(source, layout, options)
    if layout.series and not sheet.has(layout.series):
        layout = replace(layout, series=None)
    readings, layout = _readings_like(sheet, layout)
    return _finish(readings, replace(layout, clock=later_clock(readings, layout.clock, sheet)), sheet)


def _open_like(source: Source, layout: Layout, options: FormatOptions) -> Sheet:
    sheet = open_sheet(source, options, (*layout.time, *layout.columns, layout.series or ""), layout.series)
    sheet.learned = {name: getattr(layout, name) for name in _SPELLING}
    return sheet


def _readings_like(sheet: Sheet, layout: Layout) -> tuple[Readings, Layout]:
    """The readings, and the layout with the table's zone if the model has none."""
    columns, time = list(map(sheet.find, layout.columns)), layout.time
    series = layout.series and sheet.find(layout.series)
    if layout.clock.dated and not all(map(sheet.has, time)):
        time = find_time(sheet, {*columns, series or ""}) or time
    time = tuple(map(sheet.find, time))
    readings, times = order_rows(sheet, time, series, layout.clock)
    if times.clock.dated != layout.clock.dated:
        kinds = ["an index", "dates"][:: 1 if layout.clock.dated else -1]
        hint = ", or say what the numbers count with --time-unit" * layout.clock.dated
        raise sheet.error(
            f"this holds {kinds[0]}, and the model needs {kinds[1]}: give those{hint}", column=time[0]
        )
    readings = with_values(readings, sheet, columns, layout.missing)
    return readings, replace(layout, clock=layout.clock.in_zone(times.clock.zone, readings.moments[0]))


def _drop_unfit(
    readings: Readings, sheet: Sheet, columns: list[str], found: list[str]
) -> tuple[Readings, list[str]]:
    """Of the columns that were `found` and not asked for, leave out the empty ones and the row counters."""
    empty = [name for name, blank in zip(columns, np.isnan(readings.values).all(0), strict=True) if blank]
    if asked := [name for name in empty if name not in found]:
        raise sheet.error("every reading is missing: leave the column out", column=asked[0])
    pairs = zip(columns, readings.values.T, strict=True)
    counters = [name for name, numbers in pairs if name in found and is_counter(name, numbers, readings.rows)]
    named = [name for name in empty if not name.startswith("column ")]
    for reason, names in {"empty": named, "counts the rows": counters}.items():
        if names:
            sheet.notes.append(f"{reason}, so left out: {listed(names)}")
    if not empty + counters:
        return readings, columns
    keep = ~np.isin(columns, empty + counters)
    return replace(readings, values=readings.values[:, keep]), np.array(columns)[keep].tolist()


def _check_one_series(readings: Readings, sheet: Sheet, others: list[str]) -> None:
    """Refuse to average what are plainly several series."""
    if readings.clashing_share < 0.25:
        return
    for name, column in sheet.cells.loc[readings.rows, sheet.cells.columns.isin(others)].items():
        codes, labels = pd.factorize(column)
        if column.dtype.kind != "f" and 4 * len(labels) <= len(codes):
            repeats = pd.DataFrame({"name": codes, "time": readings.moments}).duplicated().mean()
            if repeats < 0.01:
                raise sheet.error(
                    f"each time has several rows, told apart by {name!r}: train with --series {name!r} "
                    "to forecast each, or with --ignore and --resample to average them"
                )


def _finish(readings: Readings, layout: Layout, sheet: Sheet) -> Table:
    laid_out = lay_out(readings, layout, sheet)
    needed = layout.positions(layout.targets or layout.columns)
    series = [it for it in laid_out if any(not np.isnan(it.values[:, at]).all() for at in needed)]
    if not series:
        raise sheet.error(f"there is no complete reading of {listed(layout.targets)}")
    kept = {it.name for it in series}
    empty = tuple(
        name for name in map(readings.names.__getitem__, readings.series[readings.firsts]) if name not in kept
    )
    if empty:
        sheet.notes.append(f"series without a reading, so left out: {listed(empty)}")
    return Table(layout, series, sheet.name, tuple(sheet.notes), empty)
