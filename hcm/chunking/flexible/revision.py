"""Changes to the places of each template, so that they are those of most of its occurrences."""

import numpy as np

from hcm.chunking.flexible.alignment import BACKGROUND, Alignment
from hcm.chunking.flexible.estimate import Estimate
from hcm.core.alphabet import END

_REPEATS = 0.2  # the share of its visits in which a place must give several symbols to repeat
EDGE = 0.15
PRESENT = 0.8


def revised(estimate: Estimate, chain: np.ndarray, max_length: int) -> Alignment:
    """Drop the places that most occurrences skip, and add those that most insert."""
    old, usual = estimate.alignment, estimate.usual
    owner, places = old.owner[:-1], len(old.repeats)
    uses = old.uses[owner]
    kept = 2 * old.visits >= uses
    kept &= ~_weak_edges(estimate, chain, kept)
    opens = old.inserted & ~np.roll(old.inserted, 1)
    added = 2 * np.bincount(old.place[opens], minlength=places) > uses
    added &= (np.bincount(owner, kept * 1 + added) <= max_length)[owner]

    # Two neighbours with the same symbol are one place, unless there are always two.
    unsteady = (
        old.repeats | (old.visits < (1 - _REPEATS) * estimate.intact * uses) | _often_repeats(old)
    )
    merged = kept & np.roll(kept & ~added, 1) & (usual == np.roll(usual, 1))
    merged &= (owner == np.roll(old.owner, 1)[:-1]) & (unsteady | np.roll(unsteady, 1))

    columns = np.stack([kept & ~merged, added], axis=1).ravel()
    number = np.append(columns.cumsum() - 1, [BACKGROUND, BACKGROUND])
    place = number[2 * old.place + old.inserted]
    stays = np.append(kept, True)[old.place] & ~old.inserted
    stays |= opens & np.append(added, False)[old.place]
    sizes = np.bincount(np.repeat(owner, 2)[columns], minlength=len(old.sizes))
    repeats = np.zeros(columns.sum(), dtype=bool)
    new = Alignment(old.text, sizes, repeats, place, ~stays, old.first).tidied()
    return _unrolled(_with_repeats(new, estimate.usually), estimate.intact, max_length)


def _unrolled(old: Alignment, intact: float, max_length: int) -> Alignment:
    """A place that nearly always gives the same few symbols becomes that many places."""
    at, places = np.arange(len(old.text)), len(old.repeats)
    rank = at - np.maximum.accumulate(np.where(old.stayed | old.inserted, 0, at))
    matched = old.matched
    reach = np.minimum(rank[matched], _UNROLLED)
    reached = np.bincount(
        old.place[matched] * (_UNROLLED + 1) + reach, minlength=places * (_UNROLLED + 1)
    )
    shares = reached.reshape(places, _UNROLLED + 1) / np.maximum(old.visits, 1)[:, None]
    times = (shares > _REPEATS).sum(axis=1)
    steady = shares[np.arange(places), times - 1] > STEADY * intact**times
    steady &= old.repeats & (times <= _UNROLLED)
    steady &= (np.bincount(old.owner[:-1], np.where(steady, times, 1)) <= max_length)[
        old.owner[:-1]
    ]
    times = np.where(steady, times, 1)
    low = np.append(times.cumsum() - times, BACKGROUND)
    place = low[old.place] + np.minimum(rank, np.append(times, 1)[old.place] - 1)
    place[old.inserted] = place[np.maximum.accumulate(np.where(old.inserted, 0, at))[old.inserted]]
    sizes = np.bincount(old.owner[:-1], times, len(old.sizes)).astype(np.int64)
    repeats = np.repeat(old.repeats & ~steady, times)
    return Alignment(old.text, sizes, repeats, place, old.inserted, old.first)


_UNROLLED = 4
STEADY = 0.9


def _often_repeats(alignment: Alignment) -> np.ndarray:
    second = alignment.stayed & ~np.roll(alignment.stayed, 1)
    second &= alignment.text == np.roll(alignment.text, 1)
    longer = np.bincount(alignment.place[second], minlength=len(alignment.repeats))
    return longer > np.maximum(_REPEATS * alignment.visits, 2)


