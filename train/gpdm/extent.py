"""The range of the training readings, and what becomes of a history that leaves it.

The encoder is linear, so one channel far out of range would throw the state, and with it every other channel.
"""

import torch
from torch import Tensor, nn

_MARGIN = 0.25  # of the range: a channel that stays further out for a whole window has moved to a new level
_WILD = 1.0  # of the range: a single reading further out is a spike


class Extent(nn.Module):
    middle: Tensor
    usual: Tensor  # distances from the middle
    tame: Tensor
    lowest_level: Tensor  # means of a window
    highest_level: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        for name in "middle", "usual", "tame", "lowest_level", "highest_level":
            self.register_buffer(name, torch.zeros(channels, dtype=torch.float64))

    def fit(self, values: Tensor, levels: Tensor) -> None:
        """values: (rows, channels); levels: (windows, channels)."""
        low, high = values.aminmax(dim=0)
        self.middle, width = (low + high) / 2, high - low + 1e-6
        self.usual, self.tame = (0.5 + _MARGIN) * width, (0.5 + _WILD) * width
        self.lowest_level, self.highest_level = levels.aminmax(dim=0)

    def forward(self, window: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        """window, seen: (batch, rows, channels), both zero where missing.

        Returns the shift, (batch, 1, channels), whose removal brings a moved channel back to the training
        levels, and `seen` without the spikes that then remain.
        """
        count = seen.sum(1, keepdim=True)
        usual = (seen * ((window - self.middle).abs() < self.usual).double()).sum(1, keepdim=True)
        level = window.sum(1, keepdim=True) / count.clamp(min=1.0)
        excess = level - torch.minimum(torch.maximum(level, self.lowest_level), self.highest_level)
        shift = excess * (count.clamp(max=1.0) - usual).relu()
        return shift, seen * ((window - shift - self.middle).abs() < self.tame).double()
