"""Checks a caller's arguments, and turns them into the graph's inputs."""

from typing import Any

import numpy as np

from .engine import Feeds
from .errors import RollcastError
from .limits import MAX_HORIZON, MAX_READING, MAX_SAMPLES, MAX_VALUES, UNCERTAINTY
from .options import check_number
from .seeds import series_seeds
from .spec import Spec


def rollout_feeds(
    spec: Spec,
    history: Any,
    end: Any,
    future: Any,
    state: Any,
    horizon: Any,
    samples: Any,
    seed: Any,
    mode: Any,
) -> tuple[Feeds, bool]:
    """Return the inputs, and whether the caller gave a batch axis."""
    check_number("horizon", horizon, 1, MAX_HORIZON)
    check_number("samples", samples, 1, MAX_SAMPLES)
    if str(mode) not in UNCERTAINTY:
        raise RollcastError(f"uncertainty must be one of {', '.join(UNCERTAINTY)}, not {mode!r}")
    if state is not None:
        if not spec.state_size:
            raise RollcastError("this model has no latent state to start from")
        state = as_points(state, "state", spec.state_size)
    if history is None and state is not None:
        history = np.full((*state.shape[:-1], 1, len(spec.columns)), np.nan)
    history = as_rows(history, "history", spec.columns)
    batched = history.ndim == 3
    history = (history if batched else history[None])[:, -spec.window :]
    count = len(history)
    values = count * int(samples) * int(horizon) * len(spec.targets)
    if values > MAX_VALUES:
        raise RollcastError(
            f"series x samples x horizon x targets is {values:,}, above the limit of {MAX_VALUES:,}: "
            "ask for fewer at a time"
        )
    _check_history(spec, history, needs_readings=state is None)
    feeds = {
        "history": np.ascontiguousarray(history),
        "seed": series_seeds(seed, count),
        "paths": np.arange(int(samples), dtype=np.int64),
        "horizon": np.array(horizon, np.int64),
        "uncertainty": np.array(UNCERTAINTY.index(str(mode)), np.int64),
    }
    if spec.needs_end:
        if end is None:
            raise RollcastError("this model uses the calendar: pass end=, the time of the history's last row")
        feeds["end"] = _per_series(spec.clock.ticks(end), "end", count, 0)
    if spec.future:
        feeds["future"] = _per_series(_known_ahead(spec, future, horizon), "future", count, 2)
    elif future is not None and np.size(future):
        raise RollcastError("this model has no known-ahead columns, so it cannot use future=")
    if spec.state_size:
        start = np.full(spec.state_size, np.nan) if state is None else state
        feeds["state"] = _per_series(start, "state", count, 1)
    return feeds, batched


def as_points(points: Any, name: str, width: int) -> np.ndarray:
    """Finite points, (width,) or (n, width)."""
    array = as_numbers(points, name)
    if array.ndim not in (1, 2) or array.shape[-1] != width or not array.size:
        raise RollcastError(f"{name} must have shape (n, {width}), not {array.shape}")
    if not (np.abs(array) < MAX_READING).all():
        raise RollcastError(f"{name} must hold finite numbers only")
    return array


def as_numbers(values: Any, name: str) -> np.ndarray:
    try:
        if hasattr(values, "filled"):  # a masked array, told without importing numpy.ma
            values = values.astype(np.float64).filled(np.nan)
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"it holds {array.dtype}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise RollcastError(f"{name} must be an array of numbers: {error}") from error


def as_rows(values: Any, name: str, columns: tuple[str, ...]) -> np.ndarray:
    """(time, columns) or (batch, time, columns). A data frame's columns are taken by name."""
    if hasattr(values, "columns"):
        if absent := [column for column in columns if column not in values.columns]:
            raise RollcastError(f"{name} lacks the columns {', '.join(absent)}")
        values = values[list(columns)]
    array = as_numbers(values, name)
    if not array.size:
        raise RollcastError(f"{name} is empty")
    if array.ndim == 1 and len(columns) == 1:
        array = array[:, None]
    if array.ndim not in (2, 3) or array.shape[-1] != len(columns):
        raise RollcastError(
            f"{name} must have shape (time, {len(columns)}) or (batch, time, {len(columns)}), "
            f"for the columns {', '.join(columns)}; it has {array.shape}"
        )
    return array


def _check_history(spec: Spec, history: np.ndarray, needs_readings: bool) -> None:
    # Two reductions clear the usual history. NaN fails both comparisons, and goes the long way.
    if history.min() >= (0 if spec.log else -MAX_READING) and history.max() <= MAX_READING:
        return
    targets = history[..., spec.positions(spec.targets)]
    _refuse(np.abs(history) > MAX_READING, "history", spec.columns, f"is infinite or beyond {MAX_READING:g}")
    if spec.log:
        _refuse(targets < 0, "history", spec.targets, "is negative, and the model was trained with --log")
    blank = np.isnan(targets).all((1, 2))
    if needs_readings and blank.any():
        which = f" of series {blank.argmax()}" if len(blank) > 1 else ""
        raise RollcastError(
            f"the history{which} is all missing: its last {targets.shape[1]} rows "
            f"hold no reading of {', '.join(spec.targets)}"
        )


def _known_ahead(spec: Spec, future: Any, horizon: int) -> np.ndarray:
    names = ", ".join(spec.future)
    if future is None:
        raise RollcastError(f"this model needs the next {horizon} values of {names}: pass future=")
    rows = as_rows(future, "future", spec.future)[..., :horizon, :]
    if rows.shape[-2] < horizon:
        raise RollcastError(f"future has {rows.shape[-2]} rows of {names}, and the horizon is {horizon}")
    _refuse(np.abs(rows) > MAX_READING, "future", spec.future, f"is infinite or beyond {MAX_READING:g}")
    return rows


def require_future(spec: Spec, future: np.ndarray) -> None:
    _refuse(np.isnan(future), "future", spec.future, "is missing, and the model needs it for every step")


def _refuse(bad: np.ndarray, name: str, columns: tuple[str, ...], problem: str) -> None:
    if bad.any():
        *series, row, column = np.argwhere(bad)[0]
        which = f"series {series[0]}, " if series and len(bad) > 1 else ""
        row -= bad.shape[-2] if name == "history" else 0  # only its end is checked, so count from there
        raise RollcastError(f"{name}: {columns[column]} {problem} ({which}row {row})")


def _per_series(array: np.ndarray, name: str, count: int, axes: int) -> np.ndarray:
    """Give a batch axis to an argument that has `axes` axes for each series, or holds for all."""
    if array.ndim == axes:
        return array[None].repeat(count, 0)
    if array.ndim != axes + 1 or len(array) != count:
        raise RollcastError(f"{name} has shape {array.shape}, which does not fit {count} series")
    return np.ascontiguousarray(array)
