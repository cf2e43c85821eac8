"""Trial tables of reaction-time experiments, with an account of every row that is not scored."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hcm.core.alphabet import Symbol
from hcm.core.errors import InputError, check_choice, check_float
from hcm.data.files.cells import MISSING, labels, numbers
from hcm.data.files.tables import EmptyFileError, column, read_table
from hcm.data.files.text import find_files, fingerprints

log = logging.getLogger(__name__)

SCORED = "scored"
_MILLISECONDS = {"ms": 1, "s": 1000}
_TRIAL_COLUMN = re.compile(r"trial[\W_]*(n|nr|no|num|number|id|index|count)?|tid|.*\.thisN", re.I)
_FEWEST_TIMES = 5  # different RTs that a participant needs: fewer means a clock that did not work
_FEWEST_NUMBERS = 5  # in a column of trial numbers; one with fewer holds kinds of trial
_LEAST_MEDIAN = 20  # ms; anything quicker was measured in another unit


@dataclass
class Participant:
    """Models see all of `stimuli`. `rt` is in ms, and NaN for a trial that is not scored."""

    name: str
    stimuli: list[Symbol]
    rt: np.ndarray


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
        total = f"{sum(self.rows.values()):,} rows ({counts})"
        return " ".join([f"{len(self.participants)} participants, {total}.", *self.notes])


class TrialTables:
    """A user's tables, a row per trial. The options are the keys of conf/data/trials.yaml."""

    paths = ("path",)

    def __init__(
        self,
        *,
        path: str | None,
        stimulus: str | None,
        rt: str | None,
        unit: str | None,
        participant: str | None = None,
        trial: str | None = "auto",
        min_rt: float = 0,
        max_rt: float | None = 1000,
        exclude: Mapping[str, Any] | None = None,
        missing: Collection[str] = MISSING,
        encoding: str | None = None,
    ) -> None:
        needed = {"path=FILE": path, "stimulus=COLUMN": stimulus, "rt=COLUMN": rt, "unit=ms": unit}
        if lacking := [f"data.{key}" for key, value in needed.items() if value is None]:
            raise InputError(f"data=trials needs {', '.join(lacking)}")
        if not isinstance(exclude or {}, Mapping):
            raise InputError("data.exclude must map columns to values, as 'data.exclude={error:1}'")
        self.path, self.encoding = str(path), encoding
        self.participant, self.stimulus, self.rt, self.trial = participant, stimulus, rt, trial
        self.unit = check_choice("data.unit", unit, _MILLISECONDS)
        self.min_rt = check_float("data.min_rt", min_rt, 0)
        self.max_rt = np.inf if max_rt is None else check_float("data.max_rt", max_rt, self.min_rt)
        self.exclude = {name: _texts(values) for name, values in (exclude or {}).items()}
        self.missing = {"", *_texts(missing)}

    def trials(self) -> Trials:
        files = find_files(self.path)
        inputs, notes = fingerprints(files), defaultdict[str, list[str]](list)
        tables = list(self._tables(files, inputs, notes))
        if not tables:
            raise InputError(f"{self.path} holds no trials: every file is empty")
        rows = pd.concat(tables, ignore_index=True)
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
            times = own["rt"].where(scored)[own["seen"]].to_numpy()
            participants.append(Participant(name, own["stimulus"][own["seen"]].tolist(), times))
        shown = Counter(rows["stimulus"][rows["seen"]])  # listed, so that a misspelt one shows
        notes["Stimuli"] = [f"{stimulus} ({n:,}×)" for stimulus, n in shown.most_common()]
        trials = Trials(
            participants=participants,
            rows=dict(Counter(rows["fate"]).most_common()),
            inputs=inputs,
            notes=[f"{what} ({len(names)}): {_some(names)}." for what, names in notes.items()],
        )
        log.info("Read %s: %s", self.path, trials.summary())
        return trials

    def _tables(
        self, files: list[Path], inputs: dict[str, str], notes: dict[str, list[str]]
    ) -> Iterator[pd.DataFrame]:
        contents, expect = set(), [self.participant, self.stimulus, self.rt]
        same_stems = len({file.stem for file in files}) < len(files)
        for file in files:
            try:
                table = read_table(file, expect=expect, encoding=self.encoding)
            except EmptyFileError:
                notes["Empty files"].append(file.name)
                continue
            rows = self._rows(table, str(file) if same_stems else file.stem).assign(file=str(file))
            counter = self._counter(table)
            if counter is not None:
                repeated = _repeats(counter, rows["participant"], self.missing, file)
                _leave_out(rows, repeated, "repeated")
            elif self.trial is not None:
                reason = "Files not checked for repeated trials, until data.trial names a column"
                notes[reason].append(file.name)
            if (content := inputs[str(file.resolve())]) in contents:
                notes["Files that are copies of another"].append(file.name)
                _leave_out(rows, rows["seen"], "repeated")
            contents.add(content)
            yield rows

    def _rows(self, table: pd.DataFrame, stem: str) -> pd.DataFrame:
        """`seen` says whether models see a row, and `fate` whether it is scored, or why not."""
        rows = pd.DataFrame({"fate": SCORED, "seen": True}, index=table.index)
        named = self.participant is not None
        rows["participant"] = self._labels(table, self.participant) if named else stem
        rows["stimulus"] = self._labels(table, self.stimulus)
        rows["rt"] = numbers(column(table, self.rt), self.missing) * _MILLISECONDS[self.unit]
        _leave_out(rows, rows["participant"].isna(), "without a participant")
        _leave_out(rows, rows["stimulus"].isna(), "without a stimulus")
        for name, values in self.exclude.items():
            unwanted = {str(value).casefold() for value in labels(values, "data.exclude", ())}
            hit = [str(value).casefold() in unwanted for value in self._labels(table, name)]
            rows.loc[rows["seen"] & np.array(hit), "fate"] = f"excluded by {name}"
        return rows

    def _labels(self, table: pd.DataFrame, name: object) -> list[str | None]:
        return labels(column(table, name), f"{table.attrs['path']}, column {name!r}", self.missing)

    def _counter(self, table: pd.DataFrame) -> pd.Series | None:
        """The column of trial numbers. One that is only guessed from its name must hold many."""
        if self.trial != "auto":
            return None if self.trial is None else column(table, self.trial)
        for name, cells in table.items():
            if _TRIAL_COLUMN.fullmatch(str(name)):
                values = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
                if values.nunique() >= _FEWEST_NUMBERS and (values.diff() != 0).mean() > 0.25:
                    return cells.where(values.notna(), "")
        return None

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


