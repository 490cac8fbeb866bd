"""Follow a series reading by reading: the next interval, an anomaly score, and state that survives."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .errors import RollcastError
from .files import PathLike
from .forecast import Forecast
from .limits import MAX_HORIZON
from .options import check_number, split_options
from .seeds import named_seeds
from .stream_calibration import SCORE_LEVEL, Surprise, Widths, threshold
from .stream_history import History
from .stream_inputs import as_moment, as_plan, as_reading
from .stream_options import StreamOptions
from .stream_state import StateFile

if TYPE_CHECKING:
    from .model import Model

_INTERVAL, _SCORE = [0, 2, 4], [1, 2, 3]  # among the five quantiles of a prediction
_OUTAGE_HORIZONS = 10  # how far bounds reach once a whole window has gone without a reading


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
    assumed: tuple[
        str, ...
    ] = ()  # known-ahead columns that were not given for it, and so were held as they are


@dataclass
class _Prediction:
    slot: int | None
    quantiles: np.ndarray  # (5, targets)
    known: np.ndarray  # (known,) what it was told of that row's known-ahead columns
    floor: np.ndarray  # (targets,) 0 where readings cannot be negative, else -inf


class Stream:
    """One series. The options are the fields of `StreamOptions`.

    With `state`, it resumes from that file, and each update is in the file before it returns.
    """

    def __init__(
        self, model: "Model", *, series: str = "", state: PathLike | StateFile | None = None, **options: Any
    ) -> None:
        (self.options,) = split_options(options, StreamOptions)
        self.model, self.spec, self.series = model, model.spec, series
        if self.spec.graph != "rollout":
            raise RollcastError(f"{model.source} holds only the {self.spec.graph} map: export the rollout")
        self._targets, level = self.spec.positions(self.spec.targets), self.options.level
        self._levels = (1 + np.array([-level, -SCORE_LEVEL, 0, SCORE_LEVEL, level])) / 2
        self._seed, self._threshold = (
            named_seeds(self.options.seed, [series]),
            threshold(self.options.alarm_rate),
        )
        self._history, self._issued = History(self.spec), self._blank(None)
        self._widths, self._surprise = Widths(len(self._targets)), Surprise(len(self._targets))
        self._file = (
            state if state is None or isinstance(state, StateFile) else StateFile(state, self.spec, level)
        )
        if self._file and (saved := self._file.read(series)):
            for name, part in self._parts().items():
                part.update(saved[name])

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
                self._issued = self._predict(upcoming)
            if self._file:
                self._file.write(self.series, self._parts())
        return self._step(status, slot, score, target)

    def forecast(
        self, *, horizon: int | None = None, future: ArrayLike | None = None, **request: Any
    ) -> Forecast:
        """The model's own paths from the next row on. The arguments are those of `Model.forecast`."""
        history, horizon = self._history, self.spec.horizon if horizon is None else horizon
        check_number("horizon", horizon, 1, MAX_HORIZON)
        first = history.next_slot
        if future is None and self.spec.future:
            future = history.known_ahead(first, horizon)
            if absent := self._absent(future):
                raise RollcastError(
                    f"the forecast needs {', '.join(absent)} for the next {horizon} rows: pass future=, "
                    "or send rows with those times that hold them and no target"
                )
        return self._forecast(history.before(first), first, horizon=horizon, future=future, **request)

    def times(self, horizon: int) -> list[datetime | float]:
        """The times of the next rows, as a forecast covers them."""
        return [self._label(self._history.next_slot + step) for step in range(horizon)]

    def save(self, path: PathLike) -> None:
        """Write the state now, for a later `model.stream(state=path)`."""
        StateFile(path, self.spec, self.options.level).write(self.series, self._parts())

    def _parts(self) -> dict[str, dict[str, Any]]:
        """All that changes as readings come. These attributes are the format of a state file."""
        parts = {name: getattr(self._history, name) for name in ("intake", "cursor", "rows", "plans")}
        parts |= {"widths": self._widths, "surprise": self._surprise, "issued": self._issued}
        return {name: vars(part) for name, part in parts.items()}

    def _judge(self, slot: int) -> tuple[float, int | None]:
        """Learn from a finished row, and score it given the known-ahead values that it really had."""
        row = self._history.cut(slot, 1)[0]
        issued = self._issued if self._issued.slot == slot else self._predict(slot)
        informed = issued if np.array_equal(issued.known, row[self._history.known]) else self._predict(slot)
        self._widths.learn(issued.quantiles[_INTERVAL], row[self._targets], self.options.level)
        return self._surprise.score(informed.quantiles[_SCORE], row[self._targets], self.options.alarm_rate)

    def _predict(self, slot: int) -> _Prediction:
        history, first = self._history, slot
        window = history.before(first)
        if np.isnan(
            window[:, self._targets]
        ).all():  # forecast across the outage, from the last window with a reading
            last = history.rows.last_read(slot, self._targets)
            reach = min(_OUTAGE_HORIZONS * self.spec.horizon, MAX_HORIZON)
            if last is None or slot - last - self.spec.window >= reach:
                return self._blank(slot)
            first = last + self.spec.window
            window = history.before(first)
        steps, future, known = slot - first + 1, None, np.zeros(0)
        if history.known:
            future = history.known_ahead(first, steps)
            known, future = future[-1], _held(np.concatenate([window[:, history.known], future]))[-steps:]
        paths = self._forecast(window, first, horizon=steps, future=future).samples[:, -1:]
        floor = np.where(self.spec.log | (paths.min((0, 1)) == 0), 0.0, -np.inf)
        return _Prediction(slot, Forecast(paths).quantile(self._levels)[:, 0], known, floor)

    def _forecast(self, window: np.ndarray, first: int, **request: Any) -> Forecast:
        """The seed comes from the row, so paths do not depend on how the stream got there."""
        clock = self._history.clock
        end = clock.times(clock.starts(first - 1)) if self.spec.needs_end else None
        defaults: dict[str, Any] = {"samples": self.options.samples, "seed": self._seed + first}
        return self.model.forecast(window, end=end, **defaults | request)

    def _blank(self, slot: int | None) -> _Prediction:
        count = len(self._targets)
        return _Prediction(
            slot, np.full((5, count), np.nan), np.full(len(self.spec.future), np.nan), np.zeros(count)
        )

    def _step(self, status: str, slot: int, score: float, target: int | None) -> Step:
        issued = self._issued
        lower, upper = self._widths.bounds(issued.quantiles[_INTERVAL])
        return Step(
            time=self._label(slot),
            status=status,
            score=score,
            alarm=score > self._threshold,
            target=None if target is None else self.spec.targets[target],
            next_time=self._label(slot if self._history.cursor.slot is None else issued.slot or 0),
            lower=np.maximum(lower, issued.floor),
            median=issued.quantiles[2].copy(),
            upper=upper,
            assumed=self._absent(issued.known[None]) if self.spec.future else (),
        )

    def _absent(self, future: np.ndarray) -> tuple[str, ...]:
        return tuple(
            name for name, lacks in zip(self.spec.future, np.isnan(future).any(0), strict=True) if lacks
        )

    def _label(self, slot: int) -> datetime | float:
        clock = self._history.clock
        return clock.label(clock.starts(slot))


def _held(values: np.ndarray) -> np.ndarray:
    """Each missing value takes the last one above it."""
    rows = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))[:, None]))
    return np.take_along_axis(values, rows, 0)


class Streams(dict[str, Stream]):
    """A stream for each series, begun or resumed when its name is first looked up. They share one state file."""

    def __init__(self, model: "Model", *, state: PathLike | None = None, **options: Any) -> None:
        level = Stream(model, **options).options.level
        self.model, self._options = model, options
        self._file = None if state is None else StateFile(state, model.spec, level)

    def __missing__(self, series: str) -> Stream:
        return self.setdefault(series, Stream(self.model, series=series, state=self._file, **self._options))
