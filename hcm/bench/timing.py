"""Timing a fit or a scoring, without the time that numba takes to compile or load kernels."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class Stopwatch(event.Listener):
    """Stands still while numba's compiler is locked. That lock is re-entrant."""

    def __init__(self) -> None:
        self.seconds, self.cpu_seconds, self._pauses = 0.0, 0.0, 1

    def on_start(self, _: event.Event | None = None) -> None:
        """Pause."""
        if self._pauses == 0:
            self.seconds += time.perf_counter() - self._since[0]
            self.cpu_seconds += time.process_time() - self._since[1]
        self._pauses += 1

    def on_end(self, _: event.Event | None = None) -> None:
        """Go on."""
        self._pauses -= 1
        self._since: tuple[float, float] = time.perf_counter(), time.process_time()


@contextmanager
def timed() -> Iterator[Stopwatch]:
    """After the block, the stopwatch has its `seconds` and `cpu_seconds`."""
    with event.install_listener("numba:compiler_lock", Stopwatch()) as watch:
        watch.on_end()
        yield watch
        watch.on_start()
