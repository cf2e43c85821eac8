"""Whether chunks occur more often than the transitions between their symbols explain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from hcm.analysis.bouts import MIN_BOUT, BoutFinder, bouts_of, flicker
from hcm.analysis.inner_chunks import p_of_additions
from hcm.analysis.repertoire import Repertoire, learner_of
from hcm.analysis.shuffles import pools_of, shuffles
from hcm.analysis.timeline import Timeline
from hcm.chunking.occurrences import Finder
from hcm.core.errors import check_int
from hcm.data.source import Split, hold_out
from hcm.stats.permutation import LEVEL

MAX_ORDER = 16
_BATCH = 100  # shuffles that are drawn at a time
_MOST_BATCHES = 10
_WORK = 20_000_000  # shuffled symbols after which no further batch is drawn
_SLOWER = 20  # how much more a symbol counts where chunks vary
_CLEAR = 1e-6  # a p that needs no further shuffles
_REASONS = {
    "durations": "how long a label lasts or how often it repeats",
    "flicker": "flicker: bouts of under {min_bout} frames, which are {flicker:.0%} of all bouts",
    "inner chunks": "a shorter chunk inside",
}


@dataclass
class MarkovVerdict:
    """What `markov_test` found.

    Attributes:
        chunks: The table of `beyond_markov`.
        notes: What was left out, how the data were shuffled, and what else explains chunks.
        model: What learned the chunks from `split.train`. They were tested on `split.test`.
    """

    chunks: pd.DataFrame
    notes: list[str]
    model: Any
    split: Split


def beyond_markov(
    data: Any,
    *,
    order: int = 1,
    model: Any = None,
    seed: int = 0,
    subjects: Any = None,
    min_bout: int = MIN_BOUT,
) -> pd.DataFrame:
    """Learn chunks on a random half of `data`, and test them on the other half.

    Returns `chunk, pattern, observed, expected, p, q, explained_by`, the strongest first, for the
    chunks of `order` + 2 symbols or more: a Markov chain of that order fixes the counts of shorter
    ones. A chunk passes if q < 0.05. Otherwise, `explained_by` is "transitions", "durations",
    "flicker" or "inner chunks". The table's `attrs["notes"]` sum that up in sentences.

    Args:
        model: Says how to learn. A copy of it is fitted afresh, even if it is fitted already,
            because chunks are always too common in the data that they were learned from.
        subjects: A label for each sequence, by default those of `hcm.read`. Each subject may have
            a chain of its own.
        min_bout: Where labels last for many frames, a bout of fewer frames is flicker.
    """
    options = {"order": order, "seed": seed, "subjects": subjects, "min_bout": min_bout}
    return markov_test(data, model=model, **options).chunks


def markov_test(
    data: Any,
    *,
    order: int = 1,
    model: Any = None,
    seed: int = 0,
    subjects: Any = None,
    min_bout: int = MIN_BOUT,
) -> MarkovVerdict:
    """`beyond_markov`, with the model and the split that it used."""
    trial, learn = _Trial(order, min_bout, seed), learner_of(model)
    timeline, notes = Timeline.of(data, subjects).without_copies()
    split, held_out = _halves(timeline, seed)
    learned = learn(split.train, split.alphabet)
    table = trial.run(learned, held_out, notes)
    return MarkovVerdict(table, table.attrs["notes"], learned, split)


def against_markov(
    chunks: Any,
    data: Any,
    *,
    order: int = 1,
    seed: int = 0,
    subjects: Any = None,
    min_bout: int = MIN_BOUT,
) -> pd.DataFrame:
    """The table of `beyond_markov`, for a model or a list of spellings that never saw `data`."""
    return _Trial(order, min_bout, seed).run(chunks, *Timeline.of(data, subjects).without_copies())


def halves(timeline: Timeline, subjects: Any, seed: int) -> tuple[Split, list[Any]]:
    split = _halves(timeline, seed)[0]
    return split, [subjects[i] for i in timeline.random_order(seed)[-len(split.test) :]]


def _halves(timeline: Timeline, seed: int) -> tuple[Split, Timeline]:
    """Random halves of the sequences, and the second again with its subjects and times."""
    train, test = hold_out(timeline.drawn(seed), 0.5)
    learned = np.zeros(len(timeline.names), dtype=int)
    learned[timeline.random_order(seed)[: len(train)]] = list(map(len, train))
    held_out = timeline.where(timeline.positions() >= timeline.spread(learned))
    return Split(train=train, test=test), held_out


class _Trial:
    """Tries one explanation of the chunks' counts after another. A chunk must beat them all, so
    its p is the largest of theirs. q is Benjamini and Hochberg's."""

    def __init__(self, order: int, min_bout: int, seed: int) -> None:
        self.order = check_int("order", order, 0, MAX_ORDER)
        self.min_bout = check_int("min_bout", min_bout, 1)
        self.rng = np.random.default_rng(check_int("seed", seed, 0))

    def run(self, chunks: Any, timeline: Timeline, notes: list[str]) -> pd.DataFrame:
        build = Repertoire.exact if isinstance(chunks, Sequence) else Repertoire.of
        self.repertoire = repertoire = build(chunks, timeline.alphabet)
        self.tested = np.array([len(each) > self.order + 1 for each in repertoire.spellings], bool)
        self.pools = pools_of(timeline, self.rng)
        self.p, self.passing = np.zeros(repertoire.size), self.tested.copy()
        self.explained_by = np.full(repertoire.size, "", dtype=object)

        observed = repertoire.totals(timeline.text)[0]
        p, expected = self._against_shuffles(repertoire, timeline)
        self._require(p, "transitions")
        commonest = [i for i in np.argsort(-observed, kind="stable") if self.passing[i]]
        finder, bouts = BoutFinder(repertoire, commonest, timeline), bouts_of(timeline)[0]
        if len(bouts.text) < len(timeline.text):
            self._require(self._against_shuffles(finder, bouts)[0], "durations")
        brief = flicker(timeline, self.min_bout)
        share = brief.sum() / bouts.lengths.sum()
        if brief.any():
            bouts = bouts_of(bouts.where(~brief))[0]
            self._require(self._against_shuffles(finder, bouts)[0], "flicker")
        self._require(self._against_inner_chunks(finder, bouts), "inner chunks")

        table = pd.DataFrame(
            {**repertoire.columns(), "observed": observed, "expected": expected, "p": self.p}
        )[self.tested]
        table["q"] = stats.false_discovery_control(table["p"])
        table["explained_by"] = self.explained_by[self.tested]
        table = table.sort_values(["p", "observed"], ascending=[True, False], ignore_index=True)
        table.attrs["notes"] = [*notes, *self._notes(share)]
        return table

    def _require(self, p: np.ndarray, explanation: str) -> None:
        """Hold the chunks that still pass to these p too."""
        raised = self.passing & (p > self.p)
        self.p[raised] = p[raised]
        q = np.ones(len(p))
        q[self.tested] = stats.false_discovery_control(self.p[self.tested])
        failed = self.passing & (q >= LEVEL)
        self.explained_by[failed] = np.where(raised[failed], explanation, "transitions")
        self.passing &= ~failed

    def _against_shuffles(
        self, finder: Finder, timeline: Timeline
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each chunk's p, and its mean count in the shuffles.

        Each sequence is shuffled by itself. Very short ones have few such shuffles, so a pool of
        them also exchanges symbols at equal positions, and the smaller p is doubled. That second
        kind alone would miss a chunk that always comes at one position, such as an opening.
        """
        alone = np.arange(len(self.pools))
        schemes = [alone] if self.pools.max() == alone.max() else [alone, self.pools]
        p, expected, undecided = np.ones(finder.size), np.zeros(finder.size), self.passing
        for i, pools in enumerate(schemes):
            if undecided.any():
                drawn = shuffles(timeline, self.order, pools, self.rng)
                own, mean = self._compare(finder, timeline.text, drawn, undecided)
                expected = np.where((own < p) | (i == 0), mean, expected)
                p, undecided = np.minimum(p, own), undecided & (own > _CLEAR)
        return np.minimum(len(schemes) * p, 1), expected

    def _compare(
        self, finder: Finder, text: np.ndarray, drawn: Iterator[np.ndarray], wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """p is the share of shuffles, the data counted as one, that hold a chunk at least as often.

        Where none does, `_tail` carries p on below that share. Shuffling stops early once each
        of the `wanted` chunks is reached often, or is far out of reach (Besag and Clifford, 1991).
        """
        observed, separate = finder.totals(text)
        work = _BATCH * len(text) * (1 if self.repertoire.is_exact else _SLOWER)
        by_chance = np.zeros((0, 2, finder.size), dtype=np.int32)
        for _ in range(np.clip(_WORK // work, 1, _MOST_BATCHES)):
            batch = np.array([finder.totals(each) for each in islice(drawn, _BATCH)], np.int32)
            by_chance = np.concatenate([by_chance, batch])
            reached = (by_chance[:, 0] >= observed).sum(axis=0)
            p = (reached + 1) / (len(by_chance) + 1)
            p = np.where(reached > 0, p, np.minimum(p, _tail(separate, by_chance[:, 1])))
            if ((reached >= 10) | (p < _CLEAR))[wanted].all():
                break
        return p, by_chance[:, 0].mean(axis=0)

    def _against_inner_chunks(self, finder: BoutFinder, bouts: Timeline) -> np.ndarray:
        p, passing = np.zeros(finder.size), np.flatnonzero(self.passing)
        if len(passing) > 1:
            found = finder.find(bouts.text)
            found = found.take(self.passing[found.chunk])
            found = found._replace(chunk=np.searchsorted(passing, found.chunk))
            spellings = [finder.spellings[i] for i in passing]
            p[passing] = p_of_additions(spellings, found, bouts, self.pools)
        return p

    def _notes(self, flicker: float) -> Iterator[str]:
        if self.pools.max() < len(self.pools) - 1:
            yield "Each subject may have a chain of its own, which its short sequences share."
        else:
            yield "Each sequence was shuffled by itself, and so may have a chain of its own."
        for explanation, reason in _REASONS.items():
            if count := (self.explained_by == explanation).sum():
                some = "One chunk exceeds" if count == 1 else f"{count:,} chunks exceed"
                reason = reason.format(min_bout=self.min_bout, flicker=flicker)
                yield f"{some} the chain but cannot pass, as that may rest on {reason}."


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
