"""How far the counts of chunks exceed those in shuffles of the same data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from scipy import special

from hcm.analysis.shuffles import shuffles
from hcm.analysis.timeline import Timeline

Totals = Callable[[np.ndarray], np.ndarray]  # as `Finder.totals`

_BATCH = 100  # shuffles that are drawn at a time
_MOST_BATCHES = 10
_TOGETHER = 20_000  # symbols of short shuffles that are searched in one go
_WORK = 20_000_000  # shuffled symbols after which no further batch is drawn
_SLOWER = 20  # how much more a symbol counts where chunks vary
_CLEAR = 1e-6  # a p that needs no further shuffles


class Excess(NamedTuple):
    p: np.ndarray
    observed: np.ndarray
    expected: np.ndarray  # the mean in the shuffles


@dataclass(frozen=True)
class Null:
    """The hypothesis that each of the `pools` of sequences follows a Markov chain of this order."""

    order: int
    pools: np.ndarray
    rng: np.random.Generator
    chunks_vary: bool

    @property
    def is_pooled(self) -> bool:
        return bool(self.pools.max() < len(self.pools) - 1)

    def test(
        self,
        counters: Sequence[Totals],
        timeline: Timeline,
        wanted: np.ndarray,
        states: np.ndarray | int = 0,
    ) -> Excess:
        """Of the `wanted` chunks: the best of a few tests, whose p is multiplied by their number.

        Each of the `counters` gives one, in which each sequence is shuffled by itself. Very short
        sequences have few such shuffles, so a pool of them gives another, in which they exchange
        symbols at equal positions. That alone would miss a chunk that always comes at one position.
        """
        schemes = [np.arange(len(self.pools)), *([self.pools] if self.is_pooled else [])]
        best = np.full((3, len(wanted)), np.inf)
        for totals, pools in product(counters, schemes):
            if (undecided := wanted & (best[0] > _CLEAR)).any():
                drawn = shuffles(timeline, self.order, pools, self.rng, states)
                own = self._compare(totals, timeline.text, drawn, undecided)
                best = np.where(undecided & (own.p < best[0]), own, best)
        return Excess(np.minimum(len(counters) * len(schemes) * best[0], 1), best[1], best[2])

    def _compare(
        self, totals: Totals, text: np.ndarray, drawn: Iterator[np.ndarray], wanted: np.ndarray
    ) -> Excess:
        """p is the share of shuffles, the data counted as one, that hold a chunk at least as often.

        Where none does, `_tail` carries p on below that share. Shuffling stops early once each
        of the `wanted` chunks is reached often, or is far out of reach (Besag and Clifford, 1991).
        """
        observed, separate = totals(text)
        work = _BATCH * len(text) * (_SLOWER if self.chunks_vary else 1)
        by_chance = np.zeros((0, 2, len(wanted)), dtype=np.int32)
        groups = np.array_split(range(_BATCH), min(_BATCH * len(text) // _TOGETHER + 1, _BATCH))
        for _ in range(np.clip(_WORK // work, 1, _MOST_BATCHES)):
            batch = (totals(np.array([*islice(drawn, len(group))])) for group in groups)
            by_chance = np.concatenate([by_chance, *batch], dtype=np.int32)
            reached = (by_chance[:, 0] >= observed).sum(axis=0)
            p = (reached + 1) / (len(by_chance) + 1)
            p = np.where(reached > 0, p, np.minimum(p, _tail(separate, by_chance[:, 1])))
            if ((reached >= 10) | (p < _CLEAR))[wanted].all():
                break
        return Excess(p, observed, by_chance[:, 0].mean(axis=0))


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
