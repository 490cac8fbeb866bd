"""The rollout: infer the state, then feed each path's draws through the dynamics and the observation."""

from typing import Any

import torch
from torch import Tensor, nn

from ..draws import Draws, normal
from ..recipe import Sampler
from ..recurrence import Recurrence
from .conditioning import condition
from .encoder import Encoder
from .model import Config, Model
from .posterior import Posterior, derived
from .residuals import Residuals

LATENT_BOUND = 30.0  # in standard deviations. Beyond the data a linear kernel's draws grow without limit.
READING_BOUND = 1e15  # keeps float32 finite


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
        self.target_count = len(config.targets)
        self.latent_bound, self.reading_bound = LATENT_BOUND, READING_BOUND
        self.channels, self.targets, self.controls = (
            derived(torch.tensor(columns, dtype=torch.int64))
            for columns in (config.channels, config.targets, config.controls)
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
        moving, seeing = dynamics.weights.dtype, observation.weights.dtype
        history = history[:, -self.reach :]
        seen = 1.0 - torch.isnan(history).double()
        history = _zero_missing(history).clamp(-self.reading_bound, self.reading_bound)
        latents, inferred, root = self.encoder(
            history.index_select(2, self.channels).flatten(1), seen.index_select(2, self.channels).flatten(1)
        )

        # A given state is taken as it is, and owes nothing to the history.
        free = torch.isnan(state).double().unsqueeze(2)
        start = normal(draws, 0, self.once, self.encoder.factors + 2 * self.state_size)[0] * draws.model
        start = _zero_missing(state).unsqueeze(2) + free * (inferred.unsqueeze(2) + root @ start.double())
        start = start.clamp(-self.latent_bound, self.latent_bound).to(moving)
        x = start[:, : self.latent]
        velocity = start[:, self.latent :] if self.second_order else x
        expected, doubt = self.carry(history, seen, latents, draws.steps)
        expected, doubt = expected * free[:, :1], doubt.unsqueeze(2) * free[:, :1]

        held = normal(draws, 1, self.once, self.target_count)[0].to(seeing)
        wobble = held * draws.model.to(seeing) * observation.scales
        offset = held * draws.model.to(seeing) * torch.sqrt(doubt).to(seeing)
        kicks = (dynamics.scales * self.kick_root.to(moving)) @ normal(draws, 2, draws.steps, self.latent).to(
            moving
        )
        innovations = normal(draws, 3, draws.steps, self.residuals.factors) * draws.noise
        inputs = [kicks, innovations, expected.to(seeing).permute(2, 0, 1).unsqueeze(3)]
        if self.driven:
            controls = torch.cat([history[:, -1:].index_select(2, self.controls), _zero_missing(future)], 1)
            controls = controls.clamp(-self.latent_bound, self.latent_bound).to(moving)
            inputs.append(torch.cat([controls[:, :-1], controls[:, 1:]], 2).transpose(0, 1).unsqueeze(3))

        ones = torch.ones_like(x[:, :1])
        floor = dynamics.noise * draws.noise.to(moving)
        shared = [ones, draws.model.to(moving), floor, ones.to(seeing), wobble, offset]
        calm = torch.zeros_like(self.residuals.noise_decays * ones.float())
        return self.loop([x, velocity, calm], inputs, shared)[1]

    def carry(self, history: Tensor, seen: Tensor, latents: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
        """Continue the recent differences between the readings and what their latents explain."""
        observation = self.observation
        x = latents.reshape(-1, self.recent, self.latent).transpose(1, 2)
        x = x.clamp(-self.latent_bound, self.latent_bound).to(observation.weights.dtype)
        explained = observation.mean(x, torch.ones_like(x[:, :1])).double()
        readings = history[:, -self.recent :].index_select(2, self.targets).transpose(1, 2)
        seen = seen[:, -self.recent :].index_select(2, self.targets).transpose(1, 2)
        return self.residuals((readings - explained) * seen, seen, steps)


def _zero_missing(values: Tensor) -> Tensor:
    return torch.where(torch.isnan(values), torch.zeros_like(values), values)


class Gpdm(Rollout):
    """The exact rollout, with the model that it derives from. This is what a checkpoint holds."""

    def __init__(self, model: Model, *parts: Any) -> None:
        super().__init__(model.config, *parts)
        self.model = model
        self.register_load_state_dict_post_hook(_derive)

    @classmethod
    def blank(cls, config: Config) -> "Gpdm":
        model = Model(config)
        kick_root = torch.eye(config.latent, dtype=torch.float64)
        placeholders = (condition(data, 1) for data in model.evidence())
        return cls(model, Encoder(config), Residuals(config), kick_root, *placeholders)


def _derive(gpdm: Gpdm, _: object) -> None:
    gpdm.use(*(condition(data) for data in gpdm.model.evidence()))
