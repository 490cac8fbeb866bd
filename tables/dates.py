"""Dates, times of day and UTC offsets as text. Each distinct spelling is read once."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial

import numpy as np
import pandas as pd

_CLOCK = r"(\d\d?)(?:[:.h](\d\d)(?:[:.](\d\d?(?:[.,]\d+)?))?)? ?(?:([ap])\.?m\.?)?"
_STAMP = re.compile(r"(.{6,}?)(?:[ T_]|, )\s*(\d\d?(?:[:.h]\d\d\b.*| ?[ap]\.?m\.?))", re.IGNORECASE)
_OFFSET = r"\s*(?:Z|UTC|GMT|(?:UTC|GMT)?([+-])(\d\d):?(\d\d)?)$"
_WEEKDAY_OR_ORDINAL = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)\w*|(?<=\d)(st|nd|rd|th)\b", re.IGNORECASE)
# The formats apply once every separator is a space.
_PLAIN = ("%Y %m %d", "%Y %m", "%m %Y")
_NAMED = ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y", "%Y %b", "%d %b %y", "%b %y")
_ORDERED = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
DATE_ORDERS = tuple(_ORDERED)


def read_date(text: str, order: str) -> datetime | None:
    words = " ".join(re.findall(r"\d+|[^\W\d_]+", _shorten(text)))
    formats = _ORDERED[order] + _PLAIN + _NAMED
    if quarter := re.fullmatch(r"(\d{4}) q ([1-4])|q ([1-4]) (\d{4})", words):
        words = f"{quarter[1] or quarter[4]} {3 * int(quarter[2] or quarter[3]) - 2}"
    elif re.fullmatch(r"\d{4} w \d\d?", words):
        words, formats = f"{words} 1", ("%G w %V %u",)
    elif re.fullmatch(r"\d{8}", words):
        formats = ("%Y%m%d",)
    for spelling in formats:
        with suppress(ValueError):
            return datetime.strptime(words, spelling)
    return None


def _shorten(text: str) -> str:
    """Without weekday and ordinal, and with three letters for the month."""
    return re.sub(r"([a-z]{3})[a-z]+", r"\1", _WEEKDAY_OR_ORDINAL.sub("", text.strip()).lower())


def read_time_of_day(text: str) -> int | None:
    """Microseconds since midnight. 24:00 is the end of the day."""
    found = re.fullmatch(_CLOCK, text.strip().lower() or "0")
    if not found:
        return None
    hour, minute, second = int(found[1]), int(found[2] or 0), float((found[3] or "0").replace(",", "."))
    if hour > (12 if found[4] else 24) or minute > 59 or second >= 61:
        return None
    if found[4]:
        hour = hour % 12 + 12 * (found[4] == "p")
    return round((hour * 3600 + minute * 60 + second) * 1e6)


def split_stamp(text: str) -> tuple[str, str]:
    """The date, and the time of day or "" if there is none."""
    found = _STAMP.fullmatch(text)
    return (found[1], found[2]) if found else (text, "")


def is_date(text: str) -> bool:
    day = split_stamp(text.strip())[0]
    return any(read_date(day, order) for order in DATE_ORDERS)


def has_offset(text: str) -> bool:
    return bool(re.search(rf":\d\d[\d.,]*(?: ?[AaPp][Mm])?{_OFFSET}", text))


def split_offsets(stamps: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """The stamps without their UTC offsets, and those as timedelta64: NaT where there is none."""
    codes, tails = pd.factorize(stamps.str[-10:].where(stamps.str.len() > 12))
    found = [re.search(_OFFSET, tail) for tail in tails.tolist()] + [None]  # an empty cell has the code -1
    minutes = [it and int(f"{it[1] or ''}1") * (int(it[2] or 0) * 60 + int(it[3] or 0)) for it in found]
    lengths = np.array([len(it[0]) if it else 0 for it in found])
    for length in set(lengths) - {0}:
        stamps = stamps.mask(lengths[codes] == length, stamps.str[:-length])
    return stamps, np.array(minutes, "timedelta64[m]").astype("timedelta64[us]")[codes]


def read_stamps(stamps: pd.Series) -> dict[str, np.ndarray]:
    """What the stamps say under each order of day, month and year: datetime64, NaT where it is no date."""
    times = np.full(len(stamps), np.datetime64("NaT", "us"))
    if stamps[:5].str.match(r"\d{4}[-/]\d\d").any():
        with suppress(ValueError, TypeError):  # if a few have offsets, they are found below
            times = pd.to_datetime(stamps, format="ISO8601", errors="coerce", cache=False).dt.tz_localize(
                None
            )
            times = times.to_numpy("datetime64[us]", copy=True)
    rest = np.flatnonzero(np.isnat(times) & stamps.notna().to_numpy())
    if not len(rest):
        return dict.fromkeys(DATE_ORDERS, times)
    codes, distinct = pd.factorize(stamps.iloc[rest])
    parts = pd.DataFrame(map(split_stamp, distinct.tolist()), columns=["day", "time"], dtype=object)
    time_of_day, readings = read_each(parts["time"], read_time_of_day, "timedelta64[us]"), {}
    for order in DATE_ORDERS:
        days = read_each(parts["day"], partial(read_date, order=order), "datetime64[us]")
        readings[order] = times.copy()
        readings[order][rest] = (days + time_of_day)[codes]
    return readings


def read_each(texts: pd.Series, read: Callable[[str], object], dtype: str) -> np.ndarray:
    """Apply `read` to each distinct text. None and empty cells become NaT."""
    codes, distinct = pd.factorize(texts)
    return np.array([*map(read, distinct.tolist()), None], dtype)[codes]
