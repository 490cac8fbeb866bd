"""The regular grid of times that a model's rows stand on. Tables and streams share this arithmetic.

Times are int64 in three forms. *Ticks* are microseconds since 1970 on the wall clock, which is what a
model's calendar sees. *Moments* are the same in UTC, so they never repeat; without a zone, and on an
index, the two are equal. *Slots* number the rows of the grid.
"""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any

import numpy as np

from .errors import RollcastError
from .zones import DAY, EPOCH, HOUR, MICROSECOND, find_zone, from_wall, to_wall

MONTH = 31 * DAY  # months are laid out at one length, so that they share the arithmetic of other steps
FULL_SHARE = 0.8  # of its readings, that a bin needs for its sum to be known
_NAT = np.iinfo(np.int64).min
_ROUND_UNITS = (DAY, HOUR, 600_000_000, 60_000_000, *(10**power for power in range(7, -1, -1)))


@dataclass(frozen=True)
class Clock:
    count: int = 1
    unit: str = "index"  # "index", "us" or "M"
    zone: str | None = None
    origin: int = 0  # how far into a step the grid's times fall
    aggregate: str | None = None  # "mean" or "sum" if the rows are bins of finer readings
    source: "Clock | None" = None  # the grid of those readings, unless they come at any time
    scale: int = 1  # ticks to one unit of an index that has fractions
    local: bool = False  # whether steps under a day follow the wall clock too

    def __post_init__(self) -> None:
        if isinstance(self.source, dict):  # as JSON holds it
            object.__setattr__(self, "source", Clock(**self.source))

    def in_zone(self, zone: str | None, moment: Any) -> "Clock":
        """A clock without a zone, moved to one. Around `moment` its grid keeps its wall times."""
        if self.zone or zone is None:
            return self
        offset = 0 if self._on_wall else int(to_wall(moment, zone) - moment)
        source = self.source and self.source.in_zone(zone, moment)
        return replace(self, zone=zone, origin=(self.origin - offset) % self.width, source=source)

    @property
    def dated(self) -> bool:
        return self.unit != "index"

    @property
    def step(self) -> Any:
        """A timedelta64, or a number on an index."""
        return np.timedelta64(self.count, self.unit) if self.dated else self.label(self.count)  # type: ignore[call-overload]

    @property
    def seconds(self) -> float | None:
        """The mean length of a step, or None on an index."""
        return self.length / 1e6 if self.dated else None

    @property
    def length(self) -> int:
        """The mean length of a step in ticks."""
        return self.count * 2_629_746_000_000 if self.unit == "M" else self.count

    def ticks(self, times: Any) -> np.ndarray:
        """Times as int64: microseconds since 1970 on the table's wall clock, or the index itself."""
        return self._read(times, utc=False)

    def moments(self, times: Any) -> np.ndarray:
        """Times as int64 that never repeat. A time without a zone is on the table's wall clock."""
        return self._read(times, utc=self.zone is not None)

    def times(self, moments: Any) -> np.ndarray:
        """Moments as naive datetime64 on the table's wall clock, or as the index: what `end=` takes."""
        if self.dated:
            return np.asarray(to_wall(moments, self.zone)).astype("datetime64[us]")
        return np.asarray(moments if self.scale == 1 else moments / self.scale)

    def label(self, moment: Any) -> datetime | int | float:
        """One moment for output: a datetime, zoned if the table was, or the index."""
        if self.zone is None:
            return self.times(moment).item()
        return (EPOCH.replace(tzinfo=UTC) + int(moment) * MICROSECOND).astimezone(find_zone(self.zone))

    def slots(self, moments: Any) -> np.ndarray:
        """The row that each reading belongs to: the nearest, or if resampled the bin that holds it."""
        if self.aggregate is None:
            return (self.positions(moments) + self.width // 2) // self.width
        if self.source is not None:  # a reading that jitter puts just before its bin still belongs to it
            moments = self.source.starts(self.source.slots(moments))
        return self.positions(moments) // self.width

    def starts(self, slots: Any) -> np.ndarray:
        """The moment that labels each row."""
        positions = np.asarray(slots) * self.width + self.origin
        if self.unit == "M":
            months, within = np.divmod(positions, MONTH)
            last_day = _month_start(months + 1) - DAY
            positions = np.minimum(_month_start(months) + within, last_day + within % DAY)
        return from_wall(positions, self.zone) if self._on_wall else positions

    def finishes(self, moments: Any) -> np.ndarray:
        """Whether each reading is the last of its row. Readings that come at any time never are."""
        if self.source is None:
            return np.full(np.shape(moments), self.aggregate is None)
        return self.slots(self.source.starts(self.source.slots(moments) + 1)) > self.slots(moments)

    def combine(self, totals: np.ndarray, counts: np.ndarray, slots: Any) -> np.ndarray:
        """Rows from the totals and counts, (..., columns), of the readings in `slots`, (...).

        A sum that lacks a few of its readings is scaled up from the others. One that lacks more is missing.
        """
        readings = np.where(counts > 0, counts, np.nan)
        if self.aggregate != "sum":
            return totals / readings
        if self.source is None:
            return np.where(counts > 0, totals, np.nan)
        room = self.room(slots)[..., None]
        return np.where(counts >= FULL_SHARE * room, totals * (room / readings), np.nan)

    def room(self, slots: Any) -> np.ndarray:
        """How many readings each bin holds when none is missing."""
        if self.source is None:
            return np.ones_like(slots)
        before = [self.source.positions(self.starts(edge)) - 1 for edge in (slots, np.add(slots, 1))]
        return np.asarray(before[1] // self.source.width - before[0] // self.source.width)

    def through(self, moments: Any) -> "Clock":
        """This clock, shifted if need be so that its grid runs through the readings. Bins stay put."""
        if self.aggregate is not None:
            return replace(self, source=self.source and self.source.through(moments))
        width, positions = self.width, self.positions(np.ravel(moments)[:: np.size(moments) // 10_000 + 1])
        turn = np.angle(np.exp(2j * np.pi * (positions % width / width)).sum()) / (2 * np.pi)
        lowest = round((turn - 0.5) * width)
        offsets = np.sort((positions - lowest) % width + lowest)
        if self.unit == "M":  # the commonest day of the month
            days, counts = np.unique((offsets + self.origin) // DAY, return_counts=True)
            offsets = offsets[(offsets + self.origin) // DAY == days[counts.argmax()]]
        shift = int(offsets[len(offsets) // 2])
        jitter = np.sort(np.abs(offsets - shift))[len(offsets) // 2] if len(positions) > 2 else width / 15
        if abs(shift) <= 3 * jitter:
            return self
        return replace(self, origin=roundest(self.origin + shift, jitter) % width)

    def positions(self, moments: Any) -> np.ndarray:
        """Moments on an axis along which this clock's steps are even, from its origin."""
        positions = to_wall(moments, self.zone) if self._on_wall else moments
        if self.unit == "M":
            months = np.asarray(positions).astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)
            left = _month_start(months + 1) - positions
            positions = months * MONTH + np.where(left <= DAY, MONTH - left, positions - _month_start(months))
        return positions - self.origin

    @property
    def width(self) -> int:
        """The length of a step on the axis of `positions`."""
        return self.count * MONTH if self.unit == "M" else self.count

    @property
    def _on_wall(self) -> bool:
        """Whether steps follow the wall clock, as days do, and not elapsed time."""
        return self.width % DAY == 0 or self.local

    def _read(self, times: Any, utc: bool) -> np.ndarray:
        try:
            array = np.asarray(times)
            if not self.dated:
                return self._read_index(array)
            if array.dtype.kind != "M":
                ticks = [self._read_one(time, utc) for time in array.ravel().tolist()]
                return np.array(ticks, np.int64).reshape(array.shape)
            naive = array.astype("datetime64[us]").view(np.int64)
            if (naive.item() if naive.size == 1 else naive.min(initial=0)) == _NAT:
                raise ValueError("NaT")
            return from_wall(naive, self.zone) if utc else naive
        except (ValueError, TypeError, OverflowError) as error:
            wanted = "a time such as 2016-05-27T18:00" if self.dated else "a number on the table's index"
            raise RollcastError(f"{' '.join(repr(times).split()):.60} is not {wanted}") from error

    def _read_index(self, array: np.ndarray) -> np.ndarray:
        if array.dtype.kind == "i" and self.scale == 1:
            return array.astype(np.int64)
        ticks = array.astype(np.float64) * self.scale
        if (
            array.dtype.kind in "Mmb"
            or not (np.abs(ticks) < 2**62).all()
            or (self.scale == 1 and (ticks % 1).any())
        ):
            raise ValueError("not an index")
        return np.rint(ticks).astype(np.int64)

    def _read_one(self, time: Any, utc: bool) -> int:
        if isinstance(time, str):
            time = time.strip()
            time = np.datetime64(time) if len(time) == 7 else datetime.fromisoformat(time)
        if isinstance(time, np.datetime64):
            return int(self._read(time, utc))
        if not isinstance(time, date) or time != time:  # pandas' NaT is a datetime
            raise ValueError("not a time")
        if not isinstance(time, datetime):
            time = datetime(time.year, time.month, time.day)
        if self.zone is not None:  # else there is no zone to convert to, and its own wall clock stands
            zone = find_zone(self.zone)
            time = time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC if utc else zone)
        return (time.replace(tzinfo=None) - EPOCH) // MICROSECOND


def roundest(ticks: float, tolerance: float) -> int:
    """The roundest length of time within `tolerance` of `ticks`."""
    rounded = (round(ticks / unit) * unit for unit in _ROUND_UNITS)
    return next((near for near in rounded if abs(near - ticks) <= tolerance), round(ticks))


def _month_start(months: Any) -> np.ndarray:
    return np.asarray(months).astype("datetime64[M]").astype("datetime64[us]").astype(np.int64)
