"""Writes the simulated tables of the demo and the manual: python examples/simulate.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def household(weeks: int = 10, seed: int = 0) -> pd.DataFrame:
    """A home's energy use in Wh every ten minutes, and the temperature outdoors.

    People come and go by the clock, rise later at weekends, run appliances in bursts, and heat in the cold.
    """
    random = np.random.default_rng(seed)
    times = pd.date_range("2016-01-11", periods=weeks * 7 * 144, freq="10min")
    hour, weekend = np.asarray(times.hour + times.minute / 60), times.day_of_week >= 5

    def wander(memory: float) -> np.ndarray:
        kernel = np.exp(-np.arange(6 * memory) / memory)
        return np.convolve(
            random.standard_normal(len(times) + len(kernel) - 1), kernel / np.linalg.norm(kernel), "valid"
        )

    def peak(at: float | np.ndarray, width: float) -> np.ndarray:
        return np.exp(-0.5 * ((hour - at) / width) ** 2)

    outdoors = (
        4 + np.linspace(0, 0.4 * weeks, len(times)) + 3 * np.cos((hour - 15) * np.pi / 12) + 3 * wander(300)
    )
    activity = 0.6 * peak(7.5 + 2 * weekend, 1.0) + peak(18.5, 1.8) + (0.15 + 0.4 * weekend) * peak(13, 3)
    starts = random.random(len(times)) < 0.05 * activity
    bursts = np.convolve(starts * random.gamma(4, 50, len(times)), np.ones(5))[: len(times)]
    steady = (40 + 90 * activity + 2 * np.maximum(12 - outdoors, 0)) * np.exp(0.15 * wander(12))
    return pd.DataFrame({"date": times, "Appliances": (steady + bursts).round(), "T_out": outdoors.round(1)})


def waves(steps: int = 200) -> pd.DataFrame:
    """Five sequences of five sinusoids without noise: the data of Ziyang Zhang's GPDM script."""
    i, frame = (grid.ravel() for grid in np.mgrid[1:6, :steps])
    t = frame / 10
    channels = [
        i * np.sin(t),
        5 / i * np.cos(t),
        4 * np.sin(t + np.pi * i / 8),
        3 * np.cos(t + np.pi * i / 12),
        2 * i * np.sin(t + np.pi * i / 4),
    ]
    return pd.DataFrame({"sequence": i, "frame": frame, **{f"y{k}": y for k, y in enumerate(channels, 1)}})


def walks(seed: int = 0) -> pd.DataFrame:
    """Six joint angles, in degrees, in six walks of different pace and length."""
    random, parts = np.random.default_rng(seed), []
    for number in range(1, 7):
        frames = np.arange(random.integers(70, 90))
        phase = random.uniform(0, 2 * np.pi) + np.cumsum(
            random.normal(random.uniform(0.19, 0.23), 0.005, len(frames))
        )
        angles = {}
        for side, turn in ("left", phase), ("right", phase + np.pi):
            angles[f"{side}_hip"] = 22 * np.sin(turn) + 5
            angles[f"{side}_knee"] = 25 + 18 * np.sin(turn - 1.2) + 12 * np.sin(2 * turn - 0.5)
            angles[f"{side}_ankle"] = 7 * np.sin(turn + 2) + 6 * np.sin(2 * turn + 1)
        noisy = {
            name: (angle + random.normal(0, 0.5, len(frames))).round(2) for name, angle in angles.items()
        }
        parts.append(pd.DataFrame({"sequence": f"walk_{number}", "frame": frames, **noisy}))
    return pd.concat(parts, ignore_index=True)


def write_tables(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in {"energy": household(), "waves": waves(), "walks": walks()}.items():
        table.to_csv(folder / f"{name}.csv", index=False)


if __name__ == "__main__":
    write_tables(Path(sys.argv[1]))
