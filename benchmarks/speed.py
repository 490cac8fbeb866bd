"""Times whole `model.forecast` calls beside their baselines: one thread each, in turn, best of many."""

import compileall
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import torch

from examples.simulate import household
from rollcast import cli, runtime, tables
from rollcast.evaluate.figures import COLOURS, INK, new_figure, save_figure, styled
from rollcast.export import export
from rollcast.runtime import Model, load
from rollcast.runtime.inputs import rollout_feeds
from rollcast.train import train

from . import floor, gpdm_baselines, lstm_baselines, motion
from .clock import best_times
from .tasks import DATA

Call = Callable[[], object]

_END = np.datetime64("2016-04-01T00:00")
_FIRST_FORECAST = """
import sys, numpy as np
from rollcast.runtime import load
model = load(sys.argv[1])
history = np.ones((model.spec.window, len(model.spec.columns)))
model.forecast(history, end=np.datetime64("2024-01-01T00:00") if model.spec.needs_end else None, seed=0)
"""
_PEAK = "from rollcast.runtime.timing import peak_memory_mb; print(peak_memory_mb())"


class Result(NamedTuple):
    case: str
    ours: float  # seconds
    baseline: float
    target: float  # of baseline / ours


def lstm_file(path: Path, **options: Any) -> Path:
    """The default model of hourly load. Its weights do not change its speed, so it is barely trained."""
    checkpoint = train(
        "lstm", household(14), target="Appliances", resample="1h", log=True, steps=5, **options
    )
    return export(checkpoint, path).path


def forecasting(model: Model, series: int | None = None) -> Call:
    shape = (model.spec.window, 1) if series is None else (series, model.spec.window, 1)
    history = np.random.default_rng(0).lognormal(4, 0.5, shape)
    return lambda: model.forecast(history, end=_END, seed=0)


def _cases(folder: Path, device: str) -> Iterator[tuple[str, Call, Call, float]]:
    step = load(lstm_file(folder / "lstm-1.onnx", horizon=1, window=10), device)
    yield "LSTM, 1 step", forecasting(step), lstm_baselines.notebook_tiled(device), 15
    day = load(lstm_file(folder / "lstm-24.onnx", horizon=24), device)
    yield "LSTM, 24 steps", forecasting(day), lstm_baselines.hand_unrolled(1, device), 2
    yield "LSTM, 24 steps, 64 series", forecasting(day, 64), lstm_baselines.hand_unrolled(64, device), 3
    if (DATA / "cmu_walk_subject35.csv").exists():
        task = motion.walks(DATA, 35)
        walk = load(str(motion.exported(task, folder)[0].source), device)
        exact = gpdm_baselines.exact_rollout(device=device)
        yield "GPDM, walk-35, 30 steps", lambda: walk.forecast(task.histories[0], seed=0), exact, 25
    else:
        click.echo(f"GPDM rollout not timed: cmu_walk_subject35.csv is not in {DATA}", err=True)
    losses = gpdm_baselines.our_loss(device=device), gpdm_baselines.autograd_loss(device=device)
    yield "GPDM loss and gradient, N = 1,000", *losses, 8


def _floors(models: list[Path]) -> Iterator[str]:
    costs = floor.unit_costs()
    yield "Each product takes {:.3g} ns, each function value {:.3g} ns and each node {:.3g} ns.\n".format(
        *np.multiply(costs, 1e9)
    )
    yield "| Graph | Products | Function values | Nodes | Arithmetic, ms | Node starts, ms | Measured, ms |"
    yield "|---|---|---|---|---|---|---|"
    for model in map(load, models):
        history = np.random.default_rng(0).uniform(1, 2, (model.spec.window, len(model.spec.columns)))
        feeds = rollout_feeds(model.spec, history, _END, None, None, model.spec.horizon, 100, 0, "full")[0]
        work, (seconds,) = floor.work_of(model, feeds), best_times([partial(model.engine.run, feeds)], 0.5)
        parts = np.multiply(work, costs)
        cells = [f"{count:,.0f}" for count in work]
        cells += [f"{1e3 * it:.2g}" for it in (parts[:2].sum(), parts[2], seconds)]
        yield f"| {Path(str(model.source)).stem} | {' | '.join(cells)} |"


def _python(*arguments: object) -> Callable[[], bytes]:
    return lambda: subprocess.check_output([sys.executable, *map(str, arguments)])


def _starts(models: list[Path]) -> Iterator[str]:
    yield "| Process start to | Time, ms | Over importing numpy and onnxruntime | Resident, MB |"
    yield "|---|---|---|---|"
    for package in runtime, tables, cli:  # as pip does for an installed package, and did for NumPy
        compileall.compile_dir(package.__path__[0], quiet=1)
    calls = [_python("-c", _FIRST_FORECAST, path) for path in models]
    bare, helped, *ours = best_times(
        [_python("-c", "import numpy, onnxruntime"), _python("-m", "rollcast.cli", "--help"), *calls], 10
    )
    for path, seconds in zip(models, ours, strict=True):
        peak = float(_python("-c", _FIRST_FORECAST + _PEAK, path)())
        yield f"| first forecast, {path.stem} | {seconds * 1e3:.0f} | {seconds / bare:.2f}x | {peak:.0f} |"
    yield f"| `rollcast --help` | {helped * 1e3:.0f} | | |"


@styled()
def _plot(results: list[Result], path: str) -> None:
    figure, (axes,) = new_figure(panel=(8, 2.6))
    names, ratios = [it.case for it in results], [it.baseline / it.ours for it in results]
    bars = axes.barh(names, np.array(ratios) - 1, 0.6, left=1, color=COLOURS[0], label="measured")
    axes.bar_label(bars, [f"{ratio:.1f}x" for ratio in ratios], padding=8)
    axes.scatter([it.target for it in results], names, s=260, c=INK, marker="|", label="target")
    axes.set(xscale="log", xlim=(1, 1.6 * max(ratios)), title="Times faster than the baseline")
    axes.set_xticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
    axes.invert_yaxis()
    axes.legend(loc="center right", bbox_to_anchor=(1, 0.62))
    save_figure(figure, path)


@click.command(help=__doc__)
@click.option("--device", default="cpu", show_default=True)
@click.option("--plot", metavar="FILE", help="Also draw the ratios.")
def main(device: str, plot: str | None) -> None:
    torch.set_num_threads(1)
    click.echo("| Case | rollcast, ms | Baseline, ms | Times faster | Target |\n|---|---|---|---|---|")
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for case, *calls, target in _cases(Path(folder), device):
            ours, baseline = best_times(calls, 6)
            results.append(Result(case, ours, baseline, target))
            click.echo(
                f"| {case} | {ours * 1e3:.3g} | {baseline * 1e3:.3g} | {baseline / ours:.1f} | {target} |"
            )
        for table in _starts, _floors:
            click.echo("\n" + "\n".join(table(sorted(Path(folder).glob("*.onnx")))))
    if plot:
        _plot(results, plot)


if __name__ == "__main__":
    main()
