"""Trial tables of reaction-time experiments, with an account of every row that is not scored."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hcm.core.alphabet import Symbol
from hcm.core.errors import InputError, as_list, check_choice, check_float
from hcm.data.files.cells import MISSING, NULLS, Filter, column, describe, labels, numbers
from hcm.data.files.remarks import gathering_remarks, warn
from hcm.data.files.tables import TableReader
from hcm.data.files.text import EmptyFileError, File, fingerprints, open_files

log = logging.getLogger(__name__)

SCORED = "scored"
_TRIAL_COLUMN = re.compile(r"trial[\W_]*(n|nr|no|num|number|id|index|count)?|tid|.*\.thisN", re.I)
_FEWEST_NUMBERS = 5  # in a column of trial numbers; one with fewer holds kinds of trial
_LIST = re.compile(r"[\[(]\s*['\"]?([^\s,'\"\])]*).*", re.DOTALL)
_MILLISECONDS = {"ms": 1, "s": 1000}
_FEWEST_TIMES = 5  # different RTs that a participant needs: fewer means a clock that did not work
_LEAST_MEDIAN = 20  # ms; anything quicker was measured in another unit


@dataclass
class Participant:
    """Models see all of `stimuli`. `rt` is in ms, and NaN for a trial that is not scored."""

    name: str
    stimuli: list[Symbol]
    rt: np.ndarray
    labels: dict[str, list[str | None]] = field(default_factory=dict)  # other columns, by trial


@dataclass(kw_only=True)
class Trials:
    """What a study of reaction times runs on."""

    participants: list[Participant]
    rows: dict[str, int]  # how many were scored, and how many were not, for each reason
    inputs: dict[str, str]
    notes: list[str] = field(default_factory=list)
    # Probabilities that others' models gave the participants' stimuli, end to end.
    stored: dict[str, np.ndarray] = field(default_factory=dict)
    # Other participants' key presses, cut into chunks, and which of those trials are training.
    chunked: dict[str, list[list[Symbol]]] = field(default_factory=dict)
    training: slice = field(default_factory=lambda: slice(0, None))

    def summary(self) -> str:
        counts = ", ".join(f"{n:,} {reason}" for reason, n in self.rows.items())
        people = f"{len(self.participants)} participant{'s' * (len(self.participants) != 1)}"
        total = f"{sum(self.rows.values()):,} rows ({counts})"
        return " ".join([f"{people}, {total}.", *self.notes])


class TrialTables:
    """A user's tables, a row per trial. The options are the keys of conf/data/trials.yaml."""

    paths = ("path",)

    def __init__(
        self,
        *,
        path: Any,
        stimulus: str | None,
        rt: str | None,
        unit: str | None,
        participant: str | None = None,
        trial: str | None = "auto",
        min_rt: float = 0,
        max_rt: float | None = 1000,
        exclude: Mapping[str, Any] | None = None,
        drop: Mapping[str, Any] | None = None,
        missing: Collection[str] = MISSING,
        encoding: str | None = None,
        delimiter: str | None = None,
        header: int | Sequence[int] | None = None,
        sheet: str | int | Sequence[str | int] | None = None,
    ) -> None:
        needed = {"path=FILE": path, "stimulus=COLUMN": stimulus, "rt=COLUMN": rt, "unit=ms": unit}
        if lacking := [f"data.{key}" for key, value in needed.items() if value is None]:
            raise InputError(f"data=trials needs {', '.join(lacking)}")
        self.source = path
        self.path = "DataFrame" if isinstance(path, pd.DataFrame) else str(path)
        self.reader = TableReader(
            encoding=encoding, delimiter=delimiter, header=header, sheet=sheet
        )
        self.participant, self.stimulus, self.rt, self.trial = participant, stimulus, rt, trial
        self.unit = check_choice("data.unit", unit, _MILLISECONDS)
        self.min_rt = check_float("data.min_rt", min_rt, 0)
        self.max_rt = np.inf if max_rt is None else check_float("data.max_rt", max_rt, self.min_rt)
        self.exclude, self.drop = Filter("data.exclude", exclude), Filter("data.drop", drop)
        self.missing = {"", *map(str, as_list(missing))}

    def trials(self, columns: Sequence[str] = ()) -> Trials:
        """`columns` are read besides, into each participant's `labels`."""
        files = open_files(self.source, self.reader.encoding)
        inputs = fingerprints([file.path for file in files if file.frame is None])
        notes = defaultdict[str, list[str]](list)
        with gathering_remarks() as remarks:
            tables = list(self._all_rows(files, inputs, notes, columns))
            if not tables:
                raise InputError(f"{self.path} holds no trials: every file is empty")
            rows = pd.concat(tables, ignore_index=True)
            self._report_oddities(rows)
        self._judge_times(rows)
        participants = []
        for name, own in rows.groupby("participant", sort=False):
            if own["file"].nunique() > 1:
                notes["Participants whose files were joined, in order of name"].append(name)
            scored = own["fate"] == SCORED
            if flaw := _flaw(own["rt"][scored]):
                rows.loc[own.index[scored], "fate"] = "of participants who were left out"
                notes[f"Participants left out, with {flaw}"].append(name)
                continue
            seen, times = own[own["seen"]], own["rt"].where(scored)[own["seen"]].to_numpy()
            others = {title: seen[f"column {title}"].tolist() for title in columns}
            participants.append(Participant(name, seen["stimulus"].tolist(), times, others))
        shown = Counter(rows["stimulus"][rows["seen"]])  # listed, so that a misspelt one shows
        notes["Stimuli"] = [f"{stimulus} ({n:,}×)" for stimulus, n in shown.most_common()]
        trials = Trials(
            participants=participants,
            rows=dict(Counter(rows["fate"]).most_common()),
            inputs=inputs,
            notes=[
                f"{what} ({len(names)}): {_some(names)}." for what, names in notes.items() if names
            ],
        )
        log.info("Read %s: %s", self.path, trials.summary())
        trials.notes += [f"{each}." for each in remarks.notes + remarks.warnings]
        return trials

    def _tables(
        self, file: File, name: str, empty: list[str]
    ) -> Iterator[tuple[str, pd.DataFrame]]:
        """A file's table, or those of its sheets, each with a name for its participant."""
        try:
            tables = self.reader.tables(file, [self.participant, self.stimulus, self.rt])
        except EmptyFileError:
            tables = []
            empty.append(file.path.name)
        for table in tables:
            sheet = f" {table.sheet.name}" if len(tables) > 1 else ""
            try:
                yield name + sheet, table.read()
            except EmptyFileError:
                empty.append(file.path.name + sheet)

    def _all_rows(
        self,
        files: list[File],
        inputs: dict[str, str],
        notes: dict[str, list[str]],
        columns: Sequence[str],
    ) -> Iterator[pd.DataFrame]:
        stems = [Path(file.path.name.removesuffix(".gz")).stem for file in files]
        contents, names = set(), stems if len(set(stems)) == len(files) else list(map(str, files))
        for file, stem in zip(files, names, strict=True):
            content = inputs.get(str(file.path.resolve()))
            for name, table in self._tables(file, stem, notes["Empty files"]):
                rows = self._rows(table, name, notes).assign(file=table.attrs["path"])
                for title in columns:
                    cells = column(table, title)
                    found = labels(cells, describe(cells), self.missing)
                    rows[f"column {title}"] = pd.Series(found, table.index, dtype=object)
                if content in contents:
                    notes["Files that are copies of another"].append(file.path.name)
                    _leave_out(rows, rows["seen"], "repeated")
                yield rows
            contents.add(content)
            file.forget()

    def _rows(self, table: pd.DataFrame, name: str, notes: dict[str, list[str]]) -> pd.DataFrame:
        """`seen` says whether models see a row, and `fate` whether it is scored, or why not."""
        source = table.attrs["path"]
        rows = pd.DataFrame({"fate": SCORED, "seen": True}, table.index)
        for key in self.drop.values:
            _leave_out(
                rows, self.drop.matches(column(table, key), key, self.missing), f"dropped by {key}"
            )
        table = table[rows["seen"]]
        times = _reaction_times(column(table, self.rt), self.missing) * _MILLISECONDS[self.unit]
        found = {"rt": times, "participant": [name] * len(table)}
        for role, title in (("participant", self.participant), ("stimulus", self.stimulus)):
            if title is not None:
                found[role] = _trial_labels(column(table, title), times > 0, self.missing)
        rows = rows.join(pd.DataFrame(found, table.index))
        _leave_out(rows, rows["participant"].isna(), "without a participant")
        _leave_out(rows, rows["stimulus"].isna(), "without a stimulus")
        for key in self.exclude.values:
            hit = rows.index.isin(
                table.index[self.exclude.matches(column(table, key), key, self.missing)]
            )
            rows.loc[rows["seen"] & hit, "fate"] = f"excluded by {key}"
        if (counter := _trial_numbers(table, self.trial)) is not None:
            again = _repeats(counter, rows["participant"], self.missing, source)
            _leave_out(rows, again.reindex(rows.index, fill_value=False), "repeated")
        elif self.trial is not None:
            reason = "Files not checked for repeated trials, until data.trial names a column"
            notes[reason].append(Path(source).name)
        return rows

    def _report_oddities(self, rows: pd.DataFrame) -> None:
        for option in (self.exclude, self.drop):
            option.report_unmatched(self.path, self.missing)
        seen = rows[rows["seen"]]
        timed = (seen["rt"] > 0).groupby(seen["stimulus"]).any()
        if timed.any() and not timed.all():
            warn(
                self.path,
                f"models see the stimuli {_some(list(map(repr, timed.index[~timed])), 5)}, which "
                "never have an RT; if such rows are no trials, leave them out with "
                "'data.drop={COLUMN:VALUE}'",
            )

    def _judge_times(self, rows: pd.DataFrame) -> None:
        times = rows["rt"][(rows["fate"] == SCORED) & (rows["rt"] > 0)]
        if times.empty:
            raise InputError(f"{self.path} has no RT above 0 left to score in {self.rt!r}")
        if not _LEAST_MEDIAN <= times.median() <= self.max_rt:
            advice = "" if times.median() < _LEAST_MEDIAN else ", or should data.max_rt be raised"
            raise InputError(
                f"the median of {self.rt!r} is {times.median():,g} ms: is data.unit={self.unit} "
                f"right{advice}?"
            )
        reasons = {
            "without an RT": rows["rt"].isna(),
            "with an impossible RT (0 or less)": rows["rt"] <= 0,
            f"quicker than {self.min_rt:,g} ms": rows["rt"] < self.min_rt,
            f"slower than {self.max_rt:,g} ms": rows["rt"] > self.max_rt,
        }
        for reason, applies in reasons.items():
            rows.loc[applies & (rows["fate"] == SCORED), "fate"] = reason


