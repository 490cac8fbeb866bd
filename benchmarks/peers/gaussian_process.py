"""GPyTorch has no GPDM, so this stands in: exact GPs for the next step of principal components."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import gpytorch
import numpy as np
import torch
from gpytorch import kernels, settings
from torch import Tensor, nn

from . import PATHS
from .latent_rollout import Step, roll_out

_STEPS, _RATE = 50, 0.1  # of Adam, as in GPyTorch's tutorials


class Dynamics(gpytorch.models.ExactGP):
    """An independent GP for each component, from [position, velocity] to the change in velocity."""

    def __init__(self, inputs: Tensor, targets: Tensor) -> None:
        batch = {"batch_shape": targets.shape[:1]}
        super().__init__(inputs, targets, gpytorch.likelihoods.GaussianLikelihood(**batch))
        smooth = kernels.RBFKernel(ard_num_dims=inputs.shape[1], **batch).initialize(lengthscale=2.0)
        self.mean = gpytorch.means.ZeroMean(**batch)
        self.kernel = kernels.ScaleKernel(smooth, **batch) + kernels.LinearKernel(**batch)

    def forward(self, x: Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))


class Moments(nn.Module):
    """Tensors in and out, which tracing needs."""

    def __init__(self, dynamics: Dynamics) -> None:
        super().__init__()
        self.dynamics = dynamics.eval()

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        prediction = self.dynamics(x)
        return prediction.mean, prediction.variance + self.dynamics.likelihood.noise


def _love() -> ExitStack:
    """Variances from a cached factor of rank 100. Below 800 points GPyTorch would keep the full one."""
    stack = ExitStack()
    dense = settings.max_eager_kernel_size(10_000)  # a trace of lazy kernels cannot be saved
    for setting in torch.no_grad(), settings.fast_pred_var(), settings.max_cholesky_size(0), dense:
        stack.enter_context(setting)
    return stack


def fit(sequences: list[np.ndarray], components: int, device: str) -> tuple[Dynamics, dict[str, Tensor]]:
    """The GPs, and the linear parts that `roll_out` needs around them."""
    rows = torch.tensor(np.concatenate(sequences), dtype=torch.float32, device=device)
    centre, lengths = rows.mean(0), [len(it) for it in sequences]
    axes = torch.linalg.svd(rows - centre, full_matrices=False).Vh[:components]
    latents = (rows - centre) @ axes.T
    states = torch.cat([torch.cat([x[1:-1], x.diff(dim=0)[:-1]], 1) for x in latents.split(lengths)])
    changes = torch.cat([x.diff(n=2, dim=0) for x in latents.split(lengths)])
    rest = (rows - centre - latents @ axes).split(lengths)
    before, after = torch.cat([it[:-1] for it in rest]), torch.cat([it[1:] for it in rest])
    memory = ((before * after).sum(0) / before.square().sum(0)).clamp(0, 1)
    parts = {"centre": centre, "axes": axes, "state_scale": states.std(0), "change_scale": changes.std(0)}
    parts |= {"memory": memory, "innovation": (after - memory * before).std(0)}

    model = Dynamics(states / parts["state_scale"], (changes / parts["change_scale"]).T).to(device).train()
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    optimizer = torch.optim.Adam(model.parameters(), _RATE)
    for _ in range(_STEPS):
        optimizer.zero_grad()
        (-likelihood(model(*model.train_inputs), model.train_targets).sum()).backward()
        optimizer.step()
    return model, parts


def paths(model: Dynamics, parts: dict[str, Tensor], histories: np.ndarray, horizon: int) -> np.ndarray:
    """(forecasts, paths, horizon, columns), with exact variances."""
    with torch.no_grad(), settings.fast_pred_var():
        return np.stack([roll_out(Moments(model), parts, history, horizon) for history in histories])


def save(path: Path, sequences: list[np.ndarray], history: np.ndarray, components: int, device: str) -> None:
    """The model's state, and beside it a trace of one step."""
    model, parts = fit(sequences, components, device)
    data, step = (model.train_inputs[0], model.train_targets), Moments(model)
    torch.save(
        {"data": data, "state": model.state_dict(), "parts": parts, "history": torch.tensor(history)}, path
    )
    with _love(), settings.trace_mode():
        step(example := data[0][:PATHS] + 0.1)  # fills the caches
        torch.jit.trace(step, example, check_trace=False).save(path.with_suffix(".traced"))


def predicting(path: str, horizon: int, device: str) -> Callable[[], object]:
    saved = torch.load(path)
    model = Dynamics(*saved["data"]).to(device)
    model.load_state_dict(saved["state"])
    step: Step = Moments(model)

    def call() -> np.ndarray:
        with _love():
            return roll_out(step, saved["parts"], saved["history"], horizon)

    return call
