"""The batch learner for images, video and multichannel series: section 6 of the paper."""

from typing import Any

import numpy as np

from hcm.grid.bit_sets import totals
from hcm.grid.chunk_model import GridChunkModel
from hcm.grid.codebook import Codebook
from hcm.grid.description import prune, tidy, whole_frames
from hcm.grid.lexicon import GridLexicon, Parts, atoms_in, room
from hcm.grid.pair_counts import Reach, count_pairs
from hcm.grid.pairs import candidates_of, choose, wholes_of
from hcm.grid.stored import book_state, read_book

MAX_ROUNDS = 100  # of joins, at each stage
MAX_BULK = 10_000_000  # cells in all chunks together
MAX_WORK = 20_000_000_000  # in one round: each pair costs its words, and about 20 more
FEW = 2000  # with radius="auto", distant pixels are paired once no more chunks than this recur
_CANDIDATES = 8  # pairs kept per chunk in a round


class GridHCM(GridChunkModel):
    """Joins chunks that are close in space and time and depend on each other, until none do.

    Args:
        radius: Chunks are paired if two of their cells are within this many rows and columns, or
            channels. None pairs any two. "auto" is None for channels; for images it is 1 at first,
            and None once few chunks are left.
        max_lag: The most frames between those two cells. 0 learns still images only.
        max_duration: No chunk spans more frames than this.
        alpha: The level of the χ² test of a pair.
        correction: "bonferroni" divides the level by the number of pairs tested. None is the
            paper's test.
        compressive: Make and keep only chunks that shorten the description of the data.
        min_count: A pair must occur more often than this to be joined.
        max_chunks: Stop at this many chunks, atoms included.
        empty: The value of a cell that holds nothing.
    """

    _book: Codebook

    def _fit(self, frames: np.ndarray) -> None:
        lexicon = GridLexicon().with_atoms(atoms_in(frames, self.empty))
        atom_rows = lexicon.atom_rows(frames, self.empty)
        limit = min(room(len(frames)), self.max_chunks or room(len(frames)))
        starts = lexicon.parse(atom_rows)

        # Proximity decides what is grouped first: within a frame, then across frames, then afar.
        near, *far = self._radii()
        stages = [(near, 0), (near, self.max_lag), *((radius, self.max_lag) for radius in far)]
        for radius, lag in dict.fromkeys(stages):
            if radius != near and np.count_nonzero(totals(starts) > self.min_count) > FEW:
                break
            reach = self._reach(radius, lag)
            for _ in range(MAX_ROUNDS):
                joins = self._joins(lexicon, starts, len(frames), reach, limit - len(lexicon))
                if not joins:
                    break
                lexicon = lexicon.with_wholes(joins)
                starts = lexicon.parse(atom_rows)

        if self.compressive:
            lexicon = prune(lexicon, atom_rows, len(frames), self.max_lag)
            starts = lexicon.parse(atom_rows)
            wholes = whole_frames(lexicon, starts, frames.shape, reach, self.min_count)
            lexicon = lexicon.with_wholes(wholes[: max(0, limit - len(lexicon))])
            lexicon = tidy(lexicon, totals(lexicon.parse(atom_rows)), self.max_lag)
            starts = lexicon.parse(atom_rows)
        self._book, self._chunks = Codebook.of(lexicon, starts, frames.shape), None

    def _joins(
        self, lexicon: GridLexicon, starts: np.ndarray, frames: int, reach: Reach, limit: int
    ) -> list[Parts]:
        """One round: count the pairs in the parse per lag, test them, and pick the strongest."""
        counts = totals(starts)
        active = (counts > self.min_count) & (counts < frames)
        recurring = int(active.sum())
        if limit <= 0 or not recurring or lexicon.sizes.sum() > MAX_BULK:
            return []
        self._check_pairs(recurring, reach, MAX_WORK / (starts.shape[1] + 20))
        candidates = candidates_of(lexicon, self._sites, (starts, starts), counts, frames, active)
        lenient = self._threshold(
            1, len(lexicon), frames
        )  # the number of tests is known only afterwards
        pairs, scores, tests = count_pairs(lexicon.layout, candidates, reach, lenient, _CANDIDATES)
        dependent = scores > self._threshold(tests, len(lexicon), frames).chi_squared
        pairs = pairs[dependent]
        chosen = choose(pairs, scores[dependent], limit)
        return wholes_of(lexicon, pairs, chosen, counts, self.max_duration)

    def _codebook(self) -> Codebook:
        self._fitted()
        return self._book

    def _state(self) -> dict[str, Any]:
        return book_state(self._codebook(), self._fitted())

    def _restore(self, state: dict[str, Any]) -> None:
        values = set(self.alphabet) - {self.empty}
        self._book = read_book(state, self._fitted(), values, self.max_duration)
