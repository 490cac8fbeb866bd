"""What the network sees of one target of one series. `n` counts such pairs; `rows` is context + horizon."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .config import Config

LATEST = 3
_LAGS = 6
_MEMORIES = (3.0, 12.0, 48.0)  # in steps


class Cut(NamedTuple):
    """Standardised float64 readings around an origin, NaN where missing."""

    own: Tensor  # (n, window)
    others: Tensor  # (n, context, past + peers)
    known: Tensor  # (n, rows, known)
    end: Tensor  # (n,) ticks
    target: Tensor  # (n,) which target


class Seen(NamedTuple):
    """Float32 features, in units of the window's own spread about its own level."""

    level: Tensor  # (n, 1), float64
    spread: Tensor  # (n, 1), float64
    readings: Tensor  # (n, context, 2): present or not, and the value
    guides: Tensor  # (n, rows, guides): seasonal means and known-ahead values
    summary: Tensor  # (n, summary): the recent past of the readings and guides, then of other columns
    hints: Tensor  # (n, rows, hints): the rest
    past: Tensor  # (n, context, past)
    latest: Tensor  # (n, LATEST): the last readings
    misfit: Tensor  # (n, misfits): how erratic the latest readings were
    fullness: Tensor  # (n, 1): ln of the share of the window that is there