def _reaction_times(cells: pd.Series, missing: Collection[str]) -> np.ndarray:
    """Of a list, as PsychoPy saves for several key presses, the first time counts."""
    firsts = cells.map(lambda text: found[1] if (found := _LIST.fullmatch(text)) else text)
    firsts.attrs = cells.attrs
    return numbers(firsts, {*missing, *NULLS})


def _trial_labels(
    cells: pd.Series, timed: np.ndarray, missing: Collection[str]
) -> list[str | None]:
    """NULL or None is a label like any other if most of its rows have an RT, and else missing."""
    present = [word for word in NULLS if (cells == word).any()]
    nulls = [word for word in present if timed[cells == word].mean() <= 0.5]
    return labels(cells, describe(cells), {*missing, *nulls})


def _leave_out(rows: pd.DataFrame, which: pd.Series, reason: str) -> None:
    rows.loc[which & rows["seen"], ["fate", "seen"]] = reason, False


def _trial_numbers(table: pd.DataFrame, name: object) -> pd.Series | None:
    """The column of trial numbers. One that is only guessed from its name must hold many."""
    if name != "auto":
        return None if name is None else column(table, name)
    for title, cells in table.items():
        if _TRIAL_COLUMN.fullmatch(str(title)):
            values = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
            if values.nunique() >= _FEWEST_NUMBERS and (values.diff() != 0).mean() > 0.25:
                return cells.where(values.notna(), "")
    return None


def _repeats(
    counter: pd.Series, who: pd.Series, missing: Collection[str], source: str
) -> pd.Series:
    """Rows with the same number as the participant's row before. Numbers may restart in a block."""
    values = pd.Series(numbers(counter, {*missing, *NULLS}), index=counter.index)
    steps = values.groupby(who).diff()
    if (steps < 0).mean() > 0.25:
        raise InputError(
            f"{source} is not in the order of the trials, by {counter.name!r}: sort it, or set "
            "data.trial=null if the rows are in the order in which they were shown"
        )
    return (steps == 0).reindex(counter.index, fill_value=False)


def _flaw(times: pd.Series) -> str | None:
    """Why a participant's RTs cannot be used, if they cannot."""
    if times.nunique() < _FEWEST_TIMES:
        return f"fewer than {_FEWEST_TIMES} different RTs"
    return f"a median RT under {_LEAST_MEDIAN} ms" if times.median() < _LEAST_MEDIAN else None


def _some(names: list[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")
