"""The peers on rollcast's accuracy tasks: the same rows, 100 paths and the same scores."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import torch

from rollcast.evaluate.scores import covered

from .. import motion
from ..accuracy import score_rollcast
from ..tasks import DATA, TASKS, Task, mean_crps
from . import darts_models, deepar, gaussian_process
from .problem import Problem

TASK_NAMES = ("appliances-1h", "appliances-24h", "etth1-96", "walk-35")
_COMPONENTS = (4, 8, 16)
_NETWORKS: dict[str, Callable[..., np.ndarray]] = {
    "GluonTS DeepAR": deepar.paths,
    "Darts LSTM": partial(darts_models.paths, darts_models.lstm),
    "Darts TiDE": partial(darts_models.paths, darts_models.tide),
}

Scores = dict[str, float]


def accuracy_table(names: Iterable[str], seed: int, device: str, ours: bool) -> Iterator[str]:
    yield "| Task | Method | CRPS | RMSE | Coverage | Coverage of the total | Fit and forecast, CPU s |"
    yield "|---|---|---|---|---|---|---|"
    for name in names:
        path = TASKS[name].path if name in TASKS else DATA / "cmu_walk_subject35.csv"
        if not path.exists():
            yield f"| {name} | not run: {path} is missing | | | | | |"
            continue
        for method, score in _methods(name, seed, device, ours).items():
            start = time.process_time()
            scores = score()
            figures = [("crps", ".3f"), ("rmse", ".2f"), ("coverage", ".2f"), ("total_coverage", ".2f")]
            cells = [format(scores[key], style) if key in scores else "" for key, style in figures]
            yield f"| {name} | {method} | {' | '.join(cells)} | {time.process_time() - start:.0f} |"


def _methods(name: str, seed: int, device: str, ours: bool) -> dict[str, Callable[[], Scores]]:
    methods: dict[str, Callable[[], Scores]]
    if name in TASKS:
        task = TASKS[name]
        methods = {"rollcast": partial(score_rollcast, task, seed, device)}
        methods |= {peer: partial(_network, paths, task, seed, device) for peer, paths in _NETWORKS.items()}
    else:
        walks = motion.walks(DATA, 35)
        methods = {"rollcast": partial(motion.run, walks, seed)}
        methods["GPyTorch"] = partial(_gaussian_process, walks, seed, device)
    return {method: score for method, score in methods.items() if ours or method != "rollcast"}


def _network(paths: Callable[..., np.ndarray], task: Task, seed: int, device: str) -> Scores:
    return task.score(paths(Problem.of(task), task.rows, seed, device))


def _gaussian_process(task: motion.Task, seed: int, device: str) -> Scores:
    """The last two training walks choose the number of components, and the final fit has all walks."""

    def score(
        training: list[np.ndarray], histories: np.ndarray, truth: np.ndarray, components: int
    ) -> Scores:
        torch.manual_seed(seed)
        samples = gaussian_process.paths(
            *gaussian_process.fit(training, components, device), histories, task.horizon
        )
        return {
            "crps": mean_crps(samples, truth),
            "rmse": float(np.sqrt(np.mean((samples.mean(1) - truth) ** 2))),
            "coverage": float(covered(samples, truth, 0.9).mean()),
        }

    held_out = motion.cut_forecasts(task.training[-2:])
    best = min(_COMPONENTS, key=lambda count: score(task.training[:-2], *held_out, count)["crps"])
    return score(task.training, task.histories, task.truth, best)
