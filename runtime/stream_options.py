"""The options of a stream. This module stays light: the command line reads it for `--help`."""

from dataclasses import dataclass

from .limits import MAX_SAMPLES, SAMPLES
from .options import Checked, option


@dataclass(frozen=True, kw_only=True)
class StreamOptions(Checked):
    level: float = option(0.9, "Share of readings that the interval is to hold.", within=(0.01, 0.999))
    alarm_rate: float = option(
        0.002, "Share of ordinary readings that may raise an alarm.", within=(1e-12, 0.5)
    )
    samples: int = option(SAMPLES, "Paths behind each interval.", within=(20, MAX_SAMPLES))
    seed: int | None = option(0, "Seed of the paths.", within=(0, 2**63 - 1))
