"""A stream's raw readings: which are new, on what grid they come, and what each adds to its row."""

from bisect import bisect_right
from dataclasses import replace

import numpy as np

from .clock import Clock
from .stream_cursor import NEAR

RECENT = 256  # readings that are remembered whole, so that later ones can fall in between them

_SPANS = 64  # stretches of time remembered before those


class Intake:
    def __init__(self, clock: Clock, columns: int) -> None:
        self.clock = clock  # the model's, moved onto this stream's readings
        self.moments = np.zeros(0, np.int64)  # of the recent readings, in order of arrival
        self.values = np.zeros((0, columns))
        self.spans: list[list[int]] = []  # [first, last] moments of older readings, in order of time

    def knows(self, moment: int, values: np.ndarray) -> bool:
        """Whether the reading is one of the recent ones, or falls among those that came before them."""
        same = self.values[self.moments == moment]
        if len(same) and ((same == values) | (np.isnan(same) & np.isnan(values))).all(1).any():
            return True
        at = bisect_right(self.spans, moment, key=lambda span: span[0])
        return at > 0 and moment <= self.spans[at - 1][1]

    def add(self, moment: int, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the reading adds to its row's totals and counts. As in a table, repeats are averaged."""
        grid, twins = self.clock.source, self.values[:0]
        if grid is not None and (near := np.abs(self.moments - moment) < grid.length).any():
            twins = self.values[near][grid.slots(self.moments[near]) == grid.slots(np.int64(moment))]
        if len(self.moments) == RECENT:
            self._retire(int(self.moments[0]), moment)
        self.moments = np.append(self.moments[1 - RECENT :], moment)
        self.values = np.concatenate([self.values[1 - RECENT :], values[None]])
        read = ~np.isnan(values)
        if not len(twins):
            return np.where(read, values, 0.0), read
        count = (~np.isnan(twins)).sum(0)
        mean = np.nansum(twins, 0) / np.maximum(count, 1)
        return np.where(read, (values - mean) / (count + 1), 0.0), read & (count == 0)

    def follow_step(self, model: Clock, moment: int) -> None:
        """Bins may be fed at another step than in training, or with rows that are whole bins already."""
        clock, source = self.clock, self.clock.source
        if clock.aggregate is None or counts_events(model) or not len(self.moments):
            return
        if source is not None and abs(moment - self.moments[-1]) == source.length:
            return
        moments = np.unique(np.append(self.moments, moment))
        if len(moments) == 1:
            return
        bins, spaces = replace(clock, aggregate=None, source=None), np.diff(moments)
        step, slots = int(spaces.min()), bins.slots(moments)
        steady = len(spaces) >= 3 and 2 * (spaces == step).sum() > len(spaces) and not (spaces % step).any()
        if np.diff(slots).min() == 1 and (bins.starts(slots) == moments).all():
            source = bins
        elif steady and clock.width % step == 0:
            unit = "us" if clock.dated else "index"
            source = replace(bins, count=step, unit=unit, origin=0).through(moments)
        else:
            source = model.source and model.source.through(moments)
        self.clock = replace(clock, source=source)

    def _retire(self, moment: int, now: int) -> None:
        spans, reach = self.spans, NEAR * self.clock.length
        at = bisect_right(spans, moment, key=lambda span: span[0])
        if at and moment - spans[at - 1][1] <= reach:
            spans[at - 1][1] = max(moment, spans[at - 1][1])
        else:
            spans.insert(at, [moment, moment])
        if len(spans) > _SPANS:  # the earliest two become one, unless that would cover what is yet to come
            if spans[1][0] < now:
                spans[:2] = [[spans[0][0], spans[1][1]]]
            else:
                spans.pop()


def counts_events(clock: Clock) -> bool:
    """Whether rows add up readings that come at any time, so that a bin without any is zero."""
    return clock.aggregate == "sum" and clock.source is None
