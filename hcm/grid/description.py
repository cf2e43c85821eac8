"""Keeping the chunks that shorten the description of the frames, and only those."""

from collections import Counter
from itertools import pairwise

import numpy as np

from hcm.grid.bit_sets import totals
from hcm.grid.codebook import Codebook
from hcm.grid.lexicon import MAX_DURATION, MAX_LAG, GridLexicon, Parts, room
from hcm.grid.pair_counts import ANYWHERE, Reach
from hcm.grid.pairs import price
from hcm.grid.parsing import occurrences

_STRIP = 4096  # frames on which chunks are laid out to be parsed


def flag_bits(yes: np.ndarray | float, asked: np.ndarray | float) -> np.ndarray:
    """The bits that say which `yes` of `asked` decisions were yes."""
    no, asked = np.maximum(asked - yes, 0), np.maximum(asked, 1)
    return yes * np.log2(asked / np.maximum(yes, 1)) + no * np.log2(asked / np.maximum(no, 1))


def rival_parts(
    lexicon: GridLexicon, chunks: np.ndarray, usable: np.ndarray, lag: int
) -> dict[int, Parts]:
    """Parse each of `chunks` with the atoms and the other chunks in the mask `usable`."""
    layout, found = lexicon.layout, {}
    numbers = np.flatnonzero(usable | (lexicon.sizes == 1))
    rivals = GridLexicon((lexicon.bodies[i] for i in numbers.tolist()), [()] * len(numbers))
    slot = int(layout.durations.max(initial=1)) + lag  # no chunk can bridge `lag` blank frames
    strip = _STRIP if len(rivals) <= room(_STRIP) else MAX_DURATION + MAX_LAG
    for first in range(0, len(chunks), strip // slot):
        batch = chunks[first : first + strip // slot].tolist()
        rows, barred = rivals.blank_rows(slot * len(batch)), np.full(len(lexicon), -1)
        barred[batch] = slot * np.arange(len(batch))
        cells = np.concatenate([np.arange(*layout.offsets[i : i + 2]) for i in batch])
        times = layout.dt[cells] + np.repeat(barred[batch], lexicon.sizes[batch])
        bits = np.uint64(1) << (times & 63).astype(np.uint64)
        np.bitwise_or.at(rows, (layout.atom[cells], times >> 6), bits)
        times, parts = occurrences(rivals.parse(rows, barred[numbers]), rivals.layout.order)
        pairs = list(zip(numbers[parts].tolist(), (times % slot).tolist(), strict=True))
        edges = np.searchsorted(times, slot * np.arange(len(batch) + 1)).tolist()
        for chunk, (begin, end) in zip(batch, pairwise(edges), strict=True):
            found[chunk] = tuple(pairs[begin:end])
    return found


def _saving(chunk: int, parts: Parts, counts: np.ndarray, frames: int) -> float:
    """The bits of data saved by naming `chunk` in place of `parts`."""
    others, repeats = np.unique([part for part, _ in parts], return_counts=True)
    moved = repeats * counts[chunk]
    without = flag_bits(counts[others] + moved, frames).sum()
    return float(
        without - flag_bits(counts[others], frames - moved).sum() - flag_bits(counts[chunk], frames)
    )


def prune(lexicon: GridLexicon, atom_rows: np.ndarray, frames: int, lag: int) -> GridLexicon:
    """Drop the chunks that save less than their price, unless a chunk that stays is made of them.

    A chunk is measured against its parse by the other chunks in use, and not against the pair that
    it was joined from. That pair may owe its own existence to a false join.
    """
    paying: set[bytes] = set()
    while True:
        counts = totals(lexicon.parse(atom_rows))
        kept = np.flatnonzero(lexicon.needed_by(counts > 0))
        lexicon, counts = lexicon.select(kept), counts[kept]
        doubtful = lexicon.sizes > 1
        doubtful[[part for parts in lexicon.parts for part, _ in parts]] = False
        doubtful &= np.array([body not in paying for body in lexicon.bodies], bool)
        keep = np.ones(len(lexicon), bool)
        for chunk, parts in rival_parts(lexicon, np.flatnonzero(doubtful), counts > 0, lag).items():
            if _saving(chunk, parts, counts, frames) > price(len(parts), len(lexicon), lag, frames):
                paying.add(lexicon.bodies[chunk])
            else:
                keep[chunk] = False
        if keep.all():
            return lexicon
        lexicon = lexicon.select(np.flatnonzero(keep))


def _hangs_together(lexicon: GridLexicon, chunks: np.ndarray, reach: Reach) -> bool:
    """Whether steps within the radius lead from any cell of `chunks` to any other."""
    if reach.radius == ANYWHERE:
        return True
    offsets, left = lexicon.layout.offsets, np.zeros((reach.height, reach.width), bool)
    for chunk in chunks:
        left.ravel()[lexicon.layout.site[offsets[chunk] : offsets[chunk + 1]]] = True
    found = np.argwhere(left)[:1].tolist()
    while found:
        row, column = found.pop()
        top, side = max(row - reach.radius, 0), max(column - reach.radius, 0)
        box = left[top : row + reach.radius + 1, side : column + reach.radius + 1]
        found += (np.argwhere(box) + np.array([top, side])).tolist()
        box[:] = False
    return not left.any()


def whole_frames(
    lexicon: GridLexicon, starts: np.ndarray, shape: tuple[int, ...], reach: Reach, min_count: int
) -> list[Parts]:
    """The sets of still chunks that fill a frame more than `min_count` times, commonest first.

    There are none unless each set hangs together, and a list of whole frames describes the data
    more briefly than independent chunks do. Pair tests alone miss an image whose parts meet no
    more often than chance has it.
    """
    times, chunks = occurrences(starts, lexicon.layout.order)
    edges = np.searchsorted(times, np.arange(shape[0] + 1)).tolist()
    seen = Counter(chunks[begin:end].tobytes() for begin, end in pairwise(edges))
    common = (np.frombuffer(key, np.int32) for key, n in seen.most_common() if n > min_count)
    wholes = [s for s in common if len(s) > 1 and lexicon.layout.durations[s].max() == 1]
    if not wholes or not all(_hangs_together(lexicon, s, reach) for s in wholes):
        return []
    tally = Codebook.of(lexicon, starts, shape).tally.sum(axis=1)
    as_parts = flag_bits(tally[:, 1], tally.sum(axis=1)).sum()
    in_use, counts = int(np.count_nonzero(tally[:, 1])), np.array(list(seen.values()))
    as_wholes = counts @ np.log2(shape[0] / counts)
    sizes = (len(key) // chunks.itemsize for key in seen)
    as_wholes += sum(price(size, in_use, 0, shape[0]) for size in sizes if size > 1)
    return [tuple((part, 0) for part in s.tolist()) for s in wholes] if as_wholes < as_parts else []


def tidy(lexicon: GridLexicon, counts: np.ndarray, lag: int) -> GridLexicon:
    """Make chunks of parts that are in use where as few will do, and drop what nothing needs."""
    used = counts > 0
    rivals = rival_parts(lexicon, np.flatnonzero(used & (lexicon.sizes > 1)), used, lag)
    parts = [min(rivals.get(i, own), own, key=len) for i, own in enumerate(lexicon.parts)]
    lexicon = GridLexicon(lexicon.bodies, parts)
    kept = np.flatnonzero(lexicon.needed_by(used))
    return lexicon.select(kept[np.argsort(lexicon.sizes[kept], kind="stable")])
