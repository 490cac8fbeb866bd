"""The rollout: infer the state, then feed each path's draws through the dynamics and the observation."""

from typing import Any

import torch
from torch import Tensor, nn

from ..draws import Draws, normal
from ..recipe import Sampler
from ..recurrence import Recurrence
from .conditioning import approximate, condition
from .encoder import Encoder
from .model import Config, Model
from .posterior import Posterior, derived
from .residuals import Residuals

LATENT_BOUND = 30.0  # in standard deviations. Beyond the data a linear kernel's draws grow without limit.
READING_BOUND = 1e15  # keeps float32 finite
SHIFT_DOUBT = 0.1**2  # variance of a level outside the training range, over its squared distance from it


class Step(nn.Module):
    """One step of every path. Tensors are (batch, width, paths)."""

    def __init__(
        self, config: Config, dynamics: Posterior, observation: Posterior, residuals: Residuals
    ) -> None:
        super().__init__()
        self.dynamics, self.observation = dynamics, observation
        self.second_order, self.delta, self.driven = config.order == 2, config.delta, bool(config.controls)
        self.bound = LATENT_BOUND
        self.decays, self.mixing = derived(residuals.noise_decays), derived(residuals.mixing)
        self.terms = residuals.terms - 1

    def forward(
        self, state: list[Tensor], inputs: list[Tensor], shared: list[Tensor]
    ) -> tuple[list[Tensor], list[Tensor]]:
        x, velocity, noise = state[0], state[1], state[2]
        kick, innovation, expected = inputs[0], inputs[1], inputs[2]
        ones, model, floor, observer_ones, wobble, offset = (
            shared[0], shared[1], shared[2], shared[3], shared[4], shared[5],
        )  # fmt: skip
        parts = [x, velocity] if self.second_order else [x]
        if self.driven:
            parts.append(inputs[3] * ones)
        mean, variance = self.dynamics(torch.cat(parts, 1), ones)
        move = mean + torch.sqrt(variance.relu() * model + floor) * kick
        following = (x + move if self.delta else move).clamp(-self.bound, self.bound)

        mean, variance = self.observation(following.to(observer_ones.dtype), observer_ones)
        noise = noise * self.decays + torch.cat([innovation] * self.terms, 1)
        reading = (
            mean
            + torch.sqrt(variance.relu()) * wobble
            + ((self.mixing @ noise).to(mean.dtype) + offset + expected)
        )
        return [following, following - x, noise], [reading, following]


