"""Reading users' sequences, from any of the formats: `hcm.read` and `data=file`."""

import os
from collections import Counter
from dataclasses import fields
from itertools import count
from typing import Any

import numpy as np

from hcm.core.errors import InputError, as_list, did_you_mean
from hcm.data.files.cells import ERRORS, MISSING, is_number, spellings
from hcm.data.files.events import Events
from hcm.data.files.formats import Format, format_of
from hcm.data.files.options import Options
from hcm.data.files.reading import Reading
from hcm.data.files.remarks import gathering_remarks, warn
from hcm.data.files.text import EmptyFileError, File, open_files


def read(path: Any, **options: Any) -> Reading:
    """The sequences in a file, in the files of a glob, or in a pandas DataFrame.

    The options are those of `data=file`.
    """
    known = [field.name for field in fields(Options)]
    if unknown := [name for name in options if name not in known]:
        raise InputError(
            f"hcm.read has no option {unknown[0]!r}: {did_you_mean(unknown[0], known)}"
        )
    return SequenceReader(**options).read(path)


class SequenceReader(Options):
    """Reads each file as `Events`, and then cuts and shortens them as the options say."""

    def read(self, source: Any) -> Reading:
        files, reading = open_files(source, self.encoding), Reading()
        name = source if files[0].frame is None else files[0]
        with gathering_remarks() as remarks:
            self._fill(reading, self._events(files), name)
        if not reading:
            what = "holds only missing values" if reading.missing else "is empty"
            if reading.notes:
                what = f"has no symbols left: {reading.notes[0]}"
            raise InputError(f"{name} {what}")
        reading.notes += remarks.notes
        reading.warnings = remarks.warnings
        return _without_repeats(reading) if self.unique else reading

    def _events(self, files: list[File]) -> dict[File, list[Events]]:
        """Those of each file: of its sheets, tiers or data sets, if it has several."""
        found: dict[File, list[Events]] = {file: [] for file in files}
        empty: list[EmptyFileError] = []

        def read(file: File, format: Format, options: Options) -> None:
            for name in format.unused(self):
                warn(
                    file,
                    f"data.{name} was not used: it does not apply to data.format={format.name}",
                )
            try:
                found[file] = [events for events in format.read(file, options) if len(events.codes)]
            except EmptyFileError as error:
                empty.append(error)
            file.forget()

        waiting: dict[str, tuple[Format, list[File]]] = {}
        for file in files:
            if file.frame is None and (not file.content or file.content.isspace()):
                continue
            if (format := format_of(file, self)).settle is None:
                read(file, format, self)
            else:
                waiting.setdefault(format.name, (format, []))[1].append(file)
        for format, alike in waiting.values():
            assert format.settle is not None
            options = format.settle(alike, self)
            for file in alike:
                read(file, format, options)
        if empty and not any(found.values()):
            raise empty[0]
        self.row_filter.report_unmatched(files[0], self.missing_in_fields)
        return found

    def _fill(self, reading: Reading, found: dict[File, list[Events]], source: object) -> None:
        everything = [events for sheets in found.values() for events in sheets]
        if self.fps is not None and all(events.time_unit == "seconds" for events in everything):
            warn(source, "data.fps was not used, as the times are in seconds already")
        units = {"seconds"} if self.fps else {events.time_unit for events in everything}
        if len(units) > 1:
            raise InputError(
                f"{source} mixes files in seconds and in frames: set data.fps, or read them apart"
            )
        reading.time_unit = units.pop() if units else "frames"
        if everything and all(events.word is not None for events in everything):
            reading.words = []
        labels, dropped = self._labels(everything, source), Counter[str]()
        folder = os.path.commonpath([file.path.absolute().parent for file in found])
        for file, sheets in found.items():
            before, name = len(reading), file.path.absolute().relative_to(folder).as_posix()
            for events in sheets:
                events, missing = events.renamed([labels[s] for s in events.symbols]).split_at(None)
                reading.missing += missing
                events = self._shaped(events, file, dropped)
                _add(reading, events, file, name, alone=len(found) == 1)
            if len(reading) == before:
                reading.empty_files.append(file.path.name)
        reading.notes += [f"{n:,} {what}" for what, n in dropped.items() if n]

    def _labels(self, everything: list[Events], source: object) -> dict[Any, Any]:
        """What each symbol as written stands for, the same in all files. None is missing."""
        written = {symbol for events in everything for symbol in events.symbols}
        codes = self.missing_in_fields
        if self.missing is None and not any(events.in_fields for events in everything):
            others = [str(s) for s in written if s is not None and str(s) not in codes]
            among_numbers = bool(others) and all(map(is_number, others))
            codes = codes if among_numbers else {""}  # "nan" is a syllable
        missing = {symbol for symbol in written if symbol is None or str(symbol) in codes}
        spelt = spellings([symbol for symbol in written - missing if isinstance(symbol, str)])
        missing |= {text for text, label in spelt.items() if label in codes}  # as -1.0 is -1
        own = sorted(codes.difference(MISSING, ERRORS))
        if own and not set(own) & {str(spelt.get(symbol, symbol)) for symbol in missing}:
            warn(source, f"no value is {' or '.join(map(repr, own))}, which data.missing names")
        return {
            symbol: None if symbol in missing else spelt.get(symbol, symbol) for symbol in written
        }

    def _shaped(self, events: Events, file: File, dropped: Counter[str]) -> Events:
        """Cut at separators and pauses; then drop short runs, collapse, and take differences."""
        separators = set() if events.separated else set(map(str, as_list(self.separator)))
        if separators and separators.isdisjoint(map(str, events.symbols)):
            warn(file, f"no label is {self.separator}, which data.separator names")
        for symbol in [symbol for symbol in events.symbols if str(symbol) in separators]:
            events, _ = events.split_at(symbol)
        if self.fps is not None and events.time_unit == "frames":
            events = events.at_rate(self.fps)
        if self.gap is not None and events.timed:
            events = events.split_at_pauses(self.gap)
        elif self.gap is not None:
            warn(file, "data.gap was not used, as there are no times; data.time names a table's")
        if self.min_run > 1:
            before, events = len(events.codes), events.without_short_runs(self.min_run)
            what = f"symbols left out in runs shorter than data.min_run={self.min_run}"
            dropped[what] += before - len(events.codes)
        if self.collapse:
            events = events.collapsed()
        if self.intervals:
            before, events = events.first.sum(), events.differences(file)
            dropped["sequences too short for an interval"] += int(before - events.first.sum())
        return events


