"""Covering frames with chunks, largest first.

The naive twin is `naive_parse` in tests/grid/test_grid_kernels.py.
"""

from typing import NamedTuple

import numpy as np

from hcm.core.jit import inline_kernel, kernel, lean_kernel
from hcm.grid.bit_sets import ONE, ZERO, bit, lowest, ones, shifted


class Layout(NamedTuple):
    """A lexicon as arrays. Chunk c has the cells from `offsets[c]` up to `offsets[c + 1]`."""

    offsets: np.ndarray
    durations: np.ndarray
    order: np.ndarray  # the chunks, largest first and then oldest first
    dt: np.ndarray  # this and the rest: one entry per cell
    site: np.ndarray
    value: np.ndarray
    atom: np.ndarray  # the cell's place among the atoms, sorted by site and value


@lean_kernel
def mark_atoms(
    frames: np.ndarray, empty: int, firsts: np.ndarray, values: np.ndarray, rows: np.ndarray
) -> None:
    """Fill a row per atom with its frames. A site's sorted `values` begin at `firsts[site]`."""
    for t in range(frames.shape[0]):
        for site in range(frames.shape[1]):
            value = frames[t, site]
            if value != empty:
                low, high = firsts[site], firsts[site + 1] - 1
                while low < high:
                    middle = (low + high) >> 1
                    if values[middle] < value:
                        low = middle + 1
                    else:
                        high = middle
                rows[low, t >> 6] |= bit(t)


@inline_kernel
def _matches(free: np.ndarray, layout: Layout, chunk: int, word: int, among: int) -> int:
    """Those of the frames `among` a word's 64 at which all the chunk's cells are free."""
    for cell in range(layout.offsets[chunk], layout.offsets[chunk + 1]):
        among &= shifted(free, layout.atom[cell], word, layout.dt[cell])
        if not among:
            break
    return among


@lean_kernel
def cover(free: np.ndarray, layout: Layout, barred: np.ndarray, starts: np.ndarray) -> None:
    """Fill a row of `starts` per chunk, taking its cells from the atoms' rows in `free`.

    A chunk that could overlap itself goes to the earlier frame. Chunk c may not start at frame
    `barred[c]`.
    """
    for chunk in layout.order:
        cells = range(layout.offsets[chunk], layout.offsets[chunk + 1])
        for word in range(free.shape[1] - 1):
            allowed = ~bit(barred[chunk]) if barred[chunk] >> 6 == word else ~ZERO
            found = _matches(free, layout, chunk, word, allowed)
            while found:
                taken = found if layout.durations[chunk] == 1 else bit(lowest(found))
                starts[chunk, word] |= taken
                for cell in cells:
                    atom, dt = layout.atom[cell], layout.dt[cell]
                    free[atom, word] &= ~(taken << np.uint64(dt))
                    free[atom, word + 1] &= ~((taken >> ONE) >> np.uint64(63 - dt))
                found = _matches(free, layout, chunk, word, found & ~taken)


@kernel
def occurrences(starts: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every start in `starts` as a frame and a chunk, sorted by frame and then as in `order`."""
    places = np.zeros(64 * starts.shape[1] + 1, np.int64)
    total = 0
    for chunk in order:
        for word in range(starts.shape[1]):
            left = starts[chunk, word]
            total += ones(left)
            while left:
                places[64 * word + lowest(left) + 1] += 1
                left &= left - ONE
    for t in range(1, len(places)):
        places[t] += places[t - 1]
    times, chunks = np.empty(total, np.int32), np.empty(total, np.int32)
    for chunk in order:
        for word in range(starts.shape[1]):
            left = starts[chunk, word]
            while left:
                t = 64 * word + lowest(left)
                times[places[t]], chunks[places[t]] = t, chunk
                places[t] += 1
                left &= left - ONE
    return times, chunks
