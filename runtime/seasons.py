"""The cycles that the calendar gives to a grid of times."""

from .clock import Clock

_DAY = 86_400_000_000  # microseconds
_WEEK = 7 * _DAY


def calendar_periods(clock: Clock) -> list[int]:
    """The steps in each cycle that holds a whole number of them, shortest first. An index has none.

    Hourly rows give [24, 168], daily [7], weekly [52], monthly [12] and quarterly [4].
    """
    if not clock.dated:
        return []
    cycles = [12] if clock.unit == "M" else [_DAY, _WEEK] if clock.count < _WEEK else [52 * _WEEK]
    return [cycle // clock.count for cycle in cycles if cycle > clock.count and cycle % clock.count == 0]
