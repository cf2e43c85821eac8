"""Changes to the places of each template, so that they are those of most of its occurrences."""

import numpy as np

from hcm.chunking.flexible.alignment import BACKGROUND, OFTEN, Alignment
from hcm.chunking.flexible.estimate import Estimate
from hcm.core.alphabet import END

# Shares of the occurrences are relative to those that errors would leave intact.
_PRESENT = 0.8  # that must visit a place at an edge
_STEADY, _MOST_UNROLLED = 0.9, 4  # that must have the same few symbols at a place that repeats
_MIXED, _EDGE_SAVING = 0.6, 0.15  # an edge whose usual symbol has a lower share must save so much


def revised(estimate: Estimate, background: np.ndarray, max_length: int) -> Alignment:
    """Drop the places that most occurrences skip, add those that most insert, and mark repeats.

    `background` has the nats of each symbol as such.
    """
    old, usual = estimate.alignment, estimate.usual
    owner, places = old.owner[:-1], len(old.repeats)
    uses = old.uses[owner]
    kept = (2 * old.visits >= uses) & ~_weak_edges(estimate, background)
    opens = old.inserted & ~np.roll(old.inserted, 1)
    added = 2 * np.bincount(old.place[opens], minlength=places) > uses
    added &= (np.bincount(owner, kept * 1 + added) <= max_length)[owner]

    # Two neighbours with the same symbol are one place, unless there are always two.
    unsteady = old.repeats | _often_repeats(old)
    unsteady |= old.visits < (1 - OFTEN) * estimate.intact * uses
    merged = kept & np.roll(kept & ~added, 1) & (usual == np.roll(usual, 1))
    merged &= (owner == np.roll(old.owner, 1)[:-1]) & (unsteady | np.roll(unsteady, 1))

    # Each old place, and then the gap after it, may be a new place. The rest are insertions.
    columns = np.stack([kept & ~merged, added], axis=1).ravel()
    number = np.append(columns.cumsum() - 1, [BACKGROUND, BACKGROUND])
    place = number[2 * old.place + old.inserted]
    matched = np.append(kept, True)[old.place] & ~old.inserted
    matched |= opens & np.append(added, False)[old.place]
    sizes = np.bincount(np.repeat(owner, 2)[columns], minlength=len(old.sizes))
    repeats = np.zeros(columns.sum(), dtype=bool)
    new = Alignment(old.text, sizes, repeats, place, ~matched, old.first).tidied()
    return _unrolled(_with_repeats(new, estimate.usually), estimate.intact, max_length)


def _weak_edges(estimate: Estimate, background: np.ndarray) -> np.ndarray:
    """The places at either end of a template that are often missing, or that save too little."""
    old = estimate.alignment
    at, owner = old.matched, old.owner[:-1]
    saved = np.bincount(old.place[at], background[at], len(owner)) - estimate.place_nats
    is_mixed = estimate.symbols.counts.max(axis=1) < _MIXED * old.uses[owner]
    weak = is_mixed & (saved < _EDGE_SAVING * old.visits)
    weak |= old.visits < _PRESENT * estimate.intact * old.uses[owner]
    weak |= estimate.usual == len(estimate.usually) - 1  # the rare symbols
    strong = np.append(0, (~weak).cumsum())  # before each place
    is_start = strong[1:] == strong[old.offsets[owner]]
    return is_start | (strong[:-1] == strong[old.offsets[owner + 1]])


def _often_repeats(alignment: Alignment) -> np.ndarray:
    second = alignment.stayed & ~np.roll(alignment.stayed, 1)
    second &= alignment.text == np.roll(alignment.text, 1)
    longer = np.bincount(alignment.place[second], minlength=len(alignment.repeats))
    return longer > np.maximum(OFTEN * alignment.visits, 2)


def _with_repeats(old: Alignment, usually: np.ndarray) -> Alignment:
    """Mark the places that repeat. One at an edge takes its whole run from the background."""
    text, place, first = old.text, old.place.copy(), old.first.copy()
    at, outside = np.arange(len(text)), old.place == BACKGROUND
    longer = np.zeros(len(old.repeats))  # how often a run goes on outside, beyond chance
    for edge, step in ((old.stops - 1, 1), (old.starts, -1)):
        goes_on = outside[edge + step] & (text[edge + step] == text[edge])
        longer += np.bincount(place[edge], goes_on - usually[text[edge]], len(longer))
    repeats = _often_repeats(old) | (longer > np.maximum(OFTEN * old.visits, 4))

    # The symbol of an occurrence that each run of background goes on from, and that it leads to.
    same = (text == np.roll(text, 1)) & (text != END)
    left = np.maximum.accumulate(np.where(outside & same, 0, at))
    right = np.minimum.accumulate(np.where(outside & np.roll(same, -1), len(at), at)[::-1])[::-1]
    takes = np.append(repeats, False)[old.place]
    ends = outside & takes[left]
    begins = outside & ~ends & takes[right]
    place[ends], place[begins] = old.place[left[ends]], old.place[right[begins]]
    first[right[begins]] = False
    first |= begins & ~(np.roll(begins, 1) & same)
    return Alignment(text, old.sizes, repeats, place, old.inserted, first)


def _unrolled(old: Alignment, intact: float, max_length: int) -> Alignment:
    """A place that nearly always gives the same few symbols becomes that many places."""
    at, owner, width = np.arange(len(old.text)), old.owner[:-1], _MOST_UNROLLED + 1
    rank = at - np.maximum.accumulate(np.where(old.stayed | old.inserted, 0, at))  # in its visit
    counted = old.matched[rank[old.matched] < width]
    reached = np.bincount(old.place[counted] * width + rank[counted], None, len(owner) * width)
    shares = reached.reshape(-1, width) / np.maximum(old.visits, 1)[:, None]
    times = np.maximum((shares > OFTEN).sum(axis=1), 1)
    steady = shares[np.arange(len(owner)), times - 1] > _STEADY * intact**times
    steady &= old.repeats & (times < width)
    steady &= (np.bincount(owner, np.where(steady, times, 1)) <= max_length)[owner]
    times = np.where(steady, times, 1)
    low = np.append(times.cumsum() - times, BACKGROUND)
    place = low[old.place] + np.minimum(rank, np.append(times, 1)[old.place] - 1)
    place = place[np.maximum.accumulate(np.where(old.inserted, 0, at))]
    sizes = np.bincount(owner, times, len(old.sizes)).astype(np.int64)
    repeats = np.repeat(old.repeats & ~steady, times)
    return Alignment(old.text, sizes, repeats, place, old.inserted, old.first)
