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
_UNREST_STRENGTH = 0.03


class Examples(NamedTuple):
    summary: Tensor  # (n, summary)
    guides: Tensor  # (n, leads, guides)
    misfit: Tensor  # (n, misfits)
    truth: Tensor  # (n, leads)


class Penalty(NamedTuple):
    own: float = 1e2  # on the target's recent past
    fade: float = 0.0
    others: float = _OFF  # on that of other columns


class LinearForecast(nn.Module):
    by_guide: Tensor
    unit: Tensor
    by_misfit: Tensor
    usual_misfit: Tensor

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
        for name in "by_misfit", "usual_misfit":
            self.register_buffer(name, torch.zeros(len(config.targets), features.misfit_count))
        self.horizon = config.horizon
        self.penalties = [Penalty()] * len(config.targets)

    def forward(self, seen: Seen, target: Tensor, leads: Tensor) -> tuple[Tensor, Tensor]:
        """The forecast and the size of its error, each (n, horizon, 1)."""
        start = torch.matmul(self.by_summary.index_select(0, target), seen.summary.unsqueeze(2))
        forecast = start.index_select(1, leads)
        if self.guided:
            weights = self.by_guide.index_select(0, target).index_select(1, leads)
            forecast = forecast + (weights * seen.guides[:, self.context :]).sum(2, keepdim=True)
        excess = seen.misfit - self.usual_misfit.index_select(0, target)
        unrest = (excess * self.by_misfit.index_select(0, target)).sum(1).clamp(-1.0, 2.5)
        unit = self.unit.index_select(0, target).index_select(1, leads)
        return forecast, unit * torch.exp(unrest).reshape(-1, 1, 1)

    def fit(self, target: int, fitting: Examples, held_out: Examples | None, rows: int) -> None:
        """Solve for one target. `fitting` is drawn from `rows` origins.

        `held_out` chooses the penalty; without it, the last choice stands.
        """
        leads = torch.arange(self.unit.shape[1])
        if held_out is not None:
            some = torch.logspace(0, 1, 8, base=len(leads)).round().long().unique() - 1
            self.penalties[target] = _choose(
                *(_Problem(it, some, self.own_count) for it in (fitting, held_out))
            )
        sizes = []
        for some in leads.split(16):
            problem = _Problem(fitting, some, self.own_count)
            weights = problem.solve(self.penalties[target])
            self.by_summary[target, some], self.by_guide[target, some] = weights.float().split(
                problem.split, 1
            )
            self.unit[target, some, 0] = problem.error(weights).clamp(min=_SMALLEST_UNIT).float()
            if held_out is not None:
                sizes.append(problem.errors(weights).masked_fill(problem.weight == 0, torch.nan))
        if held_out is not None:
            sizes_by_example = (torch.cat(sizes) / self.unit[target])[: self.horizon].nanmean(0)
            self.usual_misfit[target], self.by_misfit[target] = _fit_unrest(
                fitting.misfit, sizes_by_example, rows / self.horizon
            )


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

    def errors(self, weights: Tensor) -> Tensor:
        return ((self.inputs @ weights[..., None])[..., 0] - self.truth).abs()

    def error(self, weights: Tensor) -> Tensor:
        """The mean absolute error by lead, or 1 where there is no reading."""
        return ((self.errors(weights) * self.weight).sum(1) + 1e-3) / (self.weight.sum(1) + 1e-3)


def _choose(fitting: _Problem, held_out: _Problem) -> Penalty:
    def score(penalty: Penalty) -> float:
        return float(held_out.error(fitting.solve(penalty)).log().mean())

    alone = min((Penalty(*pair) for pair in product(_STRENGTHS, _FADES)), key=score)
    if fitting.split[0] == fitting.own_count:
        return alone
    helped = min((alone._replace(others=strength) for strength in _STRENGTHS), key=score)
    return helped if score(helped) < score(alone) - 0.01 else alone  # other columns must earn their place


def _fit_unrest(misfit: Tensor, sizes: Tensor, separate: float) -> tuple[Tensor, Tensor]:
    """The usual misfit, and how ln(error) grows with the excess over it: wild spells tend to last.

    The weights shrink, after James and Stein, by what `separate` independent forecasts would show by chance.
    """
    misfit, sizes = misfit[~sizes.isnan()].double(), torch.log(sizes[~sizes.isnan()] + 0.1)
    excess, sizes = misfit - misfit.mean(0), sizes - sizes.mean()
    products = excess.T @ excess
    gram = products + (_UNREST_STRENGTH * len(excess) + 10) * torch.eye(misfit.shape[1])
    weights = torch.linalg.solve(gram, excess.T @ sizes)
    fitted = excess @ weights
    explained, left = fitted.square().sum(), (sizes - fitted).square().sum()
    chance = torch.linalg.solve(gram, products).trace() / min(separate, len(sizes))
    return misfit.mean(0), weights * (1 - chance * left / (explained + 1e-12)).clamp(min=0)
