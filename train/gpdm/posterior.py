"""A fitted process as a module that exports: matrix products, with every inverse precomputed."""

import copy

import torch
from torch import Tensor, nn

from .kernels import profile
from .process import Evidence


class _Term(nn.Module):
    """One stationary term at the centres, without its variance. `s` is linear in (x, x^2, 1)."""

    def __init__(self, name: str, centres: Tensor, lengthscale: Tensor) -> None:
        super().__init__()
        self.name, self.narrow = name, False
        u = centres / lengthscale
        square = (-0.5 / lengthscale**2).expand_as(u)
        self.expansion = derived(torch.cat([u / lengthscale, square, -0.5 * u.square().sum(1, True)], 1))

    def forward(self, powers: Tensor) -> Tensor:
        s = self.expansion @ powers
        return profile(self.name, s.float()).double() if self.narrow else profile(self.name, s)


def derived(values: Tensor) -> Tensor:
    """A buffer that checkpoints leave out."""
    return nn.Buffer(values.detach().contiguous(), persistent=False)


class Posterior(nn.Module):
    """`mean = weights' b(x)` and `variance = k(x, x) - |root b(x)|^2`, times `scales[j]^2` for output j.

    The basis b holds the stationary part of the kernel at the centres, then the linear part's features.
    weights: (basis, outputs); root: (rank, basis). k(x, x) is raised by the share `margin`, against rounding.
    """

    def __init__(
        self, data: Evidence, centres: Tensor, weights: Tensor, root: Tensor, margin: float = 1e-10
    ) -> None:
        super().__init__()
        kernel, (count, width) = data.kernel, centres.shape
        terms = zip(kernel.stationary, kernel.lengthscales(), strict=False)
        self.terms = nn.ModuleList(_Term(name, centres, lengthscale) for name, lengthscale in terms)
        self.size, self.precision = count, "float64"
        self.outputs, self.rank = weights.shape[1], len(root)

        # Variances and length scales are folded into one matrix, which acts on (profiles, x).
        linear, both = kernel.features(torch.eye(width).to(centres))[1], torch.cat([weights.T, root])
        parts = [variance * both[:, :count] for variance in kernel.variances()]
        self.matrix = derived(torch.cat([*parts, both[:, count:] @ linear.T], 1))
        diagonal = [linear.new_zeros(width), linear.square().sum(1), kernel.variances().sum()[None]]
        self.diagonal = derived((1 + margin) * torch.cat(diagonal)[None])
        self.minus_ones = derived(-root.new_ones(1, len(root)))
        self.noise, self.scales = derived(data.noise), derived(data.scales[:, None])

    def narrowed(self, precision: str) -> "Posterior":
        """A copy in "float32", or a "mixed" one, in which only the exponentials are."""
        other = copy.deepcopy(self)
        other.precision = precision
        for term in other.terms:
            term.narrow = precision == "mixed"  # type: ignore[assignment]
        return other.float() if precision == "float32" else other

    def forward(self, x: Tensor, ones: Tensor) -> tuple[Tensor, Tensor]:
        """x: (..., width, n); ones: (..., 1, n). Returns (..., outputs, n) and (..., 1, n)."""
        powers, basis = self.expand(x, ones)
        mean, explained = (self.matrix @ basis).split([self.outputs, self.rank], -2)
        return mean, self.diagonal @ powers + self.minus_ones @ (explained * explained)

    def mean(self, x: Tensor, ones: Tensor) -> Tensor:
        return self.matrix[: self.outputs] @ self.expand(x, ones)[1]

    def means(self, points: Tensor) -> Tensor:
        """(n, width) -> (n, outputs), in bounded memory."""
        return torch.cat([self.mean(x, torch.ones_like(x[:1])).T for x in points.T.split(2048, 1)])

    def expand(self, x: Tensor, ones: Tensor) -> tuple[Tensor, Tensor]:
        powers = torch.cat([x, x * x, ones], -2)
        parts: list[Tensor] = []
        for term in self.terms:
            parts.append(term(powers))
        parts.append(x)
        return powers, torch.cat(parts, -2)

    def at(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the noiseless variance of each output at float64 points, (n, width)."""
        x = points.t().to(self.matrix.dtype)
        mean, variance = self.forward(x, torch.ones_like(x[:1]))
        return mean.t().double(), (variance * self.scales * self.scales).t().double()
