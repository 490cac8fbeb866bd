"""One candidate model: its start, its fit, and the sampler that is built around it."""

import copy
from dataclasses import dataclass, replace

import numpy as np
import torch

from ..dataset import Dataset
from ..progress import Progress
from .conditioning import approximate
from .model import Config, Model
from .optimize import Fitter, start_kernels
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

    span: int  # rows of the delay embedding that starts the latents
    latent: int
    block: int


class Trial:
    def __init__(self, runs: Runs, windows: Windows, fitter: Fitter) -> None:
        self.runs, self.windows, self.fitter, self.config = runs, windows, fitter, fitter.model.config

    @classmethod
    def afresh(cls, runs: Runs, data: Dataset, shape: Shape, options: Options, progress: Progress) -> "Trial":
        """Latents from PCA, with kernels fitted to them."""
        motion, columns = runs.motion, range(runs.values.shape[1])
        channels = [column for column in columns if column not in data.known]
        varying = [column for column in channels if motion[:, column].std() > 1e-9] or channels
        latents = principal_latents(motion[:, varying], runs.lengths, shape.span, shape.latent)
        window = int(options.window or max(_SHORTEST_WINDOW, shape.span))
        reach = max(1, min(window, runs.longest_window, _ENCODED_VALUES // len(channels)))
        config = Config(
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
        model = Model(config).holding(motion, latents)
        start_kernels(model)
        fitter = Fitter(model, options, progress)
        fitter.settle()
        return cls(runs, Windows(runs, config), fitter)

    @classmethod
    def continuing(cls, gpdm: Gpdm, runs: Runs, options: Options, progress: Progress) -> "Trial":
        """Other rows, which start from a fitted model's kernels and from where its encoder places them."""
        config = replace(gpdm.config, lengths=runs.lengths, iterations=0)
        windows = Windows(runs, config)
        model = Model(config).holding(runs.motion, windows.encoded(gpdm.encoder).numpy())
        model.dynamics, model.observation = copy.deepcopy((gpdm.model.dynamics, gpdm.model.observation))
        model.step_variance, model.reading_variance = gpdm.model.step_variance, gpdm.model.reading_variance
        return cls(runs, windows, Fitter(model.requires_grad_(), options, progress))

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
    def assemble(self, model: Model) -> Gpdm:
        """Fit the encoder and the residual process to a snapshot. The posteriors are rough."""
        config, runs = model.config, self.runs
        moves, sees = model.evidence()
        dynamics, observation = (approximate(it, QUICK_POINTS) for it in (moves, sees))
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
