"""Whether a chunk exceeds a Markov chain on its own account, or only because another one does.

If `abc` is a motif, then `dabc` is commoner than a Markov chain explains, whatever `d` is. It is a
motif of its own only if `d` comes before `abc` more often than it comes before any `a`, and also
more often than it comes anywhere outside the motif. The first is to be expected if the motif is
woven into the chain, and the second if it is dropped into it. The same holds for what comes after.

The motif also makes `b` go to `c` more often than it does elsewhere. So elsewhere, chance runs such
as `dbe` exceed the chain too. They do not exceed one that is told where the motif stands.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy import sparse, special

from hcm.analysis.excess import Totals
from hcm.analysis.repertoire import Repertoire
from hcm.analysis.timeline import Timeline
from hcm.chunking.chunk_model import Spelling
from hcm.chunking.occurrences import Spans
from hcm.core.alphabet import END

_REACH = 3  # symbols on each side of an inner chunk that are compared
_MARGIN = 1.25  # by which an addition must exceed its frequency anywhere: that null is rough
_MOSTLY = 2 / 3


def _by_chunk(found: Spans, size: int) -> list[Spans]:
    order = np.argsort(found.chunk, kind="stable")
    return list(map(found.take, np.split(order, np.bincount(found.chunk, minlength=size).cumsum())))


def _additions(spellings: Sequence[Spelling]) -> Iterator[tuple[int, int, Spelling, Spelling]]:
    """For each chunk inside another: the outer, the inner, and the symbols before and after."""
    own = Timeline.of([list(symbols) for symbols in spellings])
    found = Repertoire.exact(spellings, own.alphabet).find(own.text)
    outers = own.spread(np.arange(len(spellings)))[found.first].tolist()
    starts = own.positions()[found.first].tolist()
    for outer, inner, start in zip(outers, found.chunk.tolist(), starts, strict=True):
        symbols, stop = spellings[outer], start + len(spellings[inner])
        if outer != inner:
            yield outer, inner, symbols[:start][-_REACH:], symbols[stop:][:_REACH]


def p_of_additions(
    spellings: Sequence[Spelling], found: Spans, timeline: Timeline, pools: np.ndarray
) -> np.ndarray:
    """For each of distinct chunks: the largest p of what it adds to one of the others, or 0.

    `found` has their occurrences in `timeline`. Chances are estimated within each of the `pools`
    of sequences. An inner chunk that always comes with the addition is only a piece of the outer
    one, and does not count against it.
    """
    p, additions = np.zeros(len(spellings)), list(_additions(spellings))
    if not additions:
        return p
    strings: dict[Spelling, None] = {}
    for _, inner, before, after in additions:
        head, tail = spellings[inner][:1], spellings[inner][-1:]
        strings |= dict.fromkeys([before, head, before + head, after, tail, tail + after])
    known = Repertoire.exact(filter(None, strings), timeline.alphabet)
    places = dict(
        zip(known.spellings, _by_chunk(known.find(timeline.text), known.size), strict=False)
    )
    pool, sizes = timeline.spread(pools), np.bincount(pools, timeline.lengths)
    occurrences = _by_chunk(found, len(spellings))

    def counts(at: np.ndarray) -> np.ndarray:
        return np.bincount(pool[at], minlength=len(sizes))

    @cache
    def p_of(inner: int, added: Spelling, is_before: bool) -> float:
        own, there = occurrences[inner], places[added]
        if is_before:
            edge = spellings[inner][:1]
            joined, beside, next_to = added + edge, there.last + 1, own.first
        else:
            edge = spellings[inner][-1:]
            joined, beside, next_to = edge + added, there.first, own.last + 1
        met = np.isin(next_to, beside)
        if met.all():
            return 0.0
        by_edge = counts(places[joined].first) / np.maximum(counts(places[edge].first), 1)
        inside = own._replace(first=own.first + 1).cover(len(pool))  # the cuts within `inner`
        outside = np.maximum(sizes - counts(np.flatnonzero(inside)), 1)
        anywhere = _MARGIN * counts(beside[~inside[beside]]) / outside
        chance = max(by_edge[pool[own.first]].mean(), anywhere[pool[own.first]].mean())
        return float(special.bdtrc(met.sum() - 1, len(met), min(chance, 1)))

    for outer, inner, before, after in additions:
        sides = [p_of(inner, added, i == 0) for i, added in enumerate((before, after)) if added]
        p[outer] = max(p[outer], *sides)
    return p


class Motifs:
    """The chunks that have been `accepted` so far, and the places that they have `taken`.

    A chunk is accepted with its family: those inside it or around it, which `p_of_additions` has
    compared with it already.
    """

    def __init__(
        self, spellings: Sequence[Spelling], passing: np.ndarray, found: Spans, timeline: Timeline
    ) -> None:
        self._spellings, self._found, self._timeline = spellings, found, timeline
        self.accepted = np.zeros(len(spellings), dtype=bool)
        self.taken = np.zeros(len(timeline.text), dtype=bool)
        own = np.flatnonzero(passing)
        nested = (
            [each[:2] for each in _additions([spellings[i] for i in own.tolist()])]
            if len(own)
            else []
        )
        pairs = own[np.array(nested, dtype=int).reshape(-1, 2)]
        links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(len(spellings),) * 2)
        self._family = sparse.csgraph.connected_components(links, directed=False)[1]

    def accept_strongest(self, waiting: np.ndarray, p: np.ndarray) -> None:
        """The family with the least p, and those not far behind that lie mostly elsewhere."""
        strong = np.flatnonzero(waiting & (p <= np.sqrt(p[waiting].min())))
        for rank, family in enumerate(dict.fromkeys(self._family[strong[np.argsort(p[strong])]])):
            members = waiting & (self._family == family)
            places = self._found.take(members[self._found.chunk]).cover(len(self.taken))
            if rank == 0 or np.mean(~self.taken[places]) > _MOSTLY:
                self.accepted |= members
                self.taken |= places

    def fill_the_rest(self) -> np.ndarray:
        """For each chunk: whether it lies mostly outside the motifs, and there accounts for most of
        one of its symbols. If the data are nothing but motifs, the last of them are so regular that
        a chain would explain them too, but they are no chance runs."""
        found, text, codes = self._found, self._timeline.text, self._timeline.alphabet.codes
        before = np.append(0, np.cumsum(self.taken))
        is_free = before[found.last + 1] == before[found.first]
        every, free = (np.bincount(found.chunk, w, len(self.accepted)) for w in (None, is_free))
        left = np.bincount(text[~self.taken & (text != END)], minlength=len(codes))
        most = [
            min(left[codes[s]] / symbols.count(s) if s in codes else 0 for s in set(symbols))
            for symbols in self._spellings
        ]
        return free > _MOSTLY * np.maximum(every, most)

    def apart(self) -> Timeline:
        """The data, with codes of their own for the symbols in motifs, and so transitions too."""
        text, size = self._timeline.text, len(self._timeline.alphabet)
        return replace(self._timeline, text=np.where(self.taken, text + size, text))

    def outside(self, totals: Totals) -> Totals:
        """Counts in a text like that of `apart`, outside the motifs."""
        return lambda text: totals(np.where(text < len(self._timeline.alphabet), text, END))

    def begun(self, order: int) -> np.ndarray:
        """At each place outside the motifs, a number for the longest start of one that ends there.

        A chain must remember that, since the rest of the motif never follows there.
        """
        motifs = [self._spellings[i] for i in np.flatnonzero(self.accepted).tolist()]
        starts = [motif[:stop] for motif in motifs for stop in range(order + 1, len(motif))]
        finder = Repertoire.exact(sorted(starts, key=len), self._timeline.alphabet)
        found = finder.find(np.where(self.taken, END, self._timeline.text))
        states = np.zeros(len(self.taken), dtype=np.int64)
        np.maximum.at(states, found.last, found.chunk + 1)
        return states
