"""The backtest: forecasts from rolling origins, scored beside the baselines."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.files import PathLike
from rollcast.runtime.forecast import quantile
from rollcast.runtime.model import Model, load
from rollcast.runtime.options import split_options
from rollcast.runtime.seeds import named_seeds
from rollcast.tables import FormatOptions, Source, Table, read_like
from rollcast.tables.options import QUANTILES

from .baselines import choose_season, last_value, season_cycles, seasonal
from .options import BacktestOptions
from .origins import Origins
from .plan import Plan, plan_backtest
from .result import Backtest, Stretch
from .tally import Tally, ratio

_BATCH_VALUES = 400_000
_SHARE_FORECASTS = 48  # that are drawn again without noise
_STRETCH_ROWS = 168
_STRETCH_FORECASTS = 4  # at least, however long the horizon


def backtest(model: Model | PathLike, source: Source | Table, **options: Any) -> Backtest:
    """Score an exported model on a table, by default over the rows that training did not see.

    The options are the fields of `BacktestOptions` and of `FormatOptions`.
    """
    settings, reading = split_options(options, BacktestOptions, FormatOptions)
    model = load(model) if isinstance(model, str | os.PathLike) else model
    spec = model.spec
    table = source if isinstance(source, Table) else read_like(source, spec, reading)
    if (table.layout.columns, table.layout.step) != (spec.columns, spec.step):
        raise RollcastError(f"{table.name} has other columns or steps than the model: read it with read_like")
    runner = _Runner(model, table, settings)
    longest = max(table.series, key=lambda series: len(series.values))
    season = settings.season or choose_season(spec.clock, longest.values[:, runner.targets])
    cycles = season_cycles(spec.clock, season) if season else 0
    plan = plan_backtest(spec, table, runner.horizon, season, settings)
    tallies = runner.score(plan, season, cycles)
    covered = runner.moments(plan.series, plan.rows)
    return Backtest(
        model=str(model.source),
        table=table.name,
        clock=spec.clock,
        targets=spec.targets,
        series=tuple(series.name for series in table.series),
        first=spec.clock.label(covered.min()),
        last=spec.clock.label(covered.max()),
        forecasts=len(plan.rows),
        in_sample=plan.in_sample,
        horizon=runner.horizon,
        stride=plan.stride,
        samples=settings.samples,
        seed=settings.seed,
        season=season,
        cycles=cycles,
        counts=tallies["model"].counts,
        scores={name: tally.overall() for name, tally in tallies.items()},
        by_step={name: tally.by_step() for name, tally in tallies.items()},
        by_series={name: tally.by_series() for name, tally in tallies.items()},
        model_share=runner.model_share(plan),
        stretches=runner.stretches(plan),
    )


class _Runner:
    """Makes forecasts in batches that cross series. Each is named by its series' number and its first row."""

    def __init__(self, model: Model, table: Table, options: BacktestOptions) -> None:
        self.model, self.spec, self.table, self.samples = model, model.spec, table, options.samples
        self.horizon = options.horizon or self.spec.horizon
        self.targets = self.spec.positions(self.spec.targets)
        parts = [series.values for series in table.series]
        self.values = np.concatenate(parts) if len(parts) > 1 else parts[0]
        alone = len(self.targets) == len(self.spec.columns)
        self.readings = self.values if alone else self.values.take(self.targets, 1)
        self.edges = np.cumsum([0, *map(len, parts)])
        self.seeds = named_seeds(options.seed, [series.name for series in table.series])

    def score(self, plan: Plan, season: int | None, cycles: int) -> dict[str, Tally]:
        names = ["model", "last_value", *(["seasonal"] if season else [])]
        tallies = {name: Tally(len(self.seeds), self.horizon, len(self.targets)) for name in names}
        for series, rows in self._batches(plan.series, plan.rows):
            origins = self._origins(self.readings, series, rows)
            ensembles = [self._paths(series, rows), last_value(origins, self.horizon)]
            last = ensembles[1][:, [0, ensembles[1].shape[1] // 2]].mean(1)
            if season:
                ensembles.append(seasonal(origins, self.horizon, season, cycles))
                first = ensembles[2][:, 0]  # until a whole cycle has passed, the last reading stands in
                np.copyto(first, last, where=np.isnan(ensembles[2]).all(1))
            truth = np.where(np.isnan(last), np.nan, origins.ahead(self.horizon))  # the same for all three
            for tally, ensemble in zip(tallies.values(), ensembles, strict=True):
                tally.add(ensemble, truth, series)
        return tallies

    def model_share(self, plan: Plan) -> np.ndarray:
        """(horizon, targets): how much of a forecast's variance is left without the noise, on average."""
        picks = np.unique(np.linspace(0, len(plan.rows) - 1, _SHARE_FORECASTS).astype(int))
        totals, counts = np.zeros((2, self.horizon, len(self.targets)))
        for batch in self._batches(plan.series[picks], plan.rows[picks]):
            shares = ratio(self._paths(*batch, "model").var(1), self._paths(*batch).var(1))
            totals += np.nansum(np.minimum(shares, 1), 0)
            counts += (~np.isnan(shares)).sum(0)
        return ratio(totals, counts)

    def stretches(self, plan: Plan) -> list[Stretch]:
        """Back-to-back forecasts over the first and over the last rows that were scored."""
        count = max(_STRETCH_ROWS // self.horizon, _STRETCH_FORECASTS)
        offsets = self.horizon * np.arange(count)
        early, late = (plan.candidates[number] for number in plan.series[[0, -1]])
        opening, closing = early[np.isin(early, early[0] + offsets)], late[np.isin(late, late[-1] - offsets)]
        stretches = [self._stretch(plan.series[0], opening)]
        if early is not late or closing[0] > opening[-1]:
            stretches.append(self._stretch(plan.series[-1], closing))
        return stretches

    def moments(self, series: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`series` is in order."""
        numbers, firsts = np.unique(series, return_index=True)
        parts = zip(numbers, np.split(rows, firsts[1:]), strict=True)
        return np.concatenate([self.table.series[number].moments(part) for number, part in parts])

    def _stretch(self, number: int, rows: np.ndarray) -> Stretch:
        series, start = self.table.series[number], max(rows[0] - max(self.horizon, 12), 0)
        shown = np.arange(start, rows[-1] + self.horizon)
        bands = np.full((len(QUANTILES), len(shown), len(self.targets)), np.nan)
        for numbers, part in self._batches(np.full(len(rows), number), rows):
            fans = quantile(self._paths(numbers, part), QUANTILES)
            bands[:, part[:, None] - start + np.arange(self.horizon)] = fans.swapaxes(0, 1)
        readings = series.cut(start, len(shown))[:, self.targets]
        return Stretch(series.name, series.clock.times(series.moments(shown)), readings, bands, rows - start)

    def _batches(self, series: np.ndarray, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        paths = max(self.samples, 100) * (self.horizon + 3) * len(self.targets)
        size = max(1, _BATCH_VALUES // (paths + self.spec.window * len(self.spec.columns)))
        return ((series[at : at + size], rows[at : at + size]) for at in range(0, len(rows), size))

    def _origins(self, values: np.ndarray, series: np.ndarray, rows: np.ndarray) -> Origins:
        return Origins(values, self.edges[series] + rows, self.edges[series], self.edges[series + 1])

    def _paths(self, series: np.ndarray, rows: np.ndarray, uncertainty: str = "full") -> np.ndarray:
        """A forecast sees the rows before it and the known-ahead columns. Its seed comes from its time."""
        spec, origins = self.spec, self._origins(self.values, series, rows)
        ends = self.moments(series, rows - 1)
        paths = self.model.forecast(
            origins.before(np.arange(spec.window, 0, -1)),
            end=spec.clock.times(ends),
            future=origins.ahead(self.horizon)[..., spec.positions(spec.future)] if spec.future else None,
            horizon=self.horizon,
            samples=self.samples,
            seed=self.seeds[series] + ends,
            uncertainty=uncertainty,
            partial_future=True,
        ).samples
        if not np.isfinite(paths).all():
            end = spec.clock.label(ends[np.isfinite(paths).all((1, 2, 3)).argmin()])
            raise RollcastError(f"the forecast after {end} is not finite: check the readings before it")
        return paths
