"""Training: choose the delay embedding, and how far the latents move, by the error on held-out rows."""

import copy
from dataclasses import replace

import numpy as np
import torch

from ..dataset import Dataset
from ..draws import Draws
from ..progress import Progress
from .encoder import Windows, fit_encoder
from .model import Config, Model
from .optimize import Fitter
from .options import Options
from .posterior import condition
from .residuals import correlation_root, fit_residuals
from .runs import Runs, ages, cut_runs, principal_latents
from .sampler import Gpdm

LATENT = 4
SHORTEST_WINDOW = 10
RECENT_ROWS = 16
SPANS = (1, 4, 12, 24, 48)
EMBEDDED_WIDTH = 200  # most values in a delay embedding
ENCODED_WIDTH = 4_096  # most values that the encoder reads
STAGES = (10, 20, 40, 80)  # iterations after which the held-out error is measured
TRIAL_POINTS = 192  # inducing points while measuring it


class Trial:
    """One model of some runs, from its start by PCA onwards."""

    def __init__(self, runs: Runs, data: Dataset, span: int, options: Options, progress: Progress) -> None:
        columns = range(runs.values.shape[1])
        channels = [column for column in columns if column not in data.known]
        varying = [column for column in channels if runs.motion[:, column].std() > 1e-9] or channels
        latents = principal_latents(runs.motion[:, varying], runs.lengths, span, options.latent or LATENT)
        window = options.window or max(SHORTEST_WINDOW, span)
        reach = max(1, min(window, _longest_window(runs), ENCODED_WIDTH // len(channels)))
        self.config = Config(
            columns=len(columns),
            channels=channels,
            varying=varying,
            targets=data.targets,
            controls=data.known,
            lengths=runs.lengths,
            window=window,
            horizon=options.horizon,
            reach=reach,
            recent=min(reach, RECENT_ROWS),
            span=span,
            latent=latents.shape[1],
            order=options.order,
            delta=options.dynamics == "delta",
            dynamics_kernel=options.dynamics_kernel,
            observation_kernel=options.observation_kernel,
            balance=options.balance or max(1.0, len(varying) / latents.shape[1]),
        )
        self.runs, self.windows = runs, Windows(runs, self.config)
        self.fitter = Fitter(self.config, runs.motion, latents, options, progress)
        self.fitter.settle()

    def advance(self, iterations: int) -> None:
        if iterations > self.config.iterations:
            self.fitter.move(iterations - self.config.iterations)
            self.config = replace(self.config, iterations=iterations)

    def snapshot(self) -> Model:
        model = copy.deepcopy(self.fitter.model).cpu().requires_grad_(False)
        model.config = self.config
        return model

    @torch.no_grad()
    def assemble(self, model: Model, most: int | None = None) -> Gpdm:
        """Fit the encoder and the residual process to a model."""
        config, age = model.config, ages(self.runs.lengths)
        moves, sees = model.evidence()
        dynamics, observation = condition(moves, most), condition(sees, most)
        encoder = fit_encoder(self.windows, model)
        latents = self.windows.encode(encoder, self.runs, config, sees.inputs)
        explained = torch.cat([observation.at(rows)[0] for rows in latents.split(2048)]).numpy()
        readings = np.where(np.isnan(self.runs.readings), np.nan, self.runs.values)[:, config.targets]
        residuals = fit_residuals(readings - explained, age, config)
        kicks = moves.targets - torch.cat([dynamics.at(rows)[0] for rows in moves.inputs.split(2048)])
        kick_root = torch.from_numpy(correlation_root(kicks.numpy(), config.latent))
        return Gpdm(model, encoder, residuals, kick_root, dynamics, observation)


def _longest_window(runs: Runs) -> int:
    """Half the length of the run that holds the median row, so that most rows end a whole window."""
    return int(np.median(np.repeat(runs.lengths, runs.lengths))) // 2


def _spans(runs: Runs, data: Dataset, options: Options) -> list[int]:
    width = runs.values.shape[1] - len(data.known)
    longest = min(EMBEDDED_WIDTH // width, _longest_window(runs), options.window or SPANS[-1])
    return [span for span in SPANS if span == 1 or span <= longest]


@torch.no_grad()
def held_out_error(gpdm: Gpdm, data: Dataset, horizon: int) -> float:
    """The mean absolute error of the mean rollout from up to 256 held-out origins."""
    origins = data.origins(held_out=True)
    if not len(origins):
        return 0.0
    cut = data.windows(origins[:: -(-len(origins) // 256)], gpdm.window, min(horizon, 128))
    count, steps = cut.ahead.shape[:2]
    draws = Draws(torch.zeros(count, 1, 1, dtype=torch.int64), torch.arange(steps), *torch.zeros(2, 1))
    state = torch.full((count, gpdm.state_size), torch.nan, dtype=torch.float64)
    paths = gpdm(cut.history, cut.end, cut.ahead[..., data.known], state, draws)[0]
    return float((paths[..., 0].transpose(0, 1) - cut.ahead[..., data.targets]).abs().nanmean())


def fit(data: Dataset, options: Options, progress: Progress) -> Gpdm:
    runs = cut_runs(data.fitting, data.targets, data.known)

    def scored(trial: Trial) -> tuple[float, Trial, Model]:
        model = trial.snapshot()
        error = held_out_error(trial.assemble(model, TRIAL_POINTS), data, options.horizon)
        if DEBUG: print(trial.config.span, trial.config.iterations, round(error, 4), end=" | ", flush=True)
        return error, trial, model

    spans = _spans(runs, data, options)
    best = scored(Trial(runs, data, spans[0], options, progress))
    for k in progress.steps("embedding", len(spans) - 1):
        best = min(best, scored(Trial(runs, data, spans[k + 1], options, progress)), key=lambda it: it[0])
    trial = best[1]
    stages = STAGES if options.iterations is None else (options.iterations,)
    for k in progress.steps("latents", len(stages)):
        trial.advance(stages[k])
        latest = scored(trial)
        progress.record("held-out error", len(trial.fitter.losses), latest[0])
        if latest[0] < best[0] or options.iterations is not None:
            best = latest
        elif k and best[2].config.iterations < stages[k - 1]:
            break
    for step, loss in enumerate(trial.fitter.losses):
        progress.record("training", step + 1, loss)
    return trial.assemble(best[2])


def extend(gpdm: Gpdm, data: Dataset, options: Options, progress: Progress) -> Gpdm:
    """Fit again to all rows, with the choices that the held-out rows made."""
    if progress.stopped:
        return gpdm
    config = gpdm.config
    runs = cut_runs(data.whole, data.targets, data.known)
    trial = Trial(runs, data, config.span, replace(options, latent=config.latent), progress)
    trial.advance(config.iterations)
    return gpdm if progress.stopped else trial.assemble(trial.snapshot())
DEBUG = False
