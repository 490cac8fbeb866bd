"""A backtest in words and tables, for the terminal and the report alike."""

import numpy as np

from rollcast.tables.steps import describe_step
from rollcast.tables.words import counted, listed

from .result import Backtest
from .tally import Scores

LABELS = {"model": "model", "last_value": "last value", "seasonal": "seasonal"}
DETAILED_TARGETS = 8  # more than these get a row each

Rows = list[list[str]]  # the first is the header

_LEVELS = (0.5, 0.8, 0.9, 0.95)
_COVERAGE_TOLERANCE = 0.05


def summarise(result: Backtest) -> str:
    parts = ["\n".join([f"{result.model} on {result.table}", *setting(result)])]
    if len(result.targets) > DETAILED_TARGETS:
        parts.append(_aligned(target_rows(result)))
    else:
        for at in range(len(result.targets)):
            parts += [_aligned(rows) for rows in (score_rows(result, at), step_rows(result, at)) if rows]
    return "\n\n".join([*parts, "\n".join(filter(None, [in_sample_warning(result), *verdicts(result)]))])


def setting(result: Backtest) -> list[str]:
    step = f" of {describe_step(result.clock)}" if result.clock.dated else ""
    series = f" in {len(result.series):,} series" if len(result.series) > 1 else ""
    every = "every row" if result.stride == 1 else f"one row in {result.stride:,}"
    return [
        f"{counted(result.forecasts, 'forecast')}{series}, each {counted(result.horizon, 'step')}{step}, "
        f"starting at {every} from {result.first} to {result.last}.",
        *([] if result.in_sample else ["Training saw none of the rows that were scored."]),
        f"Seasonal baseline: the same point of the last {result.cycles} cycles of {result.season:,} steps."
        if result.season
        else "There is no seasonal baseline, as no cycle was found. --season names one.",
    ]


def in_sample_warning(result: Backtest) -> str:
    if not result.in_sample:
        return ""
    return (
        f"IN-SAMPLE: {result.in_sample:,} of the {counted(result.forecasts, 'forecast')} cover rows that "
        "training saw, so these scores flatter the model."
    )


def verdicts(result: Backtest) -> list[str]:
    if len(result.targets) <= DETAILED_TARGETS:
        return [f"{target}: {' '.join(verdict(result, at))}" for at, target in enumerate(result.targets)]
    lines = []
    for name in result.baselines:
        lost = [target for target in result.targets if name in result.loses_to(target)]
        won = (result.scores["model"].crps < result.scores[name].crps).sum()
        line = f"The model beats the {_name(name)} on {won} of {np.count_nonzero(result.counts)} targets"
        lines.append(f"{line}, and LOSES on {listed(lost)}." if lost else f"{line}.")
    return lines


def verdict(result: Backtest, at: int) -> list[str]:
    """Sentences on one target: who wins on CRPS, and whether the intervals can be trusted."""
    if not result.counts[at]:
        return ["There was no reading to score."]
    held = result.scores["model"].coverage[0.9][at]
    fault = "" if abs(held - 0.9) <= _COVERAGE_TOLERANCE else f": too {'narrow' if held < 0.9 else 'wide'}"
    comparisons = [_compare(result, name, at) for name in result.baselines]
    return [*comparisons, f"Its 90% interval held {held:.1%} of the readings{fault}."]


def score_rows(result: Backtest, at: int) -> Rows:
    header = [result.targets[at], "CRPS", "RMSE", "MAE", *(f"{level:.0%}: held (width)" for level in _LEVELS)]
    return [header, *([LABELS[name], *_cells(it, at, _LEVELS)] for name, it in result.scores.items())]


def step_rows(result: Backtest, at: int) -> Rows:
    """A few steps, spread from the first to the last."""
    steps = np.unique(np.geomspace(1, result.horizon, 5).round().astype(int))
    rows = [[str(step), *_beside(result.by_step, (step - 1, at))] for step in steps]
    return [["step", *_beside_header(result)], *rows] if len(rows) > 1 else []


def target_rows(result: Backtest) -> Rows:
    rows = [["target", *_beside_header(result), "loses to"]]
    for at, target in enumerate(result.targets):
        winners = [LABELS[name] for name in result.loses_to(target)]
        rows.append([target, *_beside(result.scores, at), "both" if len(winners) > 1 else "".join(winners)])
    return rows


def _compare(result: Backtest, name: str, at: int) -> str:
    ours, theirs = result.scores["model"].crps[at], result.scores[name].crps[at]
    if ours == theirs:
        return f"The model ties with the {_name(name)}."
    if ours > theirs:
        margin = (
            f"{ours / theirs - 1:.1%} higher"
            if 0 < ours / 10 < theirs
            else f"{ours:.3g} against {theirs:.3g}"
        )
        return f"The model LOSES to the {_name(name)} (CRPS {margin})."
    steps = np.flatnonzero(result.by_step[name].crps[:, at] < result.by_step["model"].crps[:, at]) + 1
    series = (result.by_series[name][:, at] < result.by_series["model"][:, at]).sum()
    places = [f"at step {steps[0]}" if len(steps) == 1 else f"at {len(steps)} of {result.horizon} steps"]
    places = places[: len(steps)] + ([f"on {series:,} of {len(result.series):,} series"] if series else [])
    exceptions = f", but loses {' and '.join(places)}" if places else ""
    return f"The model beats the {_name(name)} (CRPS {1 - ours / theirs:.1%} lower){exceptions}."


def _name(baseline: str) -> str:
    return f"{baseline.replace('_', '-')} baseline"


def _beside_header(result: Backtest) -> list[str]:
    return [
        "CRPS",
        "RMSE",
        "MAE",
        "90%: held (width)",
        *(f"{LABELS[name]} CRPS" for name in result.baselines),
    ]


def _beside(scores: dict[str, Scores], where: int | tuple[int, int]) -> list[str]:
    """The model's scores, then each baseline's CRPS."""
    model, *baselines = scores.values()
    return [*_cells(model, where, (0.9,)), *(_number(it.crps[where]) for it in baselines)]


def _cells(scores: Scores, where: int | tuple[int, int], levels: tuple[float, ...]) -> list[str]:
    if np.isnan(scores.crps[where]):
        return ["-"] * (3 + len(levels))
    intervals = [f"{scores.coverage[it][where]:.1%} ({_number(scores.width[it][where])})" for it in levels]
    return [*(_number(it[where]) for it in (scores.crps, scores.rmse, scores.mae)), *intervals]


def _number(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:,.0f}" if 999.5 <= value < 1e9 else f"{value:#.4g}"


def _aligned(rows: Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "\n".join("  ".join(cells).rstrip() for cells in lines)
