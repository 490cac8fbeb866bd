"""A backtest as one HTML page that needs no network and runs no script."""

from base64 import b64encode
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from rollcast.runtime.files import PathLike, write_bytes

from . import summary
from .fans import Fan, fan_figure, spread, title
from .figures import COLOURS, MUTED, Axes, Figure, new_figure, render_figure, styled
from .result import Backtest
from .tally import LEVELS, ratio

_CHARTED_TARGETS = 4  # if there are too many to chart them all
_MARKED_ORIGINS = 14  # more lines than these would hide the fans
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_report(result: Backtest, path: PathLike) -> None:
    heading = escape(f"Backtest of {Path(result.model).name} on {Path(result.table).name}")
    body = [f"<h1>{heading}</h1>", _paragraph(" ".join(summary.setting(result)), "quiet")]
    if result.in_sample:
        body.append(_paragraph(summary.in_sample_warning(result), "verdict bad"))
    shown = list(range(len(result.targets)))
    if len(shown) > summary.DETAILED_TARGETS:
        shown = _worst_to_best(result)
        body += [
            _verdict(summary.verdicts(result), any(map(result.loses_to, result.targets))),
            _table(summary.target_rows(result)),
            _paragraph(
                f"{len(shown)} targets follow, from the model's worst against the baselines to its best.",
                "quiet",
            ),
        ]
    body += [_section(result, at) for at in shown]
    style = files(__package__).joinpath("report.css").read_text("utf-8")
    page = (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        f"<title>{heading}</title>\n<style>\n{style}</style>\n<main>\n"
        + "\n".join(body)
        + "\n</main>\n</html>\n"
    )
    write_bytes(path, page.encode(errors="replace"))


def _worst_to_best(result: Backtest) -> list[int]:
    """A few targets, spread along their ranking by CRPS relative to the better baseline."""
    best = np.min([result.scores[name].crps for name in result.baselines], 0)
    relative = ratio(result.scores["model"].crps, best)
    ranked = np.argsort(-relative)[: np.isfinite(relative).sum()]
    return ranked[spread(len(ranked), _CHARTED_TARGETS)].tolist()


def _section(result: Backtest, at: int) -> str:
    target = result.targets[at]
    parts = [
        f"<h2>{escape(target)}</h2>",
        _verdict(summary.verdict(result, at), bool(result.loses_to(target))),
    ]
    if result.counts[at]:
        parts += [
            _table(summary.score_rows(result, at)),
            _figure(
                _fans(result, at),
                "Back-to-back forecasts over the first and the last rows scored, with what happened.",
            ),
            _figure(
                _diagnosis(result, at),
                "Left: intervals below the diagonal are too narrow. Middle: lower is better. Right: more "
                "training data can shrink the model's share, and only better inputs can shrink the noise.",
            ),
            _table(summary.step_rows(result, at)),
        ]
    return "<section>\n" + "\n".join(parts) + "\n</section>"


def _fans(result: Backtest, at: int) -> Figure:
    fans = [
        Fan(
            title(it.series, result.targets[at]),
            it.times,
            it.readings[:, at],
            it.quantiles[..., at],
            tuple(it.origins - 1) if len(it.origins) <= _MARKED_ORIGINS else (),
        )
        for it in result.stretches
    ]
    return fan_figure(fans)


@styled()
def _diagnosis(result: Backtest, at: int) -> Figure:
    figure, (calibration, error, share) = new_figure(1, 3, (3.0, 2.9))
    steps, marker = np.arange(1, result.horizon + 1), "o" if result.horizon <= 12 else ""
    calibration.plot([0, 1], [0, 1], color=MUTED, lw=0.8, ls="--")
    for (name, scores), colour in zip(result.scores.items(), COLOURS, strict=False):
        line: dict[str, Any] = {"color": colour, "ms": 3.5, "zorder": 3 if name == "model" else 2}
        held = [scores.coverage[level][at] for level in LEVELS]
        calibration.plot(LEVELS, held, marker="o", label=summary.LABELS[name], **line)
        error.plot(steps, result.by_step[name].crps[:, at], marker=marker, **line)
    calibration.set(title="Calibration", xlabel="level of the interval", ylabel="readings held")
    calibration.set(xlim=(0, 1), ylim=(0, 1.02))
    calibration.xaxis.set_major_formatter("{x:.0%}")
    calibration.yaxis.set_major_formatter("{x:.0%}")
    calibration.legend(loc="upper left")
    error.set(title="Error by step", ylabel="CRPS", ylim=(0, 1.08 * error.get_ylim()[1]))
    _draw_share(share, result.model_share[:, at])
    for axes in (error, share):
        axes.set(xlabel="steps ahead", xlim=(0.5, result.horizon + 0.5))
        axes.locator_params("x", integer=True, min_n_ticks=1, nbins=6)
    return figure


def _draw_share(axes: Axes, share: np.ndarray) -> None:
    share = np.nan_to_num(share)
    edges, mean = np.arange(len(share) + 1) + 0.5, share.mean()
    axes.stairs(np.ones_like(share), edges, fill=True, color="#cbd2d9", label=f"noise, {1 - mean:.1%}")
    axes.stairs(share, edges, fill=True, color=COLOURS[0], label=f"model, {mean:.1%}")
    axes.set(title="Sources of uncertainty", ylabel="share of the variance", ylim=(0, 1))
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.legend(loc="upper right", frameon=True, edgecolor="none", framealpha=0.9)


def _figure(figure: Figure, caption: str) -> str:
    source = "data:image/svg+xml;base64," + b64encode(render_figure(figure, "svg")).decode()
    text = escape(caption)
    return f'<figure><img src="{source}" alt="{text}"><figcaption>{text}</figcaption></figure>'


def _table(rows: summary.Rows) -> str:
    lines = [
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for tag, row in zip(["th"] + ["td"] * len(rows), rows, strict=False)
    ]
    return '<div class="scroll"><table>\n' + "\n".join(lines) + "\n</table></div>" if rows else ""


def _verdict(sentences: list[str], loses: bool) -> str:
    return f'<p class="verdict{" bad" * loses}">' + "<br>".join(map(escape, sentences)) + "</p>"


def _paragraph(text: str, classes: str) -> str:
    return f'<p class="{classes}">{escape(text)}</p>'
