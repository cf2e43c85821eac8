"""How often each chunk is learned again from another sample of the data."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.repertoire import Learner, Repertoire, chunk_learner_of, fitted
from hcm.analysis.timeline import Timeline, numbered
from hcm.core.alphabet import END
from hcm.core.errors import InputError, check_int

_FEWEST_SEQUENCES = 8  # fewer are cut into stretches
_STRETCHES = 16


def stability(
    data: Any,
    model: Any = None,
    subjects: Any = None,
    seed: int = 0,
    *,
    resamples: int = 20,
    learner: Learner | None = None,
) -> pd.DataFrame:
    """`chunk, pattern, stability` of each chunk of two symbols or more, the most stable first.

    `stability` is the share of `resamples` random halves of the subjects from which the chunk is
    learned again. Of one subject, halves of its sequences are drawn. They are drawn without
    replacement, as a learner would make chunks of whatever it was given twice.

    Args:
        model: Whose chunks these are. One that is not fitted learns them from all of `data`.
        subjects: A label for each sequence, by default those of `hcm.read`.
        learner: Fits each half, in place of a copy of `model`.
    """
    seed, resamples = check_int("seed", seed, 0), check_int("resamples", resamples, 1)
    timeline = Timeline.of(data, subjects).without_copies()[0]
    learn = learner or chunk_learner_of(model)
    own = Repertoire.of(fitted(model, timeline, seed), timeline.alphabet)
    longer = np.array([len(chunk) > 1 for chunk in own.chunks])
    unit, rng = _units(timeline), np.random.default_rng(seed)
    units = np.unique(unit[timeline.places])
    if len(units) < 2:
        raise InputError("the data are too short to resample")

    @cache
    def comes_back(half: frozenset[int]) -> np.ndarray:
        again = learn(_pieces(timeline, np.isin(unit, list(half))), timeline.alphabet.symbols)
        return _shared(own, Repertoire.of(again, timeline.alphabet), timeline)[longer]

    halves: list[np.ndarray] = []
    while longer.any() and len(halves) < resamples:  # in pairs, so that all units weigh alike
        halves += np.array_split(rng.permutation(units), 2)
    table = pd.DataFrame(own.columns(longer))
    table["stability"] = sum(comes_back(frozenset(half)) for half in halves[:resamples]) / resamples
    return table.sort_values("stability", ascending=False, kind="stable", ignore_index=True)


def _units(timeline: Timeline) -> np.ndarray:
    """At each place, the number of what is drawn: a subject, a sequence or a stretch."""
    subject, filled = numbered(timeline.subjects), timeline.lengths > 0
    if len(set(subject[filled])) > 1:
        return timeline.spread(subject)
    if filled.sum() >= _FEWEST_SEQUENCES:
        return timeline.spread(np.arange(len(filled)))
    return np.arange(len(timeline.text)) * _STRETCHES // len(timeline.text)


def _pieces(timeline: Timeline, kept: np.ndarray) -> list[list[Any]]:
    """The sequences, or the parts of them, that lie at the places `kept`."""
    places = np.flatnonzero(kept & (timeline.text != END))
    runs = np.split(places, np.flatnonzero(np.diff(places) > 1) + 1)
    return [timeline.alphabet.decode(timeline.text[run]) for run in runs]


def _shared(own: Repertoire, other: Repertoire, timeline: Timeline) -> np.ndarray:
    """For each of our `own` chunks, whether the `other` has it.

    A chunk that varies may come back with another usual spelling. So two are the same if more
    than half of the occurrences of each begin and end where one of the other does.
    """
    known = set(other.spellings)
    shared = np.array([symbols in known for symbols in own.spellings])
    if not (own.is_exact and other.is_exact):
        ours, theirs = (pd.DataFrame(each.find(timeline.text)._asdict()) for each in (own, other))
        for table in (ours, theirs):
            table["all"] = table.groupby("chunk")["chunk"].transform("size")
        both = ours.merge(theirs, on=["first", "last"], suffixes=("", "_other"))
        together = both.groupby(["chunk", "chunk_other"])["chunk"].transform("size")
        shared[both["chunk"][2 * together > both[["all", "all_other"]].max(axis=1)]] = True
    return shared
