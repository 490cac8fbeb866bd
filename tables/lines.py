"""Readings from CSV or JSON lines, one at a time, spelled as the model's training table was or plainly."""

import csv
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.layout import Layout
from rollcast.runtime.zones import EPOCH, MICROSECOND, find_zone

from .dates import DATE_ORDERS, read_date, read_time_of_day, split_stamp
from .numbers import find_decimal, read_number
from .options import FormatOptions
from .parts import series_name
from .sheet import Sheet, name_key
from .time_columns import TIME_NAMES
from .times import parse_times
from .words import listed

_SEPARATORS = ",;\t| "
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|$)")

_key = lru_cache(1024)(name_key)
_read_date = lru_cache(64)(read_date)


class HeaderError(RollcastError):
    """No line under this header could be read, so there is no point in going on."""


@dataclass(frozen=True)
class Reading:
    series: str
    time: datetime | float | None
    values: list[float]  # ordered as the layout's columns


class LineReader:
    """A CSV header names the columns of the lines below it. A JSON line is an object that names its own."""

    def __init__(self, layout: Layout, options: FormatOptions) -> None:
        self.layout, self.options = layout, options
        self._names = [*([layout.series] if layout.series else []), *layout.time, *layout.columns]
        self._needed = self._names[layout.only is not None :]  # a model of one series needs no name for it
        self._zone = find_zone(options.zone) if options.zone else None
        self._separator, self._decimal = ",", "."
        self._places: dict[str, Any] = {}  # where each name stands under the current header
        self._width = 0
        self._met: set[str] = set()  # the names that JSON lines have had

    def read(self, line: str) -> Reading | None:
        """None for a header, an empty line, or a series that the model is not for.

        An error about one line leaves the reader fit for the next.
        """
        line = line.lstrip("\ufeff").rstrip("\r\n")
        if not line.strip(_SEPARATORS + '"'):  # in a lone column, as in a table, that is a missing reading
            return (
                Reading(self.layout.only or "", None, [np.nan]) if self._places and self._width == 1 else None
            )
        if line.lstrip().startswith("{"):
            return self._reading(self._object(line))
        try:
            if self._places:
                with suppress(RollcastError):
                    return self._row(line)
            return None if self._take_header(line) else self._row(line)
        except csv.Error as error:
            raise RollcastError(f"this is no CSV: {error}") from error

    def _take_header(self, line: str) -> bool:
        splits = {separator: _split(line, separator) for separator in _SEPARATORS}
        found = {separator: self._find(cells) for separator, cells in splits.items()}
        separator = max(found, key=lambda it: len(found[it]))
        absent = [name for name in self._needed if name not in found[separator]]
        if not absent:
            places = {name: splits[separator].index(cell) for name, cell in found[separator].items()}
            self._use(separator, places, len(splits[separator]))
            return True
        if self._places:
            return False
        if found[separator] and len(splits[separator]) > 1:
            raise HeaderError(f"the header lacks {listed(absent)}; it has {listed(splits[separator], 12)}")
        self._do_without_header(splits)
        return False

    def _do_without_header(self, splits: dict[str, list[str]]) -> None:
        """Dates and exactly the model's columns leave no doubt, as when `tail -f` starts in the middle."""
        layout = self.layout
        for separator, cells in splits.items():
            certain = layout.series not in self._needed and (layout.clock.dated or not layout.time)
            if (
                certain
                and len(cells) == len(self._needed)
                and any(read_number(cells[-1], it) is not None for it in ".,")
            ):
                return self._use(separator, {name: at for at, name in enumerate(self._needed)}, len(cells))
        raise RollcastError(f"a header with {listed(self._needed)} must come first")

    def _use(self, separator: str, places: dict[str, int], width: int) -> None:
        if width == 1 and (self.options.decimal or self.layout.decimal) == ",":
            separator = ";"
        self._separator, self._places, self._width = separator, places, width
        self._decimal = "." if separator == "," else self.layout.decimal or "."

    def _find(self, given: list[str]) -> dict[str, str]:
        """What each of the model's names is called among the given ones."""
        keys = {_key(it): it for it in given}
        found = {
            name: name if name in given else keys[_key(name)] for name in self._names if _key(name) in keys
        }
        if len(self.layout.time) == 1 and self.layout.time[0] not in found:
            others = [it for key, it in keys.items() if key in TIME_NAMES and it not in found.values()]
            found |= dict.fromkeys(self.layout.time, others[0]) if len(others) == 1 else {}
        return found

    def _row(self, line: str) -> Reading | None:
        cells = _split(line, self._separator)
        if len(cells) <= max(self._places.values()) or any(cells[self._width :]):
            raise RollcastError(f"it has {len(cells)} fields, and should have {self._width}")
        return self._reading({name: cells[at] for name, at in self._places.items()})

    def _object(self, line: str) -> dict[str, Any]:
        try:
            entries = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise RollcastError(f"this is no JSON object: {getattr(error, 'msg', error)}") from error
        found = self._find(list(entries))
        self._met.update(found)
        # A column may be left out as missing, unless it looks misspelt: never met, beside a name of no use.
        unmet = [name for name in self.layout.columns if name not in self._met]
        plan = self.layout.future and found.keys() & set(self.layout.columns) == set(self.layout.future)
        if unmet and len(entries) > len(found) and not plan:
            raise RollcastError(f"it lacks {listed(unmet)}: add that, as null if it is missing")
        return {name: entries[key] for name, key in found.items() if entries[key] is not None}

    def _reading(self, cells: Mapping[str, Any]) -> Reading | None:
        layout = self.layout
        if layout.series and layout.only is not None:
            cells = {layout.series: layout.only, **cells}
        labels = {
            name: " ".join(str(cells.get(name, "")).split()) for name in self._names[: -len(layout.columns)]
        }
        for name, text in labels.items():
            if not text or not text.isprintable():
                raise RollcastError(f"column {name!r} is {'garbled' if text else 'empty'}")
        series = series_name(labels[layout.series]) if layout.series else ""
        if layout.only not in (None, series):
            return None
        time = self._time([labels[name] for name in layout.time]) if layout.time else None
        return Reading(series, time, self._numbers([cells.get(name, np.nan) for name in layout.columns]))

    def _numbers(self, cells: list[Any]) -> list[float]:
        if (self.options.decimal or self._decimal) == ".":
            with suppress(ValueError, TypeError, OverflowError):
                return [float(cell) for cell in cells]
        decimal = self.options.decimal or find_decimal(cells) or self._decimal
        numbers = [read_number(cell, decimal) for cell in cells]
        if None in numbers:
            at = numbers.index(None)
            raise RollcastError(
                f"{str(cells[at])[:60]!r} in column {self.layout.columns[at]!r} is not a number"
            )
        self._decimal = decimal
        return numbers  # type: ignore[return-value]

    def _time(self, cells: list[str]) -> datetime | float:
        text = " ".join(cells)
        if self.layout.clock.dated:
            time = self._common_date(text) or self._any_date(cells)
            if time and 1 < time.year < 9999:  # at either end, a change of zone would overflow
                if self._zone is None:
                    return time
                return time.astimezone(self._zone) if time.tzinfo else time.replace(tzinfo=self._zone)
        elif text.isascii() and text.isdigit() and len(text) < 19:
            return int(text)
        elif (number := read_number(text, find_decimal([text]) or self._decimal)) is not None:
            return number
        raise RollcastError(f"{text[:60]!r} in column {' + '.join(self.layout.time)!r} is not a time")

    def _common_date(self, text: str) -> datetime | None:
        """The usual spellings, a hundred times faster than by way of a data frame."""
        if _ISO.match(text):
            with suppress(ValueError):
                return datetime.fromisoformat(text)
        day, clock = split_stamp(text)
        order, elapsed = self.options.date_order or self.layout.date_order, read_time_of_day(clock)
        days = set(filter(None, (_read_date(day, it) for it in ([order] if order else DATE_ORDERS))))
        if elapsed is None or len(days) != 1 or (len(self.layout.time) > 1 and not clock):
            return None
        with suppress(OverflowError):
            return days.pop() + elapsed * MICROSECOND
        return None

    def _any_date(self, cells: list[str]) -> datetime | None:
        layout = self.layout
        learned = {"date_order": layout.date_order, "decimal": self._decimal, "time_unit": layout.time_unit}
        frame = pd.DataFrame([cells], columns=list(layout.time))
        sheet = Sheet(frame, "its time", lambda row: "", self.options, learned=learned)
        times = parse_times(sheet, layout.time, layout.clock)
        if not (times.valid[0] and times.clock.dated):
            return None
        time = EPOCH + int(times.ticks[0]) * MICROSECOND
        return time.replace(tzinfo=UTC).astimezone(find_zone(times.clock.zone)) if times.clock.zone else time


def _split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]
