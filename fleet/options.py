"""The options of a fleet. This module stays light: the command line reads it for `--help`."""

from dataclasses import dataclass

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.options import Checked, option

HOLD_BACK = 0.2


@dataclass(frozen=True, kw_only=True)
class FleetOptions(Checked):
    hold_back: float | None = option(
        None,
        f"Share of each series' rows, the latest, kept for its backtest.  [default: {HOLD_BACK}, or --until]",
        within=(0.0, 0.9),
    )
    workers: int | None = option(None, "Local processes.  [default: one for each core]", within=(1, 4096))
    scheduler: str | None = option(None, "Address of a Dask scheduler to run on, such as tcp://host:8786.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.workers and self.scheduler:
            raise RollcastError(
                "--workers counts local processes, and --scheduler uses none: give one of them"
            )
