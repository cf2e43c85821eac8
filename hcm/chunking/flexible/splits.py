"""Cutting templates around the long stretches that they share.

Joins can run across the end of a routine, and give "AA" and "AB" but never "A". Cutting brings out
"A" three times, and merging those variants then gives it once.
"""

import numpy as np

from hcm.chunking.flexible.alignment import Alignment
from hcm.chunking.flexible.estimate import Estimate

_SEED, LONG = 5, 12  # places that must agree exactly, and that must be alike, to be shared
_ALIKE = 0.4  # Bhattacharyya's coefficient of two places


def split(estimate: Estimate) -> Alignment:
    """A stretch may be shared by two templates, or come twice in one."""
    old, usual = estimate.alignment, estimate.usual.tolist()
    owner, roots = old.owner, np.sqrt(estimate.templates.emit)
    begins = np.zeros(len(owner), dtype=bool)  # whether each place begins a piece
    begins[old.offsets] = True

    def reach(one: int, other: int, step: int) -> int:
        """How many places, from these on, are alike."""
        count = 0
        while (
            owner[here := one + count * step] == owner[one]
            and owner[there := other + count * step] == owner[other]
            and count < other - one
            and roots[here] @ roots[there] > _ALIKE
        ):
            count += 1
        return count

    seen: dict[tuple[int, ...], int] = {}
    done = 0
    for place in range(len(usual) - _SEED + 1):
        if owner[place] == owner[place + _SEED - 1]:
            earlier = seen.setdefault(tuple(usual[place : place + _SEED]), place)
            if earlier < place and place >= done:
                back = max(reach(earlier, place, -1) - 1, 0)
                length = reach(earlier - back, place - back, 1)
                if length >= LONG:
                    begins[np.add.outer([earlier - back, place - back], [0, length])] = True
                    done = place - back + length
    if begins.sum() == len(old.offsets):
        return old
    piece = np.append(begins[:-1].cumsum(), 0)[old.place]
    first = old.first | ((piece != np.roll(piece, 1)) & (piece > 0))
    sizes = np.diff(np.flatnonzero(begins))
    return Alignment(old.text, sizes, old.repeats, old.place, old.inserted, first).tidied()
