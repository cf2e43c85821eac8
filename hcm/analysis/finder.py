"""Finding every occurrence of given chunks, also where they overlap or lie inside longer ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from hcm.chunking.lattice import Lattice
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.matcher import Matcher
from hcm.core.alphabet import Alphabet, Symbol
from hcm.core.index import ABSENT
from hcm.core.jit import lean_kernel

Spelling = tuple[Symbol, ...]  # a chunk's symbols


def column_of(chunks: Sequence[Spelling]) -> np.ndarray:
    """An array of tuples. `np.array` would make a matrix of those that are equally long."""
    return np.fromiter(chunks, dtype=object, count=len(chunks))


class Finder:
    """For distinct `chunks`, in texts that `alphabet` encoded. Results follow their order."""

    def __init__(self, chunks: Sequence[Spelling], alphabet: Alphabet) -> None:
        alphabet = alphabet.extended(symbol for chunk in chunks for symbol in chunk)
        strings = [tuple(alphabet.codes[symbol] for symbol in chunk) for chunk in chunks]
        lexicon = Lexicon(len(alphabet), [string for string in strings if len(string) > 1])
        numbers = {string: number for number, string in enumerate(lexicon.strings)}
        self._matcher = Matcher(lexicon)
        self._numbers = np.array([numbers[string] for string in strings], dtype=np.int64)

    def totals(self, text: np.ndarray) -> np.ndarray:
        """Two rows: each chunk's occurrences, and the most of them that do not overlap."""
        totals = np.zeros((3, len(self._matcher.lengths)), dtype=np.int64)
        _count(*Lattice.of(self._matcher, text), totals[0], totals[1], totals[2])
        return totals[:2, self._numbers]

    def batches(self, text: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """All occurrences, in batches of at most one a place: where each ends, and its chunk."""
        index = np.full(len(self._matcher.lengths), ABSENT)
        index[self._numbers] = np.arange(len(self._numbers))
        last, found = np.arange(len(text)), Lattice.of(self._matcher, text).longest
        while len(last):
            wanted = index[found] != ABSENT
            yield last[wanted], index[found[wanted]]
            found = self._matcher.shorter[found]
            last, found = last[found != ABSENT], found[found != ABSENT]


@lean_kernel
def _count(
    longest: np.ndarray,
    shorter: np.ndarray,
    lengths: np.ndarray,
    every: np.ndarray,
    separate: np.ndarray,
    free_from: np.ndarray,
) -> None:
    for last in range(len(longest)):
        chunk = longest[last]
        while chunk != ABSENT:
            every[chunk] += 1
            if last + 1 - lengths[chunk] >= free_from[chunk]:
                separate[chunk] += 1
                free_from[chunk] = last + 1
            chunk = shorter[chunk]
