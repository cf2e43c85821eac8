"""Which pairs of chunks are tested, and which of the dependent ones are joined."""

import math

import numpy as np

from hcm.grid.lexicon import GridLexicon, Parts
from hcm.grid.pair_counts import Candidates

RIVALRY = 0.5  # a pair waits if one of its chunks has a pair more than twice as strong
LARGE = 32  # cells from which a chunk may take in several others at once


def candidates_of(
    lexicon: GridLexicon,
    sites: int,
    rows: tuple[np.ndarray, np.ndarray],
    counts: np.ndarray,
    frames: int,
    active: np.ndarray,
) -> Candidates:
    """Index the cells of the chunks in the mask `active` by site, for `count_pairs`."""
    layout = lexicon.layout
    cells = np.flatnonzero(np.repeat(active, lexicon.sizes))
    cells = cells[np.argsort(layout.site[cells], kind="stable")]
    offsets = np.searchsorted(layout.site[cells], np.arange(sites + 1))
    owners = np.repeat(np.arange(len(lexicon)), lexicon.sizes)[cells]
    return Candidates(
        *rows, counts, frames, np.flatnonzero(active), offsets, owners, layout.dt[cells]
    )


def price(parts: int, chunks: int, lag: int, frames: float) -> float:
    """The bits that define a chunk: its parts among `chunks`, their lags, and its frequency."""
    return (
        parts * math.log2(max(chunks, 2))
        + (parts - 1) * math.log2(lag + 1)
        + math.log2(max(frames, 1)) / 2
    )


def choose(pairs: np.ndarray, scores: np.ndarray, limit: int) -> list[int]:
    """Pick up to `limit` rows of (first, second, lag), strongest first, that share no chunk.

    Joining them at once then does about what joining them one by one would.
    """
    if not len(pairs):
        return []
    best = np.zeros(pairs[:, :2].max() + 1)
    np.maximum.at(best, pairs[:, 0], scores)
    np.maximum.at(best, pairs[:, 1], scores)
    rows = np.flatnonzero(scores >= RIVALRY * best[pairs[:, :2]].max(axis=1))
    rows = rows[np.lexsort((pairs[rows, 1], pairs[rows, 0], pairs[rows, 2], -scores[rows]))]
    chosen: list[int] = []
    taken: set[int] = set()
    for row, (first, second) in zip(rows.tolist(), pairs[rows, :2].tolist(), strict=True):
        if len(chosen) < limit and first not in taken and second not in taken:
            taken.update((first, second))
            chosen.append(row)
    return chosen


def wholes_of(
    lexicon: GridLexicon, pairs: np.ndarray, chosen: list[int], counts: np.ndarray, longest: int
) -> list[Parts]:
    """The parts of the `chosen` rows of (first, second, lag, count), within `longest` frames.

    A large chunk also takes in the smaller neighbours left over that it never occurs without.
    Taking one a round would need time and memory in the square of its size.
    """
    sizes, durations = lexicon.sizes[pairs[:, :2]], lexicon.layout.durations
    wholes = [[(first, 0), (second, lag)] for first, second, lag, _ in pairs[chosen].tolist()]
    homes = {part: (i, lag) for i, whole in enumerate(wholes) for part, lag in whole}
    spans = [(0, max(lag + durations[part] for part, lag in whole)) for whole in wholes]
    # Put the larger chunk of each pair first, as the host. Its guest's lag may then be negative.
    backward = sizes[:, 1] > sizes[:, 0]
    by_host = np.where(backward[:, None], pairs[:, [1, 0, 2, 3]] * (1, 1, -1, 1), pairs)
    constant = (sizes.max(axis=1) >= LARGE) & (counts[by_host[:, 0]] == by_host[:, 3])
    taken = set(homes)
    for host, guest, lag, _ in by_host[constant].tolist():
        if host in homes and guest not in taken:
            home, host_start = homes[host]
            start, (begin, end) = host_start + lag, spans[home]
            begin, end = min(begin, start), max(end, start + durations[guest])
            if end - begin <= longest:
                wholes[home].append((guest, start))
                spans[home] = begin, end
                taken.add(guest)
    return [
        tuple((part, lag - begin) for part, lag in whole)
        for whole, (begin, _) in zip(wholes, spans, strict=True)
    ]
