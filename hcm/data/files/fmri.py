"""What `data=fmri` names: region time series of many people, with their ages, motion and events."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hcm.core.errors import InputError, check_flag, check_float
from hcm.data.files.cells import labels, numbers
from hcm.data.files.channels import open_array, read_channels
from hcm.data.files.grids import GridReader
from hcm.data.files.images import visible_files
from hcm.data.files.remarks import gathering_remarks, warn
from hcm.data.files.tables import column, read_table
from hcm.data.files.text import TABLE_SUFFIXES, File, find_files, fingerprints
from hcm.grid.frames import as_numbers

SERIES = "timeseries.npy"
COMPANIONS = {
    "participants": "participants.tsv",
    "motion": "motion.tsv",
    "regions": "regions.tsv",
    "events": "events.tsv",
    "scenes": "scenes.csv",
}
log = logging.getLogger(__name__)


@dataclass
class Series:
    """One person's volumes × regions. A region that the scan did not cover is NaN throughout."""

    person: str
    values: np.ndarray
    regions: list[str] | None  # of a table

    def aligned(self, first: "Series") -> np.ndarray:
        """The values, with the regions in the order of the first person's."""
        count = first.values.shape[-1] if first.values.ndim else 0
        if self.values.ndim != 2 or self.values.shape[1] != count:
            raise InputError(f"expected volumes × {count} regions, not {self.values.shape}")
        if not (self.regions and first.regions) or self.regions == first.regions:
            return self.values
        if lacking := [name for name in first.regions if name not in self.regions]:
            raise InputError(f"it lacks the region {lacking[0]!r}")
        return self.values[:, [self.regions.index(name) for name in first.regions]]


def bare(participant: str) -> str:
    """sub-01, 01 and 1 are one person."""
    return re.sub(r"^(sub[-_]?)?0*(?=.)", "", participant.casefold())


def _owner(name: str, source: object, ids: list[str] | None) -> str:
    """The participant whose label is in the name of a file or sheet."""
    tagged = re.search(r"sub-[^\W_]+", name, re.IGNORECASE)
    label = tagged[0] if tagged else name
    if ids is None:
        return label
    matches = [person for person in ids if bare(person) == bare(label)] or [
        person for person in ids if re.search(rf"(?<![^\W_]){re.escape(person)}(?![^\W_])", label)
    ]
    if len(matches) != 1:
        raise InputError(
            f"the name of {source} must hold exactly one participant_id of the participants "
            f"table, such as {ids[0]}"
        )
    return matches[0]


def _unstacked(file: Path, stack: np.ndarray, ids: list[str] | None) -> list[Series]:
    if ids is not None and len(ids) != len(stack):
        raise InputError(
            f"{file} has the shape {stack.shape}, taken for participants × volumes × regions, but "
            f"the participants table has {len(ids)} rows"
        )
    people = ids or [str(i + 1) for i in range(len(stack))]
    return [Series(person, values, None) for person, values in zip(people, stack, strict=True)]


def read_series(files: list[Path], ids: list[str] | None, reader: GridReader) -> list[Series]:
    """`ids` are those of the participants table, if there is one."""
    found = []
    for file in files:
        if file.suffix.lower() == ".npy":
            reader.report_unused(file)
            if (array := open_array(file)).ndim == 3 and len(files) == 1:
                return _unstacked(file, array, ids)
            found.append(Series(_owner(file.stem, file, ids), array, None))
            continue
        for table in (tables := reader.tables(File(file, reader.table_reader.encoding))):
            person = _owner(table.sheet.name if len(tables) > 1 else file.stem, table.source, ids)
            found.append(Series(person, *read_channels(table, reader.columns, may_be_empty=True)))
    return found


def _optional(table: pd.DataFrame | None, name: str) -> pd.Series | None:
    try:
        return None if table is None else column(table, name)
    except InputError:
        return None


@contextmanager
def _naming(person: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"the series of {person}: {error}") from error


def _default_folder(download: bool) -> Path:
    if download:
        from hcm.data.catalogue.development import downloaded_folder

        return downloaded_folder()
    folder = Path(os.environ.get("HCM_DATA", "")).expanduser() / "fmri"
    if not (os.environ.get("HCM_DATA") and (folder / SERIES).exists()):
        raise InputError(
            f"there is no fmri/{SERIES} in HCM_DATA: name your own series with data.path=, or add "
            "data.download=true to get the paper's data through nilearn"
        )
    return folder


