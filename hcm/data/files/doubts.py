"""Warnings for what a reader had to guess. Each says what was taken, and the option to set."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_gathered: ContextVar[dict[str, list[str]] | None] = ContextVar("doubts", default=None)


def doubt(source: object, message: str) -> None:
    """Warn about a file: at once, or at the end of `gathering_doubts`."""
    gathered = _gathered.get()
    if gathered is None:
        warnings.warn(f"{source}: {message}", stacklevel=2)
    elif str(source) not in gathered.setdefault(message, []):
        gathered[message].append(str(source))


@contextmanager
def gathering_doubts() -> Iterator[list[str]]:
    """Give each warning once for all the files that it concerns. The list then holds them all."""
    gathered: dict[str, list[str]] = {}
    said: list[str] = []
    token = _gathered.set(gathered)
    try:
        yield said
    finally:
        _gathered.reset(token)
        for message, (first, *others) in gathered.items():
            sources = f"{first} and {len(others)} more" if others else first
            said.append(f"warning: {sources}: {message}")
            warnings.warn(f"{sources}: {message}", stacklevel=3)
