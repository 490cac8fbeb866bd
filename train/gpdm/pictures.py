"""The latent trajectories of a fitted GPDM."""

import numpy as np
from matplotlib.figure import Figure

from rollcast.evaluate.fans import spread
from rollcast.evaluate.figures import COLOURS, MUTED, new_figure, styled

from .sampler import Gpdm

_MOST_DIMENSIONS, _MOST_ROWS = 8, 400


@styled()
def pictures(gpdm: Gpdm) -> dict[str, Figure]:
    runs = np.split(gpdm.model.latents().numpy(), np.cumsum(gpdm.config.lengths)[:-1])
    shown = [runs[k][-_MOST_ROWS:] for k in spread(len(runs), len(COLOURS))]
    figures = {"latents": _by_dimension(shown)}
    if gpdm.config.latent > 1:
        figures["latent_space"] = _in_space(shown)
    rows, total = sum(map(len, shown)), sum(map(len, runs))
    part = f" ({rows:,} of {total:,} rows)" if rows < total else ""
    for figure in figures.values():
        figure.suptitle(f"Latent trajectories, a colour for each unbroken run{part}", color=MUTED)
    return figures


def _by_dimension(runs: list[np.ndarray]) -> Figure:
    figure, panels = new_figure(min(runs[0].shape[1], _MOST_DIMENSIONS), panel=(9, 1.6))
    for k, axes in enumerate(panels):
        for run in runs:
            axes.plot(run[:, k], lw=1)
        axes.set_ylabel(f"latent {k + 1}")
    panels[-1].set_xlabel("step")
    return figure


def _in_space(runs: list[np.ndarray]) -> Figure:
    """The first two dimensions, and beside them the first three. A dot marks where each run starts."""
    sizes = (2, 3)[: runs[0].shape[1] - 1]
    figure = Figure((4.8 * len(sizes), 4.6), layout="constrained")
    for place, size in enumerate(sizes, 1):
        axes = figure.add_subplot(1, len(sizes), place, projection="3d" if size == 3 else None)
        for run in runs:
            axes.plot(*run.T[:size], "o-", markevery=[0], lw=1, ms=4)
        axes.set(**{f"{name}label": f"latent {k}" for k, name in enumerate("xyz"[:size], 1)})
        if size == 3:
            axes.set_box_aspect(None, zoom=0.88)  # type: ignore[call-arg]
            axes.locator_params(nbins=4)
    return figure
