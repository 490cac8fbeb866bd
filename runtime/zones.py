"""Between a zone's wall clock and UTC, for arrays of microseconds since 1970, without pandas."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from typing import Any

import numpy as np

from .errors import RollcastError

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
HOUR = 3_600_000_000
DAY = 24 * HOUR


@cache
def find_zone(name: str) -> tzinfo:
    """The zone with an IANA name such as Europe/Berlin, or a fixed offset such as +01:00."""
    from zoneinfo import ZoneInfo

    try:
        return (datetime.strptime(name, "%z").tzinfo or UTC) if name[:1] in "+-" else ZoneInfo(name)
    except (ValueError, KeyError, OSError) as error:
        raise RollcastError(f"{name!r} is no time zone: give one like Europe/Berlin or +01:00") from error


def to_wall(moments: Any, name: str | None) -> np.ndarray:
    """What the zone's clocks showed at these UTC moments."""
    if name is None:
        return moments
    zone = find_zone(name)
    return moments + _offsets(moments, lambda time: zone.fromutc(time.replace(tzinfo=zone)))


def from_wall(ticks: Any, name: str | None, fold: int = 0) -> np.ndarray:
    """The UTC moments of wall times. Of one that occurs twice, the first, or with `fold` the second."""
    if name is None:
        return ticks
    zone = find_zone(name)
    return ticks - _offsets(ticks, lambda time: time.replace(tzinfo=zone, fold=fold))


def _offsets(times: np.ndarray, localize: Callable[[datetime], datetime]) -> np.ndarray:
    """UTC offsets, looked up once a day, and for each time only on the days when the clocks change."""

    def look_up(some: np.ndarray) -> np.ndarray:
        inside = np.clip(some, -719_000 * DAY, 2_932_000 * DAY)  # datetime's years, 1 to 9999
        offsets = [localize(time).utcoffset() for time in inside.astype("datetime64[us]").tolist()]
        return np.array(offsets, "timedelta64[us]").view(np.int64)

    flat = np.ravel(times)
    if flat.size < 8:
        return look_up(flat).reshape(np.shape(times))
    days = np.unique(flat // DAY)
    day, opening = days.searchsorted(flat // DAY), look_up(days * DAY)
    offsets, changing = opening[day], (opening != look_up((days + 1) * DAY))[day]
    offsets[changing] = look_up(flat[changing])
    return offsets.reshape(np.shape(times))
