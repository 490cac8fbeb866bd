"""What a model provides. Scaling, calibration, checkpoints, export and the runtime are shared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from torch import Tensor, nn

from .dataset import Dataset
from .draws import Draws
from .progress import Progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Sampler(nn.Module):
    """A model's sampling logic in standardised units. `forward` must both script and trace.

    `Recipe.build(sampler.config)` and the state dict restore it from a checkpoint.
    """

    def __init__(self, config: Any, window: int, needs_end: bool = False, state_size: int = 0) -> None:
        super().__init__()
        self.config = config  # a dataclass of JSON values
        self.window = window
        self.needs_end = needs_end
        self.state_size = state_size

    def forward(
        self, history: Tensor, end: Tensor, future: Tensor, state: Tensor, draws: Draws
    ) -> list[Tensor]:
        """Draw paths. Readings are float64, and NaN where missing.

        history: (batch, window, columns); end: (batch,) ticks; future: (batch, horizon, known);
        state: (batch, state_size), NaN where it is to be inferred.
        Returns the paths, (horizon, batch, targets, paths), and from a model with a state also the latent
        paths, (horizon, batch, latent, paths). Either may be float32 or float64.
        """
        raise NotImplementedError


class Map(nn.Module):
    """A part of a model that can be exported alone, as a function from points to a mean and a variance."""

    def __init__(self, examples: Tensor, gives_targets: bool) -> None:
        super().__init__()
        self.examples = examples  # (n, width) simulated points for checks, which the file will hold
        self.gives_targets = gives_targets  # if so, export converts the results to the table's units

    def forward(self, points: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """points: (n, width); noise: a scalar, 1 to add the noise variance or 0. All is float64."""
        raise NotImplementedError


@dataclass(frozen=True)
class Deployment:
    """A sampler as it is exported, with its maps and the choices that were made for it."""

    sampler: Sampler
    maps: dict[str, Map]
    notes: dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    # Learn from `data.fitting`. On Ctrl-C (`progress.stopped`), return the best model so far.
    fit: Callable[[Dataset, Any, Progress], Sampler]
    # After calibration, learn from the held-out rows too.
    extend: Callable[[Any, Dataset, Any, Progress], Sampler]
    # An untrained sampler from its config, as JSON gave it back.
    build: Callable[[dict[str, Any]], Sampler]
    # Compress for export, unless the second argument (`exact`) is true.
    deploy: Callable[[Any, bool], Deployment] = lambda sampler, exact: Deployment(sampler, {}, {})
    # How much wider this model's intervals tend to have to be on new rows than on those it has fitted.
    # If that is known, calibration also consults the fitted rows.
    optimism: float | None = None
    # Pictures of the fitted model, by name, beside the loss curve that all models get.
    pictures: Callable[[Any], dict[str, "Figure"]] = lambda sampler: {}
