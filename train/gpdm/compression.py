"""The fewest inducing points, and the narrowest floats, that stay close to the exact float64 posteriors."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .conditioning import Parts, Projection, condition, most_inducing_points
from .posterior import Posterior
from .probes import Probe, RoundingProbe, visited_states
from .process import Evidence
from .sampler import Gpdm

TOLERANCE = 0.05  # of the predictive standard deviation, for the mean and for that deviation
# Most that float32 may move the worst of the probe's rollouts, as a share of its spread: with narrow
# dynamics, which save the most time, and with a narrow observation alone.
ROUNDING = (2e-4, 1e-4)
_AIM = 0.8 * TOLERANCE  # other rollouts visit other states
_JITTERS = (1e-4, 1e-6)
_GROWTH = (1.0, 1.1, 1.3)  # in inducing points, that narrower floats are worth
_MARGIN = 1e-6  # by which float32 raises the prior variance
_ROUGH_POINTS = 256


@dataclass(frozen=True)
class Choice:
    wide: Posterior  # in float64
    posterior: Posterior  # the same, or narrower
    notes: dict[str, Any]


@torch.no_grad()
def compress(gpdm: Gpdm) -> list[Choice]:
    """The dynamics and the observation."""
    searches = _searches(gpdm)
    wide = [search.smallest() or search.exact for search in searches]
    chosen, rounding = list(wide), RoundingProbe(gpdm)
    for k in 1, 0:  # the dynamics come last, since their rounding adds up along a path
        for full, narrow in searches[k].narrower(wide[k]):
            trial, reference = [*chosen[:k], narrow, *chosen[k + 1 :]], [*wide[:k], full, *wide[k + 1 :]]
            if rounding.error(gpdm.through(*trial), gpdm.through(*reference)) <= ROUNDING[k]:
                chosen, wide = trial, reference
                break
    return [Choice(wide[k], chosen[k], search.notes(chosen[k])) for k, search in enumerate(searches)]


@torch.no_grad()
def quick_posteriors(gpdm: Gpdm) -> list[Posterior]:
    """For calibration, which draws many paths: within the tolerance if a few hundred points can be."""
    return [search.smallest(_ROUGH_POINTS) or search.rough for search in _searches(gpdm)]


def describe(posterior: Posterior, data: Evidence) -> dict[str, Any]:
    return {"rows": len(data.inputs), "inducing_points": posterior.size, "precision": posterior.precision}


class _Search:
    """Smaller posteriors of one process, measured where rollouts go, and three times as far out."""

    def __init__(self, data: Evidence) -> None:
        self.data, self.projection = data, Projection(data, most_inducing_points(data))
        self.exact = condition(data, projection=self.projection)
        self.rough = Posterior(data, *self.projection.solve(_ROUGH_POINTS))

    def aim_at(self, states: Tensor) -> None:
        centre = self.data.inputs.mean(0)
        self.near, self.far = (Probe(self.exact, it) for it in (states, centre + 3 * (states[::8] - centre)))

    def smallest(self, most: int | None = None) -> Posterior | None:
        most = most or len(self.projection.centres)
        parts = self._smallest(self.projection, [*range(8, most, 8), most])
        return parts and Posterior(self.data, *parts)

    def narrower(self, smallest: Posterior) -> list[tuple[Posterior, Posterior]]:
        """Posteriors, each with a narrower copy that passes and whose variance keeps well clear of zero."""
        if smallest.size > len(self.projection.centres):
            return []
        sizes = [round(smallest.size * factor) for factor in _GROWTH]
        found = (self._smallest(self.projection.blurred(jitter), sizes) for jitter in _JITTERS)
        parts = next(filter(None, found), None)
        if parts is None:
            return []
        wide, points = Posterior(self.data, *parts, _MARGIN), torch.cat([self.near.points, self.far.points])
        variance = wide.at(points)[1]
        return [
            (wide, narrow)
            for narrow in map(wide.narrowed, ("float32", "mixed"))
            if ((narrow.at(points)[1] - variance).abs() <= 0.1 * variance).all()
            and self.near.error(narrow) <= TOLERANCE
        ]

    def notes(self, posterior: Posterior) -> dict[str, Any]:
        errors = {"error_visited": self.near.error(posterior), "error_far": self.far.error(posterior)}
        return describe(posterior, self.data) | {name: round(it, 4) for name, it in errors.items()}

    def _smallest(self, projection: Projection, sizes: list[int]) -> Parts | None:
        """The first of the sizes that passes, and then the fewest rows of the root."""

        def passes(centres: Tensor, weights: Tensor, root: Tensor) -> bool:
            return self.near.error(Posterior(self.data, centres, weights, root)) <= _AIM

        at = bisect_left(sizes, True, key=lambda size: passes(*projection.solve(size)))
        if at == len(sizes):
            return None
        centres, weights, root = projection.solve(sizes[at])
        ranks = range(4, len(root), 4)
        at = bisect_left(ranks, True, key=lambda rank: passes(centres, weights, root[:rank]))
        return centres, weights, root[: 4 * (at + 1)]


def _searches(gpdm: Gpdm) -> list[_Search]:
    searches = [_Search(data) for data in gpdm.model.evidence()]
    rough = gpdm.through(*(search.rough for search in searches))
    for search, states in zip(searches, visited_states(gpdm, rough), strict=True):
        search.aim_at(states)
    return searches
