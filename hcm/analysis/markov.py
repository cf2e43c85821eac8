"""Whether chunks occur more often than the transitions between their symbols explain."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from hcm.analysis.finder import Finder, Spelling, column_of
from hcm.analysis.learners import chunks_of, fitted_afresh
from hcm.analysis.shuffles import shuffles
from hcm.analysis.subjects import labels_of
from hcm.analysis.timeline import Timeline
from hcm.core.errors import check_int
from hcm.data.source import Split, hold_out

MAX_ORDER = 16
_SHUFFLES = (199, 999)  # the fewest and the most
_WORK = 50_000_000  # shuffled symbols, which sets their number between those


def beyond_markov(
    data: Any, *, order: int = 1, model: Any = None, seed: int = 0, subjects: Any = None
) -> pd.DataFrame:
    """Learn chunks on a random half of `data`, and test them on the other half.

    Returns `chunk, observed, expected, p, q`, the strongest first, for the chunks of `order` + 2
    symbols or more: a Markov chain of that order fixes the counts of shorter ones.

    `model` says how to learn. A copy of it is fitted afresh, even if it is fitted already, because
    chunks are always too common in the data that they were learned from.

    `subjects` has a label for each sequence, and lets each subject have a chain of its own. Without
    them, a long sequence has its own, and the short ones share one.
    """
    order, seed = check_int("order", order, 0, MAX_ORDER), check_int("seed", seed, 0)
    timeline = Timeline.of(data)
    split, whose = halves(timeline, subjects, seed)
    chunks = chunks_of(fitted_afresh(model, split.train), timeline.alphabet)
    return against_markov(chunks, split.test, order=order, seed=seed, subjects=whose)


def halves(timeline: Timeline, subjects: Any, seed: int) -> tuple[Split, list[Any]]:
    """Random halves of the sequences, and the subject of each one in the second."""
    count = len(timeline.names)
    labels = [""] * count if subjects is None else labels_of("subjects", subjects, count)
    train, test = hold_out(timeline.drawn(seed), 0.5)
    tested = timeline.random_order(seed)[-len(test) :]
    return Split(train=train, test=test), [labels[i] for i in tested]


def against_markov(
    chunks: Sequence[Spelling], data: Any, *, order: int = 1, seed: int = 0, subjects: Any = None
) -> pd.DataFrame:
    """The table of `beyond_markov`, for chunks that were chosen without a look at `data`.

    p is the share of shuffles, the data counted as one, that hold the chunk at least as often.
    Where none does, `_tail` carries p on below that share. q is Benjamini and Hochberg's.
    """
    order, seed = check_int("order", order, 0, MAX_ORDER), check_int("seed", seed, 0)
    chunks = [chunk for chunk in dict.fromkeys(map(tuple, chunks)) if len(chunk) > order + 1]
    timeline = Timeline.of(data)
    finder = Finder(chunks, timeline.alphabet)
    count = int(np.clip(_WORK // len(timeline.text), *_SHUFFLES))
    owners = pd.factorize(pd.Series(subjects or [0] * len(timeline.names)))[0]
    drawn = islice(shuffles(timeline, order, owners, np.random.default_rng(seed)), count)
    observed, separate = finder.totals(timeline.text)
    by_chance = np.array([finder.totals(text) for text in drawn], dtype=np.int32)
    reached = (by_chance[:, 0] >= observed).sum(axis=0)
    p = (reached + 1) / (count + 1)
    p = np.where(reached > 0, p, np.minimum(p, _tail(separate, by_chance[:, 1])))
    table = pd.DataFrame(
        {
            "chunk": column_of(chunks),
            "observed": observed,
            "expected": by_chance[:, 0].mean(axis=0),
            "p": p,
            "q": stats.false_discovery_control(p),
        }
    )
    return table.sort_values(["p", "observed"], ascending=[True, False], ignore_index=True)


def _tail(observed: np.ndarray, by_chance: np.ndarray) -> np.ndarray:
    """The chance of `observed` or more occurrences that do not overlap, by extrapolation.

    Such a count is close to a sum of independent coins. Among those of one variance v, the Poisson
    distribution has the heaviest upper tail, so the count is taken as mean - v + Poisson(v).
    The mean and v are each set two standard errors above their estimates, to err on the safe side.
    """
    count = len(by_chance)
    variance = by_chance.var(axis=0, ddof=1) + 1 / count
    mean = by_chance.mean(axis=0) + 2 * np.sqrt(variance / count)
    variance += 2 * np.sqrt((2 * variance**2 + variance) / count)
    poisson = np.maximum(observed - mean + variance, 0)
    return np.maximum(special.gammainc(poisson, variance), np.finfo(float).tiny)
