"""The GPDM of Wang, Fleet and Hertzmann: latent points, two processes, and the loss that joins them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .process import Evidence, Process
from .runs import ages

# Least noise, as a share of the variance of a reading and of a starting latent step.
NOISE_FLOOR = 1e-4
# Dynamics rougher than this cost so much a row. Smooth ones forecast as well, and need few inducing points.
FREE_ROUGHNESS, ROUGHNESS_COST = 0.3, 0.1
# Rows whose noise is correlated count as fewer. Latents average over channels, and inherit only this much.
MOST_LATENT_REDUNDANCY = 3.0


@dataclass(frozen=True, kw_only=True)
class Config:
    columns: int
    channels: list[int]  # the columns that the latents explain: targets and past covariates
    varying: list[int]  # those of them that are not constant
    targets: list[int]
    controls: list[int]
    lengths: list[int]  # of the unbroken runs of rows
    latent: int
    order: int
    delta: bool
    dynamics_kernel: str
    observation_kernel: str
    balance: float
    block: int
    span: int = 1  # rows of the delay embedding that started the latents
    iterations: int = 0  # that moved them
    horizon: int = 1
    window: int = 1
    reach: int = 1  # the rows of the window that the encoder reads
    recent: int = 1  # the rows whose residuals are carried forward

    @property
    def state_size(self) -> int:
        return self.order * self.latent


class Term(NamedTuple):
    process: Process
    inputs: Tensor
    targets: Tensor
    weight: float


class Model(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        age = torch.from_numpy(ages(config.lengths))
        self.values = nn.Buffer(torch.zeros(len(age), config.columns, dtype=torch.float64))
        self.points = nn.Parameter(torch.zeros(len(age), config.latent, dtype=torch.float64))
        self.firsts = nn.Buffer(torch.where(age == 0)[0], persistent=False)
        self.arrivals = nn.Buffer(torch.where(age >= config.order)[0], persistent=False)
        self.step_variance = nn.Buffer(torch.ones(config.latent, dtype=torch.float64))
        self.reading_variance = nn.Buffer(torch.ones(len(config.varying), dtype=torch.float64))
        self.redundancy = nn.Buffer(torch.ones((), dtype=torch.float64))
        width = config.state_size + 2 * len(config.controls)
        self.dynamics = Process(config.dynamics_kernel, width, config.latent)
        self.observation = Process(config.observation_kernel, config.latent, len(config.varying))

    def holding(self, values: np.ndarray, latents: np.ndarray) -> "Model":
        """values: (rows, columns), complete; latents: (rows, latent)."""
        self.values.copy_(torch.from_numpy(values))
        self.points.data.copy_(torch.from_numpy(latents))
        return self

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

    def terms(self, latents: Tensor, stride: int = 1) -> tuple[Term, Term]:
        """The dynamics and the observation, on every `stride`th row."""
        inputs, targets = self.transitions(latents)
        return (
            Term(self.dynamics, inputs[::stride], targets[::stride], self.config.balance),
            Term(self.observation, latents[::stride], self.values[::stride, self.config.varying], 1.0),
        )

    def negative_log_prior(self, latents: Tensor, stride: int = 1) -> Tensor:
        """Of the kernels, the noise, and each run's first point, which is N(0, I)."""
        moves, sees = self.terms(latents, stride)
        excess = (self.dynamics.kernel.roughness(moves.inputs) - FREE_ROUGHNESS).clamp(min=0)
        dynamics = self.dynamics.negative_log_prior(len(moves.inputs), NOISE_FLOOR * self.step_variance)
        return (
            moves.weight * (dynamics + ROUGHNESS_COST * len(moves.inputs) * excess)
            + self.observation.negative_log_prior(len(sees.inputs), NOISE_FLOOR * self.reading_variance)
            + latents[self.firsts].square().sum() / 2
        )

    def loss(self, stride: int = 1) -> Tensor:
        """The negative log posterior, up to a constant."""
        latents = self.latents()
        total = self.negative_log_prior(latents, stride)
        for process, inputs, targets, weight in self.terms(latents, stride):
            total = total + weight * process.negative_log_likelihood(inputs, targets, self.config.block)
        return total

    def column_scales(self) -> Tensor:
        """The observation's scale of each column: 0 for a constant one, and for a control."""
        scales = self.values.new_zeros(self.config.columns)
        scales[self.config.varying] = self.observation.scales()
        return scales

    @torch.no_grad()
    def evidence(self) -> tuple[Evidence, Evidence]:
        """That of the dynamics, and that of the observation of the targets."""
        latents, moves, sees, targets = self.latents(), self.dynamics, self.observation, self.config.targets
        scales, readings = self.column_scales()[targets], self.values[:, targets]
        redundancy = self.redundancy.item()
        inherited = min(redundancy, MOST_LATENT_REDUNDANCY)
        return (
            Evidence(moves.kernel, moves.noise(), inherited, moves.scales(), *self.transitions(latents)),
            Evidence(sees.kernel, sees.noise(), redundancy, scales, latents, readings),
        )
