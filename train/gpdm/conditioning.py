"""Posteriors given every row: exact, or through inducing points."""

import torch
from torch import Tensor

from .kernels import Kernel
from .posterior import Posterior
from .process import Evidence, cholesky

EXACT_ROWS = 1_024  # with more rows than this, the model itself rests on inducing points
_CANDIDATES = 4_096


@torch.no_grad()
def condition(data: Evidence, most: int | None = None) -> Posterior:
    """The model's own posterior, or one through at most `most` inducing points."""
    if most is None and len(data.inputs) <= EXACT_ROWS:
        return exact(data)
    projection = Projection(data, most or most_inducing_points(data))
    return Posterior(data, *projection.solve(len(projection.centres)))


def most_inducing_points(data: Evidence) -> int:
    """As many as keep one pass over the rows short."""
    return max(128, min(512, int((1e10 / len(data.inputs)) ** 0.5)))


def exact(data: Evidence) -> Posterior:
    """`mean = k' K^-1 T` and `variance = k** - |L^-1 k|^2`."""
    gram = data.kernel(data.inputs, data.inputs)
    gram.diagonal().add_(data.noise * data.redundancy)
    inverse = _inverse_factor(gram)
    root = torch.cat([inverse, inverse @ data.kernel.features(data.inputs)[1]], 1)
    return Posterior(data, data.inputs, root.T @ (inverse @ data.targets), root)


class Projection:
    """All rows seen through inducing points (Titsias, 2009). The linear terms stay exact.

    The points are nested, so one pass over the rows serves every smaller number of them. `jitter` blurs
    them, which keeps the weights small enough for float32.
    """

    def __init__(self, data: Evidence, most: int, jitter: float = 0.0) -> None:
        kernel, self.noise = data.kernel, data.noise * data.redundancy
        self.centres = centres = pivots(kernel, data.inputs[:: -(-len(data.inputs) // _CANDIDATES)], most)
        linear = torch.eye(kernel.features(centres)[1].shape[1]).to(centres)
        # This turns the basis into features whose weights have the prior N(0, I).
        prior = kernel.stationary_part(centres, centres)
        prior.diagonal().mul_(1 + jitter)
        self.white = _inverse_factor(torch.block_diag(prior, linear))
        self.gram = torch.zeros_like(self.white)
        self.moment = self.white.new_zeros(len(self.white), data.targets.shape[1])
        for rows, targets in zip(data.inputs.split(2048), data.targets.split(2048), strict=True):
            features = basis(kernel, rows, centres) @ self.white.T
            self.gram += features.T @ features
            self.moment += features.T @ targets

    def solve(self, size: int) -> tuple[Tensor, Tensor, Tensor]:
        """The first `size` centres, the weights, and the root, whose rows explain less and less variance."""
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


def _inverse_factor(matrix: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(cholesky(matrix), torch.eye(len(matrix)).to(matrix), upper=False)
