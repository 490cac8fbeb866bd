"""Positive definite matrices: their factors, and their inverses from the lower half alone.

Panels of that half fit the cache, and take half the memory and half the kernel evaluations of the whole.
"""

from itertools import pairwise

import torch
from torch import Tensor

from rollcast.runtime.errors import RollcastError

_PANEL_ROWS = 72  # a multiple of the tiles that BLAS kernels work in


def cholesky(matrix: Tensor) -> Tensor:
    """The lower factor. If rounding has cost the matrix its definiteness, jitter is added in place."""
    for jitter in (1e-10, 1e-8, 1e-6, 1e-4, 1e-2):
        factor, failed = torch.linalg.cholesky_ex(matrix)
        if not failed.any():
            return factor
        diagonal(matrix).add_(jitter * diagonal(matrix).abs().mean())
    raise RollcastError(
        "the GPDM's kernel matrix cannot be factorised: look for extreme values in the table, "
        "or try a smaller latent size or another kernel"
    )


def inverse_factor(matrix: Tensor) -> Tensor:
    """L^-1, where the matrix is L L'."""
    return torch.linalg.solve_triangular(cholesky(matrix), _eye(matrix), upper=False)


def diagonal(panel: Tensor) -> Tensor:
    """That of the last square of a panel, or of a whole matrix."""
    return panel[..., -panel.shape[-2] :].diagonal(dim1=-2, dim2=-1)


def spans(size: int) -> list[tuple[int, int]]:
    """Panel (a, b) holds rows a to b, and columns 0 to b, of a batch of matrices: (batch, b - a, b)."""
    return list(pairwise([0, *range(_PANEL_ROWS, size - _PANEL_ROWS // 2, _PANEL_ROWS), size]))


def sweep(panels: list[Tensor]) -> Tensor:
    """Overwrite K with -K^-1, and return ln|K| / 2. This is the sweep operator, with Cholesky pivots."""
    edges, half_logdet = spans(panels[-1].shape[2]), panels[0].new_zeros(())
    for k, (a, b) in enumerate(edges):
        pivot, before = panels[k][..., a:], panels[k][..., :a]
        below = [panel[..., a:b] for panel in panels[k + 1 :]]
        inverse = inverse_factor(pivot).mT
        half_logdet -= diagonal(inverse).log().sum()
        column = torch.cat([before.mT @ inverse, -inverse, *(part @ inverse for part in below)], 1)
        for part in panels[k], *below:
            part.zero_()
        for panel, (start, stop) in zip(panels, edges, strict=True):
            panel.baddbmm_(column[:, start:stop], column[:, :stop].mT, alpha=-1)
    return half_logdet


def multiply(panels: list[Tensor], values: Tensor) -> Tensor:
    """The symmetric matrices times values, (batch, size, width)."""
    product = torch.empty_like(values)
    for panel, (a, b) in zip(panels, spans(values.shape[1]), strict=True):
        product[:, a:b] = panel @ values[:, :b]
        product[:, :a] += (values[:, a:b].mT @ panel[..., :a]).mT
    return product


def _eye(like: Tensor) -> Tensor:
    return torch.eye(like.shape[-1], dtype=like.dtype, device=like.device)
