"""`rollcast train`, with a subcommand for each registered model."""

from dataclasses import fields
from importlib import import_module
from typing import Any

import click

from rollcast.fleet.options import FleetOptions
from rollcast.runtime.errors import RollcastError
from rollcast.tables.options import TableOptions
from rollcast.train.registry import MODELS, options_of

from .flags import flags_of

_EXAMPLE = """

\b
Example:
  rollcast train {kind} readings.csv --time date --target load --horizon 24 -o load.safetensors
  rollcast train {kind} meters.csv --series meter --per-series -o models
"""


@click.group("train", help="Train a model on a table." + _EXAMPLE.format(kind="lstm"))
def command() -> None:
    pass


def _add(kind: str) -> None:
    @command.command(kind, help=str(import_module(MODELS[kind]).__doc__) + _EXAMPLE.format(kind=kind))
    @click.argument("table")
    @click.option("-o", "--output", required=True, help="Checkpoint to write, or with --per-series a folder.")
    @click.option("--plots", metavar="FOLDER", help="Draw the loss curve and the model's own pictures there.")
    @flags_of(TableOptions, options_of(kind))
    @click.option("--per-series", is_flag=True, help="Train, export and backtest a model for each series.")
    @flags_of(FleetOptions)
    def run(table: str, output: str, plots: str | None, per_series: bool, **options: Any) -> None:
        (_train_fleet if per_series else _train_one)(kind, table, output, plots, options)


def _train_one(kind: str, table: str, output: str, plots: str | None, options: dict[str, Any]) -> None:
    from rollcast.train import train

    for entry in fields(FleetOptions):
        if options.pop(entry.name) is not None:
            raise RollcastError(f"--{entry.name.replace('_', '-')} is only used with --per-series")
    checkpoint = train(kind, table, output, progress=True, **options)
    click.echo(f"{checkpoint.summary()}\nwrote {output}")
    if plots:
        from rollcast.train import plot_training

        click.echo(f"wrote {', '.join(map(str, plot_training(checkpoint, plots)))}")


def _train_fleet(kind: str, table: str, folder: str, plots: str | None, options: dict[str, Any]) -> None:
    from rollcast.fleet import train_fleet

    if plots:
        raise RollcastError("--plots draws one model's training: use it with --only NAME, not --per-series")
    run = train_fleet(kind, table, folder, progress=True, **options)
    click.echo(f"{run}\nwrote {run.summary_path}")
    if run.failures:
        raise RollcastError(f"{len(run.failures):,} series failed: {run.summary_path} gives the reasons")


for name in MODELS:
    _add(name)
