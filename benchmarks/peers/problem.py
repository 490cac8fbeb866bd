"""A task on hourly readings as the neural peers get it, and how both are trained."""

import logging
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import PATHS

if TYPE_CHECKING:
    from ..tasks import Task


LAYERS, UNITS = 2, 40  # DeepAR's defaults
BATCHES, MAX_EPOCHS, PATIENCE = 50, 60, 8  # batches of 32 make an epoch
_VALIDATION_SHARE, _VALIDATION_WINDOWS = 0.15, 192


@dataclass(frozen=True)
class Problem:
    """Each column is one series for a global model, which is how both libraries take several."""

    values: np.ndarray  # (rows, columns), standardised on the training rows
    times: pd.DatetimeIndex
    training_rows: int
    horizon: int
    window: int | None = None  # the most rows that a forecast may see, if the task sets that
    centre: np.ndarray | float = 0.0
    spread: np.ndarray | float = 1.0
    log: bool = True  # if not, the level of a series may drift, and models that can scale each window do

    @classmethod
    def of(cls, task: "Task") -> "Problem":
        values = np.log(task.series.values) if task.log else task.series.values
        centre, spread = values[: task.training_rows].mean(0), values[: task.training_rows].std(0)
        scaled = ((values - centre) / spread).astype(np.float32)
        return cls(
            scaled, task.times, task.training_rows, task.horizon, task.window, centre, spread, task.log
        )

    @classmethod
    def for_timing(cls, series: int = 1) -> "Problem":
        """A day ahead from six weeks of noise."""
        values = np.random.default_rng(0).standard_normal((1008, series), np.float32)
        return cls(values, pd.date_range("2024-01-01", periods=len(values), freq="h"), len(values), 24)

    @property
    def columns(self) -> range:
        return range(self.values.shape[1])

    @property
    def split(self) -> int:
        """The first row that is held out for early stopping."""
        return round(self.training_rows * (1 - _VALIDATION_SHARE))

    @property
    def validation_ends(self) -> list[int]:
        count = _VALIDATION_WINDOWS // len(self.columns)
        return np.linspace(self.split + self.horizon, self.training_rows, count).astype(int).tolist()

    def restore(self, paths: list[np.ndarray]) -> np.ndarray:
        """From (paths, horizon) for each origin and column to (origins, paths, horizon, columns) in units."""
        stacked = np.reshape(paths, (-1, len(self.columns), PATHS, self.horizon)).transpose(0, 2, 3, 1)
        values = stacked * np.float64(self.spread) + self.centre
        return np.exp(np.minimum(values, 50)) if self.log else values


def trainer_options(device: str) -> dict[str, Any]:
    """Lightning without logs, bars and tips, which cost time."""
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    quiet = dict.fromkeys(["logger", "enable_progress_bar", "enable_model_summary"], False)
    return quiet | {"accelerator": device, "devices": 1, "num_sanity_val_steps": 0}
