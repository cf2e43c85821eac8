"""What a reader says besides its result: what it left out, and which options had no effect.

A reader never guesses and warns. A file that can be read in two ways is refused.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

_sources: ContextVar[dict[tuple[bool, str], list[str]] | None] = ContextVar("said", default=None)


@dataclass
class Remarks:
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def note(source: object, message: str) -> None:
    """Add to the summary of what was read."""
    if (sources := _sources.get()) is not None:
        sources.setdefault((False, message), []).append(str(source))


def warn(source: object, message: str) -> None:
    """Warn about a file: at once, or at the end of `gathering_remarks`."""
    if (sources := _sources.get()) is None:
        warnings.warn(f"{source}: {message}", stacklevel=2)
    else:
        sources.setdefault((True, message), []).append(str(source))


@contextmanager
def gathering_remarks() -> Iterator[Remarks]:
    """Make each remark once for all the files that it concerns. They are filled in at the end."""
    sources: dict[tuple[bool, str], list[str]] = {}
    remarks, token = Remarks(), _sources.set(sources)
    try:
        yield remarks
    finally:
        _sources.reset(token)
        for (is_warning, message), (first, *others) in sources.items():
            more = len(set(others) - {first})
            text = f"{first} and {more} more: {message}" if more else f"{first}: {message}"
            if is_warning:
                warnings.warn(text, stacklevel=3)
                remarks.warnings.append(f"warning: {text}")
            else:
                remarks.notes.append(text)
