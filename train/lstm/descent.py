"""Fits the network's weights to the CRPS, by gradient descent with early stopping."""

import copy
import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rollcast.runtime.torch_engine import torch_device

from ..progress import Progress
from .examples import Batch, Pool, thin_out
from .features import Cut
from .network import BayesianLSTM
from .options import Options

_BATCH = 64
_CHECK_EVERY = 25
_CHECKED_EXAMPLES = 768
_CHANCE = 0.05  # about how far two models' scores differ on one forecast, as a share
_NO_WORSE = 0.1  # of the gain so far: a model that has gained much may go on over a plateau
_LEVELS = torch.tensor([0.005, *np.arange(0.025, 1, 0.05), 0.995], dtype=torch.float32)

# The plain CRPS hardly minds a tail that is far too long, and --log would blow such a tail up.
_EMPHASIS = (4 * _LEVELS[:, None] * (1 - _LEVELS[:, None])) ** -0.5 / len(_LEVELS)


class Quantiles(NamedTuple):
    """All are in the window's units."""

    values: Tensor  # (leads, n, levels)
    truth: Tensor  # (leads, n, 1)
    unit: Tensor  # (leads, n, 1)


def quantiles(
    model: BayesianLSTM, batch: Batch, z: Tensor, mask: Tensor | None = None, blur: Tensor | None = None
) -> Quantiles:
    """The values at the normal scores `z`. Without a mask, no unit is dropped."""
    (cut, truth), device = batch, model.targets.device
    mask = torch.ones(len(truth), 1, model.mask_size) if mask is None else mask
    steps = torch.arange(model.leads, device=device)
    outlook = model.encode(
        Cut(*(part.to(device) for part in cut)), steps, None if blur is None else blur.to(device)
    )
    values = model.decode(outlook, mask.to(device), model.noise_shape(outlook.log_slopes, z.to(device)[None]))
    return Quantiles(
        values, ((truth.to(device) - outlook.level) / outlook.spread).T.float()[..., None], outlook.unit
    )


def _loss(model: BayesianLSTM, batch: Batch, *randomness: Tensor) -> Tensor:
    """The CRPS, as twice the mean pinball loss with more weight on the tails, over the usual error."""
    values, truth, unit = quantiles(model, batch, torch.special.ndtri(_LEVELS), *randomness)
    errors = (truth.nan_to_num() - values) / unit
    pinball = errors * (_LEVELS.to(errors) - (errors < 0).float()) @ _EMPHASIS.to(errors)
    # The steps past the horizon share a fraction of its weight.
    horizon = model.config.horizon
    by_lead = torch.where(torch.arange(model.leads) < horizon, 1, 0.1 * horizon / model.leads)
    weight = ~truth.isnan() * by_lead.to(errors)[:, None, None]
    return 2 * (pinball * weight).sum() / weight.sum()


class Descent:
    """AdamW on `model`. What is kept is `average`, a running mean of its weights."""

    def __init__(self, model: BayesianLSTM, options: Options, pace: float, seed: list[int]) -> None:
        # Forecasts of a long horizon overlap, so the rows hold fewer separate examples.
        rate = pace * (options.learning_rate or 6e-3 / min(options.horizon, 24) ** (1 / 3))
        self.model = model.to(torch_device(options.device)).train()
        self.average = copy.deepcopy(model)
        self.random = np.random.default_rng(seed)
        head = set(model.noise_head.parameters())
        rest = [weight for weight in model.parameters() if weight.requires_grad and weight not in head]
        # The noise head is linear and cannot overfit as the rest can, so it learns faster.
        groups = [
            {"params": rest, "lr": rate},
            {"params": list(model.noise_head.parameters()), "lr": 4 * rate},
        ]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=1.0, fused=True)
        self.warm_up = torch.optim.lr_scheduler.LambdaLR(self.optimiser, lambda step: min(1, (step + 1) / 10))

    def step(self, pool: Pool, blend: float) -> float:
        """Take one step, and move the average by the share `blend` towards the new weights."""
        model, random = self.model, self.random
        batch = pool.draw(_BATCH, random)
        thin_out(batch[0], model.config, random)
        mask = torch.from_numpy(random.random((_BATCH, 1, model.mask_size)) >= model.dropout) / (
            1 - model.dropout
        )
        loss = _loss(model, batch, mask, self._blur(len(pool.data.values) * len(pool.counts)))
        self.optimiser.zero_grad()
        loss.backward()
        if torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0).isfinite():
            self.optimiser.step()
            self.warm_up.step()
        with torch.no_grad():
            for mean, weight in zip(self.average.parameters(), model.parameters(), strict=True):
                mean.lerp_(weight, blend)
        return loss.item()

    def _blur(self, readings: int) -> Tensor:
        """Noise on the inputs that could tell the network which row it is at. More data needs less."""
        model = self.model
        noise = self.random.standard_normal(
            (model.context + model.leads + 1, _BATCH, len(model.blurred)), np.float32
        )
        return torch.from_numpy(0.5 * noise[1:] + 0.2 * noise[0]) * (
            model.blurred * min(1, (3000 / readings) ** 0.25)
        )

    def until_best(self, fitting: Pool, held_out: Pool, steps: int, progress: Progress) -> BayesianLSTM:
        """Descend until the held-out rows stop gaining by more than chance, and return the best average."""
        check = held_out.draw(_CHECKED_EXAMPLES, self.random)
        doubt = _CHANCE / math.sqrt(max(held_out.size / self.model.config.horizon, 1))
        best, to_beat, scores, losses = copy.deepcopy(self.average), math.inf, [], []
        for step in progress.steps("fitting", steps):
            losses.append(self.step(fitting, 2 / (step + 2)))
            if len(losses) % _CHECK_EVERY and len(losses) < steps and not progress.stopped:
                continue
            with torch.no_grad():
                score = _loss(self.average, check).item()
            progress.record("fitted rows, with noise", len(losses), float(np.mean(losses[-_CHECK_EVERY:])))
            progress.record("held-out rows", len(losses), score)
            scores.append(score)
            if score <= min(to_beat, *scores) + _NO_WORSE * (scores[0] - min(scores)):
                best, to_beat = copy.deepcopy(self.average), score * (1 - doubt)
                best.steps_taken = len(losses)
            elif len(scores) >= 1.25 * (np.argmin(scores) + 1) + 8:
                best.overfitted = True
                break
        return best.cpu().eval()
