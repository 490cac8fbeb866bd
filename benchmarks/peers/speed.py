"""Latency of each route. The routes of a case take turns, and each keeps its best time."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from ..clock import best_times
from .routes import Route


def speed_table(routes: list[Route]) -> Iterator[str]:
    yield "| Case | Route | Time, ms | Over rollcast |\n|---|---|---|---|"
    for case, group in groupby(routes, lambda route: route.case):
        calls = {route.name: route.open(*route.arguments) for route in group}
        sizes = {np.size(call()) for call in calls.values()}
        if len(sizes) > 1:
            raise ValueError(f"the routes of {case} do not all draw the same number of values")
        times = best_times(list(calls.values()), seconds=8)
        for name, seconds in zip(calls, times, strict=True):
            yield f"| {case} | {name} | {float(f'{seconds * 1e3:.3g}'):g} | {seconds / times[0]:.1f}x |"
