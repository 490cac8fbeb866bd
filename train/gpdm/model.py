"""The GPDM of Wang, Fleet and Hertzmann: latent points, two processes, and the loss that joins them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .process import Evidence, Process
from .runs import ages

# Least noise, as a share of the variance of a reading and of a latent step.
OBSERVATION_FLOOR = 1e-4
DYNAMICS_FLOOR = 1e-4


@dataclass(frozen=True, kw_only=True)
class Config:
    columns: int
    channels: list[int]  # the columns that the latents explain: targets and past covariates
    varying: list[int]  # those of them that are not constant
    targets: list[int]
    controls: list[int]
    lengths: list[int]  # of the unbroken runs of rows
    window: int
    horizon: int
    reach: int  # the rows of the window that the encoder reads
    recent: int  # the rows whose residuals are carried forward
    span: int  # rows of the delay embedding that started the latents
    latent: int
    order: int
    delta: bool
    dynamics_kernel: str
    observation_kernel: str
    balance: float
    iterations: int = 0

    @property
    def state_size(self) -> int:
        return self.order * self.latent


class Model(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        age = torch.from_numpy(ages(config.lengths))
        self.values = nn.Buffer(torch.zeros(len(age), config.columns, dtype=torch.float64))
        self.points = nn.Parameter(torch.zeros(len(age), config.latent, dtype=torch.float64))
        self.firsts = nn.Buffer(torch.where(age == 0)[0], persistent=False)
        self.arrivals = nn.Buffer(torch.where(age >= config.order)[0], persistent=False)
        width = config.state_size + 2 * len(config.controls)
        self.dynamics = Process(config.dynamics_kernel, width, config.latent)
        self.observation = Process(config.observation_kernel, config.latent, len(config.varying))

    def latents(self) -> Tensor:
        """The points at zero mean and unit variance. Left free, they would shrink to please the dynamics."""
        centred = self.points - self.points.mean(0)
        return centred * (centred.square().mean(0) + 1e-12).rsqrt()

    def transitions(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """Inputs (x, velocity, controls before and after the step) and targets. None crosses a run's end."""
        config, t = self.config, self.arrivals
        controls, x = self.values[:, config.controls], latents[t - 1]
        state = [x, x - latents[t - 2]] if config.order == 2 else [x]
        inputs = torch.cat([*state, controls[t - 1], controls[t]], 1)
        return inputs, latents[t] - x if config.delta else latents[t]

    def loss(self, block: int, floor: Tensor | float, stride: int = 1) -> Tensor:
        """The negative log posterior, up to a constant, from every `stride`th row."""
        latents = self.latents()

        def term(process: Process, inputs: Tensor, targets: Tensor, least: Tensor | float) -> Tensor:
            inputs, targets = inputs[::stride], targets[::stride]
            likelihood = process.negative_log_likelihood(inputs, targets, block)
            return likelihood + process.negative_log_prior(len(inputs), least)

        observation = term(self.observation, latents, self.values[:, self.config.varying], OBSERVATION_FLOOR)
        dynamics = term(self.dynamics, *self.transitions(latents), floor)
        return observation + self.config.balance * dynamics + latents[self.firsts].square().sum() / 2

    @torch.no_grad()
    def evidence(self) -> tuple[Evidence, Evidence]:
        """That of the dynamics, and that of the observation of the targets. A constant one has scale 0."""
        latents, moves, sees = self.latents(), self.dynamics, self.observation
        scales, targets = latents.new_zeros(self.config.columns), self.config.targets
        scales[self.config.varying] = sees.scales()
        return (
            Evidence(moves.kernel, moves.noise(), moves.scales(), *self.transitions(latents)),
            Evidence(sees.kernel, sees.noise(), scales[targets], latents, self.values[:, targets]),
        )
