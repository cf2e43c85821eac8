"""From sequences to subjects: who is compared with whom, and how often each shows each chunk."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.finder import Finder, Spelling, column_of
from hcm.analysis.learners import chunks_of
from hcm.analysis.timeline import Timeline
from hcm.core.errors import InputError, check_choice
from hcm.data.source import Sequences
from hcm.stats.permutation import LEVEL, Design

# By unit of time: how many of them a rate refers to, and what that is called.
PER = {
    "seconds": (60, "per minute"),
    "frames": (1000, "per 1,000 frames"),
    "symbols": (1000, "per 1,000 symbols"),
}
_ALIKE = 0.9  # groups are equally long if matching their lengths would leave each this share


class NoTestError(InputError):
    """The data are in order, but the groups are too small or too unlike for a test."""


def some(names: Iterable[object], most: int = 12) -> str:
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def labels_of(name: str, labels: Any, count: int) -> list[Any]:
    """Check that there is a label for each of `count` sequences."""
    if isinstance(labels, dict | set) or not isinstance(labels, Iterable):
        raise InputError(f"{name} must be a list with one label for each sequence")
    labels = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
    if len(labels) != count:
        raise InputError(
            f"{name} needs one label for each of the {count:,} sequences, but has {len(labels):,}"
        )
    if missing := [i for i, label in enumerate(labels) if pd.isna(label) is True]:
        raise InputError(f"{name} has no label for the sequences {some(missing)}")
    return labels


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
        if subjects is None:
            subjects = (
                timeline.recordings if len(set(timeline.recordings)) == count else range(count)
            )
        keys = list(zip(labels_of("subjects", subjects, count), groups, strict=True))
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        row_of = np.array([numbers[key] for key in keys])
        rows = pd.DataFrame(list(numbers), columns=["subject", "group"])
        rows["duration"] = np.bincount(row_of, timeline.durations())
        if len(empty := rows["subject"][rows["duration"] <= 0]):
            raise InputError(f"these subjects' recordings are empty or take no time: {some(empty)}")
        return cls(timeline, rows, row_of)

    def sequences(self) -> list[Sequences]:
        """Those of each row that are not empty."""
        own: list[Sequences] = [[] for _ in range(len(self.rows))]
        for row, seq in zip(self.row_of, self.timeline.decoded(), strict=True):
            if seq:
                own[row].append(seq)
        return own

    def counts(self, chunks: Sequence[Spelling], limits: np.ndarray | None = None) -> np.ndarray:
        """Rows × chunks: every occurrence, or those within each row's first `limits` of time."""
        timeline = self.timeline
        row = timeline.spread(self.row_of)
        counted = np.ones(len(row), dtype=bool)
        if limits is not None:
            durations = pd.Series(timeline.durations())
            earlier = durations.groupby(self.row_of).cumsum() - durations
            clock = timeline.spread(earlier.to_numpy()) + timeline.elapsed()
            counted = clock <= limits[row] * (1 + 1e-9)
        counts = np.zeros((len(self.rows), len(chunks)), dtype=np.int64)
        for last, which in Finder(chunks, timeline.alphabet).batches(timeline.text):
            np.add.at(counts, (row[last], which), counted[last])
        return counts


def long_counts(
    rows: pd.DataFrame, chunks: Sequence[Any], counts: np.ndarray, time_unit: str
) -> pd.DataFrame:
    """The table of `count_table`, from the rows of `Subjects` and their counts."""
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
    chunks, cohort = chunks_of(model, timeline.alphabet), Subjects.of(timeline, groups, subjects)
    return long_counts(cohort.rows, chunks, cohort.counts(chunks), timeline.time_unit)


def arrange(
    rows: pd.DataFrame, paired: bool, reference: Any = None
) -> tuple[pd.DataFrame, Design, list[Any]]:
    """The rows that can be compared, in the order of their design, and the groups' names."""
    names = list(dict.fromkeys(rows["group"]))
    if reference is not None:
        names.remove(check_choice("the reference group", reference, names))
        names.insert(0, reference)
    group = np.array([names.index(name) for name in rows["group"]])
    subject = pd.factorize(rows["subject"])[0]
    conditions = np.bincount(subject)[subject]
    if not paired and conditions.max() > 1:
        several = some(rows["subject"][conditions > 1].unique())
        raise InputError(
            f"some subjects are in several groups ({several}): if they were recorded in each, "
            "set paired to true; if not, give them distinct names"
        )
    if paired and conditions.max() == 1 and len(names) > 1:
        raise InputError("a paired test needs subjects that were recorded in every group: none is")
    if len(names) < 2:
        raise NoTestError(f"a test needs two groups, but all subjects are in {names[0]!r}")
    order = np.lexsort((group, subject))
    if paired:
        order = order[conditions[order] == len(names)]
    design, sizes = Design(group[order], paired), np.bincount(group[order], minlength=len(names))
    if sizes.min() < 2 or design.smallest_p() >= LEVEL:
        needed = "six subjects in two paired groups" if paired else "two groups of four"
        raise NoTestError(
            "the groups are too small for a test "
            f"({some(f'{name}: {size}' for name, size in zip(names, sizes, strict=True))}): each "
            f"needs two subjects or more, and p < {LEVEL} takes as many as {needed}"
        )
    return rows.iloc[order], design, names


def matched_durations(durations: np.ndarray, design: Design) -> np.ndarray:
    """How much of each row to use, so that no group's recordings are longer than another's.

    Rates from short recordings vary more, and behaviour drifts in long ones. So labels may only be
    permuted between groups of like lengths. Each row is cut to the shortest of the groups' lengths
    at its own quantile or, in a paired design, to its subject's shortest.
    """
    if design.paired:
        count = len(design.sizes)
        matched = np.repeat(durations.reshape(-1, count).min(axis=1), count)
    else:
        by_group = pd.Series(durations).groupby(design.groups)
        quantile = (by_group.rank(method="first") - 0.5) / design.sizes[design.groups]
        at_quantile = [np.quantile(own, quantile, method="hazen") for _, own in by_group]
        matched = np.min(at_quantile, axis=0)
    kept = np.bincount(design.groups, matched / durations) / design.sizes
    return durations if kept.min() >= _ALIKE else matched
