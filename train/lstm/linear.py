"""A ridge regression per target and step ahead. The network learns what this leaves over."""

from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .config import Config
from .features import Features, Seen

_STRENGTHS = (1e5, 1e4, 1e3, 1e2, 1e1)  # inverse prior variances of a weight
_FADES = (2.0, 1.0, 0.0)  # powers of the lead by which the recent past may count for less
_OFF = 1e12
_GUIDE_STRENGTH = 30.0
_SMALLEST_UNIT = 1e-3


class Examples(NamedTuple):
    summary: Tensor  # (n, summary)
    guides: Tensor  # (n, leads, guides)
    truth: Tensor  # (n, leads)


class Penalty(NamedTuple):
    own: float = 1e2  # on the target's recent past
    fade: float = 0.0
    others: float = _OFF  # on that of other columns


class LinearForecast(nn.Module):
    by_guide: Tensor
    unit: Tensor

    def __init__(self, config: Config, features: Features) -> None:
        super().__init__()
        shape = (len(config.targets), config.leads)
        self.context, self.own_count, self.guided = (
            config.context,
            features.own_count,
            features.guide_count > 0,
        )
        self.by_summary = nn.Parameter(torch.zeros(*shape, features.summary_count), requires_grad=False)
        self.register_buffer("by_guide", torch.zeros(*shape, features.guide_count))
        self.register_buffer("unit", torch.ones(*shape, 1))  # the typical size of the error
        self.penalties = [Penalty()] * len(config.targets)

    def forward(self, seen: Seen, target: Tensor, leads: Tensor) -> tuple[Tensor, Tensor]:
        """The forecast and the size of its error, each (n, horizon, 1)."""
        start = torch.matmul(self.by_summary.index_select(0, target), seen.summary.unsqueeze(2))
        forecast = start.index_select(1, leads)
        if self.guided:
            weights = self.by_guide.index_select(0, target).index_select(1, leads)
            forecast = forecast + (weights * seen.guides[:, self.context :]).sum(2, keepdim=True)
        return forecast, self.unit.index_select(0, target).index_select(1, leads)

    def fit(self, target: int, fitting: Examples, held_out: Examples | None) -> None:
        """Solve for one target. `held_out` chooses the penalty; without it, the last choice stands."""
        leads = torch.arange(self.unit.shape[1])
        if held_out is not None:
            some = torch.logspace(0, 1, 8, base=len(leads)).round().long().unique() - 1
            self.penalties[target] = _choose(
                *(_Problem(it, some, self.own_count) for it in (fitting, held_out))
            )
        for some in leads.split(16):
            problem = _Problem(fitting, some, self.own_count)
            weights = problem.solve(self.penalties[target])
            self.by_summary[target, some], self.by_guide[target, some] = weights.float().split(
                problem.split, 1
            )
            self.unit[target, some, 0] = problem.error(weights).clamp(min=_SMALLEST_UNIT).float()


class _Problem:
    """The normal equations at some leads."""

    def __init__(self, examples: Examples, leads: Tensor, own_count: int) -> None:
        summary, guides, truth = examples.summary, examples.guides[:, leads], examples.truth[:, leads].T
        self.leads, self.own_count, self.split = leads, own_count, [summary.shape[1], guides.shape[2]]
        self.inputs = torch.cat([summary.expand(len(leads), -1, -1), guides.transpose(0, 1)], 2).double()
        self.truth = truth.nan_to_num()
        # A jump out of a quiet window is many spreads high, and would rule a plain least-squares fit.
        self.weight = ~truth.isnan() / (self.truth.abs() / 4).clamp(min=1) ** 2
        weighted = (self.inputs * self.weight[..., None]).mT
        self.gram, self.moment = weighted @ self.inputs, weighted @ self.truth[..., None]
        self.variance = torch.ones(len(leads), dtype=torch.float64)
        for _ in range(2):
            self.variance = (1.25 * self.error(self.solve(Penalty(own=10.0)))) ** 2 + 1e-8

    def solve(self, penalty: Penalty) -> Tensor:
        strengths = torch.full(self.moment.shape[:2], _GUIDE_STRENGTH)
        strengths[:, : self.split[0]] = penalty.others
        strengths[:, : self.own_count] = penalty.own * (self.leads[:, None] + 1) ** penalty.fade
        factor = torch.linalg.cholesky(self.gram + torch.diag_embed(self.variance[:, None] * strengths))
        return torch.cholesky_solve(self.moment, factor)[..., 0]

    def error(self, weights: Tensor) -> Tensor:
        """The mean absolute error by lead, or 1 where there is no reading."""
        errors = ((self.inputs @ weights[..., None])[..., 0] - self.truth).abs()
        return ((errors * self.weight).sum(1) + 1e-3) / (self.weight.sum(1) + 1e-3)


def _choose(fitting: _Problem, held_out: _Problem) -> Penalty:
    def score(penalty: Penalty) -> float:
        return float(held_out.error(fitting.solve(penalty)).log().mean())

    alone = min((Penalty(*pair) for pair in product(_STRENGTHS, _FADES)), key=score)
    if fitting.split[0] == fitting.own_count:
        return alone
    helped = min((alone._replace(others=strength) for strength in _STRENGTHS), key=score)
    return helped if score(helped) < score(alone) - 0.01 else alone  # other columns must earn their place
