"""Darts' probabilistic LSTM and its TiDE, with the calendar and seasonal lags as future covariates."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from darts import TimeSeries
from darts.models import RNNModel, TiDEModel
from darts.utils.likelihood_models import GaussianLikelihood, QuantileRegression
from pytorch_lightning.callbacks import EarlyStopping

from . import PATHS
from .problem import BATCHES, LAYERS, MAX_EPOCHS, PATIENCE, UNITS, Problem, trainer_options

_CONTEXT = 48
_QUANTILES = [0.01, 0.025, *(k / 20 for k in range(1, 20)), 0.975, 0.99]


def _series(problem: Problem) -> list[tuple[TimeSeries, TimeSeries]]:
    """Each column with its covariates. A lag is known ahead if it is no shorter than the horizon."""
    times, pairs = problem.times, []
    angles = 2 * np.pi * np.array([times.hour / 24, times.day_of_week / 7])
    for column in problem.columns:
        target, covariates = pd.Series(problem.values[:, column]), [*np.sin(angles), *np.cos(angles)]
        if problem.window is None and problem.horizon <= 24:
            days = pd.concat([target.shift(24 * day) for day in range(1, 29)], axis=1)
            covariates += [target.shift(24), target.shift(168), days.mean(axis=1)]
        parts = target.to_numpy(), np.nan_to_num(np.array(covariates, np.float32).T)
        pairs.append(tuple(TimeSeries.from_times_and_values(times, part) for part in parts))
    return pairs


def _windows(problem: Problem, ends: Any, length: int, prefix: str = "") -> dict[str, list[TimeSeries]]:
    pairs = _series(problem)
    series = [target[max(end - length, 0) : end] for end in map(int, ends) for target, _ in pairs]
    return {f"{prefix}series": series, f"{prefix}future_covariates": [it for _, it in pairs] * len(ends)}


def lstm(problem: Problem, **options: Any) -> RNNModel:
    context = problem.window or _CONTEXT
    length = context + problem.horizon
    return RNNModel(context, "LSTM", UNITS, LAYERS, dropout=0.1, training_length=length, **options)


def tide(problem: Problem, **options: Any) -> TiDEModel:
    context, scaled = problem.window or _CONTEXT, not problem.log
    return TiDEModel(context, problem.horizon, use_reversible_instance_norm=scaled, **options)


def paths(
    build: Callable[..., Any], problem: Problem, origins: np.ndarray, seed: int, device: str
) -> np.ndarray:
    """Train with a quantile head, keep the best epoch, and forecast from each origin."""
    options = trainer_options(device) | {"limit_train_batches": BATCHES, "gradient_clip_val": 1.0}
    options["callbacks"] = [EarlyStopping("val_loss", patience=PATIENCE)]
    with tempfile.TemporaryDirectory() as folder:
        model = build(
            problem,
            likelihood=QuantileRegression(_QUANTILES),
            n_epochs=MAX_EPOCHS,
            random_state=seed,
            work_dir=folder,
            save_checkpoints=True,
            pl_trainer_kwargs=options,
        )
        length = model.min_train_series_length
        validation = _windows(problem, problem.validation_ends, length, "val_")
        model.fit(**_windows(problem, [problem.split], problem.split), **validation, load_best=True)
        history = _windows(problem, origins, model.input_chunk_length)
        forecasts = model.predict(problem.horizon, **history, num_samples=PATHS, batch_size=512)
    return problem.restore([it.all_values()[:, 0].T for it in forecasts])


def save(path: Path) -> None:
    """An LSTM with a Gaussian head, which is the quickest to sample, after one batch of training."""
    problem, options = Problem.for_timing(), trainer_options("cpu") | {"limit_train_batches": 1}
    model = lstm(problem, likelihood=GaussianLikelihood(), n_epochs=1, pl_trainer_kwargs=options)
    model.fit(**_windows(problem, [problem.split], problem.split)).save(str(path), clean=True)


def predicting(path: str, series: int, device: str) -> Callable[[], object]:
    model, problem = (
        RNNModel.load(path, pl_trainer_kwargs=trainer_options(device)),
        Problem.for_timing(series),
    )
    request = _windows(problem, [problem.split], _CONTEXT) | {
        "num_samples": PATHS,
        "batch_size": series * PATHS,
    }
    return lambda: np.stack([it.all_values()[:, 0].T for it in model.predict(problem.horizon, **request)])
