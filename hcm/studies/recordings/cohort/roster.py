"""Whose each recording is, by the user's table of subjects."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from os.path import commonpath
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, TypeVar

import pandas as pd

from hcm.analysis.timeline import some
from hcm.core.errors import InputError
from hcm.data.files.cells import describe, labels, numbers
from hcm.data.files.reading import Reading
from hcm.data.files.tables import column, read_table

_NAMED = 100  # in a note
_MISMATCH = 0.25  # the share of recordings that may lack a row while as many rows lack one

Key = TypeVar("Key")


class Entry(NamedTuple):
    """A row of the table."""

    file: str
    subject: str
    levels: tuple[str, ...] = ()  # of each factor
    covariates: tuple[str | float, ...] = ()

    def __str__(self) -> str:
        return some([self.file, self.subject, *self.levels, *self.covariates])


@dataclass
class Roster:
    """The recordings that have a row, in the table's order, and for each sequence that row."""

    reading: Reading
    entries: list[Entry]
    notes: list[str] = field(default_factory=list)
    left_out: int = 0  # recordings

    @property
    def subjects(self) -> list[str]:
        return [entry.subject for entry in self.entries]

    @property
    def groups(self) -> list[str]:
        """The levels of the factors, as "post, lesion"; "" if the table names none."""
        return [", ".join(entry.levels) for entry in self.entries]

    def of_subject(self, subject: str) -> "Roster":
        own = [i for i, entry in enumerate(self.entries) if entry.subject == subject]
        entries = [self.entries[i] for i in own]
        return Roster(self.reading.select(own), entries, self.notes, self.left_out)


def without_table(reading: Reading) -> Roster:
    return Roster(reading, [Entry(name, name) for name in reading.recordings])


def read_entries(
    path: Path,
    file: object,
    subject: object,
    factors: Sequence[object],
    covariates: Sequence[object] = (),
) -> tuple[list[Entry], list[str]]:
    """The complete rows, and a note on the others. The other arguments name columns."""
    table = read_table(path, expect=[file, subject, *factors, *covariates])
    if file is None:
        raise InputError(
            f"say which column of {path} names the recordings, with study.file= one of "
            f"{some(table.columns, _NAMED)}"
        )
    names = [file, file if subject is None else subject, *factors]
    columns: list[Sequence] = [_labels(column(table, name)) for name in names]
    columns += [_covariate(column(table, name), columns[1]) for name in covariates]
    entries, lacking = [], []
    for line, name, who, *others in zip(table.index, *columns, strict=True):
        if None in (name, who, *others):
            lacking.append(f"line {line} ({name or who})" if name or who else f"line {line}")
        else:
            levels, values = others[: len(factors)], others[len(factors) :]
            entries.append(Entry(name, who, tuple(levels), tuple(values)))
    needed = (
        "the file, subject, group or a covariate" if covariates else "the file, subject or group"
    )
    return entries, _note(f"Rows left out, as they lack {needed}", lacking)


def _labels(cells: pd.Series) -> list[str | None]:
    return labels(cells, describe(cells))


def _covariate(cells: pd.Series, subjects: Sequence[str | None]) -> Sequence[str | float | None]:
    """Numbers, for a slope; or labels, which include whole numbers that subjects share, as batches
    1 to 4 are no scale."""
    with suppress(InputError):
        values = pd.Series(numbers(cells))
        if (values.dropna() % 1).any() or 2 * values.nunique() > len(set(subjects)):
            return [None if pd.isna(value) else value for value in values.tolist()]
    return _labels(cells)


def _note(what: str, names: Sequence[str]) -> list[str]:
    return [f"{what} ({len(names):,}): {some(names, _NAMED)}."] if names else []


