"""Random draws as pure functions of a seed, the same in PyTorch, TorchScript and ONNX.

The generator is SplitMix64 (Steele, Lea and Flood, 2014) used by position: a word depends on its seed,
path, stream, step and unit alone. So a longer horizon, or more paths, extends a forecast without changing it.
Results have the layout of all per-path tensors: (steps, batch, width, paths).
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor


class Draws(NamedTuple):
    """The randomness of one call. Path 0 has both amplitudes at zero: it is the mean rollout."""

    keys: Tensor  # (batch, 1, paths), int64
    steps: Tensor  # (horizon,), int64: 0, 1, ...
    model: Tensor  # (paths,), float32: 1 where the model's own uncertainty is drawn, else 0
    noise: Tensor  # (paths,), float32: the same for noise


def capped(steps: Tensor, last: int) -> Tensor:
    """The steps, with `last` for any later one. An integer `clamp` is not sure to run on CUDA."""
    return torch.minimum(steps, torch.tensor(last, device=steps.device))


def _bits(words: Tensor, shift: Tensor, count: int) -> Tensor:
    """The `count` bits above the lowest `shift`."""
    mask = torch.tensor(2 * ((1 << (count - 1)) - 1) + 1, device=words.device)
    return torch.bitwise_and(torch.bitwise_right_shift(words, shift), mask)


def _top(words: Tensor, shift: int) -> Tensor:
    return _bits(words, torch.tensor(shift, device=words.device), 64 - shift)


def mix(words: Tensor) -> Tensor:
    """SplitMix64's output function. Its constants are written as signed integers."""
    words = torch.bitwise_xor(words, _top(words, 30)) * -4658895280553007687
    words = torch.bitwise_xor(words, _top(words, 27)) * -7723592293110705685
    return torch.bitwise_xor(words, _top(words, 31))


def path_keys(seed: Tensor, paths: Tensor) -> Tensor:
    """Where each path starts in the sequence. seed: (batch,); paths: (paths,). The stride is frac(sqrt 2)."""
    return mix(seed).reshape(-1, 1, 1) + paths * 7640891576956012809


def _words(draws: Draws, stream: int, positions: Tensor) -> Tensor:
    """One word per path and position. Streams start frac(sqrt 5) apart, and advance by the golden ratio."""
    return mix(draws.keys + (positions * -7046029254386353131 + _stream_start(stream, positions)))


def _stream_start(stream: int, like: Tensor) -> Tensor:
    return torch.tensor(stream + 1, device=like.device) * 4354685564936845355


def normal(draws: Draws, stream: int, steps: Tensor, width: int) -> Tensor:
    """Standard normal float32 draws, (steps, batch, width, paths). `steps` counts 0, 1, ....

    Each use in a model takes a `stream` number of its own. Box and Muller's transform makes one word
    serve two neighbouring steps.
    """
    units = torch.arange(width, device=steps.device).unsqueeze(1)
    words = _words(draws, stream, steps[::2].reshape(-1, 1, 1, 1) * width + units)
    radius = torch.sqrt(-2.0 * torch.log((_top(words, 33).float() + 0.5) * 2.0**-31))
    turn = torch.bitwise_and(words, torch.tensor((1 << 24) - 1, device=steps.device))
    angle = turn.float() * (2.0 * math.pi / 2.0**24)
    pairs = torch.stack([radius * torch.cos(angle), radius * torch.sin(angle)], 1)
    return pairs.flatten(0, 1)[: steps.shape[0]]


def dropout_mask(draws: Draws, stream: int, width: int, rate: float) -> Tensor:
    """Factors of mean one that drop units at `rate`, (batch, width, paths). A word serves four units."""
    device = draws.keys.device
    words = _words(draws, stream, torch.arange((width + 3) // 4, device=device).unsqueeze(1))
    fields = _bits(words.unsqueeze(1), torch.arange(0, 64, 16, device=device).reshape(4, 1, 1), 16)
    kept = (fields.flatten(1, 2)[:, :width].float() >= rate * 65536.0).float()
    return kept * (draws.model / (1.0 - rate)) + (1.0 - draws.model)
