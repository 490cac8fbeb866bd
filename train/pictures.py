"""Pictures of a training run."""

from pathlib import Path

from matplotlib.figure import Figure

from rollcast.evaluate.figures import new_figure, save_figure, styled
from rollcast.runtime.files import PathLike

from .checkpoint import Checkpoint, load_checkpoint
from .registry import recipe_of


def plot_training(source: PathLike | Checkpoint, folder: PathLike) -> list[Path]:
    """Write the loss curve and the model's own pictures into `folder`, and return their paths."""
    checkpoint = load_checkpoint(source)
    figures = {"loss": _loss_curve(checkpoint)}
    figures |= recipe_of(checkpoint.spec.kind).pictures(checkpoint.forecaster.sampler)
    paths = [Path(folder) / f"{name}.png" for name in figures]
    for figure, path in zip(figures.values(), paths, strict=True):
        save_figure(figure, path)
    return paths


@styled()
def _loss_curve(checkpoint: Checkpoint) -> Figure:
    figure, (axes,) = new_figure()
    axes.set(xlabel="step", ylabel="loss", title=f"Training the {checkpoint.spec.kind.upper()}")
    for name, points in checkpoint.curves.items():
        axes.plot(*zip(*points, strict=True), marker=".", label=name)
    if checkpoint.curves:
        axes.legend()
    return figure
