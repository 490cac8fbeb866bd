"""Checks what a caller gives a stream, before any of it touches the state."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .errors import RollcastError
from .inputs import as_numbers, as_rows
from .limits import MAX_HORIZON, MAX_READING
from .spec import Spec

_MOMENTS = (-3 * 10**16, 2 * 10**17)  # microseconds from the year 1019 to 8307


def as_reading(spec: Spec, row: Any) -> np.ndarray:
    """(columns,), with NaN for the sentinels. A mapping, or a data frame's row, is taken by name."""
    if isinstance(row, Mapping) or (hasattr(row, "keys") and any(name in row for name in spec.columns)):
        if absent := [name for name in spec.columns if name not in row]:
            raise RollcastError(f"the reading lacks {', '.join(absent)}: give NaN for what is missing")
        row = [row[name] for name in spec.columns]
    values = np.atleast_1d(as_numbers(row, "a reading"))
    if values.shape != (len(spec.columns),):
        raise RollcastError(
            f"a reading has one value for each of {', '.join(spec.columns)}; this has shape {values.shape}"
        )
    values = _cleaned(spec, values, spec.columns)
    if spec.log and (negative := values[spec.positions(spec.targets)] < 0).any():
        raise RollcastError(
            f"{spec.targets[negative.argmax()]} is negative, and the model was trained with --log"
        )
    return values


def as_plan(spec: Spec, future: Any) -> np.ndarray:
    """(steps, known-ahead columns)"""
    if not spec.future:
        raise RollcastError("this model has no known-ahead columns, so it cannot use future=")
    rows = as_rows([future] if np.isscalar(future) else future, "future", spec.future)
    if rows.ndim != 2 or len(rows) > MAX_HORIZON:
        raise RollcastError(
            f"future must have up to {MAX_HORIZON:,} rows of one series, not shape {rows.shape}"
        )
    return _cleaned(spec, rows, spec.future)


def as_moment(spec: Spec, time: Any) -> int:
    moment = spec.clock.moments(time)
    if moment.ndim:
        raise RollcastError(f"a reading has one time, not {moment.size}")
    low, high = _MOMENTS if spec.clock.dated else (-(2**61), 2**61)
    if not low < moment < high:
        raise RollcastError(f"the time {time} is out of range: check the clock that gave it")
    return int(moment)


def _cleaned(spec: Spec, values: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
    for sentinel in spec.missing:
        values = np.where(values == sentinel, np.nan, values)
    if (beyond := np.abs(values) > MAX_READING).any():
        raise RollcastError(f"{names[np.argwhere(beyond)[0, -1]]} is infinite or beyond {MAX_READING:g}")
    return values