def _loosely(name: str) -> str:
    """Without what spreadsheets and typists lose: the zeros that lead a number, and the case."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", name).casefold()


def _aliases(source: str, group: str, root: Path) -> Iterator[tuple[str, object]]:
    """What a row may call a recording, each with the one thing that it then names.

    `root` is the folder that holds all recordings, so neither it nor those above tell them apart.
    """
    path = Path(source).absolute()
    folders = [path.parent, *(each for each in path.parents[1:] if root in each.parents)]
    for place, named in [(path, path), (path.with_suffix(""), path), *((f, f) for f in folders)]:
        for first in range(len(place.parts)):
            alias = Path(*place.parts[first:]).as_posix()
            yield alias, named
            if group and named == path:
                yield f"{alias} {group}", named
    if group:
        yield group, group


def _owners(
    aliases: Mapping[Key, Sequence[tuple[str, object]]],
    names: Mapping[Key, str],
    entries: Sequence[Entry],
) -> tuple[dict[Key, Entry], list[Entry]]:
    """The row of each recording that has one, and the rows that name none.

    A row that names no recording exactly may name one `_loosely`, if no other row has taken it.
    """
    owner: dict[Key, Entry] = {}
    for spelt in (str, _loosely):
        called: dict[str, dict[object, list[Key]]] = defaultdict(lambda: defaultdict(list))
        for key in (key for key in aliases if key not in owner):
            for alias, named in aliases[key]:
                called[spelt(alias)][named].append(key)
        unused = []
        for entry in entries:
            as_posix = PureWindowsPath(entry.file).as_posix()
            found = called.get(spelt(entry.file)) or called.get(spelt(as_posix), {})
            meant = list(dict.fromkeys(key for each in found.values() for key in each))
            if any(set(each) != set(meant) for each in found.values()):
                raise InputError(
                    f"the table's {entry.file!r} could mean {some(names[key] for key in meant)}: "
                    "give more of its path, spelled exactly"
                )
            if not meant:
                unused.append(entry)
            for key in meant:
                if (other := owner.setdefault(key, entry))[1:] != entry[1:]:
                    raise InputError(
                        f"the table has two rows for {names[key]}, which disagree: "
                        f"{other} and {entry}"
                    )
        entries = unused
    return owner, list(entries)


def _check_left_over(matched: int, unlisted: Sequence[str], unused: Sequence[str]) -> None:
    """Rows and recordings that are both left over in numbers are spelled differently."""
    if not matched:
        raise InputError(
            f"no row of the table names a recording: it has {some(unused, 3) or 'no full row'}, "
            f"and the recordings are {some(unlisted, 3)}"
        )
    if min(len(unlisted), len(unused)) > max(1, _MISMATCH * (matched + len(unlisted))):
        raise InputError(
            f"{len(unlisted):,} recordings have no row in the table ({some(unlisted, 3)}), and "
            f"{len(unused):,} rows name no recording ({some(unused, 3)}): spell them alike, or "
            "remove those rows"
        )


def match(reading: Reading, entries: Sequence[Entry]) -> Roster:
    """A row names the end of a file's path, with or without its suffix, or a folder that it lies
    in, or a group within files. Anything ambiguous is refused."""
    keys = list(zip(reading.sources, reading.groups, strict=True))
    names = dict(zip(keys, reading.recordings, strict=True))
    root = Path(commonpath([Path(source).absolute().parent for source in set(reading.sources)]))
    owner, left = _owners({key: list(_aliases(*key, root)) for key in names}, names, entries)
    unlisted = [name for key, name in names.items() if key not in owner]
    unused = [entry.file for entry in left]
    _check_left_over(len(owner), unlisted, unused)
    notes = [
        *_note("Recordings left out, as they have no row in the table", unlisted),
        *_note("Rows without a recording", unused),
    ]
    line = {entry: number for number, entry in enumerate(entries)}
    kept = [i for i, key in enumerate(keys) if key in owner]
    kept.sort(key=lambda i: line[owner[keys[i]]])
    return Roster(reading.select(kept), [owner[keys[i]] for i in kept], notes, len(unlisted))


def groups_by_name(
    path: Path, subject: object, group: object, names: Sequence[str]
) -> dict[str, str]:
    """The group of each of the subjects `names` that has a row in the table."""
    entries = read_entries(path, subject, subject, [group])[0]
    owner, left = _owners({n: [(n, n)] for n in names}, {n: n for n in names}, entries)
    _check_left_over(len(owner), [n for n in names if n not in owner], [e.file for e in left])
    return {name: entry.levels[0] for name, entry in owner.items()}
