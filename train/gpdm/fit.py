"""Training: held-out rows choose the delay embedding, the sizes, and how far the latents move."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..dataset import Dataset, evenly
from ..forecaster import make_draws
from ..progress import Progress
from .compression import quick_posteriors
from .conditioning import approximate
from .model import Model
from .optimize import STEPS_PER_ITERATION
from .options import Options
from .runs import Runs, cut_runs
from .sampler import Gpdm, Rollout
from .trial import QUICK_POINTS, Shape, Trial

_SPANS = (4, 12, 24, 48, 96)
_EMBEDDED_VALUES = 200  # most in a delay embedding
_LATENTS = (4, 8)
_BLOCKS = (64, 256)  # by default a tenth of the rows, within these
_STAGES = (15, 40)  # iterations after which the held-out error is measured
_MOST_ROWS = 40_000  # choices are made on so many; with more, all rows keep their starting latents
_MOST_WIDENING = 2.0
_ASTRAY, _NEGLIGIBLE = 1.1, 1e-9  # a factor on the held-out error, and an error in standard deviations


class Scored(NamedTuple):
    error: float
    shape: Shape
    trial: Trial
    model: Model


def fit(data: Dataset, options: Options, progress: Progress) -> Gpdm:
    runs = cut_runs(data.fitting, data.targets, data.known, _MOST_ROWS)
    block = options.block or int(np.clip(len(runs.values) // 10, *_BLOCKS))

    def scored(shape: Shape, trial: Trial | None = None) -> Scored:
        trial = trial or Trial.afresh(runs, data, shape, options, progress)
        model = trial.snapshot()
        return Scored(held_out_error(trial.assemble(model), data), shape, trial, model)

    best = scored(Shape(1, options.latent or _LATENTS[0], block))
    changes = _changes(runs, data, options, block)
    for k in progress.steps("choosing sizes", len(changes)):
        change, share = changes[k]
        rival = scored(replace(best.shape, **change))
        best = rival if rival.error < share * best.error else best

    # Held-out rows continue the fitted ones, and so understate what moved latents gain on a new series.
    trial, stages, share = best.trial, _stages(data, options), 1.03 if len(data.starts) > 1 else 1.0
    for k in progress.steps("moving latents", len(stages)):
        trial.advance(stages[k])
        rival = scored(best.shape, trial)
        if rival.error > share * best.error and options.iterations is None:
            break
        best = rival
    for step, loss in enumerate(trial.fitter.losses):
        progress.record("training", step + 1, loss)

    gpdm = trial.assemble(best.model)
    gpdm.use(*quick_posteriors(gpdm))
    return gpdm


def extend(gpdm: Gpdm, data: Dataset, options: Options, progress: Progress) -> Gpdm:
    """Take in all rows: from the fit so far, or failing that afresh.

    A model that has seen the held-out rows and forecasts them worse has gone astray, and is not taken.
    """
    config, runs = gpdm.config, cut_runs(data.whole, data.targets, data.known)
    rough = gpdm.through(*(approximate(it, QUICK_POINTS) for it in gpdm.model.evidence()))
    for attempt in progress.steps("taking in all rows", 2):
        if attempt == 0:
            trial = Trial.continuing(gpdm, runs, options, progress)
        else:
            trial = Trial.afresh(
                runs, data, Shape(config.span, config.latent, config.block), options, progress
            )
        trial.advance(config.iterations)
        if progress.stopped:
            break
        extended = trial.assemble(trial.snapshot())
        if held_out_error(extended, data) <= _ASTRAY * held_out_error(rough, data) + _NEGLIGIBLE:
            # Further fitting shrinks the noise, while the calibration holds for the spread that it saw.
            ratio = (_spread(rough, data) / _spread(extended, data)).nanmedian().nan_to_num(1.0)
            extended.widen(float(ratio.clamp(1 / _MOST_WIDENING, _MOST_WIDENING)))
            return extended
    gpdm.derive()
    return gpdm


def _changes(runs: Runs, data: Dataset, options: Options, block: int) -> list[tuple[dict[str, int], float]]:
    """Larger shapes to try in turn, each with the share of the best error so far that it must get under."""
    width = runs.values.shape[1] - len(data.known)
    longest = min(_EMBEDDED_VALUES // width, runs.longest_window, options.window or _SPANS[-1])
    changes = [({"span": span}, 0.97) for span in _SPANS if span <= longest]
    if options.latent is None:
        changes.append(({"latent": _LATENTS[1]}, 0.9))
    if options.block is None and block < _BLOCKS[1]:
        changes.append(({"block": _BLOCKS[1]}, 0.8))
    return changes


def _stages(data: Dataset, options: Options) -> list[int]:
    if options.iterations is not None:
        return [int(options.iterations)]
    return [stage * STEPS_PER_ITERATION[options.optimizer] for stage in _STAGES] * (
        len(data.values) <= _MOST_ROWS
    )


def held_out_error(gpdm: Rollout, data: Dataset) -> float:
    """The mean absolute error of the mean rollout."""
    paths, truth = _held_out_paths(gpdm, data, origins=256, paths=0)
    return float((paths[..., 0] - truth).abs().nanmean())


def _spread(gpdm: Rollout, data: Dataset) -> Tensor:
    """The paths' standard deviation for each target."""
    return _held_out_paths(gpdm, data, origins=24, paths=16)[0][..., 1:].std(3).mean((0, 1))


@torch.no_grad()
def _held_out_paths(gpdm: Rollout, data: Dataset, origins: int, paths: int) -> tuple[Tensor, Tensor]:
    """Paths behind the mean rollout, (steps, origins, targets, paths), and the readings that they aim at."""
    rows, steps = evenly(data.origins(held_out=True), origins), min(gpdm.config.horizon, 128)
    cut = data.windows(rows, gpdm.config.reach, steps)
    draws = make_draws(torch.from_numpy(rows), torch.arange(paths), torch.tensor(steps), torch.tensor(2))
    unknown = torch.full((len(rows), gpdm.state_size), torch.nan, dtype=torch.float64)
    drawn = gpdm(cut.history, cut.end, cut.ahead[..., data.known], unknown, draws)[0]
    return drawn, cut.ahead[..., data.targets].transpose(0, 1)
