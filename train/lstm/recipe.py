"""How the Bayesian LSTM is fitted: the linear forecast, then the network, then the noise's memory."""

import math

import numpy as np
import torch

from ..dataset import Dataset, evenly
from ..progress import Progress
from ..recipe import Recipe
from .config import Config, choose_config
from .descent import Descent, quantiles
from .examples import Batch, Pool
from .features import centred, fit_usual_spread
from .linear import Examples
from .network import BayesianLSTM
from .options import Options


def fit(data: Dataset, options: Options, progress: Progress) -> BayesianLSTM:
    config = choose_config(data, options)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(options.seed)
        model = BayesianLSTM(config)
    fitting, held_out = Pool(data, config, False), Pool(data, config, True)
    _fit_spread(model, fitting)
    _fit_linear(model, fitting, held_out)
    steps = options.steps or int(
        np.clip(15 * math.sqrt(fitting.size), 400, 10_000 / math.sqrt(48 + config.leads))
    )
    model = Descent(model, options, 1.0, [options.seed, 0]).until_best(fitting, held_out, steps, progress)
    _fit_memory(model, Pool(data, config, None))
    return model


def extend(model: BayesianLSTM, data: Dataset, options: Options, progress: Progress) -> BayesianLSTM:
    """Refit the linear forecast on all rows, and descend on them, with the latest drawn more often."""
    pools = Pool(data, model.config, None), Pool(data, model.config, True)
    latest = pools[1].draw(512, np.random.default_rng(options.seed))
    calibrated = _log_width(model, latest)
    _fit_linear(model, pools[0], None)
    descent = Descent(model, options, 0.5, [options.seed, 1])
    steps = min(model.steps_taken // (3 if model.overfitted else 1), 600)
    for step in progress.steps("latest rows", steps):
        descent.step(pools[step % 4 == 1], 1.5 / (steps + 2))
    # The calibration already answers for a calm or wild held-out spell, so keep the width that it saw.
    # A large change is no such thing: the latest rows have shown something new.
    change = _log_width(descent.average, latest) - calibrated
    descent.average.noise_head.bias.data -= min(max(change, -0.3), 0.3)
    return descent.average


@torch.no_grad()
def _log_width(model: BayesianLSTM, batch: Batch) -> float:
    """Of the 90% interval, on average over the horizon."""
    bounds = quantiles(model, batch, torch.tensor([-1.645, 1.645])).values[: model.config.horizon]
    return bounds.diff().clamp(min=1e-12).log().mean().item()


def _fit_spread(model: BayesianLSTM, pool: Pool) -> None:
    for target, origins in enumerate(pool.origins):
        parts = [centred(cut.own) for cut, _ in pool.batches(evenly(origins, 300), target)]
        deviations, _, level, count = (torch.cat(part) for part in zip(*parts, strict=True))
        spread = (deviations.square().sum(1) / count[:, 0]).sqrt()
        model.features.usual[target] = fit_usual_spread(level[:, 0], spread)


@torch.no_grad()
def _fit_linear(model: BayesianLSTM, fitting: Pool, held_out: Pool | None) -> None:
    steps = torch.arange(model.leads)
    count = int(np.clip(3_000_000 // (model.leads * model.target_count), 500, 6000))

    def examples(pool: Pool, target: int, count: int) -> Examples:
        parts = []
        for cut, truth in pool.batches(evenly(pool.origins[target], count), target):
            seen = model.features(cut, steps)
            ahead = seen.guides[:, model.context :]
            parts.append((seen.summary, ahead, seen.misfit, (truth - seen.level) / seen.spread))
        return Examples(*(torch.cat(part) for part in zip(*parts, strict=True)))

    for target in np.flatnonzero(fitting.counts).tolist():
        check = examples(held_out, target, count // 3) if held_out and held_out.counts[target] else None
        model.linear.fit(target, examples(fitting, target, count), check, fitting.counts[target])


@torch.no_grad()
def _fit_memory(model: BayesianLSTM, pool: Pool) -> None:
    grid = torch.linspace(-3, 3, 31)
    origins = evenly(pool.data.origins(None, model.window), max(200, 2000 // model.target_count))
    scores = []
    for target in range(model.target_count):
        for batch in pool.batches(origins, target):
            values, truth, _ = quantiles(model, batch, grid)
            z = grid[0] + (grid[1] - grid[0]) * ((values < truth).sum(2) - 0.5)
            scores.append(z.masked_fill(truth[..., 0].isnan(), torch.nan).T)
    model.memory.fit(
        torch.cat(scores).reshape(model.target_count, len(origins), -1).transpose(0, 1).double().numpy()
    )


RECIPE = Recipe(fit, extend, build=lambda config: BayesianLSTM(Config(**config)), optimism=1.1)
