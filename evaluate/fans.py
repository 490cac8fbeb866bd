"""Fan charts: the bands of a forecast beside the readings."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rollcast.runtime.files import PathLike
from rollcast.runtime.forecast import quantile
from rollcast.tables.options import QUANTILES

from .figures import COLOURS, INK, MUTED, Axes, Figure, new_figure, save_figure, styled

if TYPE_CHECKING:
    from rollcast.tables import TableForecast

MAX_PANELS = 12


@dataclass(frozen=True)
class Fan:
    """One target of one series over a stretch of rows."""

    title: str
    times: np.ndarray  # (rows,)
    readings: np.ndarray  # (rows,)
    quantiles: np.ndarray  # (QUANTILES, rows), NaN before the forecast
    origins: tuple[int, ...] = ()  # the rows to mark as the last of a history


def plot_forecast(forecast: "TableForecast", path: PathLike | None = None) -> Figure:
    """Draw recent history and the forecast, a panel for each series and target, and save it if asked.

    Of many series or targets, an evenly spread dozen is shown, and the figure says so.
    """
    table, paths = forecast.table, forecast.forecast.samples
    targets, horizon = table.layout.targets, paths.shape[2]
    shown_targets = spread(len(targets), max(MAX_PANELS // len(table.series), 3))
    shown_series = spread(len(table.series), MAX_PANELS // len(shown_targets))
    fans = []
    for number in shown_series:
        series, origin = table.series[number], int(forecast.ends[number]) + 1
        back = min(origin, max(3 * horizon, 48))
        times = series.clock.times(series.moments(np.arange(origin - back, origin + horizon)))
        readings = series.cut(origin - back, back + horizon)[:, table.layout.positions(targets)]
        bands = np.full((len(QUANTILES), *readings.shape), np.nan)
        bands[:, back:] = quantile(paths[number], QUANTILES)
        bands[:, back - 1] = readings[back - 1]  # the fan opens from the last reading
        fans += [
            Fan(title(series.name, targets[at]), times, readings[:, at], bands[..., at], (back - 1,))
            for at in shown_targets
        ]
    parts = [(shown_series, len(table.series), "series"), (shown_targets, len(targets), "targets")]
    note = " and ".join(
        f"{len(shown)} of {count:,} {noun}" for shown, count, noun in parts if len(shown) < count
    )
    figure = fan_figure(fans, 1 if len(fans) <= 3 else 2 if len(fans) == 4 else 3, note)
    if path is not None:
        save_figure(figure, path)
    return figure


@styled()
def fan_figure(fans: list[Fan], columns: int = 1, note: str = "") -> Figure:
    figure, panels = new_figure(-(-len(fans) // columns), columns)
    for axes, fan in zip(panels, fans, strict=False):
        _draw(axes, fan, ticks=8 if columns == 1 else 4)
    for axes in panels[len(fans) :]:
        axes.remove()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    if note:
        figure.suptitle(f"Showing {note}", color=MUTED)
    return figure


def spread(count: int, most: int) -> list[int]:
    """Up to `most` of the numbers below `count`, evenly spaced from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def title(*names: str) -> str:
    short = [name if len(name) <= 30 else f"{name[:14]}…{name[-15:]}" for name in names if name]
    return " ".join(": ".join(short).split())


def _draw(axes: Axes, fan: Fan, ticks: int) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    lowest, low, median, high, highest = fan.quantiles
    gaps = np.isnan(np.r_[np.nan, fan.readings, np.nan])
    alone = gaps[:-2] & gaps[2:]  # a line would not show these
    axes.plot(fan.times, fan.readings, ".-", markevery=alone, color=INK, lw=1.1, label="readings", zorder=3)
    axes.plot(fan.times, median, color=COLOURS[0], label="forecast median")
    axes.fill_between(fan.times, low, high, color=COLOURS[0], alpha=0.3, lw=0, label="50% interval")
    axes.fill_between(fan.times, lowest, highest, color=COLOURS[0], alpha=0.15, lw=0, label="90% interval")
    for row in fan.origins:
        axes.axvline(fan.times[row], color=MUTED, lw=0.8, ls=":")
    axes.set_title(fan.title)
    axes.margins(x=0.01)
    if fan.times.dtype.kind == "M":
        locator = AutoDateLocator(minticks=2 if ticks < 5 else 4, maxticks=ticks + 3)
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