def centred(values: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Along axis 1: deviations from the mean (0 where missing), the 0-or-1 mask, the mean and the count."""
    missing = torch.isnan(values)
    present = 1.0 - missing.double()
    filled = torch.where(missing, present, values)
    count = present.sum(1, keepdim=True)
    mean = filled.sum(1, keepdim=True) / count.clamp(min=1.0)
    return (filled - mean) * present, present, mean, count


class Season(nn.Module):
    """Weighted means over the same phase of earlier cycles: "this hour, on the last 42 days"."""

    weights: Tensor

    def __init__(self, period: int, config: Config) -> None:
        super().__init__()
        self.period, self.context, self.cycles = period, config.context, config.window // period
        self.window = config.window
        age = torch.arange(self.cycles)
        decays = torch.tensor([1.0, math.exp(-4 / max(self.cycles, 8)), 0.02])  # all, the recent, the last
        self.register_buffer("weights", (decays[:, None] ** age).clamp(min=1e-12))

    def forward(self, moments: Tensor, steps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """moments: (n, context + window, 4). Returns three means, the shape, and the last cycle's level."""
        device = steps.device
        rows = torch.cat([torch.arange(-self.context, 0, device=device), torch.fmod(steps, self.period)])
        back = self.context + self.window - self.period * torch.arange(1, self.cycles + 1, device=device)
        sums = torch.matmul(self.weights, moments[:, rows.unsqueeze(1) + back]).flatten(2)
        means = sums[..., 1::4] / (sums[..., 0::4] + 1e-20)
        count, mean = sums[..., :1], means[..., :1]
        variance = (sums[..., 2:3] - count * mean * mean + 0.01).clamp(min=0.005) / (count + 0.02)
        skew = (sums[..., 3:4] / (count + 1e-20) - mean * (3.0 * variance + mean * mean)) / (
            variance * torch.sqrt(variance) + 0.01
        )
        shape = torch.cat([count / self.cycles, 0.5 * torch.log(variance) + 0.7, torch.tanh(0.5 * skew)], 2)
        last = moments[:, -self.period :].sum(1)
        return means, shape, last[:, 1:2] / (last[:, :1] + 1e-20)


class Features(nn.Module):
    usual: Tensor
    recency: Tensor
    waves: Tensor
    phases: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.context, self.window, self.step = config.context, config.window, config.step
        self.past, self.others = len(config.past), len(config.past + config.peers)
        self.known, self.calendar = len(config.known), len(config.waves) > 0
        self.seasons = nn.ModuleList(Season(period, config) for period in config.seasons)
        self.register_buffer("usual", torch.ones(len(config.targets), 3, dtype=torch.float64))
        self.register_buffer("recency", _recency(config.context))
        self.register_buffer("waves", torch.tensor(config.waves * 2, dtype=torch.int64))
        self.register_buffer("phases", torch.tensor([0.0, math.pi / 2]).repeat_interleave(len(config.waves)))
        self.guide_count = 3 * len(config.seasons) + self.known
        self.first_latest, self.lags = _LAGS - LATEST, _LAGS
        self.misfit_count = 2 * (1 + len(config.seasons))
        self.own_count = len(self.recency) + 4 * self.guide_count + len(config.seasons) + 1
        self.summary_count = self.own_count + len(self.recency) * self.others

    def forward(self, cut: Cut, steps: Tensor) -> Seen:
        deviations, present, level, count = centred(cut.own)
        spread = self._spread(deviations, level, count, cut.target)
        values, mask = (deviations / spread).float(), present.float()
        moments = torch.stack([mask, values, values * values, values * values * values], 2)
        readings = moments[:, -self.context :, :2]
        rows = torch.cat([torch.arange(-self.context, 0, device=steps.device), steps]).unsqueeze(1)

        ones = torch.ones_like(level, dtype=torch.float32)
        ahead = ones.unsqueeze(1) * (rows >= 0).float()
        guides: list[Tensor] = []
        hints, levels = [ahead], [ones]
        padded = nn.functional.pad(moments, [0, 0, self.context, 0])
        for season in self.seasons:
            means, shape, last = season(padded, steps)
            if len(guides) > 0:  # where a long season has no reading yet, the shorter one stands in
                means = means + guides[-1] * (1.0 - torch.clamp(shape[..., :1] * 1e3, max=1.0))
            guides.append(means)
            hints.append(shape)
            levels.append(last)
        if self.known > 0:
            usual = centred(cut.known[:, : self.context])[2]
            known = torch.where(torch.isnan(cut.known), usual, cut.known)
            guides.append(_tamed(known - usual))
            hints.append(_tamed(known))
        if self.calendar:
            hints.append(self._calendar(cut.end, rows))

        guide = torch.cat(guides, 2) if self.guide_count > 0 else ahead[..., :0]
        weights = self.recency * mask[:, -self.context :].unsqueeze(1)
        weights = weights / (weights.sum(2, keepdim=True) + 1e-30)
        recent, profile = readings[..., 1:], guide[:, : self.context]
        summary = [torch.matmul(weights, recent).flatten(1)]
        if self.guide_count > 0:
            summary.append(torch.matmul(weights[:, -4:], profile).flatten(1))
        summary += levels
        others = readings[..., :0]
        if self.others > 0:
            others = _tamed(centred(cut.others)[0])
            summary.append(torch.matmul(self.recency / self.recency.sum(1, keepdim=True), others).flatten(1))
        return Seen(
            level,
            spread,
            readings,
            guide,
            torch.cat(summary, 1),
            torch.cat(hints, 2),
            others[..., : self.past],
            summary[0][:, self.first_latest : self.lags],
            self._misfit(recent, profile, weights[:, -2:]),
            torch.log((count.float() + 1.0) / (self.window + 1.0)),
        )

    def _spread(self, deviations: Tensor, level: Tensor, count: Tensor, target: Tensor) -> Tensor:
        """The window's standard deviation, leaning on the usual one while there are few readings."""
        line = self.usual.index_select(0, target)
        usual = torch.maximum((line[:, :1] + line[:, 1:2] * level).abs(), line[:, 2:])
        variance = (deviations * deviations).sum(1, keepdim=True) / count.clamp(min=1.0)
        constant = (variance < usual * usual * 2.0**-60).double()
        borrowed = usual * ((1.0 - count / 32.0).clamp(min=0.0) + constant / 16.0)
        # A wandering series has covered less ground in a short history, and is no calmer for that.
        return torch.maximum(torch.sqrt(variance + borrowed * borrowed), usual * (1.0 - count / self.window))

    def _misfit(self, values: Tensor, profile: Tensor, weights: Tensor) -> Tensor:
        """ln of how far the latest readings lay from the one before, and from each season's mean."""
        expected = nn.functional.pad(values[:, :-1], [0, 0, 1, 0])
        if len(self.seasons) > 0:
            expected = torch.cat([expected, profile[..., : 3 * len(self.seasons) : 3]], 2)
        # Where no reading has a weight, the misfit is a whole spread.
        return torch.log(torch.matmul(weights, (values - expected).abs() - 1.0).flatten(1) + 1.02)

    def _calendar(self, end: Tensor, rows: Tensor) -> Tensor:
        """Sines and cosines of the time. The remainder is taken on integers, before any rounding."""
        ticks = torch.fmod(end.reshape(-1, 1, 1), self.waves).double() + (rows * self.step).double()
        turns = ticks / self.waves.double()
        return torch.sin((turns - torch.floor(turns)).float() * (2.0 * math.pi) + self.phases)


def fit_usual_spread(level: Tensor, spread: Tensor) -> Tensor:
    """(a, b, least) such that a window's spread is about max(|a + b level|, least).

    b is 0 unless spreads clearly follow levels, as they do among series of very different size.
    """
    varied = spread > 1e-12
    level, spread = level[varied], spread[varied]
    if len(spread) < 3:
        return torch.tensor([1.0, 0.0, 1.0])
    least, middle = spread.quantile(0.05).item() / 10, spread.median().item()
    rows = torch.stack([1 / spread, level / spread], 1)
    line = np.linalg.lstsq(rows.numpy(), np.ones(len(rows)))[0]
    misses = [
        (guess / spread).log().abs().mean() for guess in (middle, (line[0] + line[1] * level).abs() + least)
    ]
    return torch.tensor(
        [*line, least] if misses[1] < misses[0] - 0.3 else [middle, 0.0, least], dtype=torch.float64
    )


def _tamed(values: Tensor) -> Tensor:
    return values.clamp(-50.0, 50.0).float()


def _recency(context: int) -> Tensor:
    """Weights over the context: single lags, the last reading, then fading means.

    A missing reading's weight passes to its nearest neighbours.
    """
    age = torch.arange(context - 1.0, -1.0, -1.0)
    distance = (age - torch.arange(_LAGS - 1.0, -1.0, -1.0)[:, None]).abs()
    lags = torch.where(distance == 0, 1.0, 1e-4 * 0.4**distance)
    return torch.cat([lags, torch.exp(-age / torch.tensor(_MEMORIES)[:, None])])