class Rollout(Sampler):
    def __init__(
        self,
        config: Config,
        encoder: Encoder,
        residuals: Residuals,
        kick_root: Tensor,
        dynamics: Posterior,
        observation: Posterior,
    ) -> None:
        super().__init__(config, config.window, state_size=config.state_size)
        self.encoder, self.residuals = encoder, residuals
        self.kick_root = nn.Buffer(kick_root)  # gives the latent steps their correlation
        self.reach, self.recent, self.latent = config.reach, config.recent, config.latent
        self.second_order, self.driven = config.order == 2, bool(config.controls)
        self.target_count, self.start_draws = len(config.targets), encoder.factors + 2 * config.state_size
        self.latent_bound, self.reading_bound, self.shift_doubt = LATENT_BOUND, READING_BOUND, SHIFT_DOUBT
        targets = [config.channels.index(column) for column in config.targets]
        self.channels, self.targets, self.controls = (
            derived(torch.tensor(columns, dtype=torch.int64))
            for columns in (config.channels, targets, config.controls)
        )
        self.once = derived(torch.zeros(1, dtype=torch.int64))
        self.use(dynamics, observation)

    def use(self, dynamics: Posterior, observation: Posterior) -> None:
        self.dynamics, self.observation = dynamics, observation
        self.loop = Recurrence(Step(self.config, dynamics, observation, self.residuals))

    def forward(
        self, history: Tensor, end: Tensor, future: Tensor, state: Tensor, draws: Draws
    ) -> list[Tensor]:
        dynamics, observation = self.dynamics, self.observation
        moving, seeing = dynamics.matrix.dtype, observation.matrix.dtype
        inferred, root, expected, doubt = self.infer(history[:, -self.reach :], draws.steps)

        once = normal(draws, 0, self.once, self.start_draws + self.target_count)[0] * draws.model
        start, held = once.split([self.start_draws, self.target_count], 1)
        each_step = normal(draws, 1, draws.steps, self.latent + self.residuals.factors)
        kicks, innovations = each_step.split([self.latent, self.residuals.factors], 2)

        # A given state is taken as it is, and owes nothing to the history.
        free = torch.isnan(state).double().unsqueeze(2)
        start = _zero_missing(state).unsqueeze(2) + free * (inferred.unsqueeze(2) + root @ start.double())
        start = start.clamp(-self.latent_bound, self.latent_bound).to(moving)
        x = start[:, : self.latent]
        velocity = start[:, self.latent :] if self.second_order else x
        expected, doubt = expected * free[:, :1], doubt.unsqueeze(2) * free[:, :1]

        # The observation's own error is smooth, so a path draws it once.
        held = held.to(seeing)
        wobble, offset = held * observation.scales, held * torch.sqrt(doubt).to(seeing)
        inputs = [
            (dynamics.scales * self.kick_root.to(moving)) @ kicks.to(moving),
            innovations * draws.noise,
            expected.to(seeing).permute(2, 0, 1).unsqueeze(3),
        ]
        if self.driven:
            inputs.append(self.control_pairs(history, future).to(moving))

        ones = torch.ones_like(x[:, :1])
        floor = dynamics.noise * draws.noise.to(moving)
        shared = [ones, draws.model.to(moving), floor, ones.to(seeing), wobble, offset]
        calm = torch.zeros_like(self.residuals.noise_decays * ones.float())
        return self.loop([x, velocity, calm], inputs, shared)[1]

    def infer(self, history: Tensor, steps: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The state and a root of its covariance; then the readings' expected residuals and their doubt."""
        window = history.index_select(2, self.channels) if self.driven else history
        seen = 1.0 - torch.isnan(window).double()
        window = _zero_missing(window).clamp(-self.reading_bound, self.reading_bound)
        shift, tame = self.encoder.extent(window, seen)
        window = window - shift
        latents, state, root = self.encoder(window.flatten(1), tame.flatten(1))

        x = latents.reshape(-1, self.recent, self.latent).transpose(1, 2)
        x = x.clamp(-self.latent_bound, self.latent_bound).to(self.observation.matrix.dtype)
        explained = self.observation.mean(x, torch.ones_like(x[:, :1])).double()
        # A spike that has passed is forgotten. One in the last row may be the start of a new level.
        seen = self.of_targets(torch.maximum(tame, seen * (seen - tame)[:, -1:]))
        expected, doubt = self.residuals((self.of_targets(window) - explained) * seen, seen, steps)
        shift = self.of_targets(shift)
        return state, root, expected + shift, doubt + self.shift_doubt * (shift * shift)[:, :, 0]

    def of_targets(self, window: Tensor) -> Tensor:
        """The recent rows of a window's targets: (batch, targets, recent)."""
        return window[:, -self.recent :].transpose(1, 2).index_select(1, self.targets)

    def control_pairs(self, history: Tensor, future: Tensor) -> Tensor:
        """The controls before and after each step, (horizon, batch, 2 controls, 1). Missing means average."""
        last, future = history[:, -1:].index_select(2, self.controls), _zero_missing(future)
        controls = torch.cat([torch.where(torch.isnan(last), future[:, :1], last), future], 1)
        controls = controls.clamp(-self.latent_bound, self.latent_bound)
        return torch.cat([controls[:, :-1], controls[:, 1:]], 2).transpose(0, 1).unsqueeze(3)


def _zero_missing(values: Tensor) -> Tensor:
    return torch.where(torch.isnan(values), torch.zeros_like(values), values)


class Gpdm(Rollout):
    """The exact rollout, with the model that it derives from. This is what a checkpoint holds."""

    def __init__(self, model: Model, *parts: Any) -> None:
        super().__init__(model.config, *parts)
        self.model = model
        self.register_load_state_dict_post_hook(_derive)

    def through(self, dynamics: Posterior, observation: Posterior) -> Rollout:
        """This rollout with other posteriors, and without the model."""
        return Rollout(self.config, self.encoder, self.residuals, self.kick_root, dynamics, observation)

    def widen(self, factor: float) -> None:
        """Multiply the deviations of the start, both processes and the residuals' noise. Means stay."""
        for process in self.model.dynamics, self.model.observation:
            process.scales.assign(factor * process.scales())
        self.encoder.error_root.mul_(factor)
        self.residuals.mixing.mul_(factor)
        self.derive()

    def derive(self) -> None:
        """Use the model's own posteriors."""
        self.use(*(condition(data) for data in self.model.evidence()))

    @classmethod
    def blank(cls, config: Config) -> "Gpdm":
        model = Model(config).requires_grad_(False)
        kick_root = torch.eye(config.latent, dtype=torch.float64)
        placeholders = (approximate(data, 1) for data in model.evidence())
        return cls(model, Encoder(config), Residuals(config), kick_root, *placeholders)


def _derive(gpdm: Gpdm, _: object) -> None:
    gpdm.derive()
