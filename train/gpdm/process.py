"""One Gaussian process with several outputs: its parameters, its likelihood and their gradients."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from rollcast.runtime.errors import RollcastError

from .kernels import Bounded, Kernel, closeness, profile_and_slope


def cholesky(matrix: Tensor) -> Tensor:
    """The lower factor. If rounding has cost the matrix its definiteness, jitter is added in place."""
    for jitter in (1e-10, 1e-8, 1e-6, 1e-4, 1e-2):
        factor, failed = torch.linalg.cholesky_ex(matrix.mT)  # column-major spares LAPACK a transposition
        if not failed:
            return factor
        matrix.diagonal().add_(jitter * matrix.diagonal().abs().mean())
    raise RollcastError(
        "the GPDM's kernel matrix cannot be factorised: look for extreme values in the table, "
        "or try a smaller latent size or another kernel"
    )


class _Likelihood(torch.autograd.Function):
    """`d/2 ln|K| + 1/2 tr(K^-1 T T')` for targets T, (n, d).

    With `a = K^-1 T`, `dL/dK = (d K^-1 - a a') / 2`. The gradients are formed at once, so that no
    n x n matrix outlives the call.
    """

    @staticmethod
    def forward(
        ctx: Any, names: list[str], u: Tensor, variances: Tensor, linear: Tensor, noise: Tensor, targets: Tensor
    ) -> Tensor:
        d = targets.shape[1]
        terms = [profile_and_slope(name, closeness(rows, rows)) for name, rows in zip(names, u, strict=True)]
        gram = linear @ linear.T
        for (values, _), variance in zip(terms, variances.tolist(), strict=True):
            gram.add_(values, alpha=variance)
        gram.diagonal().add_(noise)
        factor = cholesky(gram)
        half_logdet = factor.diagonal().log().sum()
        inverse = torch.cholesky_inverse(factor).mT
        a = inverse @ targets
        by_gram = inverse.addmm_(a, a.T, beta=d / 2, alpha=-0.5)

        by_u, by_variances = torch.empty_like(u), torch.empty_like(variances)
        for k, (values, slope) in enumerate(terms):
            by_variances[k] = torch.dot(by_gram.flatten(), values.flatten())
            by_s = slope.mul_(by_gram)
            by_u[k] = 2 * variances[k] * (by_s @ u[k] - by_s.sum(1, keepdim=True) * u[k])
        ctx.save_for_backward(by_u, by_variances, 2 * by_gram @ linear, by_gram.trace(), a)
        return d * half_logdet + (a * targets).sum() / 2

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        return None, *(upstream * gradient for gradient in ctx.saved_tensors)


class Evidence(NamedTuple):
    """What a posterior is conditioned on."""

    kernel: Kernel
    noise: Tensor
    scales: Tensor  # (outputs,)
    inputs: Tensor  # (n, width)
    targets: Tensor  # (n, outputs)


class Process(nn.Module):
    """Output j has covariance `scales[j]^2 (k(x, x') + noise I)`. A scale is 1 / w in Wang's notation."""

    def __init__(self, kernel: str, inputs: int, outputs: int) -> None:
        super().__init__()
        self.kernel = Kernel(kernel, inputs)
        self.noise = Bounded((), 0.05, 1e-6, 1e2)
        self.scales = Bounded((outputs,), 1.0, 1e-6, 1e2)

    def negative_log_likelihood(self, inputs: Tensor, targets: Tensor, block: int) -> Tensor:
        """`d/2 ln|K| + 1/2 tr(K^-1 T W^2 T') - n sum(ln w)`, summed over blocks of at most `block` rows.

        Rows are dealt to the blocks in turn. So each block spans all the data, and neighbours in time,
        which the dynamics tie together, keep the blocks' latents in line.
        """
        count, scales, noise = -(-len(inputs) // block), self.scales(), self.noise()
        u, linear = self.kernel.features(inputs)
        weighted, variances = targets / scales, self.kernel.variances()
        total = len(inputs) * scales.log().sum()
        for k in range(count):
            total = total + _Likelihood.apply(
                self.kernel.stationary, u[:, k::count], variances, linear[k::count], noise, weighted[k::count]
            )
        return total

    def negative_log_prior(self, rows: int, floor: Tensor | float) -> Tensor:
        """Wang's 1 / theta on variances and inverse squared length scales, and a floor under the noise.

        The floor costs what an error of variance `floor` in each row would. Without it the latents move
        until a process interpolates them, and its noise vanishes.
        """
        theta = self.kernel.variances().log().sum() - 2 * self.kernel.lengthscales().log().sum()
        return theta + self.noise().log() + rows / 2 * (floor / (self.noise() * self.scales() ** 2)).sum()
