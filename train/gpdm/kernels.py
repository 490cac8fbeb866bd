"""Kernels with a length scale per dimension, and the closed-form gradients of their Gram matrices.

A stationary kernel is `variance * profile(s)`, where `s = -|u - u'|^2 / 2` and `u = x / lengthscale`.
The linear kernel is `u . u'`.
"""

import math

import torch
from torch import Tensor, nn

from .options import kernel_terms


def profile(name: str, s: Tensor) -> Tensor:
    """With r = |u - u'|: rbf is exp(-r^2 / 2); matern32 is (1 + a) exp(-a), a = sqrt(3) r;
    matern52 is (1 + a + a^2 / 3) exp(-a), a = sqrt(5) r.

    Exponents stop at -40, because the denormal numbers further on slow matrix products a hundredfold.
    """
    if name == "rbf":
        return torch.exp(s.clamp(min=-40.0))
    a = torch.sqrt((s * (-6.0 if name == "matern32" else -10.0)).clamp(0.0, 1600.0))
    return (1.0 + a if name == "matern32" else 1.0 + a + a * a / 3.0) * torch.exp(-a)


def profile_and_slope(name: str, s: Tensor) -> tuple[Tensor, Tensor]:
    """The profile and its derivative in `s`, which is overwritten."""
    if name == "rbf":
        return s.clamp_(min=-40.0).exp_(), s
    a = s.mul_(-6.0 if name == "matern32" else -10.0).clamp_(0.0, 1600.0).sqrt_()
    decay = a.neg().exp_()
    first = torch.addcmul(decay, a, decay)
    if name == "matern32":
        return first, decay.mul_(3.0)
    return torch.addcmul(first, a.square_(), decay, value=1 / 3), first.mul_(5 / 3)


def halves(u: Tensor) -> tuple[Tensor, Tensor]:
    """Rows of u, (..., n, width), widened so that `left @ right'` is `s`."""
    half = -0.5 * u.square().sum(-1, keepdim=True)
    ones = torch.ones_like(half)
    return torch.cat([u, half, ones], -1), torch.cat([u, ones, half], -1)


class Bounded(nn.Module):
    """Positive parameters, learned on a log scale between two bounds so that the loss has a minimum."""

    def __init__(self, shape: tuple[int, ...], start: float, low: float, high: float) -> None:
        super().__init__()
        self.centre, self.radius = math.log(low * high) / 2, math.log(high / low) / 2
        self.free = nn.Parameter(torch.zeros(shape, dtype=torch.float64))
        self.assign(torch.tensor(start, dtype=torch.float64))

    def assign(self, values: Tensor) -> None:
        share = ((values.detach().log() - self.centre) / self.radius).clamp(-0.99, 0.99)
        self.free.data.copy_(self.radius * share.atanh())

    def forward(self) -> Tensor:
        return torch.exp(self.centre + self.radius * torch.tanh(self.free / self.radius))


class Kernel(nn.Module):
    """A sum such as "rbf+linear". Term k has `lengthscales()[k]`; the linear terms come last."""

    def __init__(self, terms: str, width: int) -> None:
        super().__init__()
        names = kernel_terms(terms)
        self.stationary = [name for name in names if name != "linear"]
        self.lengthscales = Bounded((len(names), width), 2.0, 1e-3, 1e3)
        self.variances = Bounded((len(self.stationary),), 1.0, 1e-4, 1e2)

    def features(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """`u` of the stationary terms, (terms, n, width), and of the linear terms side by side."""
        u, count = x / self.lengthscales().unsqueeze(1), len(self.stationary)
        return u[:count], u[count:].transpose(0, 1).flatten(1)

    def roughness(self, x: Tensor) -> Tensor:
        """The variance of the inputs, in squared length scales of the stationary terms."""
        return (x.var(0, correction=0) / self.lengthscales()[: len(self.stationary)] ** 2).sum()

    def stationary_part(self, x: Tensor, z: Tensor) -> Tensor:
        total = x.new_zeros(len(x), len(z))
        terms = zip(self.stationary, self.variances(), self.features(x)[0], self.features(z)[0], strict=True)
        for name, variance, u, v in terms:
            total += variance * profile(name, halves(u)[0] @ halves(v)[1].T)
        return total

    def forward(self, x: Tensor, z: Tensor) -> Tensor:
        """k(x, z), (n, m)."""
        return self.stationary_part(x, z) + self.features(x)[1] @ self.features(z)[1].T
