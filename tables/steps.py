"""The step of a table: found from its times, or given as text."""

import re
from dataclasses import replace

import numpy as np

from rollcast.runtime.clock import Clock, roundest
from rollcast.runtime.errors import RollcastError
from rollcast.runtime.zones import DAY, HOUR, from_wall, to_wall

_UNITS = {  # how it is shown: its length in months or microseconds, and how it may be written
    "y": (12, "M", "y|yr|year|ys"),
    "mo": (1, "M", "mo|mon|month"),
    "w": (7 * DAY, "us", "w|week"),
    "d": (DAY, "us", "d|day"),
    "h": (HOUR, "us", "h|hr|hour"),
    "min": (60_000_000, "us", "m|min|minute|t"),
    "s": (1_000_000, "us", "s|sec|second"),
    "ms": (1000, "us", "ms|millisecond"),
    "us": (1, "us", "us|microsecond"),
    "q": (3, "M", "q|quarter"),
}


def describe_step(clock: Clock) -> str:
    for name, (length, unit, _) in _UNITS.items():
        if unit == clock.unit and clock.count % length == 0:
            return f"{clock.count // length}{name}"
    return f"{clock.step:g}"


def parse_step(text: str, clock: Clock, moment: int) -> Clock:
    """Bins of the length that `text` names, on the times of `clock` around `moment`."""
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+)? *([a-zA-Z]*)", str(text).strip())
    number, word = (float(found[1] or 1), found[2]) if found else (0.0, "")
    word = "mo" if word in ("M", "MS", "ME") else word.lower()  # pandas' names for a month
    units = [
        (length, unit) for length, unit, words in _UNITS.values() if re.fullmatch(f"(?:{words})s?", word)
    ]
    length, unit = (clock.scale, "index") if not word else units[-1] if units else (0, "")
    count = round(number * length)
    longest = 1200 if unit == "M" else 36_525 * DAY
    if not 0 < count <= longest or abs(count - number * length) > 1e-3 or (unit != "index") != clock.dated:
        example = (
            "a length such as 15min, 1h, 1d, 1w or 1mo"
            if clock.dated
            else "a number, as the time is an index"
        )
        raise RollcastError(f"cannot resample to {text!r}: give {example}")
    bins = replace(clock, count=count, unit=unit, origin=0, aggregate="mean")
    if unit != "us":
        return bins
    # Bins line up with midnight on the wall clock, and weeks start on Monday.
    midnight = to_wall(np.int64(moment), clock.zone) // DAY * DAY if DAY % count == 0 else 4 * DAY
    return replace(bins, origin=int(bins.positions(from_wall(np.int64(midnight), clock.zone)) % count))


def find_step(moments: np.ndarray, follows: np.ndarray, clock: Clock) -> Clock | None:
    """The grid that sorted readings keep to, despite gaps and jitter, or None if they keep to none.

    `follows` marks the readings that are followed by a later one of their series.
    """
    rows = np.flatnonzero(follows)
    if len(rows) > 200_000:
        rows = rows[np.random.default_rng(0).integers(len(rows), size=200_000)]
    before, after = moments[rows], moments[rows + 1]
    spaces = after - before
    step = float(np.quantile(spaces, 0.2, method="lower"))  # low, as most spaces may be gaps
    for _ in range(4):
        single = spaces[np.abs(spaces - step) < step / 2]
        step = single.mean()
    usual = int(np.quantile(single, 0.5, method="lower"))
    exact = (single == usual).mean() > 0.9
    count = usual if exact else roundest(step, min(3 * single.std() / np.sqrt(len(single)), step / 10))
    candidates = [replace(clock, count=count)]
    if clock.dated and step > 27 * DAY:
        candidates.insert(0, replace(clock, count=round(step / (30.44 * DAY)), unit="M"))

    def strays(candidate: Clock) -> np.ndarray:
        """How far each space is from a whole number of steps, in steps."""
        steps = (candidate.positions(after) - candidate.positions(before)) / candidate.width
        return np.abs(steps - np.maximum(np.rint(steps), 1))

    best = min(candidates, key=lambda candidate: strays(candidate).mean())
    return best.through(after) if (strays(best) < 0.3).mean() >= 2 / 3 else None
