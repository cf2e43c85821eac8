"""The processes of a local sweep. The death of one stops no other, and none outlives the command.

In joblib's own pool, a killed worker ends all the others, and a killed parent ends none.
"""

import itertools
import math
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import joblib
import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor
from joblib.parallel import LokyBackend, ThreadingBackend

from hcm.core.errors import InputError

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_MOST_BARREN_DEATHS = 3  # of workers that had not yet begun their job


def visible_gpus() -> list[str]:
    """Their names for CUDA_VISIBLE_DEVICES. Asking torch would take seconds."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        names = (name.strip() for name in chosen.split(","))
        return list(itertools.takewhile(lambda name: name not in ("", "-1"), names))  # as CUDA does
    command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    try:
        return subprocess.check_output(command, text=True, timeout=30).split()
    except (OSError, subprocess.SubprocessError):
        return []


def _start_worker(parent: int) -> None:
    """In a worker: live as long as the parent does, and no longer."""
    # loky would take the import of torch for a leak, and swap the process for one with another id.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.3)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _Workers(ThreadingBackend):
    """Each thread hands its jobs to a process of its own, and replaces it if it dies."""

    def __init__(self, on_kill: Callable[[int], bool], gpus: Sequence[str], **options: Any) -> None:
        super().__init__(**options)
        self._on_kill, self._stopped = on_kill, False
        self._processes: dict[int, ProcessPoolExecutor] = {}  # by thread
        self._gpus, self._numbers = gpus, itertools.count()
        self._number_of: dict[int, int] = {}  # each thread keeps its number, and so its GPU

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Any:
        return super().submit(partial(self._run, func), callback)

    def _process(self) -> ProcessPoolExecutor:
        if (thread := threading.get_ident()) not in self._processes:
            share = str(max(joblib.cpu_count() // self._n_jobs, 1))
            env = {name: os.environ.get(name, share) for name in _THREAD_LIMITS}
            if thread not in self._number_of:
                self._number_of[thread] = next(self._numbers)
            if self._gpus:
                env["CUDA_VISIBLE_DEVICES"] = self._gpus[self._number_of[thread] % len(self._gpus)]
            self._processes[thread] = ProcessPoolExecutor(
                max_workers=1, initializer=_start_worker, initargs=(os.getpid(),), env=env
            )
        return self._processes[thread]

    def _run(self, job: Callable[[], Any]) -> Any:
        """A job that is started again skips its stored cells, and those that killed it."""
        barren = 0
        while barren < _MOST_BARREN_DEATHS and not self._stopped:
            process, pid = self._process(), None
            try:
                pid = process.submit(os.getpid).result()
                return process.submit(job).result()
            except BrokenProcessPool:
                del self._processes[threading.get_ident()]
                if self._stopped or pid is None or not self._on_kill(pid):
                    barren += 1
        raise InputError("workers are killed as they start: try fewer hydra.launcher.n_jobs")

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self._stopped = True
        self.terminate()

    def terminate(self) -> None:
        for process in list(self._processes.values()):
            process.shutdown(kill_workers=self._stopped)
        super().terminate()


@contextmanager
def isolated_workers(on_kill: Callable[[int], bool], gpus: Sequence[str]) -> Iterator[None]:
    """Stand in for joblib's "loky" backend, the only one that Hydra's launcher asks for.

    `on_kill` is told the id of a process that died, and says whether it had begun a job.
    The workers are dealt to `gpus` in turn, and each sees its own alone.
    """
    joblib.register_parallel_backend("loky", partial(_Workers, on_kill, gpus))
    try:
        yield
    finally:
        joblib.register_parallel_backend("loky", LokyBackend)
