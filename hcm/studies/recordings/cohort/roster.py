"""Whose each recording is, by the user's table of subjects."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from hcm.analysis.subjects import some
from hcm.analysis.timeline import recording_names
from hcm.core.errors import InputError
from hcm.data.files.cells import labels
from hcm.data.files.reading import Reading
from hcm.data.files.tables import column, read_table

_NAMED = 100  # in a note


class Entry(NamedTuple):
    """A row of the table."""

    file: str
    subject: str
    group: str


@dataclass
class Roster:
    """The recordings that have a row. `subjects` and `groups` have a label for each sequence."""

    reading: Reading
    subjects: list[str]
    groups: list[str]  # "" if the table names none
    first_group: str
    notes: list[str]

    def of_subject(self, subject: str) -> "Roster":
        own = [i for i, each in enumerate(self.subjects) if each == subject]
        groups = [self.groups[i] for i in own]
        reading = _select(self.reading, own)
        return Roster(reading, [subject] * len(own), groups, self.first_group, self.notes)


def _select(reading: Reading, indices: Sequence[int]) -> Reading:
    part = copy.copy(reading)
    part[:], part.words = [reading[i] for i in indices], None
    for name in ("names", "sources", "groups", "starts", "ends"):
        setattr(part, name, [getattr(reading, name)[i] for i in indices])
    return part


def without_table(reading: Reading) -> Roster:
    return Roster(reading, recording_names(reading), [""] * len(reading), "", [])


def read_entries(
    path: Path, file: object, subject: object, group: object
) -> tuple[list[Entry], list[str]]:
    """The complete rows, and a note on the others. The other arguments name columns."""
    table = read_table(path, expect=[file, subject, group])
    if file is None:
        raise InputError(
            f"say which column of {path} names the recordings, with study.file= one of "
            f"{some(table.columns, _NAMED)}"
        )

    def cells(name: object) -> list[str | None]:
        return labels(column(table, name), f"{path}, column {name!r}")

    groups = [""] * len(table) if group is None else cells(group)
    rows = zip(cells(file), cells(file if subject is None else subject), groups, strict=True)
    entries, lacking = [], []
    for line, (name, who, condition) in zip(table.index, rows, strict=True):
        if name is None or who is None or condition is None:
            lacking.append(f"line {line} ({name or who})" if name or who else f"line {line}")
        else:
            entries.append(Entry(name, who, condition))
    return entries, _note("Rows left out, as they lack the file, subject or group", lacking)


def _note(what: str, names: Sequence[str]) -> list[str]:
    return [f"{what} ({len(names):,}): {some(names, _NAMED)}."] if names else []


def _aliases(source: str, group: str) -> Iterator[tuple[str, object]]:
    """What a row may call a recording, each with the one thing that it then names."""
    path = Path(source).absolute()
    for place, named in [(path, path), (path.with_suffix(""), path), (path.parent, path.parent)]:
        for first in range(len(place.parts)):
            alias = Path(*place.parts[first:]).as_posix()
            yield alias, named
            if group and named == path:
                yield f"{alias} {group}", named
    if group:
        yield group, group


def match(reading: Reading, entries: Sequence[Entry]) -> Roster:
    """A row names the end of a file's path, with or without its suffix, or its folder, or a group
    within files. Anything ambiguous is refused."""
    keys = list(zip(reading.sources, reading.groups, strict=True))
    names = dict(zip(keys, recording_names(reading), strict=True))
    called: dict[str, dict[object, list[tuple[str, str]]]] = defaultdict(lambda: defaultdict(list))
    for key in names:
        for alias, named in _aliases(*key):
            called[alias][named].append(key)
    owner: dict[tuple[str, str], Entry] = {}
    unused = []
    for entry in entries:
        found = called.get(entry.file) or called.get(PureWindowsPath(entry.file).as_posix(), {})
        meant = list(dict.fromkeys(key for each in found.values() for key in each))
        if any(set(each) != set(meant) for each in found.values()):
            raise InputError(
                f"the table's {entry.file!r} could mean {some(names[key] for key in meant)}: "
                "give more of its path"
            )
        if not meant:
            unused.append(entry.file)
        for key in meant:
            other = owner.setdefault(key, entry)
            if (other.subject, other.group) != (entry.subject, entry.group):
                raise InputError(
                    f"the table has two rows for {names[key]}, which disagree: "
                    f"{some(filter(None, other))} and {some(filter(None, entry))}"
                )
    if not owner:
        raise InputError(
            f"no row of the table names a recording: it has {some(unused, 3) or 'no full row'}, "
            f"and the recordings are {some(names.values(), 3)}"
        )
    kept = [i for i, key in enumerate(keys) if key in owner]
    subjects = [owner[keys[i]].subject for i in kept]
    groups = [owner[keys[i]].group for i in kept]
    unlisted = [name for key, name in names.items() if key not in owner]
    notes = [
        *_note("Recordings left out, as they have no row in the table", unlisted),
        *_note("Rows without a recording", unused),
    ]
    first = next(entry.group for entry in entries if entry.group in groups)
    return Roster(_select(reading, kept), subjects, groups, first, notes)
