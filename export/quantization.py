"""Whether a quantized model forecasts a table as well as the full one."""

from typing import Any

import numpy as np

from rollcast.evaluate.rolling import backtest
from rollcast.runtime.errors import RollcastError
from rollcast.runtime.model import Model
from rollcast.runtime.timing import measure_latency
from rollcast.tables import read_like

CRPS_TOLERANCE, COVERAGE_TOLERANCE = 0.01, 0.01


def judge(small: Model, full: Model, data: Any) -> dict[str, float]:
    """Backtest both with the same draws. Returns the worst target's changes and both latencies, or raises."""
    table = read_like(data, full.spec)
    # Two models are compared here, so rows that training saw serve as well as any.
    first = min(it.moments(min(full.spec.window, len(it.values) // 2)) for it in table.series)
    after, before = (
        backtest(model, table, start=str(full.spec.clock.label(first))).scores["model"]
        for model in (small, full)
    )
    crps = _worst((after.crps - before.crps) / np.maximum(before.crps, 1e-300))
    coverage = _worst(after.coverage[0.9] - before.coverage[0.9])
    if not (abs(crps) <= CRPS_TOLERANCE and abs(coverage) <= COVERAGE_TOLERANCE):
        raise RollcastError(
            f"int8 changes CRPS by {crps:+.1%} and coverage by {coverage:+.3f} on {table.name}, where "
            f"{CRPS_TOLERANCE:.0%} and {COVERAGE_TOLERANCE} are allowed: export without --quantize"
        )
    return {
        "crps_change_in_percent": 100 * crps,
        "coverage_change": coverage,
        "forecast_ms": measure_latency(small, seconds=0.2).p50_ms,
        "forecast_ms_unquantized": measure_latency(full, seconds=0.2).p50_ms,
    }


def _worst(changes: np.ndarray) -> float:
    """A target with no reading in the table has no score."""
    return float(changes[np.nanargmax(np.abs(changes))])
