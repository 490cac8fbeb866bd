"""What a backtest found, as arrays and as JSON."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from rollcast.runtime.clock import Clock
from rollcast.runtime.records import plain

from .tally import Scores


@dataclass(frozen=True, eq=False)
class Stretch:
    """Back-to-back forecasts over some rows of one series, to be drawn."""

    series: str
    times: np.ndarray  # (rows,)
    readings: np.ndarray  # (rows, targets)
    quantiles: np.ndarray  # (QUANTILES, rows, targets), NaN where there is no forecast
    origins: np.ndarray  # the rows at which a forecast starts


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Backtest:
    """The dictionaries hold "model", "last_value" and, if the data has a cycle, "seasonal"."""

    model: str
    table: str
    clock: Clock
    targets: tuple[str, ...]
    series: tuple[str, ...]
    first: datetime | float  # where the earliest forecast starts
    last: datetime | float  # and the latest
    forecasts: int
    in_sample: int  # how many of them cover a row that training saw
    horizon: int
    stride: int
    samples: int
    seed: int
    season: int | None  # steps in a cycle of the seasonal baseline
    cycles: int  # how many it looks back
    counts: np.ndarray  # (targets,) readings scored
    scores: dict[str, Scores]
    by_step: dict[str, Scores]
    by_series: dict[str, np.ndarray]  # CRPS, (series, targets)
    model_share: np.ndarray  # (horizon, targets): the share of the variance that is not noise
    stretches: list[Stretch]

    @property
    def baselines(self) -> list[str]:
        return [name for name in self.scores if name != "model"]

    def loses_to(self, target: str) -> list[str]:
        """The baselines that have a lower CRPS than the model."""
        at = self.targets.index(target)
        return [name for name in self.baselines if self.scores[name].crps[at] < self.scores["model"].crps[at]]

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values, with None where nothing was scored."""
        kept = (
            "model",
            "table",
            "first",
            "last",
            "forecasts",
            "horizon",
            "stride",
            "samples",
            "seed",
            "season",
        )
        facts = {name: getattr(self, name) for name in kept}
        targets = {target: self._target(at) for at, target in enumerate(self.targets)}
        return plain(facts | {"in_sample": self.in_sample > 0, "targets": targets})

    def __repr__(self) -> str:
        from .summary import summarise

        return summarise(self)

    def _target(self, at: int) -> dict[str, Any]:
        entries = {"readings": self.counts[at], "loses_to": self.loses_to(self.targets[at])}
        for name, scores in self.scores.items():
            entries[name] = _of_target(scores, at) | {"by_step": _of_target(self.by_step[name], at)}
            if any(self.series):
                entries[name]["crps_by_series"] = dict(
                    zip(self.series, self.by_series[name][:, at], strict=True)
                )
        return entries | {"model_share": self.model_share[:, at]}


def _of_target(scores: Scores, at: int) -> dict[str, Any]:
    return {
        name: {f"{level:g}": it[..., at] for level, it in score.items()}
        if isinstance(score, dict)
        else score[..., at]
        for name, score in vars(scores).items()
    }
