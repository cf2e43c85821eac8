"""A lexicon with the statistics that make it a lossless code for frames, and a source of them.

A parse is coded as a series of yes-or-no decisions. At each frame, each chunk in turn, the largest
first, either starts there or does not. A chunk that would overlap an earlier one, or run past the
last frame, needs no decision. The probability of a yes depends on the chunk, and on whether the
frame is still blank. Drawing the decisions at random gives a sample.

`covered` has a word per site, whose bit dt says that the site is taken dt frames from now.

The naive twin is `naive_decisions` in tests/grid/test_grid_kernels.py.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hcm.core.jit import inline_kernel, kernel
from hcm.grid.bit_sets import ONE, bit
from hcm.grid.lexicon import GridLexicon
from hcm.grid.parsing import Layout


@dataclass(frozen=True)
class Codebook:
    """`tally[chunk, busy, answer]` counts the decisions, where an answer of 1 is a yes.

    After the chunks, each uncovered site says whether it holds an atom that the lexicon lacks.
    `blanks` counts the sites that were uncovered in training.
    """

    lexicon: GridLexicon
    tally: np.ndarray
    blanks: float

    @classmethod
    def of(cls, lexicon: GridLexicon, starts: np.ndarray, shape: tuple[int, ...]) -> Self:
        """Count the decisions in a parse of an array of (frames, sites)."""
        frames, sites = shape
        covered, no_cost = np.zeros(sites, np.uint64), np.zeros((len(lexicon), 2, 2))
        tally, _, blanks = count_decisions(
            lexicon.layout, starts, (frames, frames), covered, no_cost
        )
        return cls(lexicon, tally, float(blanks.sum()))

    @property
    def counts(self) -> np.ndarray:
        return self.tally[:, :, 1].sum(axis=1)

    def chances(self) -> np.ndarray:
        """The chance of a yes. Each estimate leans on the coarser one with the weight of 1."""
        yes, asked = self.tally[:, :, 1], self.tally.sum(axis=2)
        overall = (yes.sum() + 0.5) / (asked.sum() + 1)
        by_chunk = (yes.sum(axis=1) + overall) / (asked.sum(axis=1) + 1)
        return np.clip((yes + by_chunk[:, None]) / (asked + 1), 1e-15, 1 - 1e-15)

    def bits(self, starts: np.ndarray, novel: np.ndarray, sites: int, values: int) -> np.ndarray:
        """The cost of each frame of a parse, given its number of `novel` atoms among `values`."""
        chances, frames = self.chances(), len(novel)
        cost = -np.log2(np.stack([1 - chances, chances], axis=2))
        covered = np.zeros(sites, np.uint64)
        _, bits, blanks = count_decisions(
            self.lexicon.layout, starts, (frames, frames), covered, cost
        )
        # Good-Turing: new atoms come about as often as those that were seen once.
        once = np.count_nonzero((self.lexicon.sizes == 1) & (np.ceil(self.counts) == 1))
        escape = (once + 0.5) / (self.blanks + once + 1)
        return bits - novel * np.log2(escape / values) - (blanks - novel) * np.log2(1 - escape)

    def sample(self, frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw chunks onto empty `frames`."""
        draw(self.lexicon.layout, self.chances(), rng, frames)
        return frames


@inline_kernel
def _fits(layout: Layout, chunk: int, covered: np.ndarray, frames_left: int) -> bool:
    """Whether the chunk could start at this frame."""
    for cell in range(layout.offsets[chunk], layout.offsets[chunk + 1]):
        if covered[layout.site[cell]] & bit(layout.dt[cell]):
            return False
    return layout.durations[chunk] <= frames_left


@inline_kernel
def _take(layout: Layout, chunk: int, covered: np.ndarray) -> None:
    """Mark the cells of a chunk that starts at this frame."""
    for cell in range(layout.offsets[chunk], layout.offsets[chunk + 1]):
        covered[layout.site[cell]] |= bit(layout.dt[cell])


@inline_kernel
def _blanks(covered: np.ndarray) -> int:
    """How many sites of this frame are uncovered."""
    blanks = 0
    for word in covered:
        blanks += not word & ONE
    return blanks


@inline_kernel
def _advance(covered: np.ndarray) -> None:
    """Move on to the next frame."""
    for site in range(len(covered)):
        covered[site] >>= ONE


@kernel
def count_decisions(
    layout: Layout, starts: np.ndarray, span: tuple[int, int], covered: np.ndarray, cost: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Follow a parse for `span[0]` of `span[1]` frames.

    Returns the tally of decisions, and each frame's bits and uncovered sites. Both `cost` and the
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
            if _fits(layout, chunk, covered, end - t):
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
    """Paint on empty `frames` the chunks that start, each with `chance[chunk, busy]`."""
    covered = np.zeros(frames.shape[1], np.uint64)
    for t in range(len(frames)):
        busy = int(_blanks(covered) < len(covered))
        for chunk in layout.order:
            fits = _fits(layout, chunk, covered, len(frames) - t)
            if fits and rng.random() < chance[chunk, busy]:
                _take(layout, chunk, covered)
                busy = 1
                for cell in range(layout.offsets[chunk], layout.offsets[chunk + 1]):
                    frames[t + layout.dt[cell], layout.site[cell]] = layout.value[cell]
        _advance(covered)
