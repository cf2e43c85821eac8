"""A row for each subject: how often it shows each chunk, and how well models predict it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.repertoire import Repertoire, column_of
from hcm.analysis.timeline import Timeline, labels_of, numbered, some
from hcm.chunking.occurrences import Finder
from hcm.core.errors import InputError, check_float
from hcm.core.tracks import Track, for_track, reader
from hcm.data.source import Sequences, Split, hold_out
from hcm.stats.intervals import interval

# By unit of time: how many of them a rate refers to, and what that is called.
PER = {
    "seconds": (60, "per minute"),
    "frames": (1000, "per 1,000 frames"),
    "symbols": (1000, "per 1,000 symbols"),
}


def subjects_of(timeline: Timeline, subjects: Any) -> list[Any]:
    """Those given, or else those of `hcm.read`. Where it knows only one, each sequence is one."""
    count = len(timeline.names)
    if subjects is not None:
        return labels_of("subjects", subjects, count)
    if len(set(timeline.subjects)) > 1:
        return timeline.subjects
    return timeline.names if len(set(timeline.names)) == count else list(range(count))


def counts_by_row(finder: Finder, timeline: Timeline, row_of: np.ndarray) -> np.ndarray:
    """Rows × chunks: every occurrence. `row_of` has each sequence's row, or -1 to leave it out."""
    found, rows = finder.find(timeline.text), row_of.max() + 2
    cells = timeline.spread(row_of + 1)[found.first] * finder.size + found.chunk
    return np.bincount(cells, minlength=rows * finder.size).reshape(rows, finder.size)[1:]


@dataclass(frozen=True)
class Subjects:
    """A row is one subject in one group, with all the sequences that have both labels."""

    timeline: Timeline
    rows: pd.DataFrame  # subject, group, and the duration of its sequences
    row_of: np.ndarray  # each sequence

    @classmethod
    def of(cls, timeline: Timeline, groups: Any, subjects: Any) -> "Subjects":
        count = len(timeline.names)
        groups = [""] * count if groups is None else labels_of("groups", groups, count)
        keys = list(zip(subjects_of(timeline, subjects), groups, strict=True))
        rows = pd.DataFrame(list(dict.fromkeys(keys)), columns=["subject", "group"])
        row_of = numbered(keys)
        rows["duration"] = np.bincount(row_of, timeline.durations())
        if len(empty := rows["subject"][rows["duration"] <= 0]):
            raise InputError(f"these subjects' recordings are empty or take no time: {some(empty)}")
        return cls(timeline, rows, row_of)

    def sequences(self) -> list[Sequences]:
        """Those of each row that are neither empty nor copies of another of that row."""
        own: list[Sequences] = [[] for _ in range(len(self.rows))]
        once = self.timeline.without_copies(self.row_of)[0]
        for row, seq in zip(self.row_of, once.decoded(), strict=True):
            if seq:
                own[row].append(seq)
        return own

    def counts(self, finder: Finder) -> np.ndarray:
        """Rows × chunks: every occurrence."""
        return counts_by_row(finder, self.timeline, self.row_of)

    def table(self, repertoire: Repertoire) -> pd.DataFrame:
        """That of `count_table`."""
        counts, unit = self.counts(repertoire), self.timeline.time_unit
        table = long_counts(self.rows, repertoire.spellings, counts, unit)
        return table.assign(pattern=np.tile(repertoire.columns()["pattern"], len(self.rows)))


def long_counts(
    rows: pd.DataFrame, chunks: Sequence[Any], counts: np.ndarray, time_unit: str
) -> pd.DataFrame:
    """A row for each of `chunks` and of the rows of `Subjects`, with its `count` and `rate`."""
    table = rows.loc[rows.index.repeat(len(chunks))].reset_index(drop=True)
    table.insert(2, "chunk", np.tile(column_of(chunks), len(rows)))
    table.insert(3, "count", np.ravel(counts))
    size, per = PER[time_unit]
    return table.assign(rate=size * table["count"] / table["duration"], unit=per)


def count_table(model: Any, data: Any, groups: Any = None, *, subjects: Any = None) -> pd.DataFrame:
    """A row for each subject, group and chunk: the `count` of every occurrence, and its `rate`.

    Rates are per unit of time where the data have times, and else per symbol: see `unit`.
    """
    timeline = Timeline.of(data)
    return Subjects.of(timeline, groups, subjects).table(Repertoire.of(model, timeline.alphabet))


def score_subjects(
    data: Any,
    models: Mapping[str, Any],
    *,
    subjects: Any = None,
    holdout: float = 0.2,
    track: Track = "frozen",
) -> pd.DataFrame:
    """`subject, model, bits`: a copy of each model learns each subject, and is scored on its end.

    `subjects` has a label for each sequence. All models are scored in the same `track`.
    """
    holdout = check_float("holdout", holdout, 0, 1, ends="()")
    if not isinstance(models, Mapping):
        raise InputError("give each model a name, as in {'chunks': hcm.CompressiveHCM()}")
    cohort, rows = Subjects.of(Timeline.of(data), None, subjects), []
    for subject, own in zip(cohort.rows["subject"], cohort.sequences(), strict=True):
        train, test = hold_out(own, holdout)
        for name, model in models.items():
            learner = for_track(model, track)
            learner.fit(train, alphabet=Split(train=train, test=test).alphabet)
            bits = chain.from_iterable(map(reader(learner, track, train).surprisal, test))
            rows.append({"subject": subject, "model": name, "bits": np.mean(list(bits))})
    return pd.DataFrame(rows)


def by_subject(rows: pd.DataFrame, values: str, columns: str = "group") -> pd.DataFrame:
    """Subjects × groups, both in the order in which they first appear."""
    table = rows.pivot_table(values, "subject", columns, sort=False)
    return table.reindex(columns=rows[columns].unique())


def compare_models(scores: pd.DataFrame) -> pd.DataFrame:
    """For each two models of `score_subjects`: the mean `difference` in bits, `model` minus
    `against`, its paired 95% interval, and in how many subjects `model` is `ahead`."""
    bits, rows = by_subject(scores, "bits", "model"), []
    for model, against in combinations(bits.columns, 2):
        paired = (bits[model] - bits[against]).dropna()
        rows.append((model, against, *interval(paired), int((paired < 0).sum()), len(paired)))
    columns = ["model", "against", "difference", "low", "high", "ahead", "subjects"]
    return pd.DataFrame(rows, columns=columns)
