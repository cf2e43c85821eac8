"""Where chunks occur in a text: the spans of a parse, and the finders of every occurrence.

A text is an int32 array of codes. END stands after each sequence and in place of an unknown
symbol, and no chunk runs across it. The naive twin of both kernels is `naive_occurrences` in
tests/chunking/test_occurrences.py.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hcm.chunking.lattice import Lattice
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.matcher import Matcher
from hcm.chunking.trie import Codes
from hcm.core.alphabet import END
from hcm.core.index import ABSENT
from hcm.core.jit import lean_kernel

_APART = 4  # ENDs between two texts, which is more than any finder looks ahead


class Spans(NamedTuple):
    """Chunk number `chunk[i]` covers the places of a text from `first[i]` to `last[i]`."""

    chunk: np.ndarray
    first: np.ndarray
    last: np.ndarray  # inclusive

    @classmethod
    def end_to_end(cls, chunk: np.ndarray, lengths: np.ndarray) -> "Spans":
        """A parse: spans of these lengths that follow each other from place 0 on."""
        stops = np.cumsum(lengths, dtype=np.int64)
        return cls(chunk, stops - lengths, stops - 1)

    @property
    def lengths(self) -> np.ndarray:
        return self.last - self.first + 1

    def cover(self, size: int) -> np.ndarray:
        """For each of `size` places, whether it lies in a span."""
        begun, ended = (np.bincount(at, minlength=size + 1) for at in (self.first, self.last + 1))
        return np.cumsum(begun - ended)[:size] > 0

    def take(self, which: np.ndarray) -> "Spans":
        """The spans that a mask or an array of indices selects."""
        return Spans(self.chunk[which], self.first[which], self.last[which])


class Finder(ABC):
    """Finds a fixed list of chunks in any text, be it real data or a shuffle of them."""

    size: int  # the number of chunks

    @abstractmethod
    def find(self, text: np.ndarray) -> Spans:
        """Every occurrence, in any order, also those inside or across other chunks."""

    def totals(self, text: np.ndarray) -> np.ndarray:
        """Two rows: each chunk's occurrences, and the most of them that do not overlap.

        Several texts, as the rows of an array, give two rows each. They are searched in one go.
        """
        texts = np.pad(np.atleast_2d(text), ((0, 0), (0, _APART)), constant_values=END)
        found = self.find(texts.ravel())
        found = found.take(np.argsort(found.last, kind="stable"))
        found = found._replace(chunk=found.chunk + self.size * (found.first // texts.shape[1]))
        totals = np.zeros((3, len(texts) * self.size), dtype=np.int64)
        _count_spans(*(np.asarray(column, dtype=np.int64) for column in found), totals)
        return totals[:2].reshape(2, *text.shape[:-1], self.size).swapaxes(0, -2)


class ExactFinder(Finder):
    """A chunk occurs wherever its codes stand. `strings` are distinct, with codes below `atoms`."""

    def __init__(self, strings: Sequence[Codes], atoms: int) -> None:
        lexicon = Lexicon(atoms, [string for string in strings if len(string) > 1])
        numbers = {string: number for number, string in enumerate(lexicon.strings)}
        self.size = len(strings)
        self._matcher = Matcher(lexicon)
        self._numbers = np.array([numbers[string] for string in strings], dtype=np.int64)

    def find(self, text: np.ndarray) -> Spans:
        matcher = self._matcher
        chunk_of = np.full(len(matcher.lengths), ABSENT)
        chunk_of[self._numbers] = np.arange(self.size)
        last, match = np.arange(len(text)), Lattice.of(matcher, text).longest
        found = [Spans(last[:0], last[:0], last[:0])]
        while len(last):  # from the longest chunk that ends at each place to the shortest
            spans = Spans(chunk_of[match], last + 1 - matcher.lengths[match], last)
            found.append(spans.take(spans.chunk != ABSENT))
            match = matcher.shorter[match]
            last, match = last[match != ABSENT], match[match != ABSENT]
        return Spans(*map(np.concatenate, zip(*found, strict=True)))

    def totals(self, text: np.ndarray) -> np.ndarray:
        if text.ndim > 1:
            return np.array([self.totals(row) for row in text])
        totals = np.zeros((3, len(self._matcher.lengths)), dtype=np.int64)
        _count_matches(*Lattice.of(self._matcher, text), totals)
        return totals[:2, self._numbers]


@lean_kernel
def _count_spans(
    chunk: np.ndarray, first: np.ndarray, last: np.ndarray, totals: np.ndarray
) -> None:
    """Add spans, in the order of their ends, to the three rows of `totals`.

    For each chunk, these hold its occurrences, those of them that begin after the one counted
    before has ended, and the place after that one.
    """
    for i in range(len(chunk)):
        totals[0, chunk[i]] += 1
        if first[i] >= totals[2, chunk[i]]:
            totals[1, chunk[i]] += 1
            totals[2, chunk[i]] = last[i] + 1


@lean_kernel
def _count_matches(
    longest: np.ndarray, shorter: np.ndarray, lengths: np.ndarray, totals: np.ndarray
) -> None:
    """As `_count_spans`, straight from a `Lattice`, so that the spans are never listed."""
    for last in range(len(longest)):
        chunk = longest[last]
        while chunk != ABSENT:
            totals[0, chunk] += 1
            if last + 1 - lengths[chunk] >= totals[2, chunk]:
                totals[1, chunk] += 1
                totals[2, chunk] = last + 1
            chunk = shorter[chunk]
