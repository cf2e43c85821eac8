"""Whether the files of data and of code are still those that a cell was computed from."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from hcm.core.errors import InputError
from hcm.data.files.text import find_files
from hcm.results.cell import Cell
from hcm.results.code import version_now
from hcm.results.parts import versioned


def absolute(path: object) -> str:
    """One spelling for a file, a folder or a glob."""
    return str(Path(str(path)).expanduser().resolve())


def listing(places: Iterable[str]) -> list[str]:
    """The files that these files, folders and globs stand for now."""
    found: list[Path] = []
    for place in map(Path, places):
        with suppress(InputError, OSError):  # nothing is there
            if place.is_dir():
                found += [path for path in place.glob("[!.]*") if path.is_file()]
            else:
                found += find_files(place)
    return sorted({absolute(path) for path in found})


def _sha256(path: str) -> str | None:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


class Freshness:
    """Looks at each file once."""

    def __init__(self) -> None:
        self._sha256, self._listing = cache(_sha256), cache(listing)
        self._version = cache(version_now)

    def changes(self, cell: Cell) -> dict[str, str]:
        """What has happened to each file, library or model that the cell depends on."""
        return self._of_data(cell) | self._of_code(cell)

    def _differing(self, hashes: dict[str, str]) -> dict[str, str]:
        return {
            path: "has changed" if self._sha256(path) else "was removed"
            for path, then in hashes.items()
            if self._sha256(path) != then
        }

    def _of_code(self, cell: Cell) -> dict[str, str]:
        """If none of the user's modules is here, the results were moved, and only ours count."""
        is_here = any(map(self._sha256, cell.code or ()))
        upgraded = {
            name: "has another version"
            for name, then in cell.uses.items()
            if (is_here or name in versioned()) and self._version(name) not in (None, then)
        }
        return upgraded | (self._differing(cell.code or {}) if is_here else {})

    def _of_data(self, cell: Cell) -> dict[str, str]:
        """Nothing, if none of the files is here: the results were moved."""
        found = self._listing(tuple(cell.places.values()))
        if not (any(map(self._sha256, cell.inputs)) or found):
            return {}
        changes = self._differing(cell.inputs)
        if cell.listed is not None:
            kinds = {Path(path).suffix for path in cell.inputs}
            new = sorted(set(found) - set(cell.listed))
            in_folders = {path for path in new if str(Path(path).parent) in cell.places.values()}
            wanted = [p for p in new if p not in in_folders or Path(p).suffix in kinds]
            changes |= dict.fromkeys(wanted, "was added")
        return changes