class FmriData:
    """The options are the keys of conf/data/fmri.yaml."""

    paths = ("path", *COMPANIONS)
    forwards_to = GridReader
    regions: list[str]
    coordinates: np.ndarray | None
    _rule: str

    def __init__(
        self,
        *,
        path: str | None = None,
        download: bool = False,
        tr: float = 2.0,
        participants: str | None = None,
        motion: str | None = None,
        regions: str | None = None,
        events: str | None = None,
        scenes: str | None = None,
        age_column: str = "age",
        motion_column: str = "mean_fd",
        scene_column: str = "Dominant Emotion",
        **options: Any,
    ) -> None:
        self.tr = check_float("data.tr", tr, 0, ends="()")
        download = check_flag("data.download", download)
        source = _default_folder(download) if path is None else Path(str(path)).expanduser()
        self._reader = GridReader(**options)
        self._tables: dict[str, Path] = {}
        named = (participants, motion, regions, events, scenes)
        for (name, usual), given in zip(COMPANIONS.items(), named, strict=True):
            if given is not None:
                self._tables[name] = Path(str(given)).expanduser()
            elif (source / usual).is_file():
                self._tables[name] = source / usual
        with gathering_remarks() as remarks:
            people = self._table("participants", "participant_id")
            self._read_series(source, people)
            self.ages = self._per_person(people, age_column, required=age_column != "age")
            moved = self._table("motion", "participant_id")
            required = moved is not None or motion_column != "mean_fd"
            self.motion = self._per_person(
                people if moved is None else moved, motion_column, required=required
            )
            self.onsets = self._events() | self._scenes(scene_column)
            volumes = self._volumes(source)
        self.summary = (
            f"{len(self.ids):,} participants, {volumes} volumes of {self.tr:g} s, "
            f"{len(self.regions):,} regions; {self._rule}; "
            f"{np.isfinite(self.ages).sum()} ages, {np.isfinite(self.motion).sum()} motion values, "
            f"{sum(map(len, self.onsets.values()))} events of {len(self.onsets)} kinds"
        )
        log.info("Read %s: %s", source, self.summary)
        self.summary = "; ".join([self.summary, *remarks.notes, *remarks.warnings])

    def inputs(self) -> dict[str, str]:
        return fingerprints([*self._files, *self._tables.values()])

    def discretise(self, values: np.ndarray) -> np.ndarray:
        """Volumes × regions made discrete, by the rule that turns `measured` into `series`."""
        return self._reader.discretise(values, self.regions).frames

    def _table(self, name: str, *expect: str, holds: str = "records") -> pd.DataFrame | None:
        if name not in self._tables:
            return None
        encoding = self._reader.table_reader.encoding
        return read_table(self._tables[name], expect=expect, holds=holds, encoding=encoding)

    def _volumes(self, source: Path) -> str:
        short, long = min(map(len, self.series)), max(map(len, self.series))
        if short < long and self.onsets:
            warn(
                source,
                f"the runs are of unequal length, from {short} to {long} volumes. If volumes were "
                "censored, that shifts the events, whose times are taken to count from an unbroken "
                "run's start: point data.path at the uncensored or interpolated series",
            )
        return f"{short} to {long}" if short < long else str(short)

    def _read_series(self, source: Path, people: pd.DataFrame | None) -> None:
        if (source / SERIES).is_file():
            files = [source / SERIES]
        elif source.is_dir():
            files = visible_files(source, (*TABLE_SUFFIXES, ".npy", ".txt", ".1d"))
        else:
            files = find_files(source)
        others = {path.resolve() for path in self._tables.values()}
        self._files = [file for file in files if file.resolve() not in others]
        if not self._files:
            raise InputError(f"{source} holds no tables or .npy files of region time series")
        ids = None if people is None else column(people, "participant_id").tolist()
        if ids and not all(ids):
            raise InputError(f"{self._tables['participants']} has a row without a participant_id")
        found = read_series(self._files, ids, self._reader)
        self.ids = [series.person for series in found]
        if twice := [person for person, count in Counter(self.ids).items() if count > 1]:
            raise InputError(f"there is more than one series for {twice[0]}: keep one run a person")
        aligned = []
        for series in found:
            with _naming(series.person):
                aligned.append(series.aligned(found[0]))
        self._name_regions(aligned[0].shape[1], found[0].regions)
        covered = self._covered(aligned, source)
        self.measured, self.series = [], []
        for person, values in zip(self.ids, aligned, strict=True):
            with _naming(person):
                self.measured.append(as_numbers(values[:, covered]))
                grid = self._reader.discretise(self.measured[-1], self.regions)
            self.series.append(grid.frames)
            self._rule = grid.rule

    def _covered(self, series: list[np.ndarray], source: Path) -> np.ndarray:
        """Keep the regions in which everybody has values, and return a mask of them."""
        empty = np.array([np.isnan(values).all(axis=0) for values in series])
        covered = empty.sum(axis=0) == 0
        if not covered.any():
            raise InputError(f"no region of {source} has values in every participant")
        if not covered.all():
            left = [
                f"{self.regions[place]} ({', '.join(np.array(self.ids)[empty[:, place]][:3])})"
                for place in np.flatnonzero(~covered)
            ]
            warn(
                source,
                f"regions that are empty in someone were left out for everybody: {', '.join(left)}"
                "; data.columns chooses the regions of tables",
            )
        self.regions = [name for name, kept in zip(self.regions, covered, strict=True) if kept]
        self.coordinates = None if self.coordinates is None else self.coordinates[covered]
        return covered

    def _name_regions(self, count: int, names: list[str] | None) -> None:
        table = self._table("regions", "name")
        self.regions = names or [str(i + 1) for i in range(count)]
        if table is not None:
            if len(table) != count:
                raise InputError(
                    f"{self._tables['regions']} has {len(table)} rows, but the series have {count} "
                    "columns; they must have a row per volume and a column per region"
                )
            listed = column(table, "name").tolist()
            if sorted(listed) == sorted(self.regions):
                table = table.iloc[[listed.index(name) for name in self.regions]]
            self.regions = column(table, "name").tolist()
        axes = [cells for name in "xyz" if (cells := _optional(table, name)) is not None]
        self.coordinates = np.column_stack(list(map(numbers, axes))) if len(axes) == 3 else None

    def _per_person(self, table: pd.DataFrame | None, name: str, *, required: bool) -> np.ndarray:
        if table is None or not (required or _optional(table, name) is not None):
            return np.full(len(self.ids), np.nan)
        values = numbers(column(table, name).replace("89+", "89"))  # BIDS caps ages so
        known: dict[str, float] = {}
        for person, value in zip(column(table, "participant_id"), values, strict=True):
            if not np.isnan(value) and known.setdefault(bare(person), value) != value:
                raise InputError(
                    f"{table.attrs['path']} has more than one {name!r} for {person}: keep the "
                    "row of the run that is analysed"
                )
        return np.array([known.get(bare(person), np.nan) for person in self.ids])

    def _events(self) -> dict[str, np.ndarray]:
        """The onsets in seconds of each kind of event."""
        if (table := self._table("events", "onset", "trial_type")) is None:
            return {}
        onsets, given = numbers(column(table, "onset")), _optional(table, "trial_type")
        kinds = ["event"] * len(table) if given is None else labels(given, "trial_type")
        end = self.tr * min(map(len, self.series))
        if np.mean(onsets >= end) > 0.5:
            raise InputError(
                f"most onsets in {self._tables['events']} lie after the scan's end at {end:g} s: "
                "give them in seconds, and check data.tr"
            )
        events = pd.DataFrame({"kind": kinds, "onset": onsets}).dropna()
        if lacking := len(table) - len(events):
            warn(self._tables["events"], f"{lacking} events lack an onset or a kind: left out")
        return {str(kind): own["onset"].to_numpy() for kind, own in events.groupby("kind")}

    def _scenes(self, name: str) -> dict[str, np.ndarray]:
        """From a label per volume: the times at which each label begins."""
        if (table := self._table("scenes", name, holds="labels")) is None:
            return {}
        if len(table) < min(map(len, self.series)):
            raise InputError(
                f"{self._tables['scenes']} has {len(table)} rows, "
                f"but needs one for each of {min(map(len, self.series))} volumes"
            )
        scenes = pd.Series(labels(column(table, name), name), dtype=object)
        begins = scenes[scenes != scenes.shift()].dropna()
        return {
            f"{kind} scene": own.index.to_numpy() * self.tr for kind, own in begins.groupby(begins)
        }
