"""The scores of a backtest that a fleet keeps."""

from typing import TYPE_CHECKING, Any

from rollcast.runtime.records import plain

if TYPE_CHECKING:
    from rollcast.evaluate import Backtest

Rows = list[dict[str, Any]]

NUMBERS = ["crps", "rmse", "mae", "coverage_90", "width_90", "last_value_crps", "seasonal_crps"]
COLUMNS = ["target", "forecasts", *NUMBERS, "loses_to"]


def score_rows(result: "Backtest") -> Rows:
    """A row for each target, as JSON values."""
    model = result.scores["model"]
    scores = {"crps": model.crps, "rmse": model.rmse, "mae": model.mae}
    scores |= {"coverage_90": model.coverage[0.9], "width_90": model.width[0.9]}
    scores |= {f"{name}_crps": result.scores[name].crps for name in result.baselines}
    return [
        {"target": target, "forecasts": result.forecasts, "loses_to": " ".join(result.loses_to(target))}
        | {name: plain(values[at]) for name, values in scores.items()}
        for at, target in enumerate(result.targets)
    ]
