"""What is measured of each subject: the rates of chunks, the order of symbols, their durations.

The three are kept apart, so that a change in one does not pass for a change in another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from hcm.analysis.bouts import BoutFinder, bouts_of, labels_last
from hcm.analysis.designs import Measures
from hcm.analysis.layout import Layout
from hcm.analysis.repertoire import Repertoire
from hcm.analysis.subjects import PER, counts_by_row
from hcm.analysis.timeline import Timeline
from hcm.chunking.chunk_model import Spelling
from hcm.chunking.occurrences import Finder
from hcm.core.alphabet import END

_FILLED = 0.95  # of the time, by events that leave no pauses


@dataclass(frozen=True)
class Recordings:
    """The sequences that a layout compares. Each row is cut so that the groups' lengths match."""

    timeline: Timeline
    layout: Layout

    @cached_property
    def events(self) -> Timeline:
        """The bouts where labels last, as in video, and otherwise the symbols as they are."""
        return bouts_of(self.timeline)[0] if labels_last(self.timeline) else self.timeline

    @cached_property
    def durations(self) -> np.ndarray:
        return self._by_row(self.timeline.durations())

    @cached_property
    def matched(self) -> np.ndarray:
        return self.layout.matched(self.durations)

    def rates(self, repertoire: Repertoire, timeline: Timeline | None = None) -> Measures:
        """Of the chunks that occur once a row or more on average, per unit of time.

        Their square roots are tested, which have about the same variance whatever their mean.
        """
        timeline = timeline or self.timeline
        start = self._start(timeline, timeline.durations(), timeline.elapsed(), self.matched)
        counts = self._counts(repertoire, start)
        common = counts.mean(axis=0) >= 1
        rates = PER[timeline.time_unit][0] * counts[:, common] / self.matched[:, None]
        return Measures(pd.DataFrame(repertoire.columns(common)), rates, np.sqrt(rates))

    def symbol_rates(self) -> Measures:
        """Per unit of time or, where events leave no pauses, as shares of the events.

        There, the rate of every symbol per minute would fall if only one lasted longer.
        """
        events = self.events
        if (events.ends - events.starts).sum() < _FILLED * events.durations().sum():
            return self.rates(self.symbols(), events)
        counts = self._counts(self.symbols(), self._equally_many)
        common = counts.mean(axis=0) >= 1
        shares = counts[:, common] / counts.sum(axis=1, keepdims=True)
        return Measures(pd.DataFrame(self.symbols().columns(common)), shares, np.sqrt(shares))

    def symbols(self) -> Repertoire:
        alphabet = self.timeline.alphabet
        return Repertoire.exact([(symbol,) for symbol in alphabet.symbols], alphabet)

    def transitions(self, timeline: Timeline) -> list[Spelling]:
        pairs = sorted(pair for pair in set(pairwise(timeline.text.tolist())) if END not in pair)
        return [tuple(timeline.alphabet.decode(pair)) for pair in pairs]

    def order(self, repertoire: Repertoire) -> Measures:
        """(observed + 1) / (expected + 1) of each transition and each longer chunk.

        A subject's transitions are expected from how often it shows each symbol, and its longer
        chunks from its transitions. So neither moves when a symbol merely gets commoner.
        """
        events = self._equally_many
        pairs = Repertoire.exact(self.transitions(events), events.alphabet)
        finder: BoutFinder | Repertoire = repertoire
        if len(self.events.text) < len(self.timeline.text):
            finder = BoutFinder(repertoire, range(repertoire.size), self.timeline)
        longer = np.flatnonzero([len(symbols) > 2 for symbols in finder.spellings])
        of_pairs, of_longer = self._counts(pairs, events), self._counts(finder, events)[:, longer]
        expected = _expected(
            pairs.spellings, of_pairs, [finder.spellings[i] for i in longer], events
        )
        observed = np.hstack([of_pairs, of_longer])
        common = observed.mean(axis=0) >= 1
        names = pd.concat(map(pd.DataFrame, [pairs.columns(), repertoire.columns(longer)]))
        ratios = ((observed + 1) / (expected + 1))[:, common]
        return Measures(names[common].reset_index(drop=True), ratios, np.sqrt(ratios))

    def lasting(self) -> Measures:
        """How long each symbol lasts on average, if they differ at all. Logarithms are tested.

        A symbol is measured if half of the rows have it. The others get the mean of those.
        """
        events, shape = self._equally_many, (len(self.layout), len(self.timeline.alphabet))
        places = events.places
        durations = (events.ends - events.starts)[places]
        at = events.spread(self.layout.row_of)[places], events.text[places]
        totals, counts = np.zeros((2, *shape))
        np.add.at(totals, at, durations)
        np.add.at(counts, at, durations > 0)
        common = ((counts > 0).mean(axis=0) >= 0.5) & (np.ptp(durations) > 1e-6 * durations.max())
        means = pd.DataFrame(totals[:, common]) / pd.DataFrame(counts[:, common])
        values, logs = (each.fillna(each.mean()).to_numpy() for each in (means, np.log(means)))
        return Measures(pd.DataFrame(self.symbols().columns(common)), values, logs)

    @cached_property
    def _equally_many(self) -> Timeline:
        """The start of each row's events, so that no group has more of them than another."""
        events = self.events
        limits = self.layout.matched(self._by_row(events.lengths))
        return self._start(events, events.lengths, events.positions() + 1, limits)

    def _by_row(self, values: np.ndarray) -> np.ndarray:
        """Sums, from a value for each sequence."""
        return np.bincount(self.layout.row_of + 1, values)[1:]

    def _start(
        self, timeline: Timeline, sizes: np.ndarray, elapsed: np.ndarray, limits: np.ndarray
    ) -> Timeline:
        """The first `limits` of each row. Its sequences, which have `sizes`, follow each other."""
        row_of = self.layout.row_of
        earlier = pd.Series(sizes).groupby(row_of).cumsum().to_numpy() - sizes
        clock = pd.Series(elapsed).groupby(timeline.spread(np.arange(len(sizes)))).cummax()
        room = np.where(row_of < 0, -1, limits[row_of] * (1 + 1e-9) - earlier)
        return timeline.where(clock.to_numpy() <= timeline.spread(room))

    def _counts(self, finder: Finder, timeline: Timeline) -> np.ndarray:
        return counts_by_row(finder, timeline, self.layout.row_of)


