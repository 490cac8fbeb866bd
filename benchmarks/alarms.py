"""Default alarms on two series of the Numenta Anomaly Benchmark, whose authors labelled the windows.

Each model is trained with default settings on the rows before the first window. The stream then takes the
whole file as it is, and is judged on the rows that training did not see.

Run `python -m benchmarks.alarms`, with the data in $ROLLCAST_DATA.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd

from benchmarks.tasks import DATA
from rollcast.export import export
from rollcast.runtime import Model, load
from rollcast.train import train

SERIES = {"taxi": "nab_nyc_taxi.csv", "machine": "nab_machine_temperature_system_failure.csv"}


@dataclass(frozen=True)
class Alarms:
    by_window: list[int]  # alarms in each labelled window
    elsewhere: float  # the share of the other rows that raised one
    coverage: float  # of the 90% interval, windows included

    def __str__(self) -> str:
        return (
            f"{np.count_nonzero(self.by_window)} of {len(self.by_window)} windows hit {self.by_window}, "
            f"alarms on {self.elsewhere:.2%} of other rows, coverage {self.coverage:.3f}"
        )


def measure_alarms(name: str, kind: str = "lstm", seed: int = 0) -> Alarms:
    frame = pd.read_csv(DATA / SERIES[name], parse_dates=["timestamp"])
    windows = np.array(json.loads((DATA / "nab_windows.json").read_text())[SERIES[name]], "datetime64[us]")
    with TemporaryDirectory() as scratch:
        weights, exported = Path(scratch, "model.safetensors"), Path(scratch, "model.onnx")
        train(kind, frame[frame["timestamp"] < windows.min()], weights, seed=seed)
        export(weights, exported)
        return judge(load(exported), frame["timestamp"].to_numpy(), frame["value"].to_numpy(), windows)


def judge(model: Model, times: np.ndarray, values: np.ndarray, windows: np.ndarray) -> Alarms:
    """windows: (windows, 2), the first and last time of each."""
    stream = model.stream()
    steps = [stream.update(value, time) for time, value in zip(times, values, strict=True)]
    alarms = np.array([step.alarm for step in steps])
    lower, upper = np.array([(step.lower[0], step.upper[0]) for step in steps[:-1]]).T
    held = np.r_[False, (lower <= values[1:]) & (values[1:] <= upper)]
    inside, unseen = (windows[:, :1] <= times) & (times <= windows[:, 1:]), times >= windows.min()
    elsewhere = alarms[unseen & ~inside.any(0)].mean()
    return Alarms((inside & alarms).sum(1).tolist(), elsewhere, held[unseen].mean())


@click.command(help=__doc__)
@click.option("--series", type=click.Choice(list(SERIES)), multiple=True, default=list(SERIES))
@click.option("--kind", default="lstm", show_default=True)
@click.option("--seed", type=int, multiple=True, default=[0], show_default=True)
def main(series: tuple[str, ...], kind: str, seed: tuple[int, ...]) -> None:
    for name in series:
        for each in seed:
            click.echo(f"{name}, {kind}, seed {each}: {measure_alarms(name, kind, each)}")


if __name__ == "__main__":
    main()
