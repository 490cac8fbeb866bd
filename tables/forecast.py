"""From a table to a forecast of each of its series, and from there to data frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.limits import MAX_HORIZON, SAMPLES
from rollcast.runtime.options import check_number
from rollcast.runtime.seeds import named_seeds

from .options import QUANTILES, FormatOptions
from .read import read_future, read_like
from .sources import Source
from .table import Series, Table, label_moments
from .words import listed

if TYPE_CHECKING:
    from rollcast.runtime import Forecast, Model


@dataclass(frozen=True, eq=False)
class TableForecast:
    table: Table
    ends: np.ndarray  # (series,) the last row of each history
    forecast: "Forecast"  # with the series as its batch axis

    def summary(self, quantiles: Sequence[float] = QUANTILES) -> pd.DataFrame:
        """One row for each series, time and target: the mean, standard deviation and quantiles."""
        levels = self.forecast.quantile(list(quantiles))
        columns = {"mean": self.forecast.mean, "std": self.forecast.std}
        columns |= {f"q{level:g}": levels[:, at] for at, level in enumerate(quantiles)}
        return self._frame(columns, paths=1).drop(columns="path")

    def paths(self) -> pd.DataFrame:
        """One row for each series, path, time and target."""
        return self._frame({"value": self.forecast.samples}, paths=self.forecast.samples.shape[1])

    def _frame(self, columns: dict[str, np.ndarray], paths: int) -> pd.DataFrame:
        layout, all_series = self.table.layout, self.table.series
        count, _, horizon, targets = self.forecast.samples.shape
        series, path, step, target = np.indices((count, paths, horizon, targets), np.int32).reshape(4, -1)
        ahead = [
            it.moments(end + 1 + np.arange(horizon)) for it, end in zip(all_series, self.ends, strict=True)
        ]
        keys = {"series": pd.Index([it.name for it in all_series]).take(series)} if layout.series else {}
        keys |= {
            "path": path,
            "time": label_moments(np.array(ahead)[series, step], layout.clock),
            "target": pd.Index(layout.targets).take(target),
        }
        return pd.DataFrame(keys | {name: values.ravel() for name, values in columns.items()})


def forecast_table(
    model: "Model",
    source: Source,
    *,
    horizon: int | None = None,
    samples: int = SAMPLES,
    seed: int | None = None,
    uncertainty: str = "full",
    future: Source | None = None,
    options: FormatOptions = FormatOptions(),
) -> TableForecast:
    """Forecast each series of a table from the last row in which it has a target.

    Known-ahead values come from the rows after that, or from the table `future`, which takes precedence.
    """
    spec = model.spec
    horizon = spec.horizon if horizon is None else horizon
    check_number("horizon", horizon, 1, MAX_HORIZON)
    if future is not None and not spec.future:
        raise RollcastError("this model has no known-ahead columns: leave out the table of future values")
    table = read_like(source, spec, options)
    if table.empty:
        raise RollcastError(
            f"{table.name} has no reading of {listed(spec.targets)} in series {listed(table.empty)}: "
            "add readings, or remove those rows"
        )
    targets = spec.positions(spec.targets)
    ends = np.array([np.flatnonzero(~np.isnan(it.values[:, targets]).all(1))[-1] for it in table.series])
    pairs = list(zip(table.series, ends, strict=True))
    rows = min(spec.window, ends.max() + 1)
    forecast = model.forecast(
        np.array([it.cut(end + 1 - rows, rows) for it, end in pairs]),
        end=table.layout.clock.times(np.array([it.moments(end) for it, end in pairs])),
        future=_known_ahead(table, pairs, horizon, future, options) if spec.future else None,
        horizon=horizon,
        samples=samples,
        seed=named_seeds(seed, [it.name for it in table.series]),
        uncertainty=uncertainty,
    )
    return TableForecast(table, ends, forecast)


def _known_ahead(
    table: Table, pairs: list[tuple[Series, int]], horizon: int, future: Source | None, options: FormatOptions
) -> np.ndarray:
    """(series, horizon, known-ahead columns)"""
    layout = table.layout
    known = np.array([it.cut(end + 1, horizon)[:, layout.positions(layout.future)] for it, end in pairs])
    given = {} if future is None else {it.name: it for it in read_future(future, layout, options).series}
    for (series, end), values in zip(pairs, known, strict=True):
        if extra := given.get(series.name, given.get("")):  # a table without series serves them all
            ahead = extra.cut(extra.row_at(series.moments(end + 1)) if layout.time else 0, horizon)
            np.copyto(values, ahead, where=~np.isnan(ahead))
        if (absent := np.isnan(values)).any():
            names = [name for name, lacks in zip(layout.future, absent.any(0), strict=True) if lacks]
            times = series.times_after(end, horizon)[absent.any(1)]
            when = f"{len(times)} times from {times[0]} to {times[-1]}" if len(times) > 2 else listed(times)
            raise RollcastError(
                f"the forecast{f' of series {series.name!r}' if series.name else ''} needs {listed(names)} "
                f"for {when}: end {table.name} with rows that hold them and no target, "
                "or give them with --future"
            )
    return known
