"""Whether groups of subjects differ in their chunks."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.finder import Spelling, column_of
from hcm.analysis.learners import chunks_of, fitted
from hcm.analysis.subjects import (
    PER,
    NoTestError,
    Subjects,
    arrange,
    long_counts,
    matched_durations,
    some,
)
from hcm.analysis.timeline import Timeline
from hcm.core.alphabet import END
from hcm.core.errors import check_flag, check_int
from hcm.stats.classification import fold_accuracies, fold_interval
from hcm.stats.permutation import Design, permutation_tests, widest_contrasts

TRANSITIONS = "symbols and transitions"


@dataclass
class GroupComparison:
    """What `compare_groups` found.

    Attributes:
        p: Of the one test of whether the groups differ in any chunk.
        chunks: A row per chunk that was tested, the strongest first. `effect` is the difference of
            mean rates that `contrast` names, from `low` to `high`. `q` is `p` corrected, and
            `explained` the share of the variance that lies between the groups.
        counts: As `count_table` gives them, for all chunks and whole recordings.
        unit: Of rates and effects, such as "per minute".
        notes: What was left out of the tests, and why.
    """

    p: float
    chunks: pd.DataFrame = field(repr=False)
    counts: pd.DataFrame = field(repr=False)
    unit: str
    paired: bool
    notes: list[str]
    _classify: Callable[[], pd.DataFrame] = field(repr=False)

    @cached_property
    def classification(self) -> pd.DataFrame:
        """How well symbols, transitions and chunks predict the group of held-out subjects.

        `accuracy` is balanced, and `gain` is that of chunks over this row's features.
        """
        return self._classify()


@dataclass(frozen=True)
class _Rates:
    """Of the rows that are compared, each over its matched duration."""

    cohort: Subjects
    rows: np.ndarray
    durations: np.ndarray

    def of(self, chunks: Sequence[Spelling]) -> tuple[np.ndarray, np.ndarray]:
        """The chunks that occur once a row or more on average, and their rates."""
        limits = np.zeros(len(self.cohort.rows))
        limits[self.rows] = self.durations
        counts = self.cohort.counts(chunks, limits)[self.rows]
        common = counts.mean(axis=0) >= 1
        if not common.any():
            raise NoTestError("the recordings are too short: no symbol occurs once in each")
        size = PER[self.cohort.timeline.time_unit][0]
        return column_of(chunks)[common], size * counts[:, common] / self.durations[:, None]


def compare_groups(
    data: Any,
    groups: Any,
    *,
    subjects: Any = None,
    paired: bool = False,
    model: Any = None,
    seed: int = 0,
    reference: Any = None,
) -> GroupComparison:
    """Test whether groups differ in how often they show chunks. The subject is the unit.

    Args:
        groups: A label for each sequence.
        subjects: A label for each sequence. Without them, each sequence is a subject.
        paired: Each subject was recorded in every group, such as before and after.
        model: By default, one lexicon is learned from all of `data`, blind to the groups. A fitted
            model is used as it is: it must have learned from all groups alike, or from none.
        reference: The group that effects are measured from. By default, the first.
    """
    paired, seed = check_flag("paired", paired), check_int("seed", seed, 0)
    timeline = Timeline.of(data)
    cohort = Subjects.of(timeline, groups, subjects)
    if subjects is None and 1 < len(set(timeline.recordings)) < len(timeline.recordings):
        warnings.warn(
            "some sequences are pieces of one recording, but each will count as a subject: "
            "say whose they are, as with subjects=data.sources",
            stacklevel=2,
        )
    rows, design, names = arrange(cohort.rows, paired, reference)
    chunks = chunks_of(fitted(model, timeline.drawn(seed)), timeline.alphabet)
    durations = matched_durations(rows["duration"].to_numpy(), design)
    rates = _Rates(cohort, rows.index.to_numpy(), durations)
    tested, values = rates.of(chunks)
    p, table = _effects(values, design, names, seed)
    table.insert(0, "chunk", tested)
    return GroupComparison(
        p,
        table.sort_values(["q", "explained"], ascending=[True, False], ignore_index=True),
        long_counts(cohort.rows, chunks, cohort.counts(chunks), timeline.time_unit),
        PER[timeline.time_unit][1],
        paired,
        _notes(cohort.rows, rows, durations),
        partial(_classification, rates, values, design, seed),
    )


def compare_measures(
    rows: pd.DataFrame, measures: list[str], paired: bool, reference: Any
) -> tuple[float, pd.DataFrame]:
    """The same tests of other positive `measures`: further columns of the rows of `Subjects`."""
    rows, design, names = arrange(rows, paired, reference if reference in set(rows.group) else None)
    durations = rows["duration"].to_numpy()
    if not paired and (matched_durations(durations, design) < durations).any():
        raise NoTestError(
            "their recordings differ in length, and a model learns more from longer ones"
        )
    p, table = _effects(rows[measures].to_numpy(), design, names, seed=0)
    table.insert(0, "measure", measures)
    return p, table


def _effects(
    values: np.ndarray, design: Design, names: list[Any], seed: int
) -> tuple[float, pd.DataFrame]:
    """The p of the test over all columns of `values`, and a row for each of them.

    The tests take square roots, which give counts about the same variance whatever their mean.
    """
    tests = permutation_tests(np.sqrt(values), design, seed)
    contrasts = widest_contrasts(values, design)
    pairs = zip(contrasts.later, contrasts.earlier, strict=True)
    return tests.overall, pd.DataFrame(
        {
            "effect": contrasts.effect,
            "low": contrasts.low,
            "high": contrasts.high,
            "p": tests.p,
            "q": tests.q,
            "explained": tests.explained,
            "contrast": [f"{names[later]} − {names[earlier]}" for later, earlier in pairs],
            **{f"mean {name}": means for name, means in zip(names, contrasts.means, strict=True)},
        }
    )


def _notes(everyone: pd.DataFrame, compared: pd.DataFrame, durations: np.ndarray) -> list[str]:
    notes = []
    if len(unpaired := everyone["subject"].drop(compared.index).unique()):
        notes.append(f"Not tested, as they were not recorded in every group: {some(unpaired)}.")
    if (share := durations.sum() / compared["duration"].sum()) < 1:
        notes.append(
            "The groups' recordings differ in length, which could pass for an effect. So effects "
            f"and tests use the start of each, cut to match the other groups: {share:.0%} in all."
        )
    return notes


def _classification(rates: _Rates, chunks: np.ndarray, design: Design, seed: int) -> pd.DataFrame:
    timeline = rates.cohort.timeline
    symbols: list[Spelling] = [(symbol,) for symbol in timeline.alphabet.symbols]
    pairs = sorted(pair for pair in set(pairwise(timeline.text.tolist())) if END not in pair)
    transitions = [tuple(timeline.alphabet.decode(pair)) for pair in pairs]
    features = {
        "symbols": rates.of(symbols)[1],
        TRANSITIONS: rates.of(symbols + transitions)[1],
        "chunks": chunks,
    }
    scores = fold_accuracies({k: np.sqrt(v) for k, v in features.items()}, design, seed)
    table = pd.DataFrame(
        [
            (
                name,
                features[name].shape[1],
                *fold_interval(own),
                *fold_interval(scores["chunks"] - own),
            )
            for name, own in scores.items()
        ],
        columns=["features", "count", "accuracy", "low", "high", "gain", "gain_low", "gain_high"],
    )
    table[["low", "high"]] = table[["low", "high"]].clip(0, 1)
    return table.assign(chance=1 / len(design.sizes))
