"""Writes the files of the current format version: python -m tests.stored.record

Run it once for each new version. Files that exist stand for what users have stored, and never change.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from rollcast.export import export
from rollcast.runtime import load
from rollcast.runtime.records import plain
from rollcast.runtime.spec import FORMAT_VERSION
from rollcast.train import train

OPTIONS = {"lstm": {"encoder_units": 6, "steps": 30, "log": True, "window": 48}, "gpdm": {"latent": 2}}
TRAINED, STREAMED, ROWS = 120, 150, 156


def simulated_table():
    random, hours = np.random.default_rng(0), np.arange(ROWS)
    valve = np.sin(hours / 5).round(2)
    cycle = np.stack([np.sin(hours * np.pi / 12), np.cos(hours * np.pi / 12) + 0.3 * valve], 1)
    frame = pd.DataFrame((5 + cycle + random.normal(0, 0.1, cycle.shape)).round(3), columns=["flow", "head"])
    frame.loc[140, "flow"] = np.nan
    return frame.assign(valve=valve, time=pd.date_range("2024-01-01", periods=ROWS, freq="h"))


def paths_of(model, frame):
    history, future = frame[:STREAMED], frame[STREAMED:]
    return model.forecast(history, end=history.time.iloc[-1], future=future, samples=4, seed=7).samples


def answers_of(stream, rows):
    steps = [stream.update(row[:-1], row.time) for row in rows.itertuples(index=False)]
    return [[*step.lower, *step.upper, step.score] for step in steps]


def record(folder):
    folder.mkdir()
    (frame := simulated_table()).to_csv(folder / "table.csv", index=False)
    for kind, options in OPTIONS.items():
        weights, state = folder / f"{kind}.safetensors", folder / f"{kind}.state"
        checkpoint = train(kind, frame[:TRAINED], weights, future="valve", horizon=3, **options)
        export(weights, folder / f"{kind}.pt")
        model = load(export(weights, folder / f"{kind}.onnx").path)
        stream = model.stream(seed=1, autosave=False)
        answers_of(stream, frame[:STREAMED])
        stream.save(state)
        expected = {
            "checkpoint": paths_of(checkpoint.model(), frame),
            "exported": paths_of(model, frame),
            "stream": answers_of(stream, frame[STREAMED:]),
        }
        (folder / f"{kind}.json").write_text(json.dumps(plain(expected)) + "\n")


if __name__ == "__main__":
    record(Path(__file__).parent / f"v{FORMAT_VERSION}")
