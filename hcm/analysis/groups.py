"""Whether groups of subjects differ in their chunks, and whether in rates, order or durations."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.designs import Findings, Measures, analyse, terms_of
from hcm.analysis.layout import Layout, NoTestError, factor_labels, group_name
from hcm.analysis.measures import Recordings
from hcm.analysis.repertoire import Repertoire, fitted
from hcm.analysis.subjects import PER, Subjects
from hcm.analysis.timeline import Timeline
from hcm.core.errors import check_int
from hcm.stats.classification import fold_accuracies, fold_interval
from hcm.stats.permutation import LEVEL, holm

TRANSITIONS = "symbols and transitions"
ASPECTS = ("rates", "order", "durations")


@dataclass
class GroupComparison:
    """What `compare_groups` found. A term is a factor, or the interaction of two.

    Attributes:
        p: Of the one test of whether the groups differ in anything.
        differs: Which of "rates", "order" and "durations" do.
        terms: A row per term: its `p`, and one for each of `rates`, `order` and `durations`.
        chunks: A row per term and chunk that was tested, the strongest first. `effect` is the
            difference of mean rates that `contrast` names, from `low` to `high`. With more than
            two groups, it is that of the group farthest from the reference. `q` is `p` corrected,
            and `explained` the share of the variance that the term explains.
        contrasts: The effects of every group on those chunks.
        order: As `chunks`, for transitions and longer chunks, in observed ÷ expected.
        durations: As `chunks`, for how long each symbol lasts, in `time_unit`.
        counts: As `count_table` gives them, for all chunks and whole recordings.
        groups: Their names, the reference first.
        unit: Of rates and their effects, such as "per minute".
        notes: What was left out of the tests, and why.
    """

    p: float
    differs: list[str]
    terms: pd.DataFrame = field(repr=False)
    chunks: pd.DataFrame = field(repr=False)
    contrasts: pd.DataFrame = field(repr=False)
    order: pd.DataFrame = field(repr=False)
    durations: pd.DataFrame = field(repr=False)
    counts: pd.DataFrame = field(repr=False)
    groups: list[Any]
    unit: str
    time_unit: str
    paired: bool
    notes: list[str]
    _classify: Callable[[], pd.DataFrame] = field(repr=False)

    @cached_property
    def classification(self) -> pd.DataFrame:
        """How well symbols, transitions and chunks predict the group of held-out subjects.

        `accuracy` is balanced, and `gain` is that of chunks over this row's features. Of two
        factors, the first is predicted. Covariates play no part.
        """
        return self._classify()


def compare_groups(
    data: Any,
    groups: Any,
    *,
    subjects: Any = None,
    paired: bool = False,
    model: Any = None,
    seed: int = 0,
    reference: Any = None,
    covariates: Any = None,
    trend: Any = False,
) -> GroupComparison:
    """Test whether groups differ in their chunks. The subject is the unit.

    Args:
        groups: A label for each sequence; or a DataFrame with a row for each, whose two columns
            are crossed factors.
        subjects: A label for each sequence. By default, those of `hcm.read`, such as the files.
            Where those are all the same, or the data are plain lists, each sequence is a subject.
        paired: Each subject was recorded in every group, such as before and after. Of two
            factors, that holds for one.
        model: By default, one lexicon is learned from all of `data`, blind to the groups. A fitted
            model is used as it is: it must have learned from all groups alike, or from none.
        reference: The group that effects are measured from, or a list with one for each factor.
            By default, the first.
        covariates: A DataFrame with a row for each sequence. The tests allow for a slope in each
            column of numbers, and for the categories in any other.
        trend: Test for a steady rise or fall over the groups of the first factor: True if their
            labels are numbers, or else the list of them in order.
    """
    seed, whole = check_int("seed", seed, 0), Timeline.of(data)
    factors = factor_labels(groups, len(whole.names))
    labels = list(map(group_name, zip(*factors.values(), strict=True)))
    cohort = Subjects.of(whole, labels, subjects)
    timeline, notes = whole.without_copies(labels)
    used = timeline.lengths > 0
    try:
        layout = Layout.of(
            cohort.rows["subject"][cohort.row_of],
            pd.DataFrame({name: pd.Series(own, dtype=object) for name, own in factors.items()}),
            used=used,
            paired=paired,
            reference=reference,
            covariates=covariates,
            trend=trend,
        )
    except NoTestError as error:
        if subjects is None and len(cohort.rows) < used.sum():
            hint = "Sequences from one file count as one subject: if they are not, pass subjects="
            raise NoTestError(f"{error}. {hint}") from None
        raise
    terms_of(layout)  # refuses a design before anything is fitted
    repertoire = Repertoire.of(fitted(model, timeline, seed), timeline.alphabet)
    recordings = Recordings(timeline, layout)
    families = {
        "chunks": recordings.rates(repertoire),
        "rates": recordings.symbol_rates(),
        "order": recordings.order(repertoire),
        "durations": recordings.lasting(),
    }
    if families["chunks"].names.empty:
        raise NoTestError("the recordings are too short: no symbol occurs once in each")
    found = analyse({k: each for k, each in families.items() if len(each.names)}, layout, seed)
    terms, untested = _aspects(found), found.tables["chunks"].iloc[:0]
    differing = terms[terms["p"] * len(terms) < LEVEL]
    return GroupComparison(
        p=found.p,
        differs=[aspect for aspect in ASPECTS if (differing[aspect] < LEVEL).any()],
        terms=terms,
        chunks=found.tables["chunks"],
        contrasts=found.contrasts["chunks"],
        order=found.tables.get("order", untested),
        durations=found.tables.get("durations", untested),
        counts=cohort.table(repertoire),
        groups=layout.groups,
        unit=PER[timeline.time_unit][1],
        time_unit=timeline.time_unit,
        paired=layout.within is not None,
        notes=[*notes, *layout.notes, *_notes(recordings, subjects)],
        _classify=partial(_classification, recordings, families["chunks"], seed),
    )


def _aspects(found: Findings) -> pd.DataFrame:
    """The terms. The p of their aspects are corrected for each other, and are at least theirs."""
    terms = found.terms.reindex(columns=["term", "p", *ASPECTS])
    tested = [aspect for aspect in ASPECTS if aspect in found.tables]
    corrected = np.array([holm(p) for p in terms[tested].to_numpy()])
    terms[tested] = np.maximum(corrected, terms[["p"]].to_numpy())
    return terms


def _notes(recordings: Recordings, subjects: Any) -> Iterator[str]:
    timeline = recordings.timeline
    if subjects is None and len(set(timeline.subjects)) == 1 and any(timeline.sources):
        yield "The data name no subjects, so each sequence counts as one."
    if (share := recordings.matched.sum() / recordings.durations.sum()) < 1:
        yield (
            "The groups' recordings differ in length, which could pass for an effect. So effects "
            f"and tests use the start of each, cut to match the other groups: {share:.0%} in all."
        )


def _classification(recordings: Recordings, chunks: Measures, seed: int) -> pd.DataFrame:
    timeline, layout, symbols = recordings.timeline, recordings.layout, recordings.symbols()
    pairs = Repertoire.exact(
        [*symbols.spellings, *recordings.transitions(timeline)], timeline.alphabet
    )
    features = {
        "symbols": recordings.rates(symbols),
        TRANSITIONS: recordings.rates(pairs),
        "chunks": chunks,
    }
    factor = layout.factors[0]
    term, paired = terms_of(layout)[factor.name][1], factor is layout.within
    compared = {name: term.compared(each.tested) for name, each in features.items()}
    scores = fold_accuracies(compared, factor.codes[:: 1 if paired else layout.block], paired, seed)
    table = pd.DataFrame(
        [
            (
                name,
                compared[name].shape[1],
                *fold_interval(own),
                *fold_interval(scores["chunks"] - own),
            )
            for name, own in scores.items()
        ],
        columns=["features", "count", "accuracy", "low", "high", "gain", "gain_low", "gain_high"],
    )
    table[["low", "high"]] = table[["low", "high"]].clip(0, 1)
    return table.assign(chance=1 / len(factor.levels))
