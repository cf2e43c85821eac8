"""The roll call: a code for a parse that is also a way to draw frames.

At each frame the chunks are called, largest first, and each says whether it starts there. A chunk
that would overlap an earlier one, or run past the last frame, is not called. The answer's
probability depends on the chunk and on whether the frame is still blank.

`covered` has a word per site, whose bit dt says that the site is taken dt frames from now.
"""

import numpy as np

from hcm.core.jit import inline_kernel, kernel
from hcm.grid._bits import ONE, bit
from hcm.grid._parse_kernels import Layout


@inline_kernel
def _is_called(layout: Layout, chunk: int, covered: np.ndarray, frames_left: int) -> bool:
    for cell in range(layout.offsets[chunk], layout.offsets[chunk + 1]):
        if covered[layout.site[cell]] & bit(layout.dt[cell]):
            return False
    return layout.durations[chunk] <= frames_left


@inline_kernel
def _take(layout: Layout, chunk: int, covered: np.ndarray) -> None:
    for cell in range(layout.offsets[chunk], layout.offsets[chunk + 1]):
        covered[layout.site[cell]] |= bit(layout.dt[cell])


@inline_kernel
def _blanks(covered: np.ndarray) -> int:
    blanks = 0
    for word in covered:
        blanks += not word & ONE
    return blanks


@inline_kernel
def _advance(covered: np.ndarray) -> None:
    for site in range(len(covered)):
        covered[site] >>= ONE


@kernel
def call_roll(
    layout: Layout, starts: np.ndarray, span: tuple[int, int], covered: np.ndarray, cost: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Follow a parse for `span[0]` of `span[1]` frames.

    Returns the tally of answers, and each frame's bits and uncovered sites. Both `cost` and the
    tally are indexed by chunk, whether the frame has a covered site, and the answer.
    """
    frames, end = span
    tally, bits, blanks = np.zeros_like(cost), np.zeros(frames), np.zeros(frames, np.int64)
    words = np.empty(len(cost), np.uint64)
    for t in range(frames):
        if t & 63 == 0:
            for chunk in range(len(cost)):
                words[chunk] = starts[chunk, t >> 6]
        busy, spent = int(_blanks(covered) < len(covered)), 0.0
        for chunk in layout.order:
            if _is_called(layout, chunk, covered, end - t):
                answer = int(words[chunk] & bit(t) != 0)
                tally[chunk, busy, answer] += 1
                spent += cost[chunk, busy, answer]
                if answer:
                    _take(layout, chunk, covered)
                    busy = 1
        bits[t], blanks[t] = spent, _blanks(covered)
        _advance(covered)
    return tally, bits, blanks


@kernel
def draw(layout: Layout, chance: np.ndarray, rng: np.random.Generator, frames: np.ndarray) -> None:
    """Paint on empty `frames` the chunks that answer yes, each with `chance[chunk, busy]`."""
    covered = np.zeros(frames.shape[1], np.uint64)
    for t in range(len(frames)):
        busy = int(_blanks(covered) < len(covered))
        for chunk in layout.order:
            called = _is_called(layout, chunk, covered, len(frames) - t)
            if called and rng.random() < chance[chunk, busy]:
                _take(layout, chunk, covered)
                busy = 1
                for cell in range(layout.offsets[chunk], layout.offsets[chunk + 1]):
                    frames[t + layout.dt[cell], layout.site[cell]] = layout.value[cell]
        _advance(covered)
