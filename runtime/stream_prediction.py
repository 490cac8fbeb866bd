"""What the model expects of a stream's rows, given its history."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import RollcastError
from .forecast import Forecast, quantile
from .limits import MAX_HORIZON
from .model import Model
from .seeds import named_seeds
from .stream_calibration import SCORE_LEVEL
from .stream_history import History
from .stream_options import StreamOptions

_OUTAGE_HORIZONS = 10  # how far bounds reach once a whole window has gone without a reading


@dataclass
class Prediction:
    """The model's own view of one row, before the stream corrects it."""

    slot: int | None
    interval: np.ndarray  # (3, targets): lower bound, median and upper bound at the stream's level
    scale: np.ndarray  # the same at SCORE_LEVEL
    known: np.ndarray  # (known,) what it was told of that row's known-ahead columns
    floor: np.ndarray  # (targets,) 0 where readings cannot be negative, else -inf


class Predictor:
    def __init__(self, model: Model, history: History, options: StreamOptions, series: str) -> None:
        self.model, self.spec, self.history, self.samples = model, model.spec, history, options.samples
        self.targets, self.seed = self.spec.positions(self.spec.targets), named_seeds(options.seed, [series])
        self._levels = (1 + np.outer([options.level, SCORE_LEVEL], [-1, 0, 1]).ravel()) / 2

    def predict(self, slot: int) -> Prediction:
        """Known-ahead values that were not given are held at their last."""
        history, first = self.history, slot
        window = history.before(first)
        if np.isnan(window[:, self.targets]).all():  # reach across the outage, from the last window that can
            last = history.rows.last_read(slot, self.targets)
            reach = min(_OUTAGE_HORIZONS * self.spec.horizon, MAX_HORIZON)
            if last is None or slot - last - self.spec.window >= reach:
                return self.blank(slot)
            first = last + self.spec.window
            window = history.before(first)
        steps, future, known = slot - first + 1, None, np.zeros(0)
        if history.known:
            future = history.known_ahead(first, steps)
            known, future = future[-1], _held(np.concatenate([window[:, history.known], future]))[-steps:]
        paths = self._run(window, first, horizon=steps, future=future, partial_future=True).samples[:, -1:]
        quantiles = quantile(paths, self._levels)[:, 0]
        floor = np.where(self.spec.log | (paths.min((0, 1)) == 0), 0.0, -np.inf)
        return Prediction(slot, quantiles[:3], quantiles[3:], known, floor)

    def blank(self, slot: int | None) -> Prediction:
        nothing = np.full((3, len(self.targets)), np.nan)
        return Prediction(slot, nothing, nothing, np.full(len(self.spec.future), np.nan), nothing[0])

    def forecast(self, horizon: int, future: Any, **request: Any) -> Forecast:
        first = self.history.next_slot
        if future is None and self.spec.future:
            future = self.history.known_ahead(first, horizon)
            if absent := self.absent(future):
                raise RollcastError(
                    f"the forecast needs {', '.join(absent)} for the next {horizon} rows: pass future=, "
                    "or send rows with those times that hold them and no target"
                )
        return self._run(self.history.before(first), first, horizon=horizon, future=future, **request)

    def absent(self, future: np.ndarray) -> tuple[str, ...]:
        """The known-ahead columns that have a gap in (steps, known)."""
        return tuple(self.spec.future[at] for at in np.flatnonzero(np.isnan(future).any(0)))

    def _run(self, window: np.ndarray, first: int, **request: Any) -> Forecast:
        """The seed comes from the row, so paths do not depend on how the stream got there."""
        clock = self.history.clock
        end = clock.times(clock.starts(first - 1)) if self.spec.needs_end else None
        defaults: dict[str, Any] = {"samples": self.samples, "seed": self.seed + first}
        return self.model.forecast(window, end=end, **defaults | request)


def _held(values: np.ndarray) -> np.ndarray:
    """Each missing value takes the last one above it."""
    rows = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))[:, None]))
    return np.take_along_axis(values, rows, 0)