def _without_repeats(reading: Reading) -> Reading:
    first: dict[tuple[Any, ...], int] = {}
    for i, sequence in enumerate(reading):
        first.setdefault(tuple(sequence), i)
    if repeated := len(reading) - len(first):
        reading.notes.append(f"{repeated:,} repeated sequences left out")
    return reading.select(first.values())


def _add(reading: Reading, events: Events, file: File, file_name: str, *, alone: bool) -> None:
    """Append the sequences, each named by its file, its group and its number in the group."""
    symbols, codes = np.array(events.symbols, dtype=object), events.codes
    begins = np.flatnonzero(events.first)
    spans = list(map(slice, begins.tolist(), [*begins[1:].tolist(), len(codes)]))
    groups = [events.groups[group] for group in events.group[begins].tolist()]
    recordings = {group: f"{file_name} {group}".rstrip() for group in events.groups}
    numbers = {group: count(1) for group in events.groups}
    reading.names += [f"{recordings[group]} #{next(numbers[group])}" for group in groups]
    reading += [symbols[codes[span]].tolist() for span in spans]
    reading.sources += [str(file) if file.frame is None else ""] * len(spans)
    reading.groups += groups
    reading.recordings += [recordings[group] for group in groups]
    if events.subjects is not None:
        reading.subjects += [events.subjects[group] for group in events.group[begins].tolist()]
    else:
        reading.subjects += [group if alone and group else file_name for group in groups]
    reading.timed |= events.timed
    reading.starts += map(events.starts.__getitem__, spans)
    reading.ends += map(events.ends.__getitem__, spans)
    reading.kinds.add(events.kind)
    if reading.words is not None and events.word is not None:
        for span in spans:
            words = np.split(symbols[codes[span]], np.flatnonzero(np.diff(events.word[span])) + 1)
            reading.words.append([word.tolist() for word in words])
