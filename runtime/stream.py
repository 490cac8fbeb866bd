"""Follow a series reading by reading: the next interval, an anomaly score, and state that survives."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .errors import RollcastError
from .files import PathLike
from .forecast import Forecast
from .limits import MAX_HORIZON
from .model import Model
from .options import check_number, split_options
from .stream_calibration import Surprise, Widths, threshold
from .stream_history import History
from .stream_inputs import as_moment, as_plan, as_reading
from .stream_options import StreamOptions
from .stream_prediction import Predictor
from .stream_state import Parts, StateFile


@dataclass(frozen=True, eq=False)
class Step:
    """What one reading gave. The arrays are (targets,), and NaN while there is nothing to forecast from."""

    time: datetime | float  # of the row that was scored, or else of the reading's own
    status: str  # new, partial, late, planned or ignored
    score: float  # 0 if nothing was scored
    alarm: bool
    target: str | None  # the one that set the score
    next_time: datetime | float  # of the row that the bounds are for
    lower: np.ndarray
    median: np.ndarray
    upper: np.ndarray
    assumed: tuple[str, ...]  # known-ahead columns that were not given for that row, and so were held


class Stream:
    """One series. The options are the fields of `StreamOptions`.

    With `state`, it resumes from that file. With `autosave` too, each update is there before it returns.
    """

    def __init__(
        self,
        model: Model,
        *,
        series: str = "",
        state: PathLike | StateFile | None = None,
        autosave: bool = True,
        **options: Any,
    ) -> None:
        (self.options,) = split_options(options, StreamOptions)
        self.model, self.spec, self.series = model, model.spec, str(series) or model.spec.only or ""
        if self.spec.graph != "rollout":
            raise RollcastError(f"{model.source} holds only the {self.spec.graph} map: export the rollout")
        self.threshold = threshold(self.options.alarm_rate)  # the score above which there is an alarm
        self._history = History(self.spec)
        self._predictor = Predictor(model, self._history, self.options, self.series)
        self._issued = self._predictor.blank(None)
        self._widths, self._surprise = Widths(len(self.spec.targets)), Surprise(len(self.spec.targets))
        self._file = state if isinstance(state, StateFile | None) else self._open(state)
        self._autosave = autosave
        if self._file:
            self._file.restore(self.series, self._parts(), self._history.rows)

    def update(
        self, row: ArrayLike | Mapping[str, float], time: Any = None, future: ArrayLike | None = None
    ) -> Step:
        """Take one reading. An error about it leaves the stream as it was.

        row: raw values ordered as `spec.columns`, or by name; NaN where missing.
        time: when it was read. Without one it is the next row.
        future: (steps, known-ahead columns) for the rows from the next on.
        """
        spec, history = self.spec, self._history
        if time is None and spec.needs_end and history.cursor.slot is None:
            raise RollcastError("this model uses the calendar: give the first reading its time")
        values, moment = as_reading(spec, row), None if time is None else as_moment(spec, time)
        ahead = None if future is None else as_plan(spec, future)
        status, slot, due = history.take(values, moment)
        verdicts = [(*self._judge(it), it) for it in due]
        score, target, slot = max(verdicts, key=lambda it: (it[0], it[2]), default=(0.0, None, slot))
        if status != "ignored":
            upcoming = history.next_slot
            if ahead is not None:
                history.plans.set_rows(upcoming, ahead, history.clock)
            # A bin's further readings change nothing, unless the forecast rests on that bin.
            if status != "partial" or ahead is not None or not self._issued.slot == upcoming == slot:
                self._issued = self._predictor.predict(upcoming)
            if self._file and self._autosave:
                self._file.write(self.series, self._parts(), history.rows)
                history.rows.unsaved.clear()
        return self._step(status, slot, score, target)

    def forecast(
        self, *, horizon: int | None = None, future: ArrayLike | None = None, **request: Any
    ) -> Forecast:
        """The model's own paths from the next row on. The arguments are those of `Model.forecast`."""
        horizon = self.spec.horizon if horizon is None else horizon
        check_number("horizon", horizon, 1, MAX_HORIZON)
        return self._predictor.forecast(horizon, future, **request)

    def times(self, horizon: int) -> list[datetime | float]:
        """The times of the next rows, as a forecast covers them."""
        first = self._history.next_slot
        return [self._label(first + step) for step in range(horizon)]

    def save(self, path: PathLike) -> None:
        """Write the state now, for a later `model.stream(state=path)`."""
        self._open(path).write(self.series, self._parts(), self._history.rows)

    def _open(self, path: PathLike) -> StateFile:
        return StateFile(path, self.model, self.options.level)

    def _parts(self) -> Parts:
        """All that changes, besides the rows. These objects' attributes are the format of a state file."""
        parts = {name: getattr(self._history, name) for name in ("intake", "cursor", "plans")}
        parts |= {"widths": self._widths, "surprise": self._surprise, "issued": self._issued}
        return {name: vars(part) for name, part in parts.items()}

    def _judge(self, slot: int) -> tuple[float, int | None]:
        """Learn from a finished row, and score it given the known-ahead values that it really had."""
        row, predict = self._history.cut(slot, 1)[0], self._predictor.predict
        reading = row[self._predictor.targets]
        if np.isnan(reading).all():
            return 0.0, None
        issued = self._issued if self._issued.slot == slot else predict(slot)
        informed = issued if (issued.known == row[self._history.known]).all() else predict(slot)
        self._widths.learn(issued.interval, reading, self.options.level)
        return self._surprise.score(informed.scale, reading, self.threshold)

    def _step(self, status: str, slot: int, score: float, target: int | None) -> Step:
        issued = self._issued
        lower, upper = self._widths.bounds(issued.interval)
        return Step(
            time=self._label(slot),
            status=status,
            score=score,
            alarm=score > self.threshold,
            target=None if target is None else self.spec.targets[target],
            next_time=self._label(slot if self._history.cursor.slot is None else issued.slot or 0),
            lower=np.maximum(lower, issued.floor),
            median=issued.interval[1].copy(),
            upper=upper,
            assumed=self._predictor.absent(issued.known[None]) if self.spec.future else (),
        )

    def _label(self, slot: int) -> datetime | float:
        clock = self._history.clock
        return clock.label(clock.starts(slot))


class Streams(dict[str, Stream]):
    """A stream for each series, begun or resumed when its name is first looked up, with one state file."""

    def __init__(self, model: Model, *, state: PathLike | None = None, **options: Any) -> None:
        level = Stream(model, **options).options.level
        self.model, self._options = model, options
        self._file = None if state is None else StateFile(state, model, level)

    def __missing__(self, series: str) -> Stream:
        return self.setdefault(series, Stream(self.model, series=series, state=self._file, **self._options))
