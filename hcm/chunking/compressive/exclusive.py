"""The objective again, for a code that never spells a chunk out in its two parts.

Once ab is a chunk, sending a and then b is a second way to say the same thing. This code gives that
pair's probability to the others, as the paper's generator does. It has no more parameters than the
independent code, but chunks now depend on their predecessor, so EM keeps a sum for each occurrence.

The naive twin is `weigh` in tests/chunking/compressive/test_kernels.py.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from hcm.chunking.chain import Chain, Context
from hcm.chunking.compressive.description import (
    Description,
    probabilities_of,
    shape_nats,
    stream_nats,
    weights_of,
)
from hcm.chunking.lattice import TINY, Lattice, rescale
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.trie import Codes
from hcm.core.index import ABSENT
from hcm.core.jit import lean_kernel

_LEAK = 1e-6  # what is left of an excluded pair's probability
_MOST_OVERLAP, _MOST_LISTED = 8, 25_000_000


class Occurrences(NamedTuple):
    """Those that end at cut t are numbered from `first[t]` up to `first[t + 1]`."""

    first: np.ndarray
    chunk: np.ndarray
    start: np.ndarray

    @classmethod
    def of(cls, lattice: Lattice) -> "Occurrences":
        first = np.empty(len(lattice.longest) + 2, dtype=np.uint32)
        size = _list(lattice, cls(first, first[:0], first[:0]))
        listed = cls(first, np.empty(size, dtype=np.uint32), np.empty(size, dtype=np.uint32))
        _list(lattice, listed)
        return listed

    def expect(self, follows: np.ndarray) -> tuple[float, np.ndarray]:
        """As `Lattice.expect`, for pairs. `follows[b, c]` weighs c after b; the last is END."""
        sums, levels = np.empty(len(self.chunk)), np.empty(len(self.first), dtype=np.int32)
        total, pairs = _forward(self, follows, sums, levels), np.zeros_like(follows)
        _backward(self, follows, sums, np.zeros(len(sums)), pairs)
        return math.log(total) + int(levels[-2]) * math.log(TINY), pairs


def affordable(plain: Description) -> bool:
    """Time grows as the square of the occurrences at a position, and memory with all of them."""
    return plain.lattice.occurrences().sum() <= min(_MOST_OVERLAP * len(plain.text), _MOST_LISTED)


def splits_of(lexicon: Lexicon) -> Iterator[dict[int, list[int]]]:
    """For each longer chunk: the pairs of chunks that spell it, by the length of the left one."""
    numbers = {string: i for i, string in enumerate(lexicon.strings)}
    for string in lexicon.strings[lexicon.atoms :]:
        cuts = (cut for cut in range(1, len(string)) if string[:cut] in numbers)
        yield {
            cut: [numbers[string[:cut]], numbers[string[cut:]]]
            for cut in cuts
            if string[cut:] in numbers
        }


class Exclusive(Description):
    """Refits `plain`, splitting each chunk after `splits[chunk]` symbols or where it is likeliest.

    A chunk that no two chunks spell keeps its parts from `plain`, and excludes nothing.
    """

    def __init__(self, plain: Description, splits: Mapping[Codes, int]) -> None:
        super().__init__(plain.text, plain.lexicon, plain.counts.copy(), plain.lattice)
        self.plain, self._parts = plain, plain.part_lists()
        self.splits: dict[Codes, int] = {}
        strings, atoms, p = plain.lexicon.strings, plain.lexicon.atoms, weights_of(plain.counts)
        self._allowed = np.ones((len(strings) + 1, len(strings)))
        for chunk, options in enumerate(splits_of(plain.lexicon), start=atoms):
            if options:
                chances = {cut: p[left] * p[right] for cut, (left, right) in options.items()}
                if (cut := splits.get(strings[chunk], 0)) not in options:
                    cut = max(chances, key=chances.__getitem__)
                self.splits[strings[chunk]], self._parts[chunk - atoms] = cut, options[cut]
                self._allowed[tuple(options[cut])] = _LEAK
                self.counts[chunk] += chances[cut] * plain.counts.sum()
        used = sum(map(len, self._parts))  # each part is one of few chunks, all equally likely
        self._lexicon_nats = shape_nats(len(self._parts), used) + used * math.log(len(strings) - 1)
        self._occurrences = Occurrences.of(plain.lattice.stretch(0, len(plain.text)))

    def reestimate(self) -> None:
        """One step of EM. Here `counts` are in proportion to the probabilities, not the uses."""
        weights = weights_of(self.counts)
        chances = self._allowed / (self._allowed @ weights)[:, None]
        follows = np.ones((len(chances), len(chances)))
        follows[:, :-1] = chances * weights
        likelihood, pairs = self._occurrences.expect(follows)
        uses, draws = pairs[:, :-1].sum(axis=0), pairs[:, :-1].sum(axis=1)
        self.counts = uses * uses.sum() / (draws @ chances)
        learning = stream_nats(uses) + uses @ np.log(weights_of(uses))  # the parameters' cost
        self.nats = self._lexicon_nats + learning - likelihood
        self.saving = self.plain.nats - self.nats
        self.passes += 1

    def attracts(self) -> bool:
        """Whether no chunk is clearly rarer than its two parts would be by chance.

        Such a chunk would only stand for a pair that is avoided.
        """
        p, counts = weights_of(self.counts), self.counts[self.lexicon.atoms :]
        chance = np.array([p[parts].prod() * (len(parts) == 2) for parts in self._parts])
        expected = chance * self.counts.sum()
        return bool(np.all(counts >= expected - np.sqrt(expected)))

    def part_lists(self) -> list[list[int]]:
        return self._parts

    def chain(self) -> Chain:
        probabilities = probabilities_of(self.counts)
        rows = self._allowed * probabilities
        backoff = (self._allowed == 1).all(axis=1).astype(float)
        before, after = np.nonzero(rows * (1 - backoff[:, None]))
        weight = rows[before, after] / rows.sum(axis=1)[before]
        return Chain(self.lexicon, probabilities, Context(backoff, before, after, weight))


@lean_kernel
def _list(lattice: Lattice, out: Occurrences) -> int:
    """Count the occurrences, and write them if there is room. An END before the text is first."""
    longest, shorter, lengths = lattice
    size, out.first[0] = 0, 0
    for t in range(len(longest) + 1):
        chunk = longest[t - 1] if t else len(lengths) - 1
        while chunk != ABSENT:
            if size < len(out.chunk):
                out.chunk[size], out.start[size] = chunk, max(t - lengths[chunk], 0)
            size, chunk = size + 1, shorter[chunk]
        out.first[t + 1] = size
    return size


@lean_kernel
def _forward(
    found: Occurrences, follows: np.ndarray, sums: np.ndarray, levels: np.ndarray
) -> float:
    """Returns the sum at the last cut. The sums that end at one cut share a level."""
    first, chunk, start = found
    sums[0], levels[0], level, total = 1.0, 0, 0, 1.0
    for t in range(1, len(first) - 1):
        low, high, total = np.uint64(first[t]), np.uint64(first[t + 1]), 0.0
        for i in range(low, high):
            level = min(level, levels[start[i]]) if i > low else levels[start[i]]
        for i in range(low, high):
            cut, term = start[i], 0.0
            for j in range(np.uint64(first[cut]), np.uint64(first[cut + np.uint32(1)])):
                term += sums[j] * follows[chunk[j], chunk[i]]
            sums[i] = term if levels[cut] == level else rescale(term, levels[cut] - level)
            total += sums[i]
        if total < TINY:
            total, level = total / TINY, level + 1
            for i in range(low, high):
                sums[i] /= TINY
        levels[t] = level
    return total


@lean_kernel
def _backward(
    found: Occurrences, follows: np.ndarray, sums: np.ndarray, uses: np.ndarray, pairs: np.ndarray
) -> None:
    """The probability of each occurrence is shared out among those that end where it starts."""
    first, chunk, start = found
    uses[len(uses) - 1] = 1.0  # the END that closes the text
    for back in range(len(uses) - 1):
        i = np.uint64(len(uses) - 1 - back)
        if uses[i] > 1e-12:
            low, high = np.uint64(first[start[i]]), np.uint64(first[start[i] + np.uint32(1)])
            total = 0.0
            for j in range(low, high):
                total += sums[j] * follows[chunk[j], chunk[i]]
            scale = uses[i] / total
            for j in range(low, high):
                share = scale * sums[j] * follows[chunk[j], chunk[i]]
                uses[j] += share
                pairs[chunk[j], chunk[i]] += share
