"""Resident memory of `rollcast stream` over a million simulated readings, some missing, late or repeated.

The model is a small LSTM, as a long window only adds a constant. Run `python -m benchmarks.stream_memory`.
"""

import subprocess
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd
import psutil

from rollcast.export import export
from rollcast.train import train


def readings(count: int) -> Iterator[tuple[datetime, float]]:
    random, row = np.random.default_rng(0), 0
    for _ in range(count):
        row += random.choice([1, 3, 0], p=[0.97, 0.02, 0.01])
        late = 2 * (random.random() < 0.01)
        time = datetime(2024, 1, 1) + timedelta(minutes=5 * int(row - late))
        yield time, np.sin(row * np.pi / 144) + random.normal(0, 0.1)


@click.command(help=__doc__)
@click.option("--count", default=1_000_000, show_default=True)
def main(count: int) -> None:
    with TemporaryDirectory() as scratch:
        table, model = Path(scratch, "readings.csv"), Path(scratch, "model.onnx")
        frame = pd.DataFrame(readings(count), columns=["date", "load"])
        frame.to_csv(table, index=False)
        export(train("lstm", frame[:3000], horizon=1, window=10, encoder_units=8, steps=60), model)
        # Standard input stays open after the table, so that the process is still there to be measured.
        feed = subprocess.Popen(["cat", table, "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        command = [sys.executable, "-m", "rollcast.cli", "stream", model]
        with psutil.Popen(command, stdin=feed.stdout, stdout=subprocess.PIPE) as stream, feed:
            for number in range(1, count + 1):
                stream.stdout.readline()
                if number == count // 100 or number % (count // 10) == 0:
                    megabytes, seconds = stream.memory_info().rss / 1e6, sum(stream.cpu_times()[:2])
                    click.echo(f"{number:>9,} readings: {megabytes:.1f} MB, {seconds:.0f} s of CPU")


if __name__ == "__main__":
    main()
