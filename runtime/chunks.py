"""Cuts a large request into pieces that fit the cache, and runs them in bounded working memory."""

import numpy as np

from .engine import Engine, Feeds

_SERIES_BUDGET = 24_000  # values per call when series are grouped
_PATH_BUDGET = 250_000  # values per call before one series' paths are cut up
_FEWEST_PATHS = 8
_GPU_FACTOR = 32
_PER_SERIES = ("history", "seed", "end", "future", "state")


def run_chunked(engine: Engine, feeds: Feeds, targets: int, threads: int, gpu: bool) -> list[np.ndarray]:
    """Every output is (batch, samples, ...), and a path depends on its own series and number alone."""
    count, samples = len(feeds["seed"]), len(feeds["paths"])
    per_path, factor = int(feeds["horizon"]) * targets, _GPU_FACTOR if gpu else 1
    paths = min(samples, max(_FEWEST_PATHS, factor * _PATH_BUDGET // per_path))
    series = max(1, factor * _SERIES_BUDGET // (paths * per_path + feeds["history"][0].size // 2))
    if series >= count and paths == samples:
        return engine.run(feeds)

    def run(piece: tuple[slice, slice]) -> list[np.ndarray]:
        part = {name: value[piece[0]] if name in _PER_SERIES else value for name, value in feeds.items()}
        return engine.run(part | {"paths": feeds["paths"][piece[1]]})

    def store(piece: tuple[slice, slice], parts: list[np.ndarray]) -> None:
        for result, part in zip(results, parts, strict=True):
            result[piece] = part

    first, *rest = [
        (slice(a, a + series), slice(b, b + paths))
        for a in range(0, count, series)
        for b in range(0, samples, paths)
    ]
    parts = run(first)
    results = [np.empty((count, samples, *part.shape[2:])) for part in parts]
    store(first, parts)
    if threads == 1:
        for piece in rest:
            store(piece, run(piece))
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda piece: store(piece, run(piece)), rest))
    return results
