"""The progress bar, the loss curve, and Ctrl-C as a request to stop early."""

import signal
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm


class Progress:
    def __init__(self, show: bool = False) -> None:
        self.show = show
        self.stopped = False
        self.curves: dict[str, list[tuple[int, float]]] = defaultdict(list)

    def steps(self, label: str, count: int) -> Iterator[int]:
        """Count to `count` under a bar, or until Ctrl-C."""
        with tqdm(range(count), label, disable=not self.show, leave=False, mininterval=0.5) as bar:
            for step in bar:
                if self.stopped:
                    return
                yield step

    def record(self, curve: str, step: int, loss: float) -> None:
        self.curves[curve].append((step, loss))

    @contextmanager
    def catching_interrupt(self) -> Iterator[None]:
        """Within this block the first Ctrl-C sets `stopped`, and a second one interrupts as usual."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return

        def stop(*_: object) -> None:
            self.stopped = True
            signal.signal(signal.SIGINT, previous)

        previous = signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)
