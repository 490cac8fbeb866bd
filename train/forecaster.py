"""The whole forecaster around any sampler: raw readings and a seed in, calibrated paths out."""

import torch
from torch import Tensor, nn

from .draws import Draws, capped, path_keys
from .recipe import Map, Sampler
from .scaling import Scaling


def make_draws(seed: Tensor, paths: Tensor, horizon: Tensor, uncertainty: Tensor) -> Draws:
    """The draws of the numbered paths, behind the mean rollout. uncertainty: 0 none, 1 model, 2 full."""
    numbers = torch.cat([torch.full([1], -1, device=paths.device), paths])
    drawn = (numbers >= 0).float()
    steps = torch.arange(horizon, dtype=torch.int64, device=paths.device)  # type: ignore[call-overload]
    return Draws(path_keys(seed, numbers), steps, drawn * (uncertainty >= 1), drawn * (uncertainty >= 2))


class Forecaster(nn.Module):
    widening: Tensor

    def __init__(self, sampler: Sampler, scaling: Scaling, widening: Tensor) -> None:
        """widening: (horizon, targets), the calibrated factor on a path's distance from the mean rollout."""
        super().__init__()
        self.sampler, self.scaling, self.window = sampler, scaling, sampler.window
        self.last_step = len(widening) - 1
        self.register_buffer("widening", widening)

    def forward(
        self,
        history: Tensor,
        seed: Tensor,
        paths: Tensor,
        horizon: Tensor,
        uncertainty: Tensor,
        end: Tensor | None = None,
        future: Tensor | None = None,
        state: Tensor | None = None,
    ) -> list[Tensor]:
        """history: (batch, time, columns). Each result is (batch, paths, horizon, width)."""
        draws = make_draws(seed, paths, horizon, uncertainty)
        padded = nn.functional.pad(history, [0, 0, self.window, 0], value=float("nan"))
        recent = padded[:, -self.window :]
        nothing = history[:, :0, 0]
        outputs = self.sampler(
            self.scaling.standardise(recent),
            seed * 0 if end is None else end,
            nothing.unsqueeze(1).expand(-1, draws.steps.shape[0], -1)
            if future is None
            else self.scaling.standardise_known(future),
            nothing if state is None else state,
            draws,
        )
        widening = self.widening.index_select(0, capped(draws.steps, self.last_step)).double()
        results = [self.calibrated(outputs[0], widening, recent)]
        results += [latents[..., 1:].double() for latents in outputs[1:]]
        return [result.permute(1, 3, 0, 2).contiguous() for result in results]

    def calibrated(self, paths: Tensor, widening: Tensor, history: Tensor) -> Tensor:
        """A sampler's paths in the table's units, without path 0: centre + widening * (path - centre)."""
        gain = widening.unsqueeze(1).unsqueeze(3)
        shift = (1.0 - gain) * paths[..., :1].double()
        return self.scaling.restore(paths[..., 1:].double(), gain, shift, history)


class MapInUnits(nn.Module):
    def __init__(self, part: Map, scaling: Scaling) -> None:
        super().__init__()
        self.part, self.scaling, self.gives_targets = part, scaling, part.gives_targets

    def forward(self, points: Tensor, noise: Tensor) -> list[Tensor]:
        mean, variance = self.part(points, noise)
        if self.gives_targets:
            mean, variance = self.scaling.restore_moments(mean, variance)
        return [mean, variance]
