"""Merging templates that are variants of one another."""

import numpy as np

from hcm.chunking.flexible.alignment import CHOICES, SKIP, SKIP_TOO, Alignment, ranges
from hcm.chunking.flexible.estimate import Estimate
from hcm.chunking.flexible.pruning import naming_nats, tolerant
from hcm.chunking.flexible.viterbi import Costs, traced
from hcm.core.alphabet import END

RIVALS = 3
OVERLAP = 0.4
BASE = 0.05
NOISY = 1.0
MIXED = 0
NEAR = 0.1
SLOT = 0.1
DEBUG = None
FAR = 0.4
ODD = 0.1


def merged(estimate: Estimate) -> Alignment:
    old, count = estimate.alignment, len(estimate.alignment.sizes)
    source, heir = _similar(estimate)
    if not len(source):
        return old
    pairs = len(source)
    # The occurrences of each pair's source, aligned with its heir.
    order = np.argsort(old.templates, kind="stable")
    bounds = np.append(0, old.uses.cumsum())
    which, pair = ranges(bounds[source], bounds[source + 1])
    starts, stops = old.starts[order[which]], old.stops[order[which]]
    at, occurrence = ranges(starts, stops + 1)
    is_end = at == stops[occurrence]
    text, ends = np.where(is_end, np.int32(END), old.text[at]), np.flatnonzero(is_end)
    new = traced(
        Costs.of(tolerant(estimate.templates)), text, ends - (stops - starts), ends, heir[pair]
    )
    pair = pair[occurrence]

    def misfits(alignment: Alignment, group: np.ndarray, groups: int) -> np.ndarray:
        where, number, answer = alignment.choices()
        skips = answer * (number % CHOICES <= SKIP_TOO)
        matched = alignment.matched
        odd = estimate.templates.emit[alignment.place[matched], alignment.text[matched]] < ODD
        wrong = np.bincount(group[where], skips, groups) + np.bincount(group[matched], odd, groups)
        return wrong + np.bincount(group[alignment.inserted], None, groups)

    length = np.bincount(old.templates, old.stops - old.starts, count)
    own = misfits(old, old.owner[old.place], count)
    apart = (misfits(new, pair, pairs) - own[source]) / length[source]

    where, number, answer = new.choices()
    matched, extra = new.matched, new.inserted
    nats = (
        estimate.symbols.added_nats(pair[matched], new.place[matched], text[matched], pairs)
        + estimate.answers.added_nats(pair[where], number, answer, pairs)
        - np.bincount(
            pair[extra], np.log(estimate.templates.extra[heir[pair[extra]], text[extra]]), pairs
        )
        + estimate.surcharge
        * np.bincount(pair[where], answer * (number % CHOICES == SKIP_TOO), pairs)
        - estimate.inner_nats[source]
    )
    before = old.owner[old.place[old.starts - 1]]
    follows = np.bincount(
        before[before >= 0] * count + old.templates[before >= 0], minlength=count**2
    ).reshape(count, count)
    between = follows[source, heir] + follows[heir, source]
    uses, repeated = old.uses, estimate.repeated
    nats += naming_nats(uses[source] + uses[heir], repeated[source] + repeated[heir] + between)
    nats -= naming_nats(uses, repeated)[source] + naming_nats(uses, repeated)[heir]
    nats -= between * np.log(estimate.entries.sum())
    nats -= 8
    chance = uses[source] * uses[heir] / estimate.entries.sum()
    mixed = (
        np.minimum(follows[source, heir], follows[heir, source]) - 2 * chance > NEAR * uses[source]
    )
    limit = BASE + NOISY * (1 - estimate.intact) + MIXED * mixed
    wanted = (apart < limit) | ((nats < SLOT * length[source]) & (apart < FAR))
    if DEBUG:
        DEBUG(source, heir, apart, limit, nats / length[source], wanted)

    taken, gone, needed = np.zeros(pairs, dtype=bool), *np.zeros((2, count), dtype=bool)
    for i in np.flatnonzero(wanted)[np.argsort(apart[wanted], kind="stable")]:
        if not (gone[source[i]] or gone[heir[i]] or needed[source[i]]):
            taken[i] = gone[source[i]] = needed[heir[i]] = True
    moved = taken[pair] & ~is_end
    place, inserted = old.place.copy(), old.inserted.copy()
    place[at[moved]], inserted[at[moved]] = new.place[moved], new.inserted[moved]
    return Alignment(old.text, old.sizes, old.repeats, place, inserted, old.first).tidied()


def _similar(estimate: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a template and a commoner one that is made of much the same symbols."""
    old = estimate.alignment
    made_of = np.add.reduceat(estimate.symbols.counts, old.offsets[:-1]) / old.uses[:, None]
    roots = np.sqrt(made_of)
    length = made_of.sum(axis=1)
    overlap = roots @ roots.T / np.maximum(length[:, None], length)
    rank = np.argsort(np.argsort(old.uses, kind="stable"))
    overlap *= rank[:, None] < rank
    heirs = np.argsort(-overlap, axis=1, kind="stable")[:, :RIVALS]
    source, column = np.nonzero(np.take_along_axis(overlap, heirs, axis=1) > OVERLAP)
    return source, heirs[source, column]
