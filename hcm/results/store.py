"""The record of results: one file per finished cell, named by a hash of what determines it."""

import hashlib
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

from hcm.core.errors import InputError
from hcm.core.storage import StrPath, read_json, seal, unseal, write_json
from hcm.results.cell import Cell

FORMAT, VERSION = "hcm-bench cell", 1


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
        body = asdict(cell)
        del body["label"]
        write_json(self.path(cell.key), seal(FORMAT, VERSION, body))

    def read(self, key: str) -> Cell:
        path = self.path(key)
        return Cell(**unseal(FORMAT, VERSION, read_json(path), path))

    def contents(self) -> Contents:
        """The newest cell of each slot, preferring one whose data files are still the same."""
        contents, slots = Contents(), defaultdict(list)
        for path in sorted(self.root.glob("cells/*.json")):
            try:
                cell = self.read(path.stem)
            except InputError as error:
                contents.notes.append(f"Left out, until its run is repeated: {error}.")
                continue
            contents.keys.add(cell.key)
            slots[cell.slot].append(cell)
        hashes: dict[str, str | None] = {}

        def edited(cell: Cell) -> list[str]:
            for name in cell.inputs.keys() - hashes.keys():
                hashes[name] = _sha256(Path(name))
            return [name for name, then in cell.inputs.items() if hashes[name] not in (None, then)]

        stale: dict[str, set[str]] = defaultdict(set)
        for rivals in slots.values():
            cell = max(rivals, key=lambda c: (not edited(c), c.protocol, c.provenance["finished"]))
            contents.cells.append(cell)
            for name in edited(cell):
                stale[name].add(cell.model)
        for name, models in stale.items():
            contents.notes.append(
                f"Stale: {name} has changed since {', '.join(sorted(models))} ran on it. "
                "Run train.py again."
            )
        if replaced := len(contents.keys) - len(contents.cells):
            contents.notes.append(
                f"{replaced} stale cells are left out: the data or the protocol have changed."
            )
        return contents


def _sha256(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:  # the results were moved to another machine
        return None
