"""Where a stream stands in time, and when a reading from the past means that a clock was wrong."""

from collections.abc import Container

NEAR = 8  # steps that a reading may be out of place and still be merely early or late


class Cursor:
    """It follows any jump forward, since outages are common. It goes back if the readings carry on there."""

    def __init__(self) -> None:
        self.slot: int | None = None  # the last finished row
        self.open: int | None = None  # a later bin that has some of its readings
        self.before: int | None = None  # where it stood, if the last reading made it jump
        self.left: int | None = None  # where it stood before it went back
        self.behind = 0  # readings in a row that were far behind it
        self.readings = 0

    def take(self, slot: int, finished: bool, stored: Container[int]) -> list[int]:
        """Move for a reading in row `slot`, given the rows held. Returns the rows that this finishes."""
        if self.slot is None or self._was_wrong(self.slot, slot):
            self.left, self.slot, self.open, self.behind = self.slot, slot - 1, None, 0
        self.readings += 1
        self.before = self.slot if slot - self.slot > NEAR else None
        if slot <= self.slot:
            return []
        due = [self.open] if self.open is not None and self.open < slot else []
        self.slot, self.open = (slot, None) if finished else (slot - 1, slot)
        # If what took it back was only a batch of late readings, it skips the rows that came before them.
        while finished and self.left is not None and self.slot < self.left and self.slot + 1 in stored:
            self.slot += 1
        return [*due, slot] if finished else due

    def _was_wrong(self, here: int, slot: int) -> bool:
        self.behind = self.behind + 1 if here - slot >= NEAR else 0
        resumes = self.readings == 1 or (self.before is not None and 0 < slot - self.before <= NEAR)
        return self.behind >= (1 if resumes else NEAR)
