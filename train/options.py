"""The options that every model takes. This module stays light: the command line reads it for `--help`."""

from dataclasses import dataclass

from rollcast.runtime.limits import MAX_HORIZON, MAX_WINDOW
from rollcast.runtime.options import Checked, option


@dataclass(frozen=True, kw_only=True)
class TrainOptions(Checked):
    horizon: int = option(24, "Steps ahead to train and calibrate for.", within=(1, MAX_HORIZON))
    window: int | None = option(
        None, "Rows of history that the model can use.  [default: from the data]", within=(1, MAX_WINDOW)
    )
    log: bool = option(False, "Model the logarithm of the targets. Zeros are fine; paths are never negative.")
    seed: int = option(0, "Seed of all randomness in training.", within=(0, 2**63 - 1))
    device: str = option("cpu", "Where to train: cpu, cuda or cuda:N.")
