"""The rows from which forecasts start, and the readings around them."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Origins:
    """An origin is the first row that a forecast covers. Rows outside its own series read as missing."""

    values: np.ndarray  # (rows, columns): one series, or several end to end
    rows: np.ndarray  # (origins,)
    starts: Any = 0  # (origins,) the first row of each one's series
    stops: Any = np.inf  # (origins,) the row after its last

    def before(self, lags: np.ndarray) -> np.ndarray:
        """(origins, *lags.shape, columns). Lag 1 is the last row of the history, and none is later."""
        if (lags < 1).any():
            raise ValueError("a lag below 1 would look ahead")
        return self._cut(-lags)

    def ahead(self, horizon: int) -> np.ndarray:
        """(origins, horizon, columns)"""
        return self._cut(np.arange(horizon))

    def _cut(self, offsets: np.ndarray) -> np.ndarray:
        rows = np.add.outer(offsets.ravel(), self.rows)
        outside = (rows < self.starts) | (rows >= np.minimum(self.stops, len(self.values)))
        cut = self.values.take(rows.T, 0, mode="clip").astype(np.float64, copy=False)
        cut[outside.T] = np.nan
        return cut.reshape(len(self.rows), *offsets.shape, -1)
