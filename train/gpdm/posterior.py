"""A fitted process as a module that exports: matrix products, with every inverse precomputed."""

import torch
from torch import Tensor, nn

from .kernels import Kernel, profile
from .process import Evidence, cholesky

EXACT_ROWS = 1_500  # with more rows than this, the model itself rests on inducing points
MOST_INDUCING_POINTS = 512


class _Term(nn.Module):
    """One stationary term at the centres, without its variance. `s` is linear in (x, x^2, 1)."""

    def __init__(self, name: str, centres: Tensor, lengthscale: Tensor) -> None:
        super().__init__()
        self.name = name
        u = centres / lengthscale
        square = (-0.5 / lengthscale**2).expand_as(u)
        self.expansion = derived(torch.cat([u / lengthscale, square, -0.5 * u.square().sum(1, True)], 1))

    def forward(self, powers: Tensor) -> Tensor:
        return profile(self.name, self.expansion @ powers)


def derived(values: Tensor) -> Tensor:
    """A buffer that checkpoints leave out."""
    return nn.Buffer(values.detach().contiguous(), persistent=False)


class Posterior(nn.Module):
    """`mean = weights' b(x)` and `variance = k(x, x) - |root b(x)|^2`, which output j scales by `scales[j]^2`.

    The basis b holds the stationary part of the kernel at the centres, then the linear part's features.
    weights: (basis, outputs); root: (rank, basis).
    """

    def __init__(self, data: Evidence, centres: Tensor, weights: Tensor, root: Tensor) -> None:
        super().__init__()
        kernel, count, width = data.kernel, len(centres), centres.shape[1]
        terms = zip(kernel.stationary, kernel.lengthscales(), strict=False)
        self.terms = nn.ModuleList(_Term(name, centres, lengthscale) for name, lengthscale in terms)
        self.size, self.rank = count, len(root)

        # Variances and length scales are folded into the matrices, which then act on (profiles, x).
        linear = kernel.features(torch.eye(width).to(centres))[1]

        def folded(matrix: Tensor) -> Tensor:
            parts = [variance * matrix[:, :count] for variance in kernel.variances()]
            return torch.cat([*parts, matrix[:, count:] @ linear.T], 1)

        self.weights, self.root = derived(folded(weights.T)), derived(folded(root))
        diagonal = [linear.new_zeros(width), linear.square().sum(1), kernel.variances().sum()[None]]
        self.diagonal = derived(torch.cat(diagonal)[None])
        self.minus_ones = derived(-root.new_ones(1, len(root)))
        self.noise, self.scales = derived(data.noise), derived(data.scales[:, None])

    def forward(self, x: Tensor, ones: Tensor) -> tuple[Tensor, Tensor]:
        """x: (..., width, n); ones: (..., 1, n). Returns (..., outputs, n) and (..., 1, n)."""
        powers, basis = self.expand(x, ones)
        explained = self.root @ basis
        return self.weights @ basis, self.diagonal @ powers + self.minus_ones @ (explained * explained)

    def mean(self, x: Tensor, ones: Tensor) -> Tensor:
        return self.weights @ self.expand(x, ones)[1]

    def expand(self, x: Tensor, ones: Tensor) -> tuple[Tensor, Tensor]:
        powers = torch.cat([x, x * x, ones], -2)
        parts: list[Tensor] = []
        for term in self.terms:
            parts.append(term(powers))
        parts.append(x)
        return powers, torch.cat(parts, -2)

    def at(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the noiseless variance of each output at float64 points, (n, width)."""
        x = points.t().to(self.weights.dtype)
        mean, variance = self.forward(x, torch.ones_like(x[:1]))
        return mean.t().double(), (variance * self.scales * self.scales).t().double()


def basis(kernel: Kernel, points: Tensor, centres: Tensor) -> Tensor:
    return torch.cat([kernel.stationary_part(points, centres), kernel.features(points)[1]], 1)


def pivots(kernel: Kernel, points: Tensor, most: int) -> Tensor:
    """Pivoted Cholesky: the points, in turn, that those before explain worst, until none adds anything."""
    prior = kernel.variances().sum()
    left, rows = prior.expand(len(points)).clone(), points.new_zeros(most, len(points))
    chosen: list[int] = []
    while len(chosen) < most and left.max() > 1e-9 * prior:
        k, best = len(chosen), int(left.argmax())
        column = kernel.stationary_part(points[best, None], points)[0] - rows[:k, best] @ rows[:k]
        rows[k] = column / left[best].sqrt()
        left -= rows[k] ** 2
        chosen.append(best)
    return points[chosen]


def whitener(kernel: Kernel, centres: Tensor) -> Tensor:
    """The matrix that turns the basis into features whose weights have the prior N(0, I)."""
    linear = torch.eye(kernel.features(centres)[1].shape[1]).to(centres)
    return _inverse_factor(torch.block_diag(kernel.stationary_part(centres, centres), linear))


def _inverse_factor(matrix: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(cholesky(matrix), torch.eye(len(matrix)).to(matrix), upper=False)


def exact(data: Evidence) -> Posterior:
    """`mean = k' K^-1 T` and `variance = k** - |L^-1 k|^2`."""
    inputs = data.inputs
    eye = torch.eye(len(inputs)).to(inputs)
    inverse = _inverse_factor(data.kernel(inputs, inputs) + data.noise * eye)
    root = torch.cat([inverse, inverse @ data.kernel.features(inputs)[1]], 1)
    return Posterior(data, inputs, root.T @ (inverse @ data.targets), root)


def projected(data: Evidence, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Weights and root of the posterior given all rows, through inducing points (Titsias, 2009).

    The root's rows are ordered by how much variance they explain.
    """
    white = whitener(data.kernel, centres)
    gram, moment = white.new_zeros(white.shape), white.new_zeros(len(white), data.targets.shape[1])
    for rows, values in zip(data.inputs.split(2048), data.targets.split(2048), strict=True):
        features = basis(data.kernel, rows, centres) @ white.T
        gram += features.T @ features
        moment += features.T @ values
    power, directions = torch.linalg.eigh(gram)
    power, directions = power.flip(0).clamp(min=0)[:, None], directions.flip(1).T
    weights = (directions @ white).T @ (directions @ moment / (power + data.noise))
    return weights, (power / (power + data.noise)).sqrt() * directions @ white


@torch.no_grad()
def condition(data: Evidence, most: int | None = None) -> Posterior:
    """The posterior given every row: exact, or through at most `most` inducing points."""
    if most is None and len(data.inputs) <= EXACT_ROWS:
        return exact(data)
    centres = pivots(data.kernel, data.inputs, most or MOST_INDUCING_POINTS)
    return Posterior(data, centres, *projected(data, centres))
