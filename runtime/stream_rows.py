"""The rows that a stream holds, and the known-ahead values that it has been told."""

import numpy as np

from .clock import Clock

_MAX_PLANS = 100_000


class Rows:
    """The rows that were begun most recently, wherever they lie. So a wild time costs only one row."""

    def __init__(self, columns: int) -> None:
        self.slots = np.zeros(0, np.int64)
        self.cells = np.zeros((0, 3, columns))  # each row's values, and its readings' totals and counts
        self.oldest = 0  # the place that the next row takes, once all are in use
        self.unsaved: set[int] = set()  # the places that may have changed since the state was written

    def __contains__(self, slot: object) -> bool:
        return bool((self.slots == slot).any())

    def row(self, slot: int, capacity: int) -> np.ndarray:
        """A view of one row's cells. A row that is not there yet is made, in place of the oldest."""
        found = np.flatnonzero(self.slots == slot)
        place = int(found[0]) if len(found) else self._begin(slot, capacity)
        self.unsaved.add(place)
        return self.cells[place]

    def cut(self, first: int, count: int, zeros: bool) -> np.ndarray:
        """(count, columns). Rows that are not held are NaN, or with `zeros` 0 if they follow one that is."""
        places, values = self.slots - first, np.full((count + 1, self.cells.shape[2]), np.nan)
        if zeros and len(places):
            values[max(places.min(), 0) :] = 0.0
        values[np.where((places >= 0) & (places < count), places, count)] = self.cells[:, 0]
        return values[:count]

    def last_read(self, before: int, columns: list[int]) -> int | None:
        """The latest row before a slot that has a value in any of the columns."""
        slots = self.slots[(self.slots < before) & ~np.isnan(self.cells[:, 0, columns]).all(1)]
        return int(slots.max()) if len(slots) else None

    def _begin(self, slot: int, capacity: int) -> int:
        if (place := len(self.slots)) < capacity:
            self.slots = np.append(self.slots, slot)
            self.cells = np.concatenate([self.cells, np.empty((1, *self.cells.shape[1:]))])
        else:
            place, self.oldest = self.oldest, (self.oldest + 1) % capacity
        self.slots[place], self.cells[place] = slot, [[np.nan], [0.0], [0.0]]
        return place


class Plans:
    """Known-ahead values for rows that are yet to come. A later plan for a time replaces an earlier one."""

    def __init__(self, columns: int) -> None:
        self.keys = np.zeros((0, 3), np.int64)  # slot, moment, and how many readings the plan stands for
        self.values = np.zeros((0, columns))

    def set_reading(self, slot: int, moment: int, values: np.ndarray) -> None:
        others = (self.keys[:, 1] != moment) & ((self.keys[:, 0] != slot) | (self.keys[:, 2] == 1))
        self._keep(others, np.array([[slot, moment, 1]]), values[None])

    def set_rows(self, first: int, values: np.ndarray, clock: Clock) -> None:
        """Plans for whole rows, (rows, columns), from slot `first` on."""
        slots = first + np.arange(len(values))
        weights = clock.room(slots) if clock.aggregate == "sum" else np.ones_like(slots)
        others = (self.keys[:, 0] < first) | (self.keys[:, 0] > slots[-1])
        self._keep(others, np.stack([slots, clock.starts(slots), weights], 1), values)

    def drop_through(self, slot: int) -> None:
        self._keep(self.keys[:, 0] > slot, self.keys[:0], self.values[:0])

    def cut(self, first: int, count: int, clock: Clock) -> np.ndarray:
        """(count, columns), binned as readings are, and NaN where nothing is planned."""
        places = self.keys[:, 0] - first
        inside = (places >= 0) & (places < count)
        values, (totals, counts) = self.values[inside], np.zeros((2, count, self.values.shape[1]))
        np.add.at(totals, places[inside], np.where(np.isnan(values), 0.0, values))
        np.add.at(counts, places[inside], ~np.isnan(values) * self.keys[inside, 2:])
        return clock.combine(totals, counts, first + np.arange(count))

    def _keep(self, which: np.ndarray, keys: np.ndarray, values: np.ndarray) -> None:
        self.keys = np.concatenate([self.keys[which], keys])[-_MAX_PLANS:]
        self.values = np.concatenate([self.values[which], values])[-_MAX_PLANS:]
