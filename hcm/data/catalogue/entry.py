"""What the catalogue knows of a data set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path, PurePosixPath

from hcm.core.alphabet import Symbol

Recordings = Mapping[str, Sequence[Symbol]]  # by name, in the order in which they are split


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Files in one folder of a GitHub repository, at one commit."""

    credit: str
    terms: str
    remote: str  # owner/repository/commit/folder
    folder: str  # where they lie in HCM_DATA and in the cache
    sha256: dict[str, str]  # by file name
    saved_as: str | None = None  # the name here of a lone file, if it is not the remote one

    def name(self, file: str) -> str:
        """One of the files, as `fetch` takes it."""
        return PurePosixPath(self.folder, self.saved_as or file).as_posix()


@dataclass(frozen=True, kw_only=True)
class Entry(Origin):
    """A data set of sequences, which `data=NAME` and `load(NAME)` give."""

    domain: str
    about: str  # what a sequence is, and what a symbol is
    read: Callable[[Path], Recordings]  # is given each file in turn
    version: int = 1  # raise it whenever the files or the reader give other data
    in_suite: bool = True


def checksums(name: str) -> dict[str, str]:
    """The pins of many files, from a list beside this module in the format of `sha256sum`."""
    lines = (files("hcm.data.catalogue") / name).read_text(encoding="ascii").splitlines()
    return {file: sha256 for sha256, file in map(str.split, lines)}
