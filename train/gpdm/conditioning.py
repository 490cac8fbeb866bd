"""Posteriors given every row: exact, or through inducing points."""

import copy

import torch
from torch import Tensor

from .kernels import Kernel
from .posterior import Posterior
from .process import Evidence
from .symmetric import inverse_factor

EXACT_ROWS = 1_024  # with more rows than this, the model itself rests on inducing points
_CANDIDATES = 4_096

Parts = tuple[Tensor, Tensor, Tensor]  # centres, weights, root


@torch.no_grad()
def condition(data: Evidence, projection: "Projection | None" = None) -> Posterior:
    """The model's own posterior. Long data's is that of its largest projection, if that is at hand."""
    if len(data.inputs) <= EXACT_ROWS:
        return exact(data)
    most = most_inducing_points(data)
    return Posterior(data, *(projection or Projection(data, most)).solve(most))


@torch.no_grad()
def approximate(data: Evidence, most: int) -> Posterior:
    """A posterior through at most `most` inducing points."""
    return Posterior(data, *Projection(data, most).solve(most))


def most_inducing_points(data: Evidence) -> int:
    """As many as keep one pass over the rows short."""
    return max(128, min(512, int((1e10 / len(data.inputs)) ** 0.5)))


def exact(data: Evidence) -> Posterior:
    """`mean = k' K^-1 T` and `variance = k** - |L^-1 k|^2`."""
    gram = data.kernel(data.inputs, data.inputs)
    gram.diagonal().add_(data.noise * data.redundancy)
    inverse = inverse_factor(gram)
    root = torch.cat([inverse, inverse @ data.kernel.features(data.inputs)[1]], 1)
    return Posterior(data, data.inputs, root.T @ (inverse @ data.targets), root)


class Projection:
    """All rows seen through inducing points (Titsias, 2009). The linear terms stay exact.

    The points are nested, so one pass over the rows serves every smaller number of them.
    """

    def __init__(self, data: Evidence, most: int) -> None:
        kernel, self.noise = data.kernel, data.noise * data.redundancy
        self.centres = centres = pivots(kernel, data.inputs[:: -(-len(data.inputs) // _CANDIDATES)], most)
        linear = torch.eye(kernel.features(centres)[1].shape[1]).to(centres)
        self.prior = torch.block_diag(kernel.stationary_part(centres, centres), linear)
        # This turns the basis into features whose weights have the prior N(0, I).
        self.white = inverse_factor(self.prior)
        self.gram = torch.zeros_like(self.white)
        self.moment = self.white.new_zeros(len(self.white), data.targets.shape[1])
        for rows, targets in zip(data.inputs.split(2048), data.targets.split(2048), strict=True):
            features = basis(kernel, rows, centres) @ self.white.T
            self.gram += features.T @ features
            self.moment += features.T @ targets

    def blurred(self, jitter: float) -> "Projection":
        """With noise on the inducing values, which keeps the weights small enough for float32."""
        other, prior = copy.copy(self), self.prior.clone()
        prior.diagonal()[: len(self.centres)] *= 1 + jitter
        other.white = inverse_factor(prior)
        change = torch.linalg.solve_triangular(self.white, other.white, upper=False, left=False)
        other.gram, other.moment = change @ self.gram @ change.T, change @ self.moment
        return other

    def solve(self, size: int) -> Parts:
        """The first `size` centres, the weights, and the root, whose rows explain less and less variance."""
        size = min(size, len(self.centres))
        kept = torch.cat([torch.arange(size), torch.arange(len(self.centres), len(self.white))])
        power, directions = torch.linalg.eigh(self.gram[kept][:, kept])
        power, directions = power.flip(0).clamp(min=0)[:, None], directions.flip(1).T
        axes = directions @ self.white[kept][:, kept]
        weights = axes.T @ (directions @ self.moment[kept] / (power + self.noise))
        return self.centres[:size], weights, (power / (power + self.noise)).sqrt() * axes


def basis(kernel: Kernel, points: Tensor, centres: Tensor) -> Tensor:
    return torch.cat([kernel.stationary_part(points, centres), kernel.features(points)[1]], 1)


def pivots(kernel: Kernel, points: Tensor, most: int) -> Tensor:
    """Pivoted Cholesky: the points, in turn, that those before explain worst, until none adds anything."""
    prior = kernel.variances().sum()
    left, rows = prior.expand(len(points)).clone(), points.new_zeros(most, len(points))
    chosen: list[int] = []
    while len(chosen) < most and left.max() > 1e-10 * prior:
        k, best = len(chosen), int(left.argmax())
        column = kernel.stationary_part(points[best, None], points)[0] - rows[:k, best] @ rows[:k]
        rows[k] = column / left[best].sqrt()
        left -= rows[k] ** 2
        chosen.append(best)
    return points[chosen]
