"""The online learner's 2×2 tables: one for each pair of chunks that it has lately seen."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from hcm.core.persistence import check_counts
from hcm.core.storage import pack_array
from hcm.grid.stored import read_array

MAX_PAIRS = 1_000_000  # beyond this, the rarest are forgotten
_BOTH, _FIRST, _SECOND, _FRAMES, _SIGHTINGS = range(5)


def _keys(pairs: np.ndarray) -> np.ndarray:
    return (pairs[:, 0] << 34) | (pairs[:, 1] << 6) | pairs[:, 2]


@dataclass(frozen=True)
class PairMemory:
    """Sorted keys for (first, second, lag), each with a row of decayed counts.

    A table starts at the step after its pair was first seen. Counting that step would favour
    dependence, since it was chosen for holding the pair.
    """

    keys: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    counts: np.ndarray = field(default_factory=lambda: np.zeros((0, 5)))

    def __len__(self) -> int:
        return len(self.keys)

    def pairs(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Rows of (first, second, lag)."""
        keys = self.keys[rows]
        return np.column_stack([keys >> 34, (keys >> 6) & (2**28 - 1), keys & 63])

    def tables(self, rows: np.ndarray) -> np.ndarray:
        """Rows of (pair, first, second, frames)."""
        tables = self.counts[rows, :_SIGHTINGS]
        # A pair counts when its second chunk starts; its first may have come before the table did.
        tables[:, _FIRST] = np.maximum(tables[:, _FIRST], tables[:, _BOTH])
        return tables

    def updated(
        self, seen: np.ndarray, chunk_counts: np.ndarray, frames: int, decay: float
    ) -> tuple["PairMemory", np.ndarray]:
        """Add a step's rows of (first, second, lag, count). Also returns where those rows are."""
        counts, pairs = self.counts * decay, self.pairs()
        counts[:, _FIRST] += chunk_counts[pairs[:, 0]]
        counts[:, _SECOND] += chunk_counts[pairs[:, 1]]
        counts[:, _FRAMES] += frames
        keys = _keys(seen)
        order = np.argsort(keys)
        keys, times = keys[order], seen[order, 3]
        places = np.searchsorted(self.keys, keys)
        new = np.append(self.keys, -1)[places] != keys
        counts = np.insert(counts, places[new], 0, axis=0)
        rows = places + np.cumsum(new) - new
        counts[rows, _BOTH] += times * ~new
        counts[rows, _SIGHTINGS] += times
        return PairMemory(np.insert(self.keys, places[new], keys[new]), counts), rows

    def _only(self, mask: np.ndarray) -> "PairMemory":
        return self if mask.all() else PairMemory(self.keys[mask], self.counts[mask])

    def above(self, threshold: float) -> "PairMemory":
        """Forget the pairs that are rarer than `threshold`, and those that there is no room for."""
        sightings = self.counts[:, _SIGHTINGS]
        keep = sightings >= threshold
        if len(self) > MAX_PAIRS:
            keep[np.argsort(-sightings, kind="stable")[MAX_PAIRS:]] = False
        return self._only(keep)

    def without(self, chunks: np.ndarray) -> "PairMemory":
        """Forget the pairs of the numbered chunks."""
        if not len(chunks):
            return self
        return self._only(np.isin(self.pairs()[:, :2], chunks).sum(axis=1) == 0)

    def among(self, kept: np.ndarray) -> "PairMemory":
        """Keep the pairs of the chunks in the mask `kept`, and number those chunks anew."""
        memory = self.without(np.flatnonzero(~kept))
        pairs = memory.pairs()
        pairs[:, :2] = (np.cumsum(kept) - 1)[pairs[:, :2]]
        return PairMemory(_keys(pairs), memory.counts)

    def state(self) -> dict[str, Any]:
        return {"pairs": pack_array(self.pairs()), "counts": pack_array(self.counts)}

    @classmethod
    def read(cls, state: dict[str, Any], chunks: int) -> Self:
        """The inverse of `state`, for a lexicon of that many chunks."""
        pairs = read_array(state["pairs"], np.int64, (-1, 3))
        counts = check_counts(read_array(state["counts"], np.float64, (len(pairs), 5)))
        keys = _keys(pairs)
        if ((pairs < 0) | (pairs >= (chunks, chunks, 64))).any() or (np.diff(keys) <= 0).any():
            raise ValueError("the pairs do not fit the chunks")
        return cls(keys, counts)
