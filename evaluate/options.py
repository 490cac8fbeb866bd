"""The options of a backtest. This module stays light: the command line reads it for `--help`."""

from dataclasses import dataclass

from rollcast.runtime.limits import MAX_HORIZON, MAX_SAMPLES, SAMPLES
from rollcast.runtime.options import Checked, option

FORECASTS = 1000  # that the default stride aims at


@dataclass(frozen=True, kw_only=True)
class BacktestOptions(Checked):
    start: str | None = option(
        None, "Time or index of the first row to forecast.  [default: the rows that training did not see]"
    )
    horizon: int | None = option(
        None, "Steps in each forecast.  [default: as trained]", within=(1, MAX_HORIZON)
    )
    stride: int | None = option(
        None, f"Rows between forecasts.  [default: for up to about {FORECASTS:,} of them]", within=(1, 10**9)
    )
    season: int | None = option(
        None, "Steps in a cycle of the seasonal baseline.  [default: from the data]", within=(2, 10**9)
    )
    samples: int = option(SAMPLES, "Paths in each forecast.", within=(2, MAX_SAMPLES))
    seed: int = option(0, "Seed of the paths.", within=(0, 2**63 - 1))
