"""Training examples, cut from the rows when they are needed."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ..dataset import Dataset
from .config import Config
from .features import Cut

Batch = tuple[Cut, Tensor]  # the inputs, and the next readings: (n, leads)


class Pool:
    """The origins of each target in the fitting rows, the held-out rows or (with None) both."""

    def __init__(self, data: Dataset, config: Config, held_out: bool | None) -> None:
        self.data, self.config, self.fitting = data, config, held_out is False
        self.origins = [data.origins(held_out, config.window, column) for column in config.targets]
        self.counts = np.array([len(origins) for origins in self.origins])
        self.size = int(self.counts.sum())

    def draw(self, count: int, random: np.random.Generator) -> Batch:
        targets = random.choice(len(self.counts), count, p=self.counts / self.size)
        places = random.integers(self.counts[targets])
        return self._cut(
            np.array([self.origins[k][at] for k, at in zip(targets, places, strict=True)]), targets
        )

    def batches(self, origins: np.ndarray, target: int) -> Iterator[Batch]:
        for some in np.array_split(origins, 1 + len(origins) // 256):
            yield self._cut(some, np.full(len(some), target))

    def _cut(self, origins: np.ndarray, targets: np.ndarray) -> Batch:
        config = self.config
        own, others, known = (
            self.data.windows(origins, window, horizon, self.fitting, np.asarray(columns, int))
            for window, horizon, columns in [
                (config.window, config.leads, np.array(config.targets)[targets, None]),
                (config.context, 0, [config.past + config.peers]),
                (config.context, config.leads, [config.known]),
            ]
        )
        rows = torch.cat([known.history, known.ahead], 1)
        return Cut(own.history[..., 0], others.history, rows, own.end, torch.from_numpy(targets)), own.ahead[
            ..., 0
        ]


def thin_out(cut: Cut, config: Config, random: np.random.Generator) -> None:
    """Hide readings at random, in place.

    Short histories and gaps teach the model to be less sure then. Lost cycles vary the seasonal means,
    by which the network would otherwise know each training row again.
    """
    count, age = len(cut.own), np.arange(config.window)[::-1]

    def length(share: float, longest: int) -> np.ndarray:
        return np.where(random.random((count, 1)) < share, longest ** random.random((count, 1)), 0)

    kept = length(0.15, config.window)
    lost = ((kept > 0) & (age >= np.floor(kept))) | (age < length(0.05, config.context) - 1)
    for period in config.seasons[:1]:
        cycles = random.random((count, config.window // period + 1)) < random.uniform(0, 0.7, (count, 1))
        lost |= cycles[:, age // period] & (age >= config.context)
    lost[(lost | cut.own.isnan().numpy()).all(1)] = False
    hidden = torch.from_numpy(lost)
    cut.own.masked_fill_(hidden, torch.nan)
    for rows in cut.others, cut.known[:, : config.context]:
        rows.masked_fill_(hidden[:, -config.context :, None], torch.nan)
