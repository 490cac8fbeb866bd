"""Scores the default LSTM, from its exported file, beside simple baselines and the notebook's recipe."""

import tempfile
import time
from pathlib import Path
from typing import Any

import click
import numpy as np

from rollcast.evaluate.baselines import last_value, seasonal
from rollcast.evaluate.origins import Origins
from rollcast.export import export
from rollcast.runtime import load
from rollcast.train import train

from .notebook import notebook_paths
from .tasks import TASKS, Task


def export_for(task: Task, path: Path, seed: int = 0, device: str = "cpu") -> float:
    """Train with default settings on the task's training rows, and export. Returns the training's seconds."""
    start, until = time.perf_counter(), str(task.times[task.training_rows])
    options: dict[str, Any] = {
        "horizon": task.horizon,
        "window": task.window,
        "log": task.log,
        "until": until,
    }
    checkpoint = train("lstm", task.path, seed=seed, device=device, **task.table, **options)
    seconds = time.perf_counter() - start
    export(checkpoint, path)
    return seconds


def score_rollcast(task: Task, seed: int = 0, device: str = "cpu") -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        seconds = export_for(task, Path(folder) / "model.onnx", seed, device)
        model = load(Path(folder) / "model.onnx", device)
    window = model.spec.window
    samples = model.forecast(
        task.cut(-window, window), end=task.series.times[task.rows - 1], seed=seed
    ).samples
    if not np.isfinite(samples).all():
        raise ValueError("a forecast is not finite")
    return task.score(samples) | {"training_s": seconds}


def score_baselines(task: Task) -> dict[str, dict[str, float]]:
    origins = Origins(task.series.values, task.rows)
    return {
        "last value": task.score(last_value(origins, task.horizon)),
        "same time, last 28 days": task.score(seasonal(origins, task.horizon, task.season)),
    }


def _row(task: str, method: str, runs: list[dict[str, float]]) -> str:
    """The first seed's figures, with the range over the seeds."""
    cells = []
    for name in "crps", "coverage", "total_coverage", "training_s":
        values, style = [run[name] for run in runs if name in run], ".4g" if name == "crps" else ".3g"
        spread = f" ({min(values):{style}} to {max(values):{style}})" if len(values) > 1 else ""
        cells.append(f"{values[0]:{style}}{spread}" if values else "")
    return f"| {' | '.join([task, method, *cells])} |"


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(TASKS)))
@click.option("--seeds", default=3, show_default=True)
@click.option("--notebook/--no-notebook", default=True, help="Its recipe takes minutes to train.")
@click.option("--device", default="cpu")
def main(names: tuple[str, ...], seeds: int, notebook: bool, device: str) -> None:
    print(
        "| Task | Method | CRPS | Coverage | Coverage of the total | Training, s |\n|---|---|---|---|---|---|"
    )
    for name in names or TASKS:
        task = TASKS[name]
        if not task.path.exists():
            print(f"| {name} | not run: {task.path} is missing | | | | |")
            continue
        print(
            _row(name, "rollcast", [score_rollcast(task, seed, device) for seed in range(seeds)]), flush=True
        )
        for method, scores in score_baselines(task).items():
            print(_row(name, method, [scores]))
        if notebook and task.horizon == 1:
            print(_row(name, "the notebook's recipe", [task.score(notebook_paths(task, 0))]), flush=True)


if __name__ == "__main__":
    main()
