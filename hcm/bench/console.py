"""What the commands say: plain lines and a progress bar, and tracebacks only in a log file."""

import logging
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tqdm import tqdm

from hcm.results.runs import JobStatus, Run

_BAR = "{percentage:3.0f}%|{bar:20}| {n:.1f}/{total} jobs [{elapsed}<{remaining}] {desc}"
_PATIENCE = 3  # seconds of silence on a terminal
_FIRST_LINE, _LATER_LINES = 10, 30  # the same elsewhere, where every line stays
log = logging.getLogger("hcm")


class _Line(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        clear = "\r\x1b[K" if sys.stderr.isatty() else ""  # the progress bar
        return clear + ("error: " if record.levelno >= logging.ERROR else "") + record.getMessage()


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """Stay silent: a full disk is reported by the cell that cannot be written."""


@contextmanager
def _handled_by(handler: logging.Handler) -> Iterator[None]:
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        with suppress(OSError):
            handler.close()


@contextmanager
def terminal() -> Iterator[None]:
    """Print the package's messages, and warnings as one line each. Safe to nest."""
    if any(isinstance(handler.formatter, _Line) for handler in log.handlers):
        yield
        return
    handler = logging.StreamHandler()
    handler.setLevel(logging.INFO)
    handler.setFormatter(_Line())
    log.setLevel(logging.DEBUG)
    log.propagate = False
    with _handled_by(handler), warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=DeprecationWarning)
        warnings.showwarning = lambda message, *_: log.warning("warning: %s", message)
        yield


@contextmanager
def log_file(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = _LogFile(path, encoding="utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    with _handled_by(handler):
        yield


@contextmanager
def if_slow(message: str) -> Iterator[None]:
    """Say what the block is doing, once that takes a while."""
    seconds = _PATIENCE if sys.stderr.isatty() else _FIRST_LINE
    timer = threading.Timer(seconds, log.info, ["%s", message])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


class Progress:
    """One bar for a whole command, however many processes or machines do the work.

    A thread follows the jobs' status files. Where there is no terminal, it prints a line at times.
    """

    def __init__(self, run: Run, jobs: int) -> None:
        self.run, self._statuses = run, [JobStatus() for _ in range(jobs)]
        self._on_terminal = sys.stderr.isatty()
        self._bar = tqdm(
            total=jobs,
            delay=_PATIENCE if self._on_terminal else _FIRST_LINE,
            mininterval=0,
            miniters=0,
            smoothing=0,
            leave=False,
            bar_format=_BAR + ("" if self._on_terminal else "\n"),
        )
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def _follow(self) -> None:
        due = 0 if self._on_terminal else _FIRST_LINE
        while not self._stop.wait(min(1, _FIRST_LINE)):
            self._refresh()
            waited = self._bar.format_dict["elapsed"]
            # Until there are cells, the command may yet be refused, which should be its only line.
            has_begun = self._on_terminal or any(status.cells for status in self._statuses)
            if waited >= (due if has_begun else max(due, _LATER_LINES)):
                self._bar.set_description_str(self._doing(), refresh=False)
                self._bar.update(sum(status.progress for status in self._statuses) - self._bar.n)
                due = 0 if self._on_terminal else waited + _LATER_LINES

    def _doing(self) -> str:
        begun = [status for status in self._statuses if status.process and not status.finished]
        if running := [status.cells[status.running] for status in begun if status.running]:
            return running[0] + (f" and {len(running) - 1} more" if len(running) > 1 else "")
        if any(status.cells for status in begun):
            return "looking up cells, and logging"
        return "loading the model and the data" if begun else "waiting for a job to start"

    def _refresh(self) -> None:
        self._statuses = [
            status if status.finished else self.run.status(job)
            for job, status in enumerate(self._statuses)
        ]

    def close(self) -> list[JobStatus]:
        """Remove the bar, and return how each job ended."""
        self._stop.set()
        self._thread.join()
        self._bar.disable = self._bar.disable or not self._on_terminal  # a line cannot be removed
        self._bar.close()
        self._refresh()
        return self._statuses[: len(self.run.plan())]
