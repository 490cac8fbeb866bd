"""One or several columns as times: text, dates, numbers since 1970, or an index."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rollcast.runtime.clock import Clock
from rollcast.runtime.zones import DAY, HOUR

from .dates import has_offset, read_each, read_stamps, read_time_of_day, split_offsets
from .numbers import is_numeric, to_numbers
from .sheet import Sheet, name_key, spread_sample
from .time_columns import CALENDAR, time_part
from .words import listed
from .zones import zone_of

_EPOCH_UNITS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}  # in microseconds
_DIGITS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_EARLIEST, _LATEST = np.datetime64("1000", "us"), np.datetime64("9000", "us")  # beyond lie placeholders
_CLOCK_PARTS = {"hour": (HOUR, 24), "minute": (HOUR // 60, 59), "second": (HOUR // 3600, 60)}


@dataclass(frozen=True)
class Times:
    ticks: np.ndarray  # (rows,) int64: in UTC if the clock has a zone
    valid: np.ndarray  # (rows,) false where a row has no time that can be read
    clock: Clock  # whether they are dated, and their zone or scale; the step is yet to be found
    date_order: str | None = None  # what had to be settled, if anything
    time_unit: str | None = None


def parse_times(sheet: Sheet, names: tuple[str, ...], like: Clock | None = None) -> Times:
    """`like` is the clock of the model that the table is read for."""
    if len(names) == 1:
        return _from_column(sheet, names[0], like)
    parts = _assign_parts(sheet, names)
    if "date" in parts:
        times = _from_column(sheet, parts["date"], Clock(unit="us"))
    elif "year" in parts:  # spelled as text, so that one parser serves all dates
        prefixes = {"quarter": "q", "week": "w"}
        words = [prefixes.get(it, "") + as_text(sheet.cells[parts[it]]) for it in CALENDAR if it in parts]
        times = _from_text(sheet, parts["year"], words[0].str.cat(words[1:], sep=" "))
    else:
        raise sheet.error(f"none of the time columns {listed(names)} holds a date or a year")
    for part in parts.keys() & {"clock", *_CLOCK_PARTS}:
        elapsed = _time_of_day(sheet, parts[part], part)
        valid = times.valid & ~np.isnat(elapsed)
        times = replace(times, ticks=times.ticks + np.where(valid, elapsed.view(np.int64), 0), valid=valid)
    if times.clock.zone:
        raise sheet.error(f"of {listed(names)}, one holds whole times with a zone: give --time only that")
    return times


def as_text(column: pd.Series) -> pd.Series:
    """Cells as trimmed text, whole numbers without a point. Empty ones stay empty."""
    if isinstance(column.dtype, pd.StringDtype):
        return column.str.strip()
    codes, distinct = pd.factorize(column)
    texts = [str(int(it) if isinstance(it, float) and it.is_integer() else it).strip() for it in distinct]
    return pd.Series(pd.array([*texts, None], "string").take(codes), column.index)


def _assign_parts(sheet: Sheet, names: tuple[str, ...]) -> dict[str, str]:
    """Which part of the time each column holds. One that does not tell takes the next: year, month, day..."""
    parts: dict[str, str] = {}
    for name in names:
        later = list(_CLOCK_PARTS) if "date" in parts else ["year", "month", "day", *_CLOCK_PARTS]
        part = time_part(name, sheet.cells[name]) or next((it for it in later if it not in parts), "second")
        if part in parts:
            raise sheet.error(f"{parts[part]!r} and {name!r} both hold the {part}: give --time one of them")
        parts[part] = name
    return parts


def _time_of_day(sheet: Sheet, name: str, part: str) -> np.ndarray:
    if part == "clock":
        texts = as_text(sheet.cells[name]).str.replace(r"^(?:\d+ days |\d{4}-\S+ )", "", regex=True)
        return read_each(texts, read_time_of_day, "timedelta64[us]")
    (length, most), numbers = _CLOCK_PARTS[part], _finite(sheet, name)
    if part == "hour" and (numbers >= 100).sum() > (numbers < 100).sum():  # 1830 for 18:30
        numbers = numbers // 100 + np.where(numbers % 100 < 60, numbers % 100 / 60, np.nan)
    elif part == "hour" and 0 < np.nanmax(numbers, initial=0) < 1:  # a spreadsheet's fraction of a day
        length = DAY
    return np.rint(np.where((numbers >= 0) & (numbers <= most), numbers * length, np.nan)).astype("m8[us]")


def _from_column(sheet: Sheet, name: str, like: Clock | None) -> Times:
    column = sheet.cells[name]
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "m":  # time since a start, as an index in seconds
        return _from_index(column.dt.total_seconds().to_numpy(), like)
    if column.dtype.kind != "M":
        numeric = is_numeric(column)
        return _from_numbers(sheet, name, like) if numeric else _from_text(sheet, name, as_text(column))
    wall = column.dt.tz_localize(None).to_numpy("datetime64[us]")
    if column.dt.tz is None:
        return _dated(wall)
    offsets = wall - column.dt.tz_convert(None).to_numpy("datetime64[us]")
    return _dated(wall, offsets, getattr(column.dt.tz, "key", None) or getattr(column.dt.tz, "zone", None))


def _dated(wall: np.ndarray, offsets: np.ndarray | None = None, zone: str | None = None) -> Times:
    times = wall if offsets is None else wall - offsets
    ticks, valid = times.view(np.int64), (times >= _EARLIEST) & (times < _LATEST)
    if offsets is not None and zone is None and valid.any():
        zone = zone_of(ticks[valid], offsets[valid].view(np.int64))
    return Times(ticks, valid, Clock(unit="us", zone=zone))


def _from_text(sheet: Sheet, name: str, stamps: pd.Series) -> Times:
    offsets = None
    if any(map(has_offset, spread_sample(stamps))):
        stamps, offsets = split_offsets(stamps)
    readings = read_stamps(stamps)
    if all(it is readings["dmy"] for it in readings.values()):
        return _dated(readings["dmy"], offsets)
    if all(np.array_equal(it, readings["dmy"], equal_nan=True) for it in readings.values()):
        return replace(_dated(readings["dmy"], offsets), date_order=sheet.options.date_order)
    order = sheet.options.date_order or _find_order(sheet, name, readings, stamps)
    return replace(_dated(readings[order], offsets), date_order=order)


def _find_order(sheet: Sheet, name: str, readings: dict[str, np.ndarray], stamps: pd.Series) -> str:
    """The order that reads most dates; of those, one without far larger gaps; of those, the customary one."""

    def unevenness(order: str) -> float:
        times = readings[order]
        spaces = np.diff(np.unique(times[~np.isnat(times)].view(np.int64)))
        return spaces.max() / spaces.min() if len(spaces) else 1.0

    failures = {order: np.isnat(times).sum() for order, times in readings.items()}
    orders = [order for order in readings if failures[order] == min(failures.values())]
    if len(orders) > 1:
        uneven = {order: unevenness(order) for order in orders}
        orders = [order for order in orders if uneven[order] < 10 * min(uneven.values())]
    first = readings[orders[0]]
    differ = ~np.isnat(first) & np.logical_or.reduce([readings[order] != first for order in orders])
    if not differ.any():
        return orders[0]
    row = differ.argmax()
    customary = "dmy" if re.match(r"\d+\.", stamps.iloc[row]) else sheet.learned.get("date_order")
    if customary in orders:
        return customary
    last = next(readings[order] for order in orders if readings[order][row] != first[row])
    raise sheet.error(
        f"{stamps.iloc[row]!r} could be {first[row].astype('M8[D]')} or {last[row].astype('M8[D]')}: "
        f"say which with --date-order {' or '.join(orders)}",
        stamps.index[row],
        name,
    )


def _finite(sheet: Sheet, name: str) -> np.ndarray:
    numbers = to_numbers(sheet, name)[0].astype(np.float64)
    return np.where(np.abs(numbers) < 1e20, numbers, np.nan)


def _from_numbers(sheet: Sheet, name: str, like: Clock | None) -> Times:
    numbers = _finite(sheet, name)
    unit = sheet.options.time_unit if like is None or like.dated else "index"
    if unit is None and not np.isnan(numbers).all():
        if (wall := _from_digits(numbers, sheet.learned.get("time_unit") == "digits")) is not None:
            return replace(_dated(wall), time_unit="digits")
        usual = float(np.nanmedian(numbers[:: max(len(numbers) // 1000, 1)]))
        unit = _guess_unit(usual, like is not None or bool(re.search("dat|day|stamp", name_key(name))))
        unit = unit or sheet.learned.get("time_unit")
    if unit != "excel" and unit not in _EPOCH_UNITS:
        return _from_index(numbers, like)
    ticks = (
        np.rint((numbers - 25_569) * (DAY // 1000)) * 1000
        if unit == "excel"
        else numbers * _EPOCH_UNITS[unit]
    )
    wall = np.rint(np.where(np.abs(ticks) < 1e18, ticks, np.nan)).astype("datetime64[us]")
    return replace(_dated(wall, zone=None if unit == "excel" else "UTC"), time_unit=unit)


def _from_digits(numbers: np.ndarray, expected: bool) -> np.ndarray | None:
    """Dates written as digits alone, such as 20160111, if that is what all the numbers are."""
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    digits = len(f"{low:.0f}")
    if digits not in _DIGITS or not 1800 <= low / 10 ** (digits - 4) <= high / 10 ** (digits - 4) < 2200:
        return None
    if digits == 10 and not expected and len(pd.unique(numbers)) < 25:  # so few may be seconds since 1970
        return None
    for some in (numbers[:100], numbers):  # most other numbers fail at once
        texts = as_text(pd.Series(some))
        wall = pd.to_datetime(texts, format=_DIGITS[digits], errors="coerce").to_numpy("datetime64[us]")
        if (np.isnat(wall) != np.isnan(some)).any():
            return None
    return wall


def _guess_unit(number: float, surely_dated: bool) -> str | None:
    """The unit in which the number is a time between 1979 and 2096."""
    if surely_dated and 29_000 < number < 72_000:
        return "excel"
    return next((unit for unit, length in _EPOCH_UNITS.items() if 3e14 < number * length < 4e15), None)


def _from_index(numbers: np.ndarray, like: Clock | None) -> Times:
    whole = not (numbers % 1 > 0).any()
    scale = like.scale if like else 1 if whole else 10**9 if np.nanmax(np.abs(numbers)) < 1e8 else 1000
    valid = np.abs(numbers) * scale < 2**61
    return Times(np.rint(np.where(valid, numbers, 0) * scale).astype(np.int64), valid, Clock(scale=scale))
