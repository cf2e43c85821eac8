"""Whether a chunk adds anything to the chunks inside it.

If `abc` is a motif, then `dabc` is commoner than a Markov chain explains, whatever `d` is. It is a
motif of its own only if `d` comes before `abc` more often than it comes before any `a`, and also
more often than it comes anywhere outside the motif. The first is to be expected if the motif is
woven into the chain, and the second if it is dropped into it. The same holds for what comes after.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from scipy import sparse, special

from hcm.analysis.repertoire import Repertoire
from hcm.analysis.timeline import Timeline
from hcm.chunking.chunk_model import Spelling
from hcm.chunking.occurrences import Spans

_REACH = 3  # symbols on each side of an inner chunk that are compared
_MARGIN = (
    1.25  # by which an addition must exceed its frequency anywhere, which is only a rough null
)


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


def families(spellings: Sequence[Spelling]) -> np.ndarray:
    """A number for each of distinct chunks. A chunk has the same as those inside it."""
    if not spellings:
        return np.zeros(0, dtype=int)
    pairs = np.array([each[:2] for each in _additions(spellings)], dtype=int).reshape(-1, 2)
    links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(len(spellings),) * 2)
    return sparse.csgraph.connected_components(links, directed=False)[1]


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
