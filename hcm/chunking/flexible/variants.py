"""Merging templates that are variants of one another, such as "a b c" and "a d c"."""

from dataclasses import replace

import numpy as np

from hcm.chunking.flexible.alignment import CHOICES, SKIP_TOO, Alignment, ranges
from hcm.chunking.flexible.estimate import Estimate, naming_nats
from hcm.chunking.flexible.viterbi import Costs, traced
from hcm.core.alphabet import END

_TRIED, _OVERLAP = 3, 0.4  # each template tries so many others, with which it shares so much
_WITHIN, _RARER = 0.85, 8  # the share of a fragment that its whole has, and how much rarer it is
_ODD = 0.1  # a symbol that is less probable at its place does not fit there
_ALIKE, _UNLIKE = 0.05, 0.4  # shares of misfits: beyond the data's own rate of errors, and at most
_LOSS, _SPELLING = 0.04, 8.0  # nats that a merge may lose on each symbol, and that it saves once


def merged(estimate: Estimate) -> Alignment:
    """Hand a template's occurrences to a commoner one, if they fit it, or if that costs little.

    They fit if they differ from it hardly more than occurrences usually differ from their own.
    """
    old, count = estimate.alignment, len(estimate.alignment.sizes)
    source, heir = _similar(estimate)
    pairs = len(source)

    # The occurrences of each pair's source, as sequences of their own, aligned with its heir.
    order, bounds = np.argsort(old.templates, kind="stable"), np.append(0, old.uses.cumsum())
    which, pair = ranges(bounds[source], bounds[source + 1])
    if not pairs:
        return old
    starts, stops = old.starts[order[which]], old.stops[order[which]]
    at, occurrence = ranges(starts, stops + 1)
    is_end = at == stops[occurrence]
    text, ends = np.where(is_end, np.int32(END), old.text[at]), np.flatnonzero(is_end)
    new = traced(Costs.of(estimate.tolerant), text, ends - (stops - starts), ends, heir[pair])

    length = np.bincount(old.templates, old.stops - old.starts, count)[source]
    own = np.bincount(old.templates, _misfits(old, estimate), count)[source]
    apart = (np.bincount(pair, _misfits(new, estimate), pairs) - own) / length
    lost = estimate.added_nats(new, pair[occurrence], pairs) - estimate.charged_nats[source]
    lost += _naming_nats(estimate, source, heir) - _SPELLING
    wanted = (apart < _ALIKE + 1 - estimate.intact) | ((lost < _LOSS * length) & (apart < _UNLIKE))

    taken, (gone, needed) = np.zeros(pairs, dtype=bool), np.zeros((2, count), dtype=bool)
    for i in np.flatnonzero(wanted)[np.argsort(apart[wanted], kind="stable")]:
        if not (gone[source[i]] or gone[heir[i]] or needed[source[i]]):
            taken[i] = gone[source[i]] = needed[heir[i]] = True
    if not taken.any():
        return old
    moved = taken[pair[occurrence]] & ~is_end
    place, inserted = old.place.copy(), old.inserted.copy()
    place[at[moved]], inserted[at[moved]] = new.place[moved], new.inserted[moved]
    return replace(old, place=place, inserted=inserted).tidied()


def fragments(estimate: Estimate) -> np.ndarray:
    """Whether each template may be a mere piece of one that is far commoner."""
    shared, length = _shared_symbols(estimate)
    uses = estimate.alignment.uses
    return ((shared > _WITHIN * length[:, None]) & (_RARER * uses[:, None] < uses)).any(axis=1)


def _shared_symbols(estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """About how many symbols each two templates share, and how many each has."""
    old = estimate.alignment
    made_of = np.add.reduceat(estimate.symbols.counts, old.offsets[:-1]) / old.uses[:, None]
    roots = np.sqrt(made_of)
    # Rounded, so that ties are broken alike whatever the order of the sums.
    return (roots @ roots.T).round(9), made_of.sum(axis=1)


def _similar(estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a template and a commoner one that is made of much the same symbols."""
    old, (shared, length) = estimate.alignment, _shared_symbols(estimate)
    overlap = shared / np.maximum(length[:, None], length)
    rank = np.argsort(np.argsort(old.uses, kind="stable"))
    overlap *= rank[:, None] < rank
    heirs = np.argsort(-overlap, axis=1, kind="stable")[:, :_TRIED]
    source, column = np.nonzero(np.take_along_axis(overlap, heirs, axis=1) > _OVERLAP)
    return source, heirs[source, column]


def _misfits(alignment: Alignment, estimate: Estimate) -> np.ndarray:
    """Of each occurrence: its skips, its insertions, and its symbols that do not fit."""
    where, number, answer = alignment.choices
    skips = where[(answer == 1) & (number % CHOICES <= SKIP_TOO)]
    at = alignment.matched
    odd = at[estimate.templates.emit[alignment.place[at], alignment.text[at]] < _ODD]
    wrong = np.concatenate([skips, odd, np.flatnonzero(alignment.inserted)])
    return np.bincount(alignment.first.cumsum()[wrong] - 1, minlength=len(alignment.starts))


def _naming_nats(estimate: Estimate, source: np.ndarray, heir: np.ndarray) -> np.ndarray:
    """The change in the cost of saying which unit comes next, if each pair has one name."""
    old, count = estimate.alignment, len(estimate.alignment.sizes)
    before = old.owner[old.place[old.starts - 1]]
    follows = np.bincount((before * count + old.templates)[before >= 0], minlength=count**2)
    between = follows[source * count + heir] + follows[heir * count + source]
    uses, repeated = old.uses, estimate.repeated
    apart = naming_nats(uses, repeated)
    together = naming_nats(uses[source] + uses[heir], repeated[source] + repeated[heir] + between)
    return together - apart[source] - apart[heir] - between * np.log(estimate.entries.sum())
