"""From a file or data frame to a table: for training, or as a model's training table was read."""

from dataclasses import replace

import numpy as np

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.layout import Layout
from rollcast.runtime.zones import DAY

from .grid import lay_out
from .numbers import is_numeric
from .options import FormatOptions, TableOptions
from .parts import keep_series, series_name, split_sheet
from .readings import Readings, order_rows, with_values
from .roles import check_one_series, drop_unfit, given_roles
from .sheet import Sheet
from .sources import Source, open_sheet
from .steps import later_clock, training_clock
from .table import Table
from .time_columns import find_time
from .words import listed


def read_table(source: Source, options: TableOptions = TableOptions()) -> Table:
    """Read a table to train on."""
    sheet, roles = _open(source, options)
    series = next(iter(roles["series"]), None)
    only = None if options.only is None else series_name(str(options.only))
    if series and only is not None:
        keep_series(sheet, series, only)
    taken = {name for names in roles.values() for name in names}
    time = roles["time"] or tuple(map(sheet.find, find_time(sheet, taken)))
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
        guessed_index = time[0] if time and not roles["time"] and not times.clock.dated else None
        check_one_series(readings, sheet, {*taken, *time}, guessed_index)
    readings, columns = drop_unfit(readings, sheet, columns, found)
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
        only=only,
        ignore=roles["ignore"],
        missing=options.missing,
        clock=training_clock(readings, times.clock, options, sheet),
        date_order=times.date_order,
        decimal=sheet.decimal,
        time_unit=times.time_unit,
    )
    return _finish(readings, layout, sheet)


def split_table(source: Source, options: TableOptions) -> dict[str, Source]:
    """The rows of each series, by name, as sources that are yet to be read."""
    if options.series is None:
        raise RollcastError("a model for each series needs the column that names them: give --series")
    sheet, _ = _open(source, options)
    if options.only is not None:
        keep_series(sheet, sheet.find(options.series), series_name(str(options.only)))
    return dict(split_sheet(sheet, options.series, options.time))


def _open(source: Source, options: TableOptions) -> tuple[Sheet, dict[str, tuple[str, ...]]]:
    wanted = (*options.time, *options.target, *options.past, *options.future)
    sheet = open_sheet(source, options, (*wanted, options.series or ""), options.series)
    return sheet, given_roles(sheet, options)


def read_like(source: Source, layout: Layout, options: FormatOptions = FormatOptions()) -> Table:
    """Read a later table as the one that `layout`, or a model's spec, came from."""
    return _read_like(open_like(source, layout, options), layout)


def read_future(source: Source, layout: Layout, options: FormatOptions) -> Table:
    """Read a table of known-ahead values alone. It need not be split into series."""
    sheet = open_like(source, layout, options)
    series = layout.series if layout.series and sheet.has(layout.series) else None
    return _read_like(sheet, replace(layout, columns=layout.future, targets=(), series=series))


def open_like(source: Source, layout: Layout, options: FormatOptions) -> Sheet:
    sheet = open_sheet(source, options, (*layout.time, *layout.columns, layout.series or ""), layout.series)
    sheet.learned = {name: getattr(layout, name) for name in ("date_order", "decimal", "time_unit")}
    return sheet


def _read_like(sheet: Sheet, layout: Layout) -> Table:
    clock, columns = layout.clock, list(map(sheet.find, layout.columns))
    unnamed = layout.only is not None and not sheet.has(layout.series or "")  # as on the meter itself
    series = None if unnamed else layout.series and sheet.find(layout.series)
    if series and layout.only is not None:
        keep_series(sheet, series, layout.only)
    time = _time_like(sheet, layout, {*columns, series or ""})
    readings, times = order_rows(sheet, time, series, clock)
    if unnamed:
        readings = replace(readings, names=[str(layout.only)])
    if clock.dated and not times.clock.dated:
        problem = "holds an index, and the model needs dates: give those, or its unit with --time-unit"
        raise sheet.error(f"this {problem}", column=time[0])
    if times.clock.dated and not clock.dated:
        raise sheet.error("this holds dates, and the model needs an index: give that", column=time[0])
    readings = with_values(readings, sheet, columns, layout.missing)
    if series is None and clock.aggregate != "sum":
        check_one_series(readings, sheet, {*columns, *time, *layout.ignore})
    clock = later_clock(readings, clock.in_zone(times.clock.zone, readings.moments[0]), sheet)
    return _finish(readings, replace(layout, clock=clock), sheet)


def _time_like(sheet: Sheet, layout: Layout, taken: set[str]) -> tuple[str, ...]:
    """The time columns of training, unless this table calls its dates otherwise or splits them."""
    obvious = find_time(sheet, taken) if layout.clock.dated else ()
    if obvious and not all(map(sheet.has, layout.time)):
        return obvious
    time = tuple(map(sheet.find, layout.time))
    by_the_hour = (layout.clock.source or layout.clock).length < DAY
    return obvious if by_the_hour and set(time) < set(obvious) else time


def _finish(readings: Readings, layout: Layout, sheet: Sheet) -> Table:
    laid_out = lay_out(readings, layout, sheet)
    needed = layout.positions(layout.targets or layout.columns)
    series = [it for it in laid_out if any(not np.isnan(it.values[:, at]).all() for at in needed)]
    if not series:
        raise sheet.error(f"there is no complete reading of {listed(layout.targets)}")
    kept = {it.name for it in series}
    names = (readings.names[number] for number in readings.series[readings.firsts])
    empty = tuple(name for name in names if name not in kept)
    if empty:
        sheet.notes.append(f"series without a reading, so left out: {listed(empty)}")
    return Table(layout, series, sheet.name, tuple(sheet.notes), empty)
