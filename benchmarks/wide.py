"""Times each job on simulated data of several sizes, to show whether any grows faster than its work."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from rollcast.evaluate import backtest
from rollcast.export import export
from rollcast.runtime import Model, load, verify
from rollcast.tables import TableOptions, read_table
from rollcast.train import train

from .clock import best_times

Job = tuple[str, dict[int, Callable[[], float]]]  # a name, and the measurement at each size
_END = np.datetime64("2024-01-01T00:00")
_ROLES: dict[str, Any] = {"time": "time", "series": "series"}


def table(rows: int, columns: int = 1, series: int = 1) -> pd.DataFrame:
    """Hourly rows for each series: a daily cycle of its own phase in each column, and noise."""
    random, hours = np.random.default_rng(0), np.tile(np.arange(rows), series)
    waves = np.sin(hours[:, None] * np.pi / 12 + random.uniform(0, 6, columns))
    frame = pd.DataFrame(waves + random.normal(0, 0.2, waves.shape)).round(3).add_prefix("y")
    step = np.timedelta64(60 if rows < 10**6 else 10, "m")
    return frame.assign(time=_END + hours * step, series=np.repeat(np.arange(series), rows))


def _once(call: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def _command(*arguments: object) -> float:
    line = [sys.executable, "-m", "rollcast.cli", *map(str, arguments)]
    return _once(subprocess.run, line, capture_output=True, check=True)


def _forecast(model: Model, series: int = 1, **request: Any) -> float:
    history = np.random.default_rng(0).normal(size=(series, model.spec.window, len(model.spec.columns)))
    call = partial(model.forecast, history, end=_END, seed=0, **request)
    return first if (first := _once(call)) > 0.2 else best_times([call], 0.5, 1)[0]


def _stream(model: Model, rows: int) -> float:
    stream, frame = model.stream(), table(rows, len(model.spec.columns))
    readings = zip(frame[list(model.spec.columns)].to_numpy(), frame["time"].to_numpy(), strict=True)
    return _once(lambda: [stream.update(*reading) for reading in readings])


def _sizes(sizes: list[int], measure: Callable[[int], float]) -> dict[int, Callable[[], float]]:
    return {size: partial(measure, size) for size in sizes}


def _model_jobs(kind: str, folder: Path, device: str) -> Iterator[Job]:
    weights, onnx, script = (folder / f"{kind}.{suffix}" for suffix in ("safetensors", "onnx", "pt"))
    width = 1 if kind == "lstm" else 5

    def fit(*shape: int) -> float:
        return _once(train, kind, table(*shape), weights, device=device, **_ROLES)

    def saved(frame: pd.DataFrame) -> Path:
        frame.assign(time=frame["time"] + pd.Timedelta(days=700)).to_csv(folder / "table.csv", index=False)
        return folder / "table.csv"

    yield "train, by columns", _sizes([20, 200], lambda n: fit(1000, n))
    yield "export, 200 columns", {1: lambda: _once(export, weights, onnx)}
    yield "forecast, 200 columns", {1: lambda: _forecast(load(onnx, device))}
    yield "train, by series of 100 rows", _sizes([1000, 10_000], lambda n: fit(100, width, n))
    yield "train, by rows", _sizes([5_000_000, 200_000, 20_000, 2000], lambda n: fit(n, width))
    for name, path in ("ONNX", onnx), ("TorchScript", script):
        yield f"export {name}, command", {1: partial(_command, "export", weights, "-o", path)}
        model = load(path, device)
        for axis, sizes in (
            ("series", [1, 100, 1000]),
            ("samples", [1, 1000, 10_000]),
            ("horizon", [1, 100, 1000]),
        ):
            yield f"forecast {name}, by {axis}", {n: partial(_forecast, model, **{axis: n}) for n in sizes}
        yield f"verify {name}", {1: partial(_once, verify, model)}
    model = load(onnx, device)
    yield (
        "forecast, command, by series",
        _sizes([1, 1000, 10_000], lambda n: _command("forecast", onnx, saved(table(100, width, n)))),
    )
    yield (
        "backtest, by origins",
        _sizes([1000, 10_000], lambda n: _once(backtest, model, saved(table(n, width)), stride=1)),
    )
    yield "stream, by readings", _sizes([1000, 10_000], partial(_stream, model))
    yield (
        "stream, command, by readings",
        _sizes([1000, 10_000], lambda n: _command("stream", onnx, saved(table(n, width)))),
    )


def _table_jobs(folder: Path) -> Iterator[Job]:
    def read(*shape: int) -> float:
        table(*shape).to_csv(folder / "table.csv", index=False)
        return _once(read_table, folder / "table.csv", TableOptions(**_ROLES))

    yield "read CSV, by rows", _sizes([500_000, 5_000_000], read)
    yield "read CSV of 20,000 rows, by columns", _sizes([20, 200], lambda n: read(20_000, n))
    yield "read CSV, by series of 500 rows", _sizes([1000, 10_000], lambda n: read(500, 1, n))


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["tables", "lstm", "gpdm"]))
@click.option("--device", default="cpu", show_default=True)
def main(parts: tuple[str, ...], device: str) -> None:
    click.echo("| Part | Job | Seconds at each size |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for part in parts or ("tables", "lstm", "gpdm"):
            folder = Path(scratch)
            for name, sizes in _table_jobs(folder) if part == "tables" else _model_jobs(part, folder, device):
                times = sorted((size, measure()) for size, measure in sizes.items())
                cells = [f"{size:,}: {took:.3g}" if len(times) > 1 else f"{took:.3g}" for size, took in times]
                click.echo(f"| {part} | {name} | {'; '.join(cells)} |")


if __name__ == "__main__":
    main()
