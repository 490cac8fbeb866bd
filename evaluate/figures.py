"""The one style of all figures, and how they are saved. Nothing here touches pyplot."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rollcast.runtime.errors import RollcastError, naming_extras
from rollcast.runtime.files import PathLike, write_bytes

with naming_extras():
    import matplotlib
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

INK, MUTED, RULE = "#1f2933", "#616e7c", "#e4e7eb"
COLOURS = ("#1b6ac9", "#e07b22", "#2a9d78", "#a04fb5", "#d1435b", "#8a7b2d", "#3aa6c9", "#7b8794")
FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")

_STYLE: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#9aa5b1",
    "axes.formatter.limits": (-4, 7),
    "axes.grid": True,
    "axes.labelcolor": MUTED,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "date.converter": "concise",
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.08,
    "figure.titlesize": 10,
    "font.size": 9,
    "grid.color": RULE,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "savefig.dpi": 140,
    "text.color": INK,
    "text.parse_math": False,  # a column may be called "$ per kWh ($)"
    "text.usetex": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw inside this block, or in a function that it decorates. The caller's own style is restored."""
    with matplotlib.rc_context(_STYLE):
        yield


@styled()
def new_figure(
    rows: int = 1, columns: int = 1, panel: tuple[float, float] | None = None
) -> tuple[Figure, list[Axes]]:
    """A grid of panels, listed row by row. `panel` is the width and height of each, in inches."""
    width, height = panel or (max(9 / columns, 4.2), 3.4 if rows == 1 else 2.3)
    figure = Figure(figsize=(width * columns, height * rows + 0.3), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def figure_format(path: PathLike) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise RollcastError(f"cannot draw into {path}: give it a name that ends in .png, .svg or .pdf")
    return suffix


@styled()
def render_figure(figure: Figure, format: str) -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it shows as a box, which says as much
        figure.savefig(content, format=format)
    return content.getvalue()


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write the figure whole or not at all, in the format that the path's suffix names."""
    write_bytes(path, render_figure(figure, figure_format(path)))