def _weak_edges(estimate: Estimate, chain: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The first and last places that save nothing on the background."""
    old = estimate.alignment
    at, places = old.matched, len(old.repeats)
    outside = np.bincount(old.place[at], chain[at], places)
    inside = estimate.symbols.nats + estimate.answers.nats.reshape(places, -1).sum(axis=1)
    mostly = estimate.symbols.counts.max(axis=1) / old.uses[old.owner[:-1]]
    weak = (outside - inside < EDGE * old.visits) & (mostly < 0.6)
    weak |= estimate.usual == len(estimate.usually) - 1  # the rare symbols
    weak |= old.visits < PRESENT * estimate.intact * old.uses[old.owner[:-1]]
    strong, owner = np.append(0, (~weak).cumsum()), old.owner[:-1]
    return (strong[1:] == strong[old.offsets[owner]]) | (
        strong[:-1] == strong[old.offsets[owner + 1]]
    )


def _with_repeats(old: Alignment, usually: np.ndarray) -> Alignment:
    """Mark the places that repeat. One at an edge takes the rest of its runs from the background."""
    text, place, first = old.text, old.place.copy(), old.first.copy()
    places, at = len(old.repeats), np.arange(len(old.text))
    outside = place == BACKGROUND
    same = (text == np.roll(text, 1)) & (text != END)
    # The symbol of an occurrence that each run of background goes on from, or leads to.
    after = np.maximum.accumulate(np.where(outside & same, 0, at))
    before = np.minimum.accumulate(np.where(outside & np.roll(same, -1), len(at), at)[::-1])[::-1]
    longer = np.zeros(places)
    for edge, step in ((old.stops - 1, 1), (old.starts, -1)):
        goes_on = outside[edge + step] & (text[edge + step] == text[edge])
        longer += np.bincount(place[edge], goes_on - usually[text[edge]], places)
    repeats = _often_repeats(old) | (longer > np.maximum(_REPEATS * old.visits, 4))
    takes = np.append(repeats, False)
    ahead = outside & takes[old.place[after]]
    behind = outside & ~ahead & takes[old.place[before]]
    place[ahead], place[behind] = old.place[after[ahead]], old.place[before[behind]]
    first[before[behind]] = False
    first |= behind & ~(np.roll(behind, 1) & same)
    return Alignment(text, old.sizes, repeats, place, old.inserted, first)


def rotated(estimate: Estimate, opens: np.ndarray) -> Alignment:
    """Let each template that is said again and again begin where its series begin.

    Within a series, "abc abc abc" and "a bca bca bc" cost the same. Only its start tells.
    """
    old, templates = estimate.alignment, estimate.templates
    fits = templates.emit > np.minimum(np.maximum(3 * templates.usually, 0.05), 0.5)
    turns = np.zeros(len(old.sizes) + 1, dtype=np.int64)
    leads = ~old.again & np.append(old.again[1:], False)
    for k in np.flatnonzero(estimate.repeated > STICKY * old.uses):
        votes = np.zeros(old.sizes[k])
        for start in old.starts[leads & (old.templates == k)][:50].tolist():
            votes[_earliest_place(old, fits, k, start)] += 1
        opening = opens[estimate.usual[old.offsets[k] : old.offsets[k + 1]]]
        if opening.any():
            votes = (votes + 2) * (opening > opening.max() / 2)
        if votes.max() > votes[0] + 1:
            turns[k] = votes.argmax()
    owner = old.owner[old.place]
    inside, low = owner != BACKGROUND, old.offsets[owner]
    size = np.append(old.sizes, 1)[owner]
    place = np.where(inside, low + (old.place - low - turns[owner]) % size, BACKGROUND)
    wraps = (owner != np.roll(owner, 1)) | (place < np.roll(place, 1))
    wraps |= old.first & (place == np.roll(place, 1))
    first = np.where(turns[owner] > 0, wraps, old.first)
    own = old.owner[:-1]
    source = (
        old.offsets[own] + (np.arange(len(own)) - old.offsets[own] + turns[own]) % old.sizes[own]
    )
    return Alignment(old.text, old.sizes, old.repeats[source], place, old.inserted, first).tidied()


STICKY = 0.25


def _earliest_place(old: Alignment, fits: np.ndarray, template: int, start: int) -> int:
    """The place at which a series would begin if it went back as far as the text fits."""
    low, size = old.offsets[template], old.sizes[template]
    place, t = old.place[start] - low, start - 1
    for _ in range(size):
        before = low + (place - 1) % size
        if old.text[t] == END or not fits[before, old.text[t]]:
            break
        place, t = before - low, t - 1
        while old.repeats[before] and old.text[t] != END and fits[before, old.text[t]]:
            t -= 1
    return int(place)
