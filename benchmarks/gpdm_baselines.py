"""What the GPDM's speed is measured against. Each function returns a callable to time, on random data."""

from collections.abc import Callable

import torch
from torch import Tensor

from rollcast.train.gpdm.model import Config, Model


def _rbf(x: Tensor, z: Tensor, lengthscale: Tensor) -> Tensor:
    u, v = x / lengthscale, z / lengthscale
    return torch.exp(u @ v.T - 0.5 * u.square().sum(1)[:, None] - 0.5 * v.square().sum(1))


def exact_rollout(
    rows: int = 707,
    latent: int = 4,
    targets: int = 53,
    horizon: int = 30,
    paths: int = 100,
    device: str = "cpu",
) -> Callable[[], Tensor]:
    """A second-order rollout on exact float64 RBF processes: paths batched, inverse factors precomputed.

    It starts from a given state, so it does none of our search, calibration or checks.
    """
    random = torch.Generator(device).manual_seed(0)

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, generator=random, dtype=torch.float64, device=device)

    def process(width: int, outputs: int, scale: float) -> Callable[[Tensor], Tensor]:
        inputs, lengthscale = normal(rows, width), torch.full((width,), 2.0, device=device).double()
        eye = torch.eye(rows).to(inputs)
        factor = torch.linalg.cholesky(_rbf(inputs, inputs, lengthscale) + 0.1 * eye)
        inverse = torch.linalg.solve_triangular(factor, eye, upper=False)
        weights = inverse.T @ (inverse @ normal(rows, outputs))

        def draw(x: Tensor) -> Tensor:
            k = _rbf(x, inputs, lengthscale)
            variance = 1.1 - (k @ inverse.T).square().sum(1, keepdim=True)
            return scale * (k @ weights + variance.sqrt() * normal(len(x), outputs))

        return draw

    step, observe = process(2 * latent, latent, 0.1), process(latent, targets, 1.0)

    @torch.inference_mode()
    def rollout() -> Tensor:
        x, velocity, readings = normal(paths, latent), 0.1 * normal(paths, latent), []
        for _ in range(horizon):
            velocity = step(torch.cat([x, velocity], 1))
            x = x + velocity
            readings.append(observe(x))
        return torch.stack(readings, 1).cpu()

    return rollout


def _model(rows: int, latent: int, targets: int, block: int, device: str) -> Model:
    """Five sequences, with the default kernels."""
    columns, random = list(range(targets)), torch.Generator().manual_seed(0)
    config = Config(
        columns=targets,
        channels=columns,
        varying=columns,
        targets=columns,
        controls=[],
        lengths=[rows // 5] * 5,
        latent=latent,
        order=2,
        delta=True,
        dynamics_kernel="rbf+linear",
        observation_kernel="rbf+linear",
        balance=1.0,
        block=block,
    )
    model = Model(config)
    model.values.normal_(generator=random)
    model.points.data.normal_(generator=random)
    return model.to(device)


def _evaluation(model: Model, loss: Callable[[], Tensor]) -> Callable[[], float]:
    def evaluate() -> float:
        model.zero_grad()
        value = loss()
        value.backward()
        return value.item()

    return evaluate


def our_loss(
    rows: int = 1000, latent: int = 4, targets: int = 5, block: int = 1000, device: str = "cpu"
) -> Callable[[], float]:
    """Our loss and gradient. With `block` at `rows` it is exact; training would take blocks of 100 here."""
    model = _model(rows, latent, targets, block, device)
    return _evaluation(model, model.loss)


def autograd_loss(
    rows: int = 1000, latent: int = 4, targets: int = 5, device: str = "cpu"
) -> Callable[[], float]:
    """The same value and gradient, by autograd through an explicit inverse."""
    model = _model(rows, latent, targets, rows, device)

    def loss() -> Tensor:
        total = model.negative_log_prior(model.latents())
        for process, inputs, values, weight in model.terms(model.latents()):
            (smooth, straight), scales = process.kernel.lengthscales(), process.scales()
            gram = process.kernel.variances()[0] * _rbf(inputs, inputs, smooth)
            gram = gram + (inputs / straight) @ (inputs / straight).T
            gram = gram + process.noise() * torch.eye(len(inputs)).to(gram)
            fit = (values / scales * (torch.linalg.inv(gram) @ (values / scales))).sum()
            size = values.shape[1] * torch.logdet(gram) + 2 * len(inputs) * scales.log().sum()
            total = total + weight * (size + fit) / 2
        return total

    return _evaluation(model, loss)
