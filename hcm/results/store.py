"""The record of results: one file per finished cell, named by a hash of what determines it."""

import logging
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path

from hcm.core.errors import InputError, NewerFormatError
from hcm.core.storage import StrPath, read_json, seal, unseal, write_json
from hcm.results import version_1
from hcm.results.cell import Cell
from hcm.results.freshness import Freshness
from hcm.results.identity import KEY_LENGTH, Comparison, canonical, keys, same_work
from hcm.results.parts import Part
from hcm.results.runs import last_asked

FORMAT, VERSION = "hcm-bench cell", 2
_MOST_NOTES = 12  # about changed files

log = logging.getLogger(__name__)


@dataclass
class Contents:
    cells: list[Cell] = field(default_factory=list)
    keys: set[str] = field(default_factory=set)  # of every readable cell, replaced ones included
    notes: list[str] = field(default_factory=list)  # about what is damaged, stale or replaced


class Store:
    def __init__(self, root: StrPath) -> None:
        self.root = Path(root)

    def path(self, key: str) -> Path:
        return self.root / "cells" / f"{key}.json"

    def write(self, cell: Cell) -> None:
        body = {name: value for name, value in vars(cell).items() if name not in ("key", "label")}
        body["parts"] = {group: asdict(part) for group, part in cell.parts.items()}
        write_json(self.path(cell.key or keys(cell)[0]), seal(FORMAT, VERSION, body))

    def read(self, key: str) -> Cell:
        document = read_json(self.path(key))
        body = unseal(FORMAT, VERSION, document, self.path(key))
        body["key"] = key
        try:
            if document["version"] == 1:
                return version_1.migrate(body)
            body["parts"] = {group: Part(**part) for group, part in body["parts"].items()}
            return Cell(**body)
        except (TypeError, KeyError) as error:
            raise InputError(f"{self.path(key)} is damaged: {error}") from error

    def find(self, wanted: Cell) -> Cell | None:
        """The stored cell that is the same work. Sets `wanted.key` to its key, or to a free one."""
        for key in keys(wanted):
            wanted.key = key
            if (stored := self._intact(key)) is None:
                break
            if same_work(stored, wanted):
                return stored
        for stored in self._of_version_1[_family(wanted)]:
            if same_work(stored, wanted):
                wanted.key = stored.key
                return self._intact(stored.key)
        return None

    def relocate(self, stored: Cell, wanted: Cell) -> Cell:
        """`stored`, with its data files where `wanted` found them: they may have been moved."""
        same_files = stored.listed in (None, wanted.listed)
        if (stored.places, stored.inputs) == (wanted.places, wanted.inputs) and same_files:
            return stored
        moved = replace(wanted, result=stored.result, provenance=stored.provenance)
        with suppress(OSError):  # the numbers are right all the same
            self.write(moved)
        return moved

    def _intact(self, key: str) -> Cell | None:
        try:
            return self.read(key) if self.path(key).exists() else None
        except NewerFormatError:
            raise
        except InputError as error:
            log.debug("%s", error)
            return None

    @cached_property
    def _of_version_1(self) -> dict[str, list[Cell]]:
        """Their keys hash module paths, so they can be found only by reading them."""
        found = defaultdict(list)
        for path in self.root.glob("cells/*.json"):
            if len(path.stem) != KEY_LENGTH and (cell := self._intact(path.stem)):
                found[_family(cell)].append(replace(cell, result={}))
        return found

    def contents(self) -> Contents:
        """Of each slot: the cell whose files are as they are now, or else the newest."""
        contents, cells = Contents(), []
        for path in sorted(self.root.glob("cells/*.json")):
            try:
                cells.append(self.read(path.stem))
            except InputError as error:
                advice = (
                    "repeated" if len(path.stem) == KEY_LENGTH else "repeated and it is deleted"
                )
                contents.notes.append(f"Left out, until its run is {advice}: {error}.")
        contents.keys = {cell.key for cell in cells}
        terms, files, asked = Comparison(cells), Freshness(), last_asked(self.root)
        slots = defaultdict(list)
        for cell in cells:
            slots[terms.slot(cell)].append(cell)

        def rank(cell: Cell) -> tuple[object, ...]:
            versions = cell.protocol, cell.version("model"), cell.version("data")
            recency = asked.get(cell.key, ""), cell.provenance["finished"]
            return not files.changes(cell), versions, recency

        contents.cells = [max(rivals, key=rank) for rivals in slots.values()]
        contents.notes += _stale(contents.cells, files) + _older(contents.cells, terms)
        if replaced := len(cells) - len(contents.cells):
            contents.notes.append(
                f"Cells that are left out, as they are from other data or an older version: "
                f"{replaced}."
            )
        return contents


def _family(cell: Cell) -> str:
    return canonical([cell.study, cell.model, cell.axes])


def _stale(cells: list[Cell], files: Freshness) -> list[str]:
    models = defaultdict(set)
    for cell in cells:
        for change in files.changes(cell).items():
            models[change].add(cell.model)
    notes = [
        f"Stale: {path} {change} since {', '.join(sorted(names))} ran. Run train.py again."
        for (path, change), names in models.items()
    ]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"Stale: {len(notes) - _MOST_NOTES} more files differ."]
    return notes


def _older(cells: list[Cell], terms: Comparison) -> list[str]:
    counts = Counter(
        terms.name(cell, group)
        for cell in cells
        for group in ("model", "data")
        if terms.is_older(cell, group)
    )
    return [
        f"Cells from an older version of {name}: {count}. Run train.py again to replace them."
        for name, count in sorted(counts.items())
    ]
