"""The record of results: one file per finished cell, named by a hash of what determines it."""

import logging
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

from hcm.core.errors import InputError, NewerFormatError
from hcm.core.storage import StrPath, read_json, seal, unseal, write_json
from hcm.results.cell import Cell
from hcm.results.freshness import Freshness
from hcm.results.identity import CommonTerms, canonical, key_for_any_seed, keys, same_work
from hcm.results.migration import migrate
from hcm.results.parts import Part, is_ours
from hcm.results.runs import last_asked

FORMAT, VERSION = "hcm-bench cell", 3
_NOT_STORED = ("key", "label", "stale")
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
        body = {name: value for name, value in vars(cell).items() if name not in _NOT_STORED}
        body["parts"] = {group: asdict(part) for group, part in cell.parts.items()}
        write_json(self.path(cell.key or keys(cell)[0]), seal(FORMAT, VERSION, body))

    def read(self, key: str) -> Cell:
        document = read_json(self.path(key))
        body = unseal(FORMAT, VERSION, document, self.path(key))
        body["key"] = key
        try:
            body["parts"] = {group: Part(**part) for group, part in body.get("parts", {}).items()}
            cell: Cell = Cell(**body)
            migrate(cell, document["version"])
        except (TypeError, KeyError) as error:
            raise InputError(f"{self.path(key)} is damaged: {error}") from error
        return cell

    def find(self, wanted: Cell) -> Cell | None:
        """The stored cell that is the same work. Sets `wanted.key` to its key, or to a free one."""
        for key in keys(wanted):
            wanted.key = key
            if (stored := self._intact(key)) is None:
                break
            if same_work(stored, wanted):
                return stored
        for stored in self._with_old_keys[_family(wanted)]:
            if stored.seed == wanted.seed and same_work(stored, wanted):
                wanted.key = stored.key
                return self._intact(stored.key)
        return None

    def at_other_seeds(self, wanted: Cell) -> list[Cell]:
        """The stored cells that differ from `wanted` in their seed alone, the newest first."""
        starts = {key_for_any_seed(wanted, defaults=each) for each in (False, True)}
        names = [path.stem for start in starts for path in self.root.glob(f"cells/{start}-*.json")]
        names += [cell.key for cell in self._with_old_keys[_family(wanted)]]
        stored = filter(None, map(self._intact, names))
        twins = [cell for cell in stored if cell.seed != wanted.seed and same_work(cell, wanted)]
        return sorted(twins, key=lambda cell: cell.provenance["finished"], reverse=True)

    def copy(self, stored: Cell, wanted: Cell) -> Cell:
        """Store `wanted` with the result of `stored`."""
        copied = replace(
            wanted, result=stored.result, provenance=stored.provenance, adaptation=stored.adaptation
        )
        with suppress(OSError):  # the numbers are right all the same
            self.write(copied)
        return copied

    def relocate(self, stored: Cell, wanted: Cell) -> Cell:
        """`stored`, with its files where `wanted` found them: they may have been moved."""
        then, now = ((cell.places, cell.inputs, cell.code or {}) for cell in (stored, wanted))
        is_in_place = then == now and stored.listed in (None, wanted.listed)
        return stored if is_in_place else self.copy(stored, wanted)

    def _intact(self, key: str) -> Cell | None:
        try:
            return self.read(key) if self.path(key).exists() else None
        except NewerFormatError:
            raise
        except InputError as error:
            log.debug("%s", error)
            return None

    @cached_property
    def _with_old_keys(self) -> dict[str, list[Cell]]:
        """Earlier formats made their keys in other ways, so their cells are found by reading."""
        found = defaultdict(list)
        for path in self.root.glob("cells/*.json"):
            if _has_old_key(path) and (
                cell := _without_result(path.resolve(), path.stat().st_mtime_ns)
            ):
                found[_family(cell)].append(cell)
        return found

    def contents(self) -> Contents:
        """Of each slot: the cell whose files are as they are now, or else the newest."""
        contents, cells = Contents(), []
        for path in sorted(self.root.glob("cells/*.json")):
            try:
                cells.append(self.read(path.stem))
            except InputError as error:
                advice = "repeated and it is deleted" if _has_old_key(path) else "repeated"
                contents.notes.append(f"Left out, until its run is {advice}: {error}.")
        contents.keys = {cell.key for cell in cells}
        terms, files, asked = CommonTerms(cells), Freshness(), last_asked(self.root)

        def recency(cell: Cell) -> tuple[str, str]:
            return asked.get(cell.key, ""), cell.provenance["finished"]

        def rank(cell: Cell) -> tuple[object, ...]:
            versions = cell.protocol, cell.version("model"), cell.version("data")
            return (
                cell.code is not None or not _has_users_class(cell),
                not cell.stale,
                versions,
                recency(cell),
            )

        slots = defaultdict(list)
        for cell in _on_the_latest_data(sorted(cells, key=recency), terms):
            cell.stale = bool(files.changes(cell))
            slots[terms.slot(cell)].append(cell)
        contents.cells = sorted(
            (max(rivals, key=rank) for rivals in slots.values()), key=lambda cell: cell.key
        )
        contents.notes += _stale(contents.cells, files) + _older(contents.cells, terms)
        if replaced := len(cells) - len(contents.cells):
            contents.notes.append(
                "Results that are left out, as they are from other data, other code or an older "
                f"version: {replaced}."
            )
        return contents


def _has_old_key(path: Path) -> bool:
    return "-" not in path.stem


@cache
def _without_result(path: Path, _modified: int) -> Cell | None:
    """Read once in a process, however many jobs it runs."""
    cell = Store(path.parents[1])._intact(path.stem)
    return cell and replace(cell, result={})


def _has_users_class(cell: Cell) -> bool:
    named = (v for k, v in cell.settings.items() if k.endswith(("._target_", ".architecture")))
    return not all(is_ours(str(name)) for name in named)


def _on_the_latest_data(cells: list[Cell], terms: CommonTerms) -> list[Cell]:
    """Leave out what a user's source gave before it changed. `cells` come oldest first."""

    def replicate(cell: Cell) -> str:
        source = {k: v for k, v in terms.settings(cell).items() if k.startswith("data.")}
        return canonical([cell.study, source, cell.axes, cell.seed])

    latest = {replicate(cell): cell.data for cell in cells if cell.data}
    return [cell for cell in cells if not latest or cell.data == latest.get(replicate(cell))]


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
    if unknown := {cell.model for cell in cells if cell.code is None and _has_users_class(cell)}:
        notes.append(
            f"Perhaps stale: an earlier release ran {', '.join(sorted(unknown))} without recording "
            "your code. Run train.py again."
        )
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"Stale: {len(notes) - _MOST_NOTES} more files differ."]
    return notes


def _older(cells: list[Cell], terms: CommonTerms) -> list[str]:
    counts = Counter(
        terms.name(cell, group)
        for cell in cells
        for group in ("model", "data")
        if terms.is_older(cell, group)
    )
    return [
        f"Results from an older version of {name}: {count}. Run train.py again to replace them."
        for name, count in sorted(counts.items())
    ]
