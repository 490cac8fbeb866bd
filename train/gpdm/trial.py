"""One candidate model: its start by PCA, its fit, and the sampler that is built around it."""

import copy
from dataclasses import dataclass, replace

import numpy as np
import torch

from ..dataset import Dataset
from ..progress import Progress
from .conditioning import approximate, condition
from .model import Config, Model
from .optimize import Fitter
from .options import Options
from .residuals import correlation_root, fit_residuals
from .runs import Runs, ages, principal_latents
from .sampler import Gpdm
from .windows import Windows

QUICK_POINTS = 128  # inducing points where a rough posterior will do
_SHORTEST_WINDOW = 10
_RECENT_ROWS = 16
_ENCODED_VALUES = 4_096  # most that the encoder reads
_MOST_REDUNDANCY = 10


@dataclass(frozen=True)
class Shape:
    """The sizes that held-out rows can choose."""

    span: int
    latent: int
    block: int


class Trial:
    def __init__(self, runs: Runs, data: Dataset, shape: Shape, options: Options, progress: Progress) -> None:
        motion, columns = runs.motion, range(runs.values.shape[1])
        channels = [column for column in columns if column not in data.known]
        varying = [column for column in channels if motion[:, column].std() > 1e-9] or channels
        latents = principal_latents(motion[:, varying], runs.lengths, shape.span, shape.latent)
        window = int(options.window or max(_SHORTEST_WINDOW, shape.span))
        reach = max(1, min(window, runs.longest_window, _ENCODED_VALUES // len(channels)))
        self.config = Config(
            columns=len(columns),
            channels=channels,
            varying=varying,
            targets=data.targets,
            controls=data.known,
            lengths=runs.lengths,
            latent=latents.shape[1],
            order=int(options.order),
            delta=options.dynamics == "delta",
            dynamics_kernel=options.dynamics_kernel,
            observation_kernel=options.observation_kernel,
            balance=float(options.balance),
            block=int(shape.block),
            span=shape.span,
            horizon=int(options.horizon),
            window=window,
            reach=reach,
            recent=min(reach, _RECENT_ROWS),
        )
        self.runs, self.shape, self.windows = runs, shape, Windows(runs, self.config)
        self.fitter = Fitter(self.config, motion, latents, options, progress)
        self.fitter.settle()

    def advance(self, iterations: int) -> None:
        """Move the latents until they have had `iterations` steps in all."""
        if iterations > self.config.iterations:
            self.fitter.move(iterations - self.config.iterations)
            self.config = replace(self.config, iterations=iterations)

    def snapshot(self) -> Model:
        model = copy.deepcopy(self.fitter.model).cpu().requires_grad_(False)
        model.config = self.config
        model.redundancy.fill_(_redundancy(model))
        return model

    @torch.no_grad()
    def assemble(self, model: Model, most: int | None = None) -> Gpdm:
        """Fit the encoder and the residual process to a snapshot. `most` bounds the inducing points."""
        config, runs = model.config, self.runs
        moves, sees = model.evidence()
        dynamics, observation = (approximate(it, most) if most else condition(it) for it in (moves, sees))
        encoder = self.windows.fit_encoder(sees.inputs, model.column_scales()[config.channels])
        explained = observation.means(self.windows.encoded(encoder, sees.inputs)).numpy()
        readings = np.where(runs.missing, np.nan, runs.values)[:, config.targets]
        residuals = fit_residuals(readings - explained, ages(runs.lengths), config)
        kicks = (moves.targets - dynamics.means(moves.inputs)).numpy()
        kick_root = torch.from_numpy(correlation_root(kicks, config.latent))
        return Gpdm(model, encoder, residuals, kick_root, dynamics, observation)


def _redundancy(model: Model) -> float:
    """Rows that tell as much as one independent row: (1 + r) / (1 - r), where residuals correlate by r."""
    sees = model.evidence()[1]
    errors = (sees.targets - approximate(sees, QUICK_POINTS).means(sees.inputs)) / (sees.scales + 1e-12)
    now, before = errors[model.arrivals], errors[model.arrivals - 1]
    r = float((now * before).sum() / (now.norm() * before.norm() + 1e-30))
    return float(np.clip((1 + r) / (1 - r + 1e-9), 1, _MOST_REDUNDANCY))
