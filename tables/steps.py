"""The step of a table: found from its times, or given as text."""

import re
from dataclasses import replace

import numpy as np

from rollcast.runtime.clock import FULL_SHARE, Clock, roundest
from rollcast.runtime.errors import RollcastError
from rollcast.runtime.zones import DAY, HOUR, from_wall, to_wall

from .options import TableOptions
from .readings import Readings, run_starts
from .sheet import Sheet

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
    bins = replace(
        clock, count=count, unit=unit, origin=0, aggregate="mean", local=unit == "us" and count > HOUR
    )
    if unit != "us":
        return bins
    # Bins line up with midnight on the wall clock, and weeks start on Monday.
    midnight = to_wall(np.int64(moment), clock.zone) // DAY * DAY if DAY % count == 0 else 4 * DAY
    return replace(bins, origin=int(bins.positions(from_wall(np.int64(midnight), clock.zone)) % count))


def find_step(readings: Readings, clock: Clock) -> Clock | None:
    """The grid that the readings keep to, despite gaps and jitter, or None if they keep to none."""
    before, after = readings.neighbours
    if not len(after):
        return None
    spaces = after - before
    step = float(np.quantile(spaces, 0.2, method="lower"))  # low, as most spaces may be gaps
    for _ in range(4):
        single = spaces[np.abs(spaces - step) < step / 2]
        step = single.mean()
    count = int(np.quantile(single, 0.5, method="lower"))
    if (single == count).mean() < 0.9:  # jitter: the roundest step within three standard errors
        means = [part.mean() for part in np.array_split(single, min(len(single), 8))]
        count = roundest(step, min(3 * np.std(means) / np.sqrt(len(means) - 1), step / 10))

    def misfit(candidate: Clock) -> float:
        return _misfits(_steps(readings, candidate)).mean()

    best = replace(clock, count=count)
    if clock.zone and count > HOUR:
        best = min(best, replace(best, local=True), key=misfit)
    if clock.dated and step > 27 * DAY:  # months, unless a fixed number of days fits far better
        months = replace(clock, count=round(step / (30.44 * DAY)), unit="M")
        best = months if misfit(months) <= 3 * misfit(best) else best
    return best.through(after) if _is_regular(_steps(readings, best)) else None


def keeps_step(readings: Readings, clock: Clock) -> bool:
    """Whether the readings come at the clock's step. Between a few readings, every space may be a gap."""
    steps = _steps(readings, clock)
    single = steps[np.rint(steps) == 1]
    if len(single) <= len(steps) / 10:
        return len(steps) == 0 or (len(steps) < 4 and _is_regular(steps))
    return _is_regular(steps) and abs(single.mean() - 1) < 0.05 + 0.4 / len(single)


def _steps(readings: Readings, clock: Clock) -> np.ndarray:
    """The spaces between readings, in steps."""
    before, after = readings.neighbours
    return (clock.positions(after) - clock.positions(before)) / clock.width


def _misfits(steps: np.ndarray) -> np.ndarray:
    return np.abs(steps - np.maximum(np.rint(steps), 1))


def _is_regular(steps: np.ndarray) -> bool:
    return bool((_misfits(steps) < 0.3).mean() >= 2 / 3)


def training_clock(readings: Readings, clock: Clock, options: TableOptions, sheet: Sheet) -> Clock:
    """The step of a new model. `clock` tells only what kind of times the table has."""
    found = find_step(readings, clock)
    if options.resample is not None:
        bins = parse_step(options.resample, clock, readings.moments[0])
        return _fed_by(replace(bins, aggregate=options.aggregate), found, readings, sheet)
    if found is None:
        few = not len(readings.neighbours[0])
        raise sheet.error(
            "too few rows: a series needs at least two times, and many more to train on"
            if few
            else "the times keep to no regular step: choose one with --resample"
        )
    return found


def later_clock(readings: Readings, model: Clock, sheet: Sheet) -> Clock:
    """The model's clock, if it can take the readings. Its bins may be filled from any finer step."""
    bare = Clock(unit="us" if model.dated else "index", zone=model.zone, scale=model.scale)
    found = find_step(readings, bare)
    if model.aggregate is None:
        if keeps_step(readings, model):
            return model
        theirs = f"every {describe_step(found)}" if found else "at no regular step"
        raise sheet.error(
            f"the rows come {theirs}, and the model was trained on rows every {describe_step(model)}: "
            "give it such rows, or train with --resample"
        )
    if model.source is None and model.aggregate == "sum":
        return model
    if model.source and keeps_step(readings, model.source) and not (found and found.length == model.length):
        return model
    return _fed_by(model, found, readings, sheet)


def _fed_by(bins: Clock, source: Clock | None, readings: Readings, sheet: Sheet) -> Clock:
    """The bins with the step of their readings, or with none if the rows are events."""
    if source is None:
        return replace(bins, source=None)
    bins = replace(bins, source=source)
    if source.length > 1.02 * bins.length:
        raise sheet.error(
            f"the rows come every {describe_step(source)}, too seldom for steps of {describe_step(bins)}: "
            "give finer rows, or train with a longer --resample"
        )
    if bins.aggregate == "sum":
        slots = bins.slots(readings.moments)
        starts = run_starts(readings.series, slots)
        fullness = (np.diff(starts, append=len(slots)) / np.maximum(bins.room(slots[starts]), 1))[1:-1]
        if readings.clashing_share > 0.1 or (len(fullness) > 2 and np.median(fullness) < FULL_SHARE):
            return replace(bins, source=None)
    return bins
