"""Forecast each series of a table with its own model from a fleet's folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.files import PathLike
from rollcast.runtime.model import load
from rollcast.runtime.spec import Spec
from rollcast.tables import FormatOptions, Source, TableForecast, forecast_table
from rollcast.tables.options import QUANTILES
from rollcast.tables.parts import split_sheet
from rollcast.tables.read import open_like

from .folder import Fleet


@dataclass(frozen=True, eq=False)
class FleetForecast:
    forecasts: dict[str, TableForecast]  # by series
    failures: dict[str, str]  # why, for each series that has none

    def summary(self, quantiles: Sequence[float] = QUANTILES) -> pd.DataFrame:
        return pd.concat([it.summary(quantiles) for it in self.forecasts.values()], ignore_index=True)

    def paths(self) -> pd.DataFrame:
        return pd.concat([it.paths() for it in self.forecasts.values()], ignore_index=True)


def forecast_fleet(
    folder: PathLike,
    source: Source,
    *,
    device: str = "cpu",
    threads: int = 1,
    future: Source | None = None,
    options: FormatOptions = FormatOptions(),
    **request: Any,
) -> FleetForecast:
    """The other arguments are those of `forecast_table`. One model is in memory at a time."""
    fleet = Fleet(folder)
    spec = _any_spec(fleet)
    column = str(spec.series)
    parts, plans = split_sheet(open_like(source, spec, options), column, spec.time), {}
    if future is not None:
        plan = open_like(future, spec, options)
        plans = split_sheet(plan, column, spec.time) if plan.has(column) else dict.fromkeys(parts, plan)
    forecasts, failures = {}, {}
    for name, part in parts.items():
        try:
            model = load(fleet[name], device, threads)
            forecasts[name] = forecast_table(model, part, future=plans.get(name), options=options, **request)
        except RollcastError as error:
            failures[name] = str(error)
    if not forecasts:
        raise RollcastError(f"no series can be forecast. {next(iter(failures.values()), 'There is none.')}")
    return FleetForecast(forecasts, failures)


def _any_spec(fleet: Fleet) -> Spec:
    """The models of a fleet call their columns alike, so the first that opens tells how to split a table."""
    problem = RollcastError(f"{fleet.folder} holds no models: `rollcast train --per-series` makes them")
    for path in fleet.values():
        try:
            return load(path).spec
        except RollcastError as error:
            problem = error
    raise problem
