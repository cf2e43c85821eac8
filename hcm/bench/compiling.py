"""Keeping the time that numba takes to compile or load kernels out of a fit's time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class CompileTime(event.Listener):
    """Adds up the time during which numba's compiler is locked. The lock is re-entrant."""

    def __init__(self) -> None:
        self.seconds, self.cpu_seconds, self._depth = 0.0, 0.0, 0

    def on_start(self, _: event.Event) -> None:
        if self._depth == 0:
            self._began = time.perf_counter(), time.process_time()
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += time.perf_counter() - self._began[0]
            self.cpu_seconds += time.process_time() - self._began[1]


@contextmanager
def compile_time() -> Iterator[CompileTime]:
    with event.install_listener("numba:compiler_lock", CompileTime()) as listener:
        yield listener
