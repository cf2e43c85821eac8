"""Reading users' sequences, from any of the formats: `hcm.read` and `data=file`."""

import os
from collections import Counter
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from hcm.core.errors import InputError, did_you_mean
from hcm.core.storage import StrPath
from hcm.data.files.cells import MISSING, as_list, spellings
from hcm.data.files.doubts import doubt, gathering_doubts
from hcm.data.files.events import Events
from hcm.data.files.formats.choose import read_events
from hcm.data.files.options import Options
from hcm.data.files.reading import Reading
from hcm.data.files.text import EmptyFileError, find_files, fingerprints


def read(path: StrPath, **options: Any) -> Reading:
    """The sequences in a file, or in the files of a glob. The options are those of `data=file`."""
    known = [field.name for field in fields(Options)]
    if unknown := [name for name in options if name not in known]:
        raise InputError(
            f"hcm.read has no option {unknown[0]!r}: {did_you_mean(unknown[0], known)}"
        )
    return SequenceReader(**options).read(path)


class SequenceReader(Options):
    """Reads each file as `Events`, and then cuts and shortens them as the options say."""

    def read(self, pattern: StrPath) -> Reading:
        files, reading = find_files(pattern), Reading()
        reading.inputs = fingerprints(files)
        with gathering_doubts() as doubts:
            found = {path: self._events(path, alone=len(files) == 1) for path in files}
            self._fill(reading, found, pattern)
        reading.warnings = doubts
        if not reading:
            what = "holds only missing values" if reading.missing else "is empty"
            if reading.notes:
                what = f"has no symbols left: {reading.notes[0]}"
            raise InputError(f"{pattern} {what}")
        return _without_repeats(reading) if self.unique else reading

    def _events(self, path: Path, *, alone: bool) -> list[Events]:
        try:
            return [events for events in read_events(path, self) if len(events.codes)]
        except EmptyFileError:
            if alone:
                raise
            return []

    def _fill(self, reading: Reading, found: dict[Path, list[Events]], pattern: StrPath) -> None:
        everything = [events for sheets in found.values() for events in sheets]
        if len(units := {events.time_unit for events in everything}) > 1:
            raise InputError(f"{pattern} mixes files in seconds and in frames: read them apart")
        reading.time_unit = units.pop() if units else "frames"
        if everything and all(events.word is not None for events in everything):
            reading.words = []
        labels, dropped = self._labels(everything, pattern), Counter[str]()
        folder = os.path.commonpath([path.absolute().parent for path in found])
        for path, sheets in found.items():
            before = len(reading)
            for events in sheets:
                events, missing = events.renamed([labels[s] for s in events.symbols]).split_at(None)
                reading.missing += missing
                events = self._shaped(events, path, dropped)
                name = path.absolute().relative_to(folder).as_posix()
                _add(reading, events, path, name, len(found) == 1)
            if len(reading) == before:
                reading.empty_files.append(path.name)
        reading.notes += [f"{count:,} {what}" for what, count in dropped.items() if count]

    def _labels(self, everything: list[Events], pattern: StrPath) -> dict[Any, Any]:
        """What each symbol as written stands for, the same in all files. None is missing."""
        written = {symbol for events in everything for symbol in events.symbols}
        missing = {symbol for symbol in written if symbol is None or str(symbol) in self.missing}
        spelt = spellings([symbol for symbol in written - missing if isinstance(symbol, str)])
        missing |= {text for text, label in spelt.items() if label in self.missing}  # as -1.0 is -1
        own = [text for text in self.missing if text not in MISSING]
        if own and not set(own) & {str(spelt.get(symbol, symbol)) for symbol in missing}:
            doubt(pattern, f"no value is {' or '.join(map(repr, own))}, which data.missing names")
        return {
            symbol: None if symbol in missing else spelt.get(symbol, symbol) for symbol in written
        }

    def _shaped(self, events: Events, path: Path, dropped: Counter[str]) -> Events:
        """Cut at separators and pauses; then drop short runs, collapse, and take differences."""
        separators = set() if events.separated else set(map(str, as_list(self.separator)))
        if separators and separators.isdisjoint(map(str, events.symbols)):
            doubt(path, f"no label is {self.separator}, which data.separator names")
        for symbol in [symbol for symbol in events.symbols if str(symbol) in separators]:
            events, _ = events.split_at(symbol)
        if self.gap is not None and events.timed:
            events = events.split_at_pauses(self.gap)
        elif self.gap is not None:
            doubt(path, "data.gap was not used, as there are no times; data.time names a table's")
        if self.min_run > 1:
            count, events = len(events.codes), events.without_short_runs(self.min_run)
            what = f"symbols left out in runs shorter than data.min_run={self.min_run}"
            dropped[what] += count - len(events.codes)
        if self.collapse:
            events = events.collapsed()
        if self.intervals:
            count, events = events.first.sum(), events.differences(path)
            dropped["sequences too short for an interval"] += int(count - events.first.sum())
        return events


def _without_repeats(reading: Reading) -> Reading:
    first: dict[tuple[Any, ...], int] = {}
    for i, sequence in enumerate(reading):
        first.setdefault(tuple(sequence), i)
    if repeated := len(reading) - len(first):
        reading.notes.append(f"{repeated:,} repeated sequences left out")
    return reading.select(first.values())


def _add(reading: Reading, events: Events, path: Path, file_name: str, alone: bool) -> None:
    """Append the sequences, each named by its file, its group and its number in the group."""
    symbols = np.array(events.symbols, dtype=object).take(events.codes)
    begins = np.flatnonzero(events.first)
    spans = [slice(*span) for span in pairwise([*begins.tolist(), len(symbols)])]
    groups = [events.groups[group] for group in events.group[begins].tolist()]
    counts = Counter[str]()
    for group in groups:
        counts[group] += 1
        reading.names.append(f"{file_name} {group}".rstrip() + f" #{counts[group]}")
    reading.extend(symbols[span].tolist() for span in spans)
    reading.sources += [str(path)] * len(spans)
    reading.groups += groups
    reading.recordings += [f"{file_name} {group}".rstrip() for group in groups]
    if events.subjects is not None:
        reading.subjects += [events.subjects[group] for group in events.group[begins].tolist()]
    else:
        reading.subjects += [group if alone and group else file_name for group in groups]
    reading.timed |= events.timed
    reading.starts += [events.starts[span] for span in spans]
    reading.ends += [events.ends[span] for span in spans]
    reading.kinds.add(events.kind)
    if reading.words is not None and events.word is not None:
        for span in spans:
            words = np.split(symbols[span], np.flatnonzero(np.diff(events.word[span])) + 1)
            reading.words.append([word.tolist() for word in words])
