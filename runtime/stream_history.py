"""A stream's history: readings in any order go in, and the model's inputs for any row come out."""

from dataclasses import replace

import numpy as np

from .clock import Clock
from .spec import Spec
from .stream_cursor import NEAR, Cursor
from .stream_intake import RECENT, Intake, counts_events
from .stream_rows import Plans, Rows


class History:
    def __init__(self, spec: Spec) -> None:
        self.spec, self.known = spec, spec.positions(spec.future)
        self.intake = Intake(spec.clock, len(spec.columns))
        self.cursor, self.rows, self.plans = Cursor(), Rows(len(spec.columns)), Plans(len(self.known))
        self._capacity, self._events = spec.window + RECENT, counts_events(spec.clock)
        self._observed = [at for at in range(len(spec.columns)) if at not in self.known]
        self._last: int | None = None  # the moment of the last reading since this object was made

    @property
    def clock(self) -> Clock:
        return self.intake.clock

    @property
    def next_slot(self) -> int:
        """The row that the stream is waiting for. While the very first bin is open, the one after it."""
        cursor = self.cursor
        if cursor.open is not None and self.rows.last_read(cursor.open, self._observed) is None:
            return cursor.open + 1
        return 0 if cursor.slot is None else cursor.slot + 1

    def take(self, values: np.ndarray, moment: int | None) -> tuple[str, int, list[int]]:
        """Returns what became of the reading, its row, and the rows that it finishes.

        A reading without a moment is the whole of the next row.
        """
        if moment is None:
            slot, finished = self.next_slot, True
            self.rows.row(slot, self._capacity)[0] = values
        elif self._events and moment == self._last:  # equal events are two events, unless they are replayed
            slot, finished = self._add(values, moment)
        elif self.intake.knows(moment, values):
            return "ignored", self._slot(moment), []
        elif self._is_plan(values):
            return self._plan(values, moment)
        else:
            slot, finished = self._add(values, moment)
        before = self.cursor.slot
        due = self.cursor.take(slot, finished, self.rows)
        if before is not None and self._events:  # the empty bins in between are readings too
            due = sorted({*due, *range(before + 1, slot if slot - before <= NEAR else 0)})
        if before is not None and len(self.plans.keys):
            self._apply_plans(before)
        return "new" if due else "partial" if slot == self.cursor.open else "late", slot, due

    def cut(self, first: int, count: int) -> np.ndarray:
        """(count, columns)"""
        return self.rows.cut(first, count, self._events)

    def before(self, slot: int) -> np.ndarray:
        """The window that ends before a slot. A bin that is still open counts at its rate so far."""
        history, open_bin = self.cut(slot - self.spec.window, self.spec.window), self.cursor.open
        if open_bin == slot - 1 and self.clock.aggregate == "sum" and not self._events:
            _, totals, counts = self.rows.row(open_bin, self._capacity)
            history[-1] = totals * self.clock.room(open_bin) / np.where(counts > 0, counts, np.nan)
        return history

    def known_ahead(self, first: int, count: int) -> np.ndarray:
        """(count, known): what was read for the finished rows, and what is planned for the others."""
        finished = self.cursor.slot is not None and (first + np.arange(count) <= self.cursor.slot)[:, None]
        return np.where(
            finished, self.cut(first, count)[:, self.known], self.plans.cut(first, count, self.clock)
        )

    def _slot(self, moment: int) -> int:
        return int(self.clock.slots(np.int64(moment)))

    def _is_plan(self, values: np.ndarray) -> bool:
        """Whether the row gives only known-ahead values, as the rows at the end of a table do."""
        return bool(self.known and np.isnan(values[self._observed]).all() and not np.isnan(values).all())

    def _plan(self, values: np.ndarray, moment: int) -> tuple[str, int, list[int]]:
        slot = self._slot(moment)
        if self.cursor.slot is not None and slot <= self.cursor.slot:
            return "ignored", slot, []
        self.plans.set_reading(slot, moment, values[self.known])
        return "planned", slot, []

    def _add(self, values: np.ndarray, moment: int) -> tuple[int, bool]:
        """Put a reading into its row. Returns that row, and whether the reading is its last."""
        intake, cursor, clock = self.intake, self.cursor, self.clock
        slot = self._slot(moment)
        if (
            cursor.slot is None or abs(slot - cursor.slot) > self.spec.window + NEAR
        ):  # it may keep to a new grid
            intake.clock = replace(self.spec.clock, source=clock.source).through(np.int64(moment))
        intake.follow_step(self.spec.clock, moment)
        if self.clock is not clock:
            slot = self._slot(moment)
            if cursor.open is not None:
                self._total(cursor.open, 0.0, 0.0)
        self._total(slot, *intake.add(moment, values))
        self._last = moment
        return slot, bool(self.clock.finishes(np.int64(moment)))

    def _total(self, slot: int, totals: np.ndarray | float, counts: np.ndarray | float) -> None:
        row = self.rows.row(slot, self._capacity)
        row[1] += totals
        row[2] += counts
        row[0] = self.clock.combine(row[1], row[2], slot)

    def _apply_plans(self, before: int) -> None:
        """Rows that have passed take the planned values where they were given none."""
        now = self.cursor.slot or 0
        first = max(before, now - self.spec.window) + 1
        for slot, planned in enumerate(self.plans.cut(first, max(now + 1 - first, 0), self.clock), first):
            if not np.isnan(planned).all():
                values = self.rows.row(slot, self._capacity)[0]
                values[self.known] = np.where(np.isnan(values[self.known]), planned, values[self.known])
        if 0 < now - before <= NEAR:  # a jump may yet prove wrong
            self.plans.drop_through(now)
