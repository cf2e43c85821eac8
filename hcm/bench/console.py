"""What the commands say: plain lines on the terminal, and tracebacks only in a log file."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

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