def _flaw(times: pd.Series) -> str | None:
    """Why a participant's RTs cannot be used, if they cannot."""
    if times.nunique() < _FEWEST_TIMES:
        return f"fewer than {_FEWEST_TIMES} different RTs"
    return f"a median RT under {_LEAST_MEDIAN} ms" if times.median() < _LEAST_MEDIAN else None


def _leave_out(rows: pd.DataFrame, which: pd.Series, reason: str) -> None:
    rows.loc[which & rows["seen"], ["fate", "seen"]] = reason, False


def _repeats(counter: pd.Series, who: pd.Series, missing: Collection[str], file: Path) -> pd.Series:
    """Rows with the same number as the participant's row before. Numbers may restart in a block."""
    steps = pd.Series(numbers(counter, missing), index=counter.index).groupby(who).diff()
    if (steps < 0).mean() > 0.25:
        raise InputError(
            f"{file} is not in the order of the trials, by {counter.name!r}: sort it, or set "
            "data.trial=null if the rows are in the order in which they were shown"
        )
    return (steps == 0).reindex(counter.index, fill_value=False)


def _texts(values: Any) -> list[str]:
    return [str(v) for v in (values if isinstance(values, list | tuple | set) else [values])]


def _some(names: list[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (", ..." if len(names) > most else "")
