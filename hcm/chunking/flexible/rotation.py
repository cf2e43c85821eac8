"""Where a template begins if it is said many times in a row.

Within a series, "abc abc abc" and "a bca bca bc" cost the same. Only its start tells them apart.
"""

import numpy as np

from hcm.chunking.flexible.alignment import BACKGROUND, Alignment
from hcm.chunking.flexible.estimate import Estimate
from hcm.core.alphabet import END

_CLEAR = 1.3  # the factor by which another place must have more votes than the first
_AT_START = 6  # votes of a series that begins a sequence; before others, an ending may look alike
_MATCH = 2.0  # the most nats that a symbol saves, so that one match never makes up for an error
_ERROR = 3.0  # the most nats that a substitution, an insertion or a skip loses


def rotated(estimate: Estimate, opens: np.ndarray) -> Alignment:
    """Let each template that comes in series begin at the place that most of its series vote for.

    If it has symbols that open sequences, as `opens` says, it begins with one of those.
    """
    old = estimate.alignment
    turns = np.zeros(len(old.sizes) + 1, dtype=np.int64)
    for k in np.flatnonzero(old.in_series).tolist():
        votes = _votes(estimate, k)
        opening = opens[estimate.usual[slice(*old.offsets[k : k + 2])]]
        if opening.any():
            votes = (votes + 2) * (opening > opening.max() / 2)
        if votes.max() > _CLEAR * votes[0]:
            turns[k] = votes.argmax()
    if not turns.any():
        return old

    owner, places = old.owner[:-1], np.arange(len(old.repeats))
    low = old.offsets[owner]
    number = np.append(low + (places - low - turns[owner]) % old.sizes[owner], BACKGROUND)
    place, template = number[old.place], old.owner[old.place]
    wraps = (template != np.roll(template, 1)) | (place < np.roll(place, 1))
    wraps |= old.first & (place == np.roll(place, 1))
    first = np.where(turns[template] > 0, wraps, old.first)
    repeats = old.repeats[np.argsort(number[:-1])]
    return Alignment(old.text, old.sizes, repeats, place, old.inserted, first).tidied()


def _votes(estimate: Estimate, template: int) -> np.ndarray:
    """For each place, the series that would begin there if they went back as far as saves most.

    The text is aligned with the template backwards and in a circle, for all series at once.
    """
    old, templates = estimate.alignment, estimate.templates
    own = slice(*old.offsets[template : template + 2])
    starts, stops = (ends[old.templates == template] for ends in (old.starts, old.stops))
    length = int(np.median(stops - starts))
    goes_on = starts[1:] - stops[:-1] < length
    last = stops[:-1][goes_on & ~np.append(False, goes_on[:-1])] - 1  # of each first occurrence
    saves = np.log(templates.emit[own] / templates.usually).clip(-_ERROR, _MATCH).T
    stay = np.where(old.repeats[own], 0, -np.inf)

    saved = np.full((len(last), len(stay)), -np.inf)  # [series, the place of the earliest symbol]
    saved[np.arange(len(last)), old.place[last] - own.start] = 0
    most, place, reach = np.zeros(len(last)), *np.zeros((2, len(last)), dtype=np.int64)
    for back in range(1, 3 * length):
        symbol = old.text[np.maximum(last - back, END)]
        arrives = np.maximum(np.roll(saved, -1, axis=1), np.roll(saved, -2, axis=1) - _ERROR)
        saved = np.maximum(np.maximum(arrives, saved + stay) + saves[symbol], saved - _ERROR)
        saved[(symbol == END) | (saved.max(axis=1) < most - 3 * _ERROR)] = -np.inf
        better = saved.max(axis=1) > most
        most[better], place[better] = saved.max(axis=1)[better], saved.argmax(axis=1)[better]
        reach[better] = back
    weights = np.where(old.text[np.maximum(last - reach - 1, END)] == END, _AT_START, 1)
    weights *= (reach > 0) & (reach < 2.5 * length)  # beyond that, a variant came before it
    return np.bincount(place, weights, len(stay))
