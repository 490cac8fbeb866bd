"""Simulated inputs with PyTorch's outputs, for the check at export and for the file's self-test."""

import numpy as np
import torch
from torch import nn

from rollcast.runtime.engine import Feeds
from rollcast.runtime.inputs import rollout_feeds
from rollcast.runtime.selftest import Case
from rollcast.runtime.spec import Spec
from rollcast.runtime.torch_engine import ModuleEngine
from rollcast.train.scaling import Scaling

_ROWS = 13  # of a simulated history before it repeats


def simulated_feeds(
    spec: Spec,
    scaling: Scaling,
    batch: int,
    samples: int,
    horizon: int,
    mode: str = "full",
    from_state: bool = False,
) -> Feeds:
    """Inputs in the range of the training data, with a gap."""
    random, columns = np.random.default_rng([batch, samples, horizon]), len(spec.columns)
    phases = random.uniform(0, 2 * np.pi, (batch, 1, columns))
    waves = np.sin(np.arange(_ROWS + horizon)[:, None] * 2 * np.pi / _ROWS + phases)
    centre, spread = scaling.centre.numpy(), scaling.spread.numpy()
    values = centre + spread * (0.7 * waves + 0.1 * random.standard_normal(waves.shape))
    for column in range(columns):
        if spec.log and spec.columns[column] in spec.targets:
            values[..., column] = np.exp(values[..., column])
        values[..., column] = _rounded(values[..., column], values[..., column].std(), 3)
    values[0, 4, 0] = np.nan
    end = np.datetime64("2024-02-28T21:00") + np.arange(batch) * np.timedelta64(4001, "h")
    future = values[:, _ROWS:, spec.positions(spec.future)]
    state = random.standard_normal((batch, spec.state_size)).round(2) * 0.3 if from_state else None
    seeds = random.integers(-(2**62), 2**62, batch)
    return rollout_feeds(spec, values[:, :_ROWS], end, future, state, horizon, samples, seeds, mode)[0]


def rollout_cases(spec: Spec, module: nn.Module, scaling: Scaling) -> list[Case]:
    """The first case is small enough to store. None has the shapes that the export traces."""
    # Steps are few, since a chaotic model parts from itself in any float32 code.
    plans = [
        (simulated_feeds(spec, scaling, 1, 4, 5), spec.window),
        (simulated_feeds(spec, scaling, 3, 17, 9), spec.window + 3),
        (simulated_feeds(spec, scaling, 4, 6, 1, "model"), 0),
        (simulated_feeds(spec, scaling, 5, 1, 2, "none"), 0),
    ]
    if spec.state_size:
        plans.append((simulated_feeds(spec, scaling, 3, 7, 6, from_state=True), 0))
    return [_answered(module, feeds, rows) for feeds, rows in plans]


def map_cases(module: nn.Module, points: np.ndarray) -> list[Case]:
    plans = [(points[:5], 1.0), (points, 0.0), (3 * points, 1.0)]
    return [_answered(module, {"points": some, "noise": np.array(noise)}, 0) for some, noise in plans]


def _answered(module: nn.Module, feeds: Feeds, rows: int) -> Case:
    outputs = ModuleEngine(module, torch.device("cpu"), {}).run(Case(feeds, [], rows).inputs)
    return Case(feeds, outputs, rows)


def compact(case: Case) -> Case:
    """The case with its outputs cut to the digits that the tolerance can see."""
    outputs = [
        np.stack([_rounded(column, column.std(), 6) for column in np.moveaxis(output, -1, 0)], -1)
        for output in case.outputs
    ]
    return Case(case.feeds, outputs, case.rows)


def _rounded(values: np.ndarray, spread: float, digits: int) -> np.ndarray:
    return values.round(digits - 1 - int(np.floor(np.log10(spread)))) if 0 < spread < np.inf else values