def _expected(
    pairs: Sequence[Spelling], counts: np.ndarray, longer: Sequence[Spelling], events: Timeline
) -> np.ndarray:
    """Rows × (`pairs`, then `longer`), from each row's `counts` of the pairs."""
    codes = events.alphabet.codes
    first, second = np.array([[codes[s] for s in pair] for pair in pairs], int).reshape(-1, 2).T
    leaving, entering = np.zeros((2, len(counts), len(codes)))
    np.add.at(leaving.T, first, counts.T)
    np.add.at(entering.T, second, counts.T)
    # A pair is expected to come left[a] * right[b] times. Where no symbol ever follows itself,
    # those pairs are left out, and the factors need iterative proportional fitting.
    no_repeats, right = not (first == second).any(), entering
    for _ in range(100 if no_repeats else 1):
        left = leaving / np.maximum(right.sum(axis=1, keepdims=True) - no_repeats * right, 1e-9)
        right = entering / np.maximum(left.sum(axis=1, keepdims=True) - no_repeats * left, 1e-9)
    chances = counts / np.maximum(leaving[:, first], 1)
    number, columns = {pair: i for i, pair in enumerate(pairs)}, [left[:, first] * right[:, second]]
    for symbols in longer:
        steps = [number.get(pair, -1) for pair in pairwise(symbols)]
        if min(steps) < 0:
            columns.append(np.zeros((len(counts), 1)))
        else:
            columns.append(counts[:, steps[:1]] * chances[:, steps[1:]].prod(axis=1, keepdims=True))
    return np.hstack(columns)
