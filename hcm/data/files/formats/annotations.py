"""Labelled stretches of time: from Audacity, Praat and evsonganaly, and as ELAN exports them."""

import io
import re
from collections.abc import Iterator
from math import isclose, prod

import numpy as np

from hcm.core.errors import InputError
from hcm.data.files.cells import is_number, place_of
from hcm.data.files.events import Annotation, Events
from hcm.data.files.formats import register
from hcm.data.files.options import Options
from hcm.data.files.text import File, check_bytes
from hcm.data.files.times import clock_seconds

Tier = tuple[str, list[Annotation]]  # with its name

_TIME = r" *(-?\d+(?:[.,]\d*)?(?:[eE][+-]?\d+)?) *"
_AUDACITY = re.compile(rf"{_TIME}\t{_TIME}(?:\t([^\t]*))?\s*")
# Praat reads a file as its quoted texts and free-standing numbers, and all else as comment.
_PRAAT = re.compile(r'"((?:[^"]|"")*)"|(?<![^\s=])(-?\.?\d[\d.eE+-]*)(?!\S)|!.*')


def _audacity_lines(text: str) -> Iterator[tuple[int, re.Match[str] | None]]:
    """A line that starts with a backslash holds the frequencies of the label before it."""
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip() and not line.startswith("\\"):
            yield number, _AUDACITY.fullmatch(line)


def _labelled(match: re.Match[str]) -> Annotation:
    start, end = (float(time.replace(",", ".")) for time in match.group(1, 2))
    return start, end, (match[3] or "").strip()


def _is_audacity(file: File) -> bool:
    """Whether lines hold two times and a label, and so are not three numbers of a sequence."""
    found = [match for _, match in _audacity_lines(file.start)]
    matches = list(filter(None, found))
    rows = list(map(_labelled, matches))
    fractions = any(not match[1].isdigit() or not match[2].isdigit() for match in matches)
    words = any(re.search(r"[^\d.,-]", label) for _, _, label in rows)
    ordered = all(begin <= end for begin, end, _ in rows)
    nearly_all = bool(found) and found[0] is not None and len(matches) >= 0.8 * len(found)
    return nearly_all and ordered and (fractions or words)


@register("audacity", options=["encoding"], looks_like=_is_audacity)
def read_audacity(file: File, options: Options) -> list[Events]:
    rows = []
    for line, match in _audacity_lines(file.text):
        if match is None:
            raise InputError(
                f"{file}, line {line}: expected a start, an end and a label, with tabs"
            )
        rows.append(_labelled(match))
    return [Events.in_seconds("Audacity labels", rows)]


def _tiers(text: str) -> Iterator[Tier]:
    """In the long form or the short. (praatio would lose the sign of a negative time.)"""
    found = (match for match in _PRAAT.finditer(text) if match.lastindex)
    values = iter([match[2] or match[1].replace('""', '"') for match in found])

    def take(count: int) -> list[str]:
        taken = [next(values, None) for _ in range(count)]
        if None in taken:
            raise ValueError("it ends too soon")
        return list(map(str, taken))

    _, kind, _, _, tiers = take(5)
    if kind != "TextGrid":
        raise ValueError(f"it holds a {kind}")
    for _ in range(int(tiers)):
        kind, name, _, _, size = take(5)
        rows = [take(3 if kind == "IntervalTier" else 2) for _ in range(int(size))]
        yield name, [(float(row[0]), float(row[-2]), row[-1].strip()) for row in rows]
    if next(values, None) is not None:
        raise ValueError("it holds more than its sizes say")


@register(
    "textgrid",
    suffixes=[".textgrid"],
    options=["encoding", "tier"],
    looks_like=lambda file: file.start.lstrip().startswith('File type = "ooTextFile'),
)
def read_textgrid(file: File, options: Options) -> list[Events]:
    try:
        tiers = list(_tiers(file.text))
    except ValueError as error:
        raise InputError(f"{file} is not a readable TextGrid: {error}") from error
    names = [name for name, _ in tiers]
    if options.tier is None and len(tiers) != 1:
        raise InputError(
            f"{file} has {len(tiers)} tiers: choose one with data.tier= from "
            f"{', '.join(map(repr, names))}"
        )
    return tier_events(file, tiers, options)


