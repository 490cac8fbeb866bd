"""Timing on a noisy machine: the sides take turns, and each keeps its best."""

import time
from collections.abc import Callable


def best_times(calls: list[Callable[[], object]], seconds: float = 3.0, rounds: int = 6) -> list[float]:
    """The least seconds that each call took."""
    best = [float("inf")] * len(calls)
    for _ in range(rounds):
        for k, call in enumerate(calls):
            deadline = time.perf_counter() + seconds / rounds / len(calls)
            while (start := time.perf_counter()) < deadline:
                call()
                best[k] = min(best[k], time.perf_counter() - start)
    return best
