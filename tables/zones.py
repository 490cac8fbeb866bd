"""The zone that a table's UTC offsets point to, and the hour that its wall clock repeats."""

import zoneinfo
from collections.abc import Iterator

import numpy as np
import pandas as pd

from rollcast.runtime.zones import DAY, from_wall, to_wall

_FAMILIAR = (
    *(f"Europe/{city}" for city in ("Berlin", "London", "Athens")),
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")),
    "Australia/Sydney",
)


def zone_of(moments: np.ndarray, offsets: np.ndarray) -> str:
    """The one fixed offset, or a zone whose clocks change when the offsets do, or else UTC."""
    if (offsets == offsets[0]).all():
        hours, minutes = divmod(abs(int(offsets[0])) // 60_000_000, 60)
        return f"{'-' if offsets[0] < 0 else '+'}{hours:02}:{minutes:02}" if offsets[0] else "UTC"
    changes = np.flatnonzero(np.diff(offsets))[:100]
    rows = np.r_[changes, changes + 1, np.linspace(0, len(offsets) - 1, 100).astype(int)]

    def names() -> Iterator[str]:
        yield from _FAMILIAR
        yield from sorted(name for name in zoneinfo.available_timezones() if "/" in name)

    def fits(name: str, some: np.ndarray) -> bool:
        return bool((to_wall(moments[some], name) == moments[some] + offsets[some]).all())

    return next((name for name in names() if fits(name, rows[:1]) and fits(name, rows)), "UTC")


def localize(ticks: np.ndarray, series: np.ndarray, zone: str) -> np.ndarray:
    """Wall times as moments. In an hour that occurs twice, rows are late once the time has stepped back."""
    early, late = from_wall(ticks, zone), from_wall(ticks, zone, fold=1)
    rows = np.flatnonzero(late > early)[:: -1 if ticks[0] > ticks[-1] else 1]
    nights = [series[rows], (ticks[rows] + DAY // 2) // DAY]
    stepped_back = (pd.Series(ticks[rows]).groupby(nights).diff() <= 0).groupby(nights).cummax()
    second = rows[stepped_back.to_numpy(bool)]
    early[second] = late[second]
    return early
