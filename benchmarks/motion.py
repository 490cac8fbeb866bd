"""The GPDM's accuracy tasks, scored on 100 paths from the exported file, beside a ridge VAR(2).

Run `python -m benchmarks.motion`. The walks are from mocap.cs.cmu.edu, created with funding from
NSF EIA-0196217. `waves` is the simulated data of Ziyang Zhang's reference script.
"""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from rollcast.evaluate.scores import covered, crps
from rollcast.export import export
from rollcast.runtime import load
from rollcast.runtime.model import Model
from rollcast.train import train

from .tasks import DATA

RIDGES = (0.01, 0.1, 1.0, 10.0, 100.0)


@dataclass(frozen=True)
class Task:
    name: str
    columns: list[str]
    training: list[np.ndarray]  # one (rows, columns) array per sequence
    histories: np.ndarray  # (forecasts, rows, columns)
    truth: np.ndarray  # (forecasts, horizon, columns)

    @property
    def horizon(self) -> int:
        return self.truth.shape[1]

    def frame(self) -> pd.DataFrame:
        parts = [
            pd.DataFrame(rows, columns=self.columns).assign(sequence=f"s{k}", frame=np.arange(len(rows)))
            for k, rows in enumerate(self.training)
        ]
        return pd.concat(parts, ignore_index=True)


def waves() -> Task:
    t, sequences = 0.1 * np.arange(300), []
    for i in range(1, 6):
        channels = [i * np.sin(t), 5 / i * np.cos(t), 4 * np.sin(t + np.pi * i / 8)]
        channels += [3 * np.cos(t + np.pi * i / 12), 2 * i * np.sin(t + np.pi * i / 4)]
        sequences.append(np.stack(channels, 1))
    rows = np.stack(sequences)
    return Task("waves", [f"y{k}" for k in range(1, 6)], list(rows[:, :200]), rows[:, :200], rows[:, 200:])


def walks_path(data_dir: Path, subject: int) -> Path:
    return Path(data_dir) / f"cmu_walk_subject{subject}.csv"


def walks(data_dir: Path, subject: int) -> Task:
    """Every fourth frame, without root positions and constant channels. The last 3 walks are the test."""
    table = pd.read_csv(walks_path(data_dir, subject), dtype={"sequence": str})
    angles = table.columns.drop(["sequence", "frame", "root_tx", "root_ty", "root_tz"])
    columns = [name for name in angles if table[name].std() > 1e-6]
    sequences = [walk[columns].to_numpy()[::4] for _, walk in table.groupby("sequence")]
    return Task(f"walk-{subject}", columns, sequences[:-3], *cut_forecasts(sequences[-3:]))


def cut_forecasts(sequences: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """30 frames from frames 10, 15, ..., each with the 10 before it."""
    cuts = np.stack([rows[t - 10 : t + 30] for rows in sequences for t in range(10, len(rows) - 29, 5)])
    return cuts[:, :10], cuts[:, 10:]


def exported(task: Task, folder: Path, **options: Any) -> tuple[Model, float]:
    """The task's model, loaded from its ONNX file in `folder`, and the seconds that training took."""
    start = time.perf_counter()
    checkpoint = train("gpdm", task.frame(), series="sequence", time="frame", horizon=task.horizon, **options)
    seconds = time.perf_counter() - start
    return load(export(checkpoint, folder / f"{task.name}.onnx").path), seconds


def score(task: Task, model: Model, seed: int = 0) -> dict[str, float]:
    forecast = model.forecast(task.histories, seed=seed)
    return {
        "rmse": _rmse(forecast.mean - task.truth),
        "crps": float(crps(forecast.samples, task.truth).mean()),
        "coverage": float(covered(forecast.samples, task.truth, 0.9).mean()),
        "first_step_rmse": _rmse(forecast.mean[:, 0] - task.truth[:, 0]),
        "first_step_rmse_of_repeating": _rmse(task.histories[:, -1] - task.truth[:, 0]),
    }


def ridge_var2(task: Task, ridge: float) -> float:
    """The RMSE of a second-order vector autoregression on the standardised columns."""
    rows = np.concatenate(task.training)
    centre, spread = rows.mean(0), np.where(rows.std(0) > 1e-6, rows.std(0), 1.0)
    sequences = [(rows - centre) / spread for rows in task.training]
    lagged = np.concatenate([np.hstack([rows[1:-1], rows[:-2]]) for rows in sequences])
    following = np.concatenate([rows[2:] for rows in sequences])
    weights = np.linalg.solve(lagged.T @ lagged + ridge * np.eye(lagged.shape[1]), lagged.T @ following)
    path = list(((task.histories[:, -2:] - centre) / spread).transpose(1, 0, 2))
    for _ in range(task.horizon):
        path.append(np.hstack([path[-1], path[-2]]) @ weights)
    return _rmse(np.stack(path[2:], 1) * spread + centre - task.truth)


def run(task: Task, seed: int = 0, device: str = "cpu") -> dict[str, float]:
    """Our scores with default settings, and the VAR's at whichever ridge suits the test rows best."""
    with tempfile.TemporaryDirectory() as folder:
        model, seconds = exported(task, Path(folder), seed=seed, device=device)
        scores = score(task, load(str(model.source), device), seed)
    baseline = min(ridge_var2(task, ridge) for ridge in RIDGES)
    return scores | {"training_seconds": seconds, "ridge_var2_rmse": baseline}


def _rmse(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


_COLUMNS = {
    "rmse": "RMSE",
    "ridge_var2_rmse": "Ridge VAR(2)",
    "crps": "CRPS",
    "coverage": "Coverage",
    "first_step_rmse": "First step",
    "first_step_rmse_of_repeating": "Repeating the last reading",
    "training_seconds": "Training, s",
}


def _cell(values: list[float]) -> str:
    """The first seed's figure, with the range over the seeds if there is one."""
    first, low, high = (f"{value:.3g}" for value in (values[0], min(values), max(values)))
    return first if low == high else f"{first} ({low} to {high})"


@click.command()
@click.option("--seeds", default=3, show_default=True, type=click.IntRange(1))
@click.option("--device", default="cpu")
def main(seeds: int, device: str) -> None:
    print(f"| Task | {' | '.join(_COLUMNS.values())} |\n|{'---|' * (1 + len(_COLUMNS))}")
    for subject in None, 35, 16:
        if subject and not (path := walks_path(DATA, subject)).exists():
            print(f"| walk-{subject} | not run: {path} is missing {'| ' * (len(_COLUMNS) - 1)}|")
            continue
        task = walks(DATA, subject) if subject else waves()
        runs = [run(task, seed, device) for seed in range(seeds)]
        cells = (_cell([scores[name] for scores in runs]) for name in _COLUMNS)
        print(f"| {task.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
