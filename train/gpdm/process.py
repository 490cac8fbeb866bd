"""One Gaussian process with several outputs: its parameters, its likelihood and their gradients."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from .kernels import Bounded, Kernel, halves, profile_and_slope
from .symmetric import diagonal, multiply, spans, sweep

_BATCH_VALUES = 1 << 16  # kernel entries of the blocks that are evaluated together, to stay in the cache


class _Likelihood(torch.autograd.Function):
    """`d/2 ln|K| + 1/2 tr(K^-1 T T')`, summed over blocks of targets T, (blocks, n, d).

    With `alpha = K^-1 T`, `dL/dK = (d K^-1 - alpha alpha') / 2`. The gradients are formed at once, so that
    no n x n matrix outlives the call.
    """

    @staticmethod
    def forward(
        ctx: Any,
        names: list[str],
        u: Tensor,
        variances: Tensor,
        linear: Tensor,
        noise: Tensor,
        targets: Tensor,
    ) -> Tensor:
        _, size, d = targets.shape
        edges, terms = spans(size), []
        for name, (left, right) in zip(names, map(halves, u), strict=True):
            terms.append([profile_and_slope(name, left[:, a:b] @ right[:, :b].mT) for a, b in edges])
        panels = [linear[:, a:b] @ linear[:, :b].mT for a, b in edges]
        for k, panel in enumerate(panels):
            for term, variance in zip(terms, variances.tolist(), strict=True):
                panel.add_(term[k][0], alpha=variance)
            diagonal(panel).add_(noise)

        half_logdet = sweep(panels)
        solved = -multiply(panels, torch.cat([targets, linear], 2))
        alpha = solved[..., :d]
        for panel, (a, b) in zip(panels, edges, strict=True):  # each becomes dL/dK
            panel.baddbmm_(alpha[:, a:b], alpha[:, :b].mT, beta=-d / 2, alpha=-0.5)

        by_u, by_variances = torch.empty_like(u), torch.empty_like(variances)
        ones = torch.ones_like(targets[..., :1])
        for k, term in enumerate(terms):
            by_s = [slope.mul_(panel) for panel, (_, slope) in zip(panels, term, strict=True)]
            pulls, totals = multiply(by_s, torch.cat([u[k], ones], 2)).split(u.shape[3], 2)
            by_u[k] = 2 * variances[k] * (pulls - totals * u[k])
            if names[k] != "rbf":  # whose profile is its own slope
                weighted = [values.mul_(panel) for panel, (values, _) in zip(panels, term, strict=True)]
                totals = multiply(weighted, ones)
            by_variances[k] = totals.sum()
        by_noise = sum(diagonal(panel).sum() for panel in panels)
        by_linear = d * solved[..., d:] - alpha @ (alpha.mT @ linear)
        ctx.save_for_backward(by_u, by_variances, by_linear, by_noise, alpha)
        return d * half_logdet + (alpha * targets).sum() / 2

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        return None, *(upstream * gradient for gradient in ctx.saved_tensors)


class Evidence(NamedTuple):
    """What a posterior is conditioned on."""

    kernel: Kernel
    noise: Tensor
    redundancy: float  # rows that count as one, since their noise is correlated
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
        scales, noise, variances = self.scales(), self.noise(), self.kernel.variances()
        batches = _deal(len(inputs), block, inputs.device)
        order, sizes = torch.cat([rows.flatten() for rows in batches]), [rows.numel() for rows in batches]
        parts = (*self.kernel.features(inputs[order]), targets[order] / scales)
        total = len(inputs) * scales.log().sum()
        for rows, *batch in zip(batches, *(part.split(sizes, -2) for part in parts), strict=True):
            u, linear, weighted = (part.unflatten(-2, rows.shape) for part in batch)
            total = total + _Likelihood.apply(self.kernel.stationary, u, variances, linear, noise, weighted)
        return total

    def negative_log_prior(self, rows: int, floor: Tensor) -> Tensor:
        """Wang's 1 / theta on variances and inverse squared length scales, and a floor under the noise.

        The floor costs what an error of variance `floor` in each row would. Without it the latents move
        until a process interpolates them, and its noise vanishes.
        """
        theta = self.kernel.variances().log().sum() - 2 * self.kernel.lengthscales().log().sum()
        return theta + self.noise().log() + rows / 2 * (floor / (self.noise() * self.scales() ** 2)).sum()


def _deal(rows: int, block: int, device: torch.device) -> list[Tensor]:
    """The numbers of the rows, in batches of blocks of one size: (blocks, size) each."""
    count = -(-rows // block)
    size, longer = divmod(rows, count)
    table = torch.arange((size + 1) * count, device=device).reshape(size + 1, count).T
    groups = [group for group in (table[:longer], table[longer:, :size]) if len(group)]
    return [batch for group in groups for batch in group.split(max(1, _BATCH_VALUES // size**2))]
