"""The fewest inducing points, and the narrowest floats, that stay close to the exact float64 posteriors."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..dataset import evenly
from ..forecaster import make_draws
from .conditioning import Projection, most_inducing_points
from .posterior import Posterior
from .process import Evidence
from .runs import ages
from .sampler import Gpdm

TOLERANCE = 0.05  # of the predictive standard deviation, for the mean and for that deviation
SHARE = 0.99  # of the states that must meet it
_AIM = 0.8 * TOLERANCE  # other rollouts visit other states
_ROUNDING = 1.5e-4  # most that float32 may move a standardised mean or deviation
_SIZES = (8, 12, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 448, 512)
_JITTERS = (1e-5, 1e-6, 1e-7)
_MARGIN = 1e-6
_ORIGINS, _STEPS = 128, 32

Parts = tuple[Tensor, Tensor, Tensor]  # centres, weights, root


@dataclass(frozen=True)
class Choice:
    posterior: Posterior
    notes: dict[str, Any]


class Probe:
    """Points, and what the exact posterior predicts there."""

    def __init__(self, exact: Posterior, points: Tensor) -> None:
        self.points, self.noise = points, exact.noise * exact.scales[:, 0] ** 2 + 1e-300
        self.mean, variance = exact.at(points)
        self.deviation = (variance + self.noise).sqrt()

    def error(self, posterior: Posterior) -> float:
        """The bound, in exact deviations, that `SHARE` of the points keep in every mean and deviation."""
        mean, variance = posterior.at(self.points)
        gaps = torch.maximum(
            (mean - self.mean).abs(), ((variance + self.noise).sqrt() - self.deviation).abs()
        )
        return float((gaps / self.deviation).nan_to_num(1e9).amax(1).quantile(SHARE))


@torch.no_grad()
def compress(gpdm: Gpdm, most: int | None = None) -> list[Choice]:
    """The dynamics and the observation. With `most`, no more points are used even if the tolerance is missed."""
    parts = zip(gpdm.model.evidence(), (gpdm.dynamics, gpdm.observation), visited_states(gpdm), strict=True)
    return [_choose(*part, most) for part in parts]


def visited_states(gpdm: Gpdm) -> tuple[Tensor, Tensor]:
    """The inputs of both processes along paths that start across the training data."""
    config, values = gpdm.config, gpdm.model.values
    ends = np.flatnonzero(ages(config.lengths) >= config.reach - 1)
    ends = torch.from_numpy(np.resize(evenly(ends, _ORIGINS), _ORIGINS))
    steps = min(max(config.horizon, _STEPS), 4 * _STEPS)
    rows = values[(ends[:, None] + torch.arange(1 - config.reach, steps + 1)).clamp(max=len(values) - 1)]
    history, controls = rows[:, : config.reach], rows[:, config.reach :, config.controls]
    draws = make_draws(torch.arange(_ORIGINS), torch.arange(1), torch.tensor(steps), torch.tensor(2))
    draws = draws._replace(keys=draws.keys[..., 1:], model=draws.model[1:], noise=draws.noise[1:])
    unknown = torch.full((_ORIGINS, config.state_size), torch.nan, dtype=torch.float64)
    x = gpdm(history, ends, controls, unknown, draws)[1][..., 0].transpose(0, 1)
    state = [x[:, 1:-1], x[:, 1:-1] - x[:, :-2]][: config.order]
    inputs = torch.cat([*state, controls[:, 1:-1], controls[:, 2:]], 2)
    return inputs.flatten(0, 1)[:: steps // _STEPS], x.flatten(0, 1)[:: steps // _STEPS]


def _choose(data: Evidence, exact: Posterior, states: Tensor, most: int | None) -> Choice:
    centre = data.inputs.mean(0)
    near, far = Probe(exact, states), Probe(exact, centre + 3 * (states[::8] - centre))
    limit = most or most_inducing_points(data)
    posterior = _narrow(data, limit, near, far)
    if posterior is None:
        projection = Projection(data, limit)
        parts = _smallest(data, projection, near)
        if parts is None and most is not None:
            parts = projection.solve(len(projection.centres))
        posterior = exact if parts is None else Posterior(data, *parts)
    errors = {"error_visited": near.error(posterior), "error_far": far.error(posterior)}
    return Choice(posterior, describe(posterior, data) | {name: round(it, 4) for name, it in errors.items()})


def _smallest(data: Evidence, projection: Projection, near: Probe) -> Parts | None:
    """The fewest inducing points that pass, and then the fewest rows of the root."""

    def passes(centres: Tensor, weights: Tensor, root: Tensor) -> bool:
        return near.error(Posterior(data, centres, weights, root)) <= _AIM

    largest = len(projection.centres)
    sizes = [*(size for size in _SIZES if size < largest), largest]
    at = bisect_left(sizes, True, key=lambda size: passes(*projection.solve(size)))
    if at == len(sizes):
        return None
    centres, weights, root = projection.solve(sizes[at])
    ranks = range(4, len(root), 4)
    at = bisect_left(ranks, True, key=lambda rank: passes(centres, weights, root[:rank]))
    return centres, weights, root[: 4 * (at + 1)]


def _narrow(data: Evidence, limit: int, near: Probe, far: Probe) -> Posterior | None:
    """A float32 posterior that passes, keeps clear of a negative variance, and rounds alike on any runtime."""
    points = torch.cat([near.points, far.points])
    for jitter in _JITTERS:
        parts = _smallest(data, Projection(data, limit, jitter), near)
        if parts is None:
            continue
        narrow = Posterior(data, *parts, margin=_MARGIN).float()
        mean, variance = narrow.at(points)
        wide_mean, wide_variance = Posterior(data, *parts, margin=_MARGIN).at(points)
        gaps = torch.stack([mean - wide_mean, variance.sqrt() - wide_variance.sqrt()])
        steady = (gaps.abs() <= _ROUNDING * (1 + wide_variance.sqrt())).all()
        positive = ((variance - wide_variance).abs() <= 0.1 * wide_variance).all()
        return narrow if steady and positive and near.error(narrow) <= TOLERANCE else None
    return None


def describe(posterior: Posterior, data: Evidence) -> dict[str, Any]:
    precision = str(posterior.weights.dtype).removeprefix("torch.")
    return {"rows": len(data.inputs), "inducing_points": posterior.size, "precision": precision}
