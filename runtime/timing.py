"""How a model file performs on this machine."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .engine import SELFTEST_KEY
from .errors import RollcastError
from .files import PathLike
from .limits import MAX_VALUES, SAMPLES
from .model import Model, load
from .options import check_number
from .selftest import deserialize_cases


@dataclass(frozen=True)
class Latency:
    calls: int
    p50_ms: float
    p90_ms: float
    p99_ms: float
    series_per_second: float


def measure_latency(
    model: Model, series: int = 1, samples: int = SAMPLES, horizon: int | None = None, seconds: float = 1.0
) -> Latency:
    """Time whole `forecast` calls on the simulated history of the file's self-test."""
    spec = model.spec
    check_number("series", series, 1, MAX_VALUES)
    if spec.graph != "rollout":
        raise RollcastError(f"{model.source} holds only the {spec.graph} map: time the rollout's file")
    feeds = deserialize_cases(model.engine.metadata[SELFTEST_KEY])[0].inputs
    history = np.broadcast_to(feeds["history"], (series, *feeds["history"].shape[1:]))
    end = feeds["end"][0].astype("datetime64[us]") if spec.needs_end else None
    future = (
        feeds["future"][0].take(np.arange(horizon or spec.horizon), 0, mode="wrap") if spec.future else None
    )
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < 4 or time.perf_counter() < deadline:
        start = time.perf_counter()
        model.forecast(history, end=end, future=future, horizon=horizon, samples=samples, seed=len(times))
        times.append(time.perf_counter() - start)
    warm = np.array(times[1:])
    p50, p90, p99 = (np.percentile(warm, [50, 90, 99]) * 1e3).tolist()
    return Latency(len(warm), p50, p90, p99, series / float(warm.mean()))


def timed_load(path: PathLike, device: str, threads: int) -> tuple[Model, float]:
    """The model, and the milliseconds that it took to load. In a new process that includes the imports."""
    start = time.perf_counter()
    return load(path, device, threads), (time.perf_counter() - start) * 1e3


def peak_memory_mb() -> float | None:
    """The most that this process has had resident, where the system tells."""
    if sys.platform != "linux":
        return None
    status = Path("/proc/self/status").read_text()  # getrusage would count the parent's peak too
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024
