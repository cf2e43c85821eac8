"""A lexicon with the statistics that make it a lossless code for frames, and a source of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hcm.grid._code_kernels import call_roll, draw
from hcm.grid.lexicon import GridLexicon


@dataclass(frozen=True)
class Codebook:
    """`tally[chunk, busy, answer]` counts the answers at the roll call: see `_code_kernels`.

    After the roll call each uncovered site says whether it holds an atom that the lexicon lacks.
    `blanks` counts the sites that were uncovered in training.
    """

    lexicon: GridLexicon
    tally: np.ndarray
    blanks: float

    @classmethod
    def of(cls, lexicon: GridLexicon, starts: np.ndarray, shape: tuple[int, ...]) -> Self:
        """Count the answers in a parse of an array of (frames, sites)."""
        frames, sites = shape
        covered, no_cost = np.zeros(sites, np.uint64), np.zeros((len(lexicon), 2, 2))
        tally, _, blanks = call_roll(lexicon.layout, starts, (frames, frames), covered, no_cost)
        return cls(lexicon, tally, float(blanks.sum()))

    @property
    def counts(self) -> np.ndarray:
        return self.tally[:, :, 1].sum(axis=1)

    def chances(self) -> np.ndarray:
        """The chance of a yes. Each estimate leans on the coarser one with the weight of a call."""
        yes, calls = self.tally[:, :, 1], self.tally.sum(axis=2)
        overall = (yes.sum() + 0.5) / (calls.sum() + 1)
        by_chunk = (yes.sum(axis=1) + overall) / (calls.sum(axis=1) + 1)
        return np.clip((yes + by_chunk[:, None]) / (calls + 1), 1e-15, 1 - 1e-15)

    def bits(self, starts: np.ndarray, novel: np.ndarray, sites: int, values: int) -> np.ndarray:
        """The cost of each frame of a parse, given its number of `novel` atoms among `values`."""
        chances, frames = self.chances(), len(novel)
        cost = -np.log2(np.stack([1 - chances, chances], axis=2))
        covered = np.zeros(sites, np.uint64)
        _, bits, blanks = call_roll(self.lexicon.layout, starts, (frames, frames), covered, cost)
        # Good-Turing: new atoms come about as often as those that were seen once.
        once = np.count_nonzero((self.lexicon.sizes == 1) & (np.ceil(self.counts) == 1))
        escape = (once + 0.5) / (self.blanks + once + 1)
        return bits - novel * np.log2(escape / values) - (blanks - novel) * np.log2(1 - escape)

    def sample(self, frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw chunks onto empty `frames`."""
        draw(self.lexicon.layout, self.chances(), rng, frames)
        return frames
