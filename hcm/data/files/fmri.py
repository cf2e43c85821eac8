"""What `data=fmri` names: region time series of many people, with their ages, motion and events."""

import logging
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hcm.core.errors import InputError, check_flag, check_float
from hcm.data.files.cells import labels, numbers
from hcm.data.files.channels import open_array, read_channels
from hcm.data.files.grids import GridReader
from hcm.data.files.images import visible_files
from hcm.data.files.tables import TABLE_SUFFIXES, column, read_table
from hcm.data.files.text import find_files, fingerprints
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


def _optional(table: pd.DataFrame | None, name: str) -> pd.Series | None:
    try:
        return None if table is None else column(table, name)
    except InputError:
        return None


def _bare(participant: str) -> str:
    """sub-01, 01 and 1 are one person."""
    return re.sub(r"^(sub[-_]?)?0*(?=.)", "", participant.casefold())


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

    def __init__(
        self,
        *,
        path: str | None = None,
        download: bool = False,
        tr: float = 2.0,
        age_column: str = "age",
        motion_column: str = "mean_fd",
        scene_column: str = "Dominant Emotion",
        **options: Any,
    ) -> None:
        self.tr, download = (
            check_float("data.tr", tr, 0, ends="()"),
            check_flag("data.download", download),
        )
        source = _default_folder(download) if path is None else Path(str(path)).expanduser()
        self._tables: dict[str, Path] = {}
        for name, usual in COMPANIONS.items():
            if (given := options.pop(name, None)) is not None:
                self._tables[name] = Path(str(given)).expanduser()
            elif (source / usual).is_file():
                self._tables[name] = source / usual
        reader = GridReader(**options)
        participants = self._table("participants", "participant_id")
        self._read_series(source, participants, reader)
        self.ages = self._per_person(participants, age_column, required=age_column != "age")
        motion = self._table("motion", "participant_id")
        required = motion is not None or motion_column != "mean_fd"
        self.motion = self._per_person(
            participants if motion is None else motion, motion_column, required=required
        )
        self.onsets = self._events() | self._scenes(scene_column)
        short, long = min(map(len, self.series)), max(map(len, self.series))
        self.summary = (
            f"{len(self.ids):,} participants, {short}{f' to {long}' * (long > short)} "
            f"volumes of {self.tr:g} s, {len(self.regions):,} regions; {self._rule}; "
            f"{np.isfinite(self.ages).sum()} ages, {np.isfinite(self.motion).sum()} motion values, "
            f"{sum(map(len, self.onsets.values()))} events of {len(self.onsets)} kinds"
        )
        log.info("Read %s: %s", source, self.summary)

    def inputs(self) -> dict[str, str]:
        return fingerprints([*self._files, *self._tables.values()])

    def _table(self, name: str, *expect: str) -> pd.DataFrame | None:
        return read_table(self._tables[name], expect=expect) if name in self._tables else None

    def _read_series(self, source: Path, people: pd.DataFrame | None, reader: GridReader) -> None:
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
        found = [
            (open_array(file), None)
            if file.suffix.lower() == ".npy"
            else read_channels(file, reader.columns)
            for file in self._files
        ]
        if len(found) == 1 and (stack := found[0][0]).ndim == 3:
            if ids is not None and len(ids) != len(stack):
                raise InputError(
                    f"{self._files[0]} has the shape {stack.shape}, taken for participants × "
                    f"volumes × regions, but the participants table has {len(ids)} rows"
                )
            self.ids = ids or [str(i + 1) for i in range(len(stack))]
            found = [(series, None) for series in stack]
        else:
            self.ids = [_owner(file, ids) for file in self._files]
        if twice := [i for i, n in pd.Series(self.ids).value_counts().items() if n > 1]:
            raise InputError(f"there is more than one series for {twice[0]}: keep one run a person")
        self._name_regions(found[0][0].shape[-1] if found[0][0].ndim else 0, found[0][1])
        self.series = []
        for person, (values, names) in zip(self.ids, found, strict=True):
            try:
                grid = reader.discretise(self._aligned(values, names, found[0][1]), self.regions)
            except InputError as error:
                raise InputError(f"the series of {person}: {error}") from error
            self.series.append(grid.frames)
            self._rule = grid.rule

    def _aligned(self, values: np.ndarray, names: Any, first: Any) -> np.ndarray:
        """One person's series, with the regions in the order of the first person's."""
        if values.ndim != 2 or values.shape[1] != len(self.regions):
            raise InputError(f"expected volumes × {len(self.regions)} regions, not {values.shape}")
        if names and first and names != first:
            if lacking := [name for name in first if name not in names]:
                raise InputError(f"it lacks the region {lacking[0]!r}")
            values = values[:, [names.index(name) for name in first]]
        return as_numbers(values)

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
        known = dict(zip(map(_bare, column(table, "participant_id")), values, strict=True))
        return np.array([known.get(_bare(person), np.nan) for person in self.ids])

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
            log.warning("warning: %d events lack an onset or a kind, and are left out", lacking)
        return {str(kind): own["onset"].to_numpy() for kind, own in events.groupby("kind")}

    def _scenes(self, name: str) -> dict[str, np.ndarray]:
        """From a label per volume: the times at which each label begins."""
        if (table := self._table("scenes", name)) is None:
            return {}
        if len(table) < min(map(len, self.series)):
            raise InputError(
                f"{self._tables['scenes']} has {len(table)} rows that are not blank, "
                f"but needs one for each of {min(map(len, self.series))} volumes"
            )
        scenes = pd.Series(labels(column(table, name), name), dtype=object)
        begins = scenes[scenes != scenes.shift()].dropna()
        return {
            f"{kind} scene": own.index.to_numpy() * self.tr for kind, own in begins.groupby(begins)
        }


def _owner(file: Path, ids: list[str] | None) -> str:
    """The participant whose label is in the name of a file."""
    tagged = re.search(r"sub-[^\W_]+", file.stem, re.IGNORECASE)
    label = tagged[0] if tagged else file.stem
    if ids is None:
        return label
    matches = [person for person in ids if _bare(person) == _bare(label)] or [
        person for person in ids if re.search(rf"(?<![^\W_]){re.escape(person)}(?![^\W_])", label)
    ]
    if len(matches) != 1:
        raise InputError(
            f"the name of {file} must hold exactly one participant_id of the participants table, "
            f"such as {ids[0]}"
        )
    return matches[0]
