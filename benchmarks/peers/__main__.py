"""Measures GluonTS, Darts and GPyTorch beside rollcast on one thread, and prints Markdown tables."""

import tempfile
from pathlib import Path

import click
import torch

from .accuracy import TASK_NAMES, accuracy_table
from .footprint import footprint_table
from .routes import prepare_routes
from .speed import speed_table

SECTIONS = ("speed", "footprint", "accuracy")


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option("--task", "tasks", multiple=True, default=TASK_NAMES, type=click.Choice(TASK_NAMES))
@click.option("--seed", default=0, show_default=True)
@click.option("--rollcast/--no-rollcast", "ours", default=True, help="Score rollcast's accuracy too.")
@click.option("--device", default="cpu", show_default=True, type=click.Choice(["cpu", "cuda"]))
def main(sections: tuple[str, ...], tasks: tuple[str, ...], seed: int, ours: bool, device: str) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise click.ClickException("PyTorch finds no CUDA device")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        sections = sections or SECTIONS
        routes = prepare_routes(Path(folder), device) if set(sections) - {"accuracy"} else []
        tables = {
            "speed": speed_table(routes),
            "footprint": footprint_table(routes),
            "accuracy": accuracy_table(tasks, seed, device, ours),
        }
        for section in sections:
            for line in tables[section]:
                click.echo(line)
            click.echo()


if __name__ == "__main__":
    main()
