"""Measures of how far a smaller or narrower posterior strays from the exact one."""

import numpy as np
import torch
from torch import Tensor

from rollcast.runtime.selftest import mismatch

from ..dataset import evenly
from ..forecaster import make_draws
from .posterior import Posterior
from .runs import ages
from .sampler import Gpdm, Rollout

SHARE = 0.99  # of the states that must meet the tolerance
_ORIGINS, _PATHS, _STEPS = 64, 2, 32


class Probe:
    """Points, and what the exact posterior predicts there."""

    def __init__(self, exact: Posterior, points: Tensor) -> None:
        self.points, self.noise = points, exact.noise * exact.scales[:, 0] ** 2 + 1e-300
        self.mean, variance = exact.at(points)
        self.deviation = (variance + self.noise).sqrt()

    def error(self, posterior: Posterior) -> float:
        """The bound, in exact deviations, that `SHARE` of the points keep in every mean and deviation."""
        mean, variance = posterior.at(self.points)
        deviation = (variance + self.noise).sqrt()
        gaps = torch.maximum((mean - self.mean).abs(), (deviation - self.deviation).abs())
        return float((gaps / self.deviation).nan_to_num(1e9).amax(1).quantile(SHARE))


class Starts:
    """Windows from across the training rows, each with the controls that follow it."""

    def __init__(self, gpdm: Gpdm, count: int, steps: int) -> None:
        config, values = gpdm.config, gpdm.model.values
        whole = np.flatnonzero(ages(config.lengths) >= config.reach - 1)
        ends = torch.from_numpy(np.resize(evenly(whole, count), count))
        rows = values[(ends[:, None] + torch.arange(1 - config.reach, steps + 1)).clamp(max=len(values) - 1)]
        self.history, self.controls = rows[:, : config.reach], rows[:, config.reach :, config.controls]

    def roll(self, rollout: Rollout, paths: int, uncertainty: int) -> list[Tensor]:
        """Readings and latents without the mean rollout, (starts, paths, steps, width)."""
        count, steps = self.controls.shape[:2]
        seeds = torch.arange(count)
        draws = make_draws(seeds, torch.arange(paths), torch.tensor(steps), torch.tensor(uncertainty))
        unknown = torch.full((count, rollout.state_size), torch.nan, dtype=torch.float64)
        outputs = rollout(self.history, seeds, self.controls, unknown, draws)
        return [output[..., 1:].permute(1, 3, 0, 2).double() for output in outputs]


def visited_states(gpdm: Gpdm, rollout: Rollout) -> tuple[Tensor, Tensor]:
    """The inputs of both processes along paths that start across the training data."""
    steps = min(max(gpdm.config.horizon, _STEPS), 4 * _STEPS)
    starts = Starts(gpdm, _ORIGINS, steps)
    x, controls = starts.roll(rollout, _PATHS, 2)[1], starts.controls[:, None].expand(-1, _PATHS, -1, -1)
    state = [x[:, :, 1:-1], x[:, :, 1:-1] - x[:, :, :-2]][: gpdm.config.order]
    inputs = torch.cat([*state, controls[:, :, 1:-1], controls[:, :, 2:]], 3)
    return inputs.flatten(0, 2)[:: steps // _STEPS], x.flatten(0, 2)[:: steps // _STEPS]


class RoundingProbe:
    """Short rollouts from training windows. Half have columns flipped, to be as odd as a self-test's."""

    def __init__(self, gpdm: Gpdm) -> None:
        self.starts = starts = Starts(gpdm, 16, 9)
        random = torch.Generator().manual_seed(0)
        starts.history[::2] *= torch.randn(starts.history[::2, :1].shape, generator=random).sign()

    def error(self, narrow: Rollout, wide: Rollout) -> float:
        errors: list[float] = []
        for uncertainty in 1, 2:
            for ours, theirs in zip(
                *(self.starts.roll(it, 4, uncertainty) for it in (narrow, wide)), strict=True
            ):
                errors += map(mismatch, ours.numpy(), theirs.numpy())
        return max(errors)
