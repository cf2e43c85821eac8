"""Whether chunks occur more often than the transitions between their symbols explain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.bouts import MIN_BOUT, BoutFinder, bouts_of, flicker
from hcm.analysis.excess import Null, Totals
from hcm.analysis.repertoire import Repertoire, chunk_learner_of, learner_of
from hcm.analysis.rivals import Motifs, p_of_additions
from hcm.analysis.shuffles import pools_of
from hcm.analysis.timeline import Timeline
from hcm.chunking.chunk_model import Spelling
from hcm.chunking.occurrences import Spans
from hcm.core.errors import check_int
from hcm.data.source import Split, hold_out
from hcm.stats.permutation import LEVEL, false_discovery_rates

MAX_ORDER = 16
_REASONS = {
    "durations": "how long a label lasts or how often it repeats",
    "flicker": "flicker: bouts of under {min_bout} frames, which are {flicker:.0%} of all bouts",
    "inner chunks": "a shorter chunk inside",
    "other chunks": "a stronger chunk with some of the same symbols",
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
    "flicker", "inner chunks" or "other chunks". The table's `attrs["notes"]` sum that up.

    Args:
        model: Says how to learn. A copy of it is fitted afresh, even if it is fitted already,
            because chunks are always too common in the data that they were learned from.
        subjects: A label for each sequence, by default those of `hcm.read`. Each subject may have
            a chain of its own.
        min_bout: Where labels last for many frames, a bout of fewer frames is flicker.
    """
    options = {"order": order, "seed": seed, "subjects": subjects, "min_bout": min_bout}
    return markov_test(data, model=chunk_learner_of(model), **options).chunks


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
        repertoire = build(chunks, timeline.alphabet)
        self.tested = np.array([len(each) > self.order + 1 for each in repertoire.spellings], bool)
        pools = pools_of(timeline, self.rng)
        self.null = Null(self.order, pools, self.rng, chunks_vary=not repertoire.is_exact)
        self.p, self.passing = np.zeros(repertoire.size), self.tested.copy()
        self.explained_by = np.full(repertoire.size, "", dtype=object)

        usual = Repertoire.exact(repertoire.chunks, timeline.alphabet)
        counters = self._counters(repertoire.totals, usual.totals)
        p, observed, expected = self.null.test(counters, timeline, self.passing)
        self._require(p, "transitions")
        commonest = [i for i in np.argsort(-observed, kind="stable") if self.passing[i]]
        finder, bouts = BoutFinder(repertoire, commonest, timeline), bouts_of(timeline)[0]
        counters = self._counters(finder.totals, finder.exact_totals)
        if len(bouts.text) < len(timeline.text):
            self._require(self.null.test(counters, bouts, self.passing).p, "durations")
        brief = flicker(timeline, self.min_bout)
        share = brief.sum() / bouts.lengths.sum()
        if brief.any():
            bouts = bouts_of(bouts.where(~brief))[0]
            self._require(self.null.test(counters, bouts, self.passing).p, "flicker")
        if self.passing.sum() > 1:
            found = finder.find(bouts.text)
            self._against_inner_chunks(finder.spellings, found, bouts)
            self._against_other_chunks(finder, found, bouts)

        table = pd.DataFrame(
            {**repertoire.columns(), "observed": observed, "expected": expected, "p": self.p}
        )[self.tested].astype({"observed": int})
        table["q"] = false_discovery_rates(table["p"].to_numpy())
        table["explained_by"] = self.explained_by[self.tested]
        table = table.sort_values(["p", "observed"], ascending=[True, False], ignore_index=True)
        table.attrs["notes"] = [*notes, *self._notes(share)]
        return table

    def _counters(self, found: Totals, usual: Totals) -> list[Totals]:
        """A chunk that varies may be found even where a shuffle has scrambled it. So its usual
        spelling is counted too."""
        return [found, usual] if self.null.chunks_vary else [found]

    def _require(self, p: np.ndarray, explanation: str) -> None:
        """Hold the chunks that still pass to these p too."""
        raised = self.passing & (p > self.p)
        self.p[raised] = p[raised]
        q = np.ones(len(p))
        q[self.tested] = false_discovery_rates(self.p[self.tested])
        failed = self.passing & (q >= LEVEL)
        self.explained_by[failed] = np.where(raised[failed], explanation, "transitions")
        self.passing &= ~failed

    def _against_inner_chunks(
        self, spellings: list[Spelling], found: Spans, bouts: Timeline
    ) -> None:
        p, passing = np.zeros(len(spellings)), np.flatnonzero(self.passing)
        found = found.take(self.passing[found.chunk])
        found = found._replace(chunk=np.searchsorted(passing, found.chunk))
        p[passing] = p_of_additions([spellings[i] for i in passing], found, bouts, self.null.pools)
        self._require(p, "inner chunks")

    def _against_other_chunks(self, finder: BoutFinder, found: Spans, bouts: Timeline) -> None:
        """The strongest chunks are accepted first, and the others must pass again beside them."""
        motifs = Motifs(finder.spellings, self.passing, found, bouts)
        while (waiting := self.passing & ~motifs.accepted).any():
            motifs.accept_strongest(waiting, self.p)
            if (waiting := waiting & ~motifs.accepted & ~motifs.fill_the_rest()).any():
                counters = self._counters(
                    *map(motifs.outside, (finder.totals, finder.exact_totals))
                )
                p = self.null.test(counters, motifs.apart(), waiting, motifs.begun(self.order)).p
                self._require(np.where(waiting, p, 0), "other chunks")

    def _notes(self, flicker: float) -> Iterator[str]:
        if self.null.is_pooled:
            yield (
                "A subject's short sequences were shuffled among each other, so each subject may "
                "have its own transitions."
            )
        else:
            yield "Each sequence was shuffled by itself, so each may have its own transitions."
        for explanation, reason in _REASONS.items():
            if count := (self.explained_by == explanation).sum():
                some = "One chunk exceeds" if count == 1 else f"{count:,} chunks exceed"
                reason = reason.format(min_bout=self.min_bout, flicker=flicker)
                yield f"{some} the chain but cannot pass, as that may rest on {reason}."
