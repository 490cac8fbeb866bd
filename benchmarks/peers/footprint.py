"""What a route costs a device: time from process start to the first forecast, memory, and disk."""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ..clock import best_times
from .routes import Route

_SCRIPT = """
from {module} import {function}
{function}(*{arguments!r})()
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def footprint_table(routes: list[Route]) -> Iterator[str]:
    yield "| Case | Route | Cold start, s | Resident, MB | Installed, MB |\n|---|---|---|---|---|"
    peaks: dict[Route, float] = {}

    def start(route: Route) -> None:
        names = {"module": route.open.__module__, "function": route.open.__name__}
        command = [sys.executable, "-W", "ignore", "-c", _SCRIPT.format(**names, arguments=route.arguments)]
        env = os.environ | {"OMP_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}
        peaks[route] = int(subprocess.check_output(command, env=env).split()[-1]) / 1024

    routes = [route for route in routes if route.requires]
    times = best_times([partial(start, route) for route in routes], seconds=0.5, rounds=2)
    for route, seconds in zip(routes, times, strict=True):
        size = installed_mb(route.requires.split())
        yield f"| {route.case} | {route.name} | {seconds:.2f} | {peaks[route]:.0f} | {size:,.0f} |"


def installed_mb(requirements: Iterable[str]) -> float:
    """The packages and all that they require, without bytecode or an editable install's own source."""
    files = [
        file for package in _closure(requirements) for file in package.files or () if file.suffix != ".pyc"
    ]
    return sum(Path(file.locate()).stat().st_size for file in files) / 2**20


def _closure(requirements: Iterable[str]) -> list[Distribution]:
    pending, seen = list(map(Requirement, requirements)), set()
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                needs = map(Requirement, _installed(name).requires or ())
                pending += [it for it in needs if not it.marker or it.marker.evaluate({"extra": extra})]
    return [_installed(name) for name in {name for name, _ in seen}]


def _installed(name: str) -> Distribution:
    """With the `gpu` extra, onnxruntime goes by another name."""
    return next(iter(Distribution.discover(name=name)), None) or distribution(f"{name}-gpu")
