"""The regular grid of times that a model's rows stand on."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Clock:
    count: int = 1
    unit: str = "index"  # "index", "us" or "M"
    zone: str | None = None

    @property
    def dated(self) -> bool:
        return self.unit != "index"

    @property
    def step(self) -> np.timedelta64 | int:
        return np.timedelta64(self.count, self.unit) if self.dated else self.count

    @property
    def seconds(self) -> float | None:
        """The mean length of a step, or None on an index."""
        return self.count * {"us": 1e-6, "M": 2_629_746.0}[self.unit] if self.dated else None

    def ticks(self, times: Any) -> np.ndarray:
        """Times as int64: microseconds since 1970 on the table's wall clock, or the index itself."""
        return np.asarray(times, "datetime64[us]" if self.dated else np.int64).astype(np.int64)
