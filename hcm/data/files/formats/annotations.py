"""Labelled stretches of sound: Audacity's labels, Praat's TextGrids and evsonganaly's .not.mat."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hcm.core.errors import InputError
from hcm.data.files.columns import place_of
from hcm.data.files.events import Events
from hcm.data.files.options import Options
from hcm.data.files.text import read_bytes

Labelled = list[tuple[float, float, str]]  # start, end and label

_TIME = r" *(-?\d+(?:[.,]\d*)?(?:[eE][+-]?\d+)?) *"
_AUDACITY = re.compile(rf"{_TIME}\t{_TIME}(?:\t([^\t]*))?\s*")
# Praat reads a file as its quoted texts and free-standing numbers, and all else as comment.
_PRAAT = re.compile(r'"((?:[^"]|"")*)"|(?<![^\s=])(-?\.?\d[\d.eE+-]*)(?!\S)|!.*')


def _audacity_lines(text: str) -> Iterator[tuple[int, re.Match[str] | None]]:
    """A line that starts with a backslash holds the frequencies of the label before it."""
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip() and not line.startswith("\\"):
            yield number, _AUDACITY.fullmatch(line)


def _labelled(match: re.Match[str]) -> tuple[float, float, str]:
    start, end = (float(time.replace(",", ".")) for time in match.group(1, 2))
    return start, end, (match[3] or "").strip()


def is_audacity(start: str) -> bool:
    """Whether lines hold two times and a label, and so are not three numbers of a sequence."""
    found = [match for _, match in _audacity_lines(start.rpartition("\n")[0] or start)]
    matches = list(filter(None, found))
    rows = list(map(_labelled, matches))
    fractions = any(not match[1].isdigit() or not match[2].isdigit() for match in matches)
    words = any(re.search(r"[^\d.,-]", label) for _, _, label in rows)
    ordered = all(begin <= end for begin, end, _ in rows)
    nearly_all = bool(found) and found[0] is not None and len(matches) >= 0.8 * len(found)
    return nearly_all and ordered and (fractions or words)


def read_audacity(path: Path, text: str, options: Options) -> Events:
    rows = []
    for line, match in _audacity_lines(text):
        if match is None:
            raise InputError(
                f"{path}, line {line}: expected a start, an end and a label, with tabs"
            )
        rows.append(_labelled(match))
    return Events.in_seconds("Audacity labels", rows)


def _tiers(text: str) -> Iterator[tuple[str, Labelled]]:
    """The name and the labels of each tier, in the long form or the short."""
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


def read_textgrid(path: Path, text: str, options: Options) -> Events:
    try:
        tiers = list(_tiers(text))
    except ValueError as error:
        raise InputError(f"{path} is not a readable TextGrid: {error}") from error
    names = [name for name, _ in tiers]
    if options.tier is None and len(tiers) != 1:
        raise InputError(
            f"{path} has {len(tiers)} tiers: choose one with data.tier= from "
            f"{', '.join(map(repr, names))}"
        )
    place = 0 if options.tier is None else place_of(names, options.tier, str(path), "tier")
    name, rows = tiers[place]
    return Events.in_seconds(f"tier {name!r}", rows)


def read_notmat(path: Path) -> Events:
    """Its labels are a string with a character per syllable, and its times are in ms."""
    from scipy.io import loadmat

    content = io.BytesIO(read_bytes(path))
    try:
        found = loadmat(content, variable_names=["labels", "onsets", "offsets"])
        labels = found["labels"].ravel()
        labels = "".join(labels if labels.dtype.kind == "U" else map(chr, labels.astype(int)))
        starts, ends = (np.ravel(found[name]) / 1000 for name in ("onsets", "offsets"))
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(
            f"{path} is not a .not.mat file with labels, onsets and offsets, saved as MATLAB 7 or "
            "earlier"
        ) from error
    if not len(labels) == len(starts) == len(ends):
        raise InputError(
            f"{path} has {len(labels)} labels for {len(starts)} onsets and {len(ends)} offsets"
        )
    return Events.in_seconds(".not.mat labels", zip(starts, ends, labels, strict=True))
