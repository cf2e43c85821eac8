"""What the catalogue knows of each public data set, read from the TOML files in `sets/`.

Each table of such a file is an `Entry` if it has `read`, and otherwise an `Origin`. The keys above
a file's first table hold for all of its tables. Readers are named by their function in `formats`.
"""

import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from hcm.core.errors import InputError
from hcm.data.catalogue import formats

_READERS = ("read", "units", "types")


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Files in one folder of a GitHub repository, at one commit."""

    credit: str
    terms: str
    remote: str  # owner/repository/commit/folder
    folder: str  # where they lie in HCM_DATA and in the cache
    sha256: dict[str, str]  # by file name
    saved_as: str | None = None  # the name here of a lone file, if it is not the remote one
    version: int = 1  # raise it whenever the pins, a reader or the split give other data
    title: str = ""  # in the reports on words and structure
    units: Callable[..., formats.Segmented] | None = None  # the words or phrases, if marked
    types: Callable[..., formats.Types] | None = None  # the type of each of those
    types_from: Sequence[str] = ()  # other data sets' files that `types` is also given

    def name(self, file: str) -> str:
        """One of the files, as `fetch` takes it."""
        return PurePosixPath(self.folder, self.saved_as or file).as_posix()


@dataclass(frozen=True, kw_only=True)
class Entry(Origin):
    """A data set of sequences, which `data=NAME` and `load(NAME)` give."""

    domain: str
    about: str  # what a sequence is, and what a symbol is
    read: Callable[..., formats.Recordings]
    holdout: float  # the share of the sequences that is the test, or of the only sequence
    in_suite: bool
    one_subject: bool = False  # or else each sequence is another's, in tests and in resampling
    order: int = 1000  # its place in tables; equal ones go by name


def read_facts(path: Path) -> Iterator[tuple[str, Origin]]:
    """The tables of one file, each with its name."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8"))
        shared = {key: value for key, value in content.items() if not isinstance(value, dict)}
        for name, own in content.items():
            if name not in shared:
                facts: dict[str, Any] = shared | own
                facts |= {key: getattr(formats, facts[key]) for key in _READERS if key in facts}
                yield name, (Entry if "read" in facts else Origin)(**facts)
    except (tomllib.TOMLDecodeError, AttributeError, TypeError) as error:
        raise InputError(f"{path} does not describe a data set: {error}") from error


ORIGINS = dict(
    sorted(
        (table for path in Path(__file__).parent.glob("sets/*.toml") for table in read_facts(path)),
        key=lambda table: (getattr(table[1], "order", Entry.order), table[0]),
    )
)
ENTRIES = {name: origin for name, origin in ORIGINS.items() if isinstance(origin, Entry)}
