"""The ways to get 100 paths from each library, as saved models that any process can open."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from .. import lstm_baselines, motion
from ..speed import lstm_file
from ..tasks import DATA
from . import darts_models, deepar, deployed, gaussian_process, latent_rollout

_COMPONENTS = 4
_TORCH = "torch numpy"


@dataclass(frozen=True)
class Route:
    case: str
    name: str
    open: Callable[..., Callable[[], Any]]  # returns the call that forecasts
    arguments: tuple[str | int, ...]
    requires: str = ""  # the packages that a device must install, if the footprint is measured


def prepare_routes(folder: Path, device: str) -> list[Route]:
    """rollcast's route is the first of each case."""
    return _lstm_routes(folder, device) + _gpdm_routes(folder, device)


def _lstm_routes(folder: Path, device: str) -> list[Route]:
    ours, darts, routes = lstm_file(folder / "lstm.onnx", horizon=24), folder / "darts.pt", []
    np.savez(ours.with_suffix(".npz"), history=np.random.default_rng(0).lognormal(4, 0.5, (1008, 1)))
    darts_models.save(darts)
    for series, case in (1, "LSTM, 24 steps"), (64, "LSTM, 24 steps, 64 series"):
        deepar.save(saved := folder / f"deepar{series}", series, device)
        size = series, device
        # Darts' own ONNX export cannot feed samples back, so its fastest route is a loop written by hand.
        found = [
            Route(case, "rollcast `forecast`", deployed.rollcast, (str(ours), *size), "rollcast[cpu]"),
            Route(case, "DeepAR `predict`", deepar.predicting, (str(saved), *size), "gluonts[torch]"),
            Route(case, "DeepAR's network, traced", deployed.torchscript, (f"{saved}.pt", device), _TORCH),
            Route(case, "DeepAR's network, ONNX", deployed.onnx, (f"{saved}.onnx", device), "onnxruntime"),
            Route(case, "Darts LSTM `predict`", darts_models.predicting, (str(darts), *size), "darts[torch]"),
            Route(case, "Darts' LSTM unrolled by hand, ONNX", lstm_baselines.hand_unrolled, size),
        ]
        routes += found if series == 1 else [replace(route, requires="") for route in found]
    return routes


def _gpdm_routes(folder: Path, device: str) -> list[Route]:
    if not (DATA / "cmu_walk_subject35.csv").exists():
        click.echo(f"GPDM not measured: cmu_walk_subject35.csv is not in {DATA}", err=True)
        return []
    task, case, theirs = motion.walks(DATA, 35), "GPDM, walk-35, 30 steps", folder / "gp.pt"
    ours = Path(str(motion.exported(task, folder)[0].source))
    np.savez(ours.with_suffix(".npz"), history=task.histories[0])
    gaussian_process.save(theirs, task.training, task.histories[0], _COMPONENTS, device)
    request = str(theirs), task.horizon
    return [
        Route(case, "rollcast `forecast`", deployed.rollcast, (str(ours), 1, device), "rollcast[cpu]"),
        Route(case, "GPyTorch with LOVE", gaussian_process.predicting, (*request, device), "gpytorch"),
        Route(case, "GPyTorch with LOVE, traced", latent_rollout.traced, request, _TORCH),
    ]
