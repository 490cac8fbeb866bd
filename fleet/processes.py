"""Jobs on local processes."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from itertools import islice

from rollcast.runtime.errors import naming_extras

from .job import Job, Outcome, run

with naming_extras():
    from joblib import cpu_count
    from joblib.externals.loky import ProcessPoolExecutor
    from tqdm import tqdm


def run_on_processes(jobs: dict[str, Job], workers: int | None) -> Iterator[tuple[str, Outcome]]:
    """Yields outcomes as they come. Each process is a pool of its own, as one that dies breaks its pool."""
    waiting = iter(jobs)
    running: dict[Future, tuple[str, ProcessPoolExecutor]] = {}

    def start(name: str, pool: ProcessPoolExecutor | None = None) -> None:
        pool = pool or ProcessPoolExecutor(1, initializer=_prepare)
        running[pool.submit(run, jobs[name])] = name, pool

    try:
        for name in islice(waiting, workers or cpu_count()):
            start(name)
        while running:
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            name, pool = running.pop(future)
            died = isinstance(future.exception(), BrokenExecutor)
            if (following := next(waiting, None)) is None:
                pool.shutdown()
            else:
                start(following, None if died else pool)
            yield name, "its process died, perhaps for lack of memory" if died else future.result()
    finally:
        for _, pool in running.values():
            pool.shutdown(kill_workers=True)


def _prepare() -> None:
    """Runs first in each process. If its parent were killed, it would otherwise wait for ever."""
    parent = os.getppid()

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed process leaks
    threading.Thread(target=end_with_parent, daemon=True).start()
