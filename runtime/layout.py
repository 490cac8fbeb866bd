"""What a model remembers of its training table, so that later tables are read the same way."""

from dataclasses import dataclass

import numpy as np

from .clock import Clock


@dataclass(frozen=True, kw_only=True)
class Layout:
    columns: tuple[str, ...]  # targets and covariates, in the table's order
    targets: tuple[str, ...]
    future: tuple[str, ...] = ()  # the columns that are known ahead
    time: tuple[str, ...] = ()
    series: str | None = None
    only: str | None = None  # the one series that the model is for; a table's other series are passed over
    ignore: tuple[str, ...] = ()
    missing: tuple[float, ...] = ()
    clock: Clock
    # How the training table was spelled. These settle a later table only if it is ambiguous by itself.
    date_order: str | None = None
    decimal: str | None = None
    time_unit: str | None = None

    @property
    def past(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name not in self.targets + self.future)

    @property
    def step(self) -> np.timedelta64 | int:
        return self.clock.step

    def positions(self, names: tuple[str, ...]) -> list[int]:
        """Where the named columns stand in a history."""
        return [self.columns.index(name) for name in names]
