"""`rollcast train`, with a subcommand for each registered model."""

from importlib import import_module
from typing import Any

import click

from rollcast.tables.options import TableOptions
from rollcast.train.registry import MODELS, options_of

from .flags import flags_of

_EXAMPLE = """

\b
Example:
  rollcast train {kind} readings.csv --time date --target load --horizon 24 -o load.safetensors
"""


@click.group("train", help="Train a model on a table." + _EXAMPLE.format(kind="lstm"))
def command() -> None:
    pass


def _add(kind: str) -> None:
    @command.command(kind, help=str(import_module(MODELS[kind]).__doc__) + _EXAMPLE.format(kind=kind))
    @click.argument("table")
    @click.option("-o", "--output", required=True, help="Checkpoint to write.")
    @click.option("--plots", metavar="FOLDER", help="Draw the loss curve and the model's own pictures there.")
    @flags_of(TableOptions, options_of(kind))
    def run(table: str, output: str, plots: str | None, **options: Any) -> None:
        from rollcast.train import train

        checkpoint = train(kind, table, output, progress=True, **options)
        click.echo(f"{checkpoint.summary()}\nwrote {output}")
        if plots:
            from rollcast.train import plot_training

            click.echo(f"wrote {', '.join(map(str, plot_training(checkpoint, plots)))}")


for name in MODELS:
    _add(name)