def tier_events(file: File, tiers: list[Tier], options: Options) -> list[Events]:
    """A sequence for the tier that the options name, or else for each that has annotations."""
    if options.tier is not None:
        tiers = [tiers[place_of([name for name, _ in tiers], options.tier, str(file), "tier")]]
    tiers = [(name, rows) for name, rows in tiers if any(label for _, _, label in rows)]
    if len(tiers) == 1:
        return [Events.in_seconds(f"tier {tiers[0][0]!r}", tiers[0][1])]
    return [Events.in_seconds("tiers", rows, name) for name, rows in tiers]


def _elan_row(line: str) -> tuple[str, Annotation, str] | None:
    """The tier, the annotation, and the file that it is from if several were exported.

    A line has the tier, perhaps a participant, and then begin, end and duration, each in up to
    three notations. The duration may be left out.
    """
    tier, *cells = (cell.strip() for cell in line.split("\t"))
    seconds = [_elan_seconds(cell) for cell in cells]
    has_participant = bool(cells) and np.isnan(seconds[0])
    if has_participant:
        cells, seconds = cells[1:], seconds[1:]
    if not tier or is_number(tier):
        return None
    for step in (3, 2, 1):
        if len(cells) > 3 * step and not np.isnan(seconds[: 3 * step]).any():
            begin, end, duration = seconds[: 3 * step : step]
            if isclose(end - begin, duration, abs_tol=0.002):
                return tier, (begin, end, cells[3 * step]), "".join(cells[3 * step + 1 :][:1])
    if has_participant and len(cells) == 3 and seconds[0] <= seconds[1]:
        return tier, (seconds[0], seconds[1], cells[2]), ""
    return None


def _elan_seconds(cell: str) -> float:
    if is_number(cell):
        return (
            int(cell) / 1000
            if cell.isdecimal()
            else float(cell.replace(",", ".").replace("−", "-"))
        )
    return clock_seconds(cell)


def _elan_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without the lines that name the media files."""
    lines = enumerate(text.split("\n"), start=1)
    return (
        (number, line) for number, line in lines if line.strip() and line.lstrip('"')[:1] != "#"
    )


def _is_elan(file: File) -> bool:
    rows = [_elan_row(line) for _, line in _elan_lines(file.start)]
    return (
        bool(rows)
        and all(rows)
        and any(not is_number(row[1][2]) or "\t\t" in file.start for row in rows if row)
    )


@register("elan", options=["encoding", "tier"], looks_like=_is_elan)
def read_elan(file: File, options: Options) -> list[Events]:
    recordings: dict[str, dict[str, list[Annotation]]] = {}
    for number, line in _elan_lines(file.text):
        if (row := _elan_row(line)) is None:
            raise InputError(f"{file}, line {number}: expected a tier, times and an annotation")
        recordings.setdefault(row[2], {}).setdefault(row[0], []).append(row[1])
    found = []
    for name, tiers in recordings.items():
        for events in tier_events(file, list(tiers.items()), options):
            if len(recordings) > 1:
                events.groups, events.subjects = [f"{name} {events.groups[0]}".strip()], [name]
            found.append(events)
    return found


@register("notmat", suffixes=[".not.mat"], signature=b"MATLAB 5.0 MAT-file")
def read_notmat(file: File, options: Options) -> list[Events]:
    """Its labels are a string with a character per syllable, and its times are in ms."""
    from scipy.io import loadmat, whosmat

    content = io.BytesIO(file.content)
    try:
        check_bytes(
            f"{file}, unpacked,",
            sum(8 * prod(shape) for _, shape, _ in whosmat(content, chars_as_strings=False)),
        )
        found = loadmat(content, variable_names=["labels", "onsets", "offsets"])
        labels = found["labels"].ravel()
        labels = "".join(labels if labels.dtype.kind == "U" else map(chr, labels.astype(int)))
        starts, ends = (np.ravel(found[name]) / 1000 for name in ("onsets", "offsets"))
    except InputError:
        raise
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(
            f"{file} is not a .not.mat file with labels, onsets and offsets, saved as MATLAB 7 or "
            "earlier"
        ) from error
    if not len(labels) == len(starts) == len(ends):
        raise InputError(
            f"{file} has {len(labels)} labels for {len(starts)} onsets and {len(ends)} offsets"
        )
    return [Events.in_seconds(".not.mat labels", zip(starts, ends, labels, strict=True))]
