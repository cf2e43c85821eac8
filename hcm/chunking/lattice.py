"""All parses of a text into chunks: their sum (forward-backward) and the best one (Viterbi).

The naive twin is `parses` in tests/chunking/compressive/test_kernels.py, which lists them all.
"""

import math
from typing import NamedTuple

import numpy as np

from hcm.chunking.lexicon import Lexicon
from hcm.chunking.matcher import Matcher
from hcm.core.alphabet import END
from hcm.core.index import ABSENT
from hcm.core.jit import inline_kernel, lean_kernel

# A forward sum is stored as a float times TINY to the power of its level, so it stays in range.
TINY = 2.0**-256
_NEGLIGIBLE = 1e-9  # a cut that is less probable than this passes no counts on


class _Paths(NamedTuple):
    weights: np.ndarray  # of each chunk, and 1 for END
    sums: np.ndarray  # the weight of all parses up to each cut
    levels: np.ndarray
    cuts: np.ndarray  # the probability of each cut


class Lattice(NamedTuple):
    """The chunks that end at position t are `longest[t]`, `shorter[longest[t]]`, and so on."""

    longest: np.ndarray
    shorter: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, matcher: Matcher, text: np.ndarray) -> "Lattice":
        longest = np.empty(len(text), dtype=np.int32)
        matcher.match(text, longest)
        return cls(longest, matcher.shorter, matcher.lengths)

    @classmethod
    def with_definitions(cls, lexicon: Lexicon, text: np.ndarray) -> "Lattice":
        """`text`, then each longer chunk as a sequence that only other chunks may parse."""
        matcher, atoms = Matcher(lexicon), lexicon.atoms
        ends = lexicon.offsets[atoms + 1 :] - atoms + np.arange(len(lexicon) - atoms)
        spelled = np.full(len(lexicon.flat) + len(ends) - atoms, END, dtype=np.int32)
        inside = np.ones(len(spelled), dtype=bool)
        inside[ends] = False
        spelled[inside] = lexicon.flat[atoms:]
        longest = np.empty(len(text) + len(spelled), dtype=np.int32)
        matcher.match(text, longest[: len(text)])
        matcher.match(spelled, longest[len(text) :])
        longest[ends + (len(text) - 1)] = matcher.shorter[atoms:-1]
        return cls(longest, matcher.shorter, matcher.lengths)

    def stretch(self, start: int, stop: int | None = None) -> "Lattice":
        """The part between two positions that no chunk spans."""
        return Lattice(self.longest[start:stop], self.shorter, self.lengths)

    def without(self, kept: np.ndarray, defined: int) -> "Lattice":
        """What `with_definitions` gives for the kept chunks. The last `defined` are not atoms."""
        kept, longer = np.append(kept, True), slice(-1 - defined, -1)
        nearest = np.where(kept, np.arange(len(kept)), self.shorter)
        while not kept[nearest].all():
            nearest = nearest[nearest]
        numbers = np.append((kept.cumsum() - 1)[nearest], ABSENT).astype(np.int32)
        staying = np.repeat(kept[longer], self.lengths[longer] + 1)
        text, spelled = np.split(self.longest, [len(self.longest) - len(staying)])
        longest = np.concatenate([text, spelled[staying]])
        _renumber(longest, numbers)
        return Lattice(longest, numbers[self.shorter[kept]], self.lengths[kept])

    def occurrences(self) -> np.ndarray:
        """How often each chunk's symbols occur, whatever the parse."""
        counts = np.bincount(self.longest, minlength=len(self.lengths))
        for chunk in np.argsort(-self.lengths)[: np.count_nonzero(self.lengths > 1)].tolist():
            counts[self.shorter[chunk]] += counts[chunk]
        return counts[:-1]

    def expect(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The log of the summed weight of all parses, and how often each chunk is used in them.

        A parse weighs the product of its chunks' weights, which lie from 1e-60 to 1.
        """
        paths, counts = self._paths(weights), np.zeros(len(weights) + 1)
        _backward(self, paths, counts)
        return math.log(paths.sums[-1]) + int(paths.levels[-1]) * math.log(TINY), counts[:-1]

    def best_parse(self, costs: np.ndarray) -> np.ndarray:
        """The numbers of the chunks in the cheapest parse. END stays END."""
        out = np.empty(len(self.longest), dtype=np.int32)
        recent = np.zeros(1 << int(self.lengths.max()).bit_length())
        first = _viterbi(self, np.append(costs, 0.0), recent, out)
        return out[first:].copy()

    def _paths(self, weights: np.ndarray) -> _Paths:
        size, padded = len(self.longest) + 1, np.ones(len(weights) + 1)
        padded[:-1] = weights
        paths = _Paths(padded, np.empty(size), np.empty(size, np.int32), np.zeros(size))
        _forward(self, paths)
        return paths


@lean_kernel
def _renumber(chunks: np.ndarray, numbers: np.ndarray) -> None:
    """Replace each chunk by its new number."""
    for t in range(len(chunks)):
        chunks[t] = numbers[np.uint32(chunks[t])]


@inline_kernel
def rescale(value: float, levels: int) -> float:
    """`value` × TINY ** `levels`, for `levels` of at least 0."""
    for _ in range(min(levels, 5)):
        value *= TINY
    return value


@lean_kernel
def _forward(lattice: Lattice, paths: _Paths) -> None:
    """Sum the weights of all parses up to each cut."""
    (longest, shorter, lengths), (weights, sums, levels, _) = lattice, paths
    sums[0], levels[0], level = 1.0, 0, 0
    for t in range(len(longest)):
        chunk, total = longest[t], 0.0
        while chunk != ABSENT:
            c = np.uint32(chunk)
            start = np.uint64(t + 1 - lengths[c])
            term = weights[c] * sums[start]
            if levels[start] != level:
                if levels[start] < level or total == 0:
                    total, level = rescale(total, level - levels[start]), levels[start]
                term = rescale(term, levels[start] - level)
            total += term
            chunk = shorter[c]
        if total < TINY:
            total, level = total / TINY, level + 1
        elif total > 1 / TINY:
            total, level = total * TINY, level - 1
        sums[t + 1], levels[t + 1] = total, level


@inline_kernel
def _share(paths: _Paths, chunk: int, start: int, stop: int) -> float:
    """The probability that a cut at `stop` ends `chunk`, which begins at `start`."""
    share = paths.weights[chunk] * paths.sums[start] * (1 / paths.sums[stop])
    if paths.levels[start] != paths.levels[stop]:
        share = rescale(share / TINY**2, paths.levels[start] - paths.levels[stop] + 2)
    return share


@lean_kernel
def _backward(lattice: Lattice, paths: _Paths, counts: np.ndarray) -> None:
    """The probability of a cut is shared out among the chunks that end there."""
    (longest, shorter, lengths), cuts = lattice, paths.cuts
    cuts[len(longest)] = 1.0
    for t in range(len(longest), 0, -1):
        chunk, cut = longest[np.uint64(t - 1)], cuts[np.uint64(t)]
        while chunk != ABSENT and cut > _NEGLIGIBLE:
            c = np.uint32(chunk)
            start = np.uint64(t - lengths[c])
            share = cut * _share(paths, c, start, np.uint64(t))
            cuts[start] += share
            counts[c] += share
            chunk = shorter[c]


@lean_kernel
def _viterbi(lattice: Lattice, costs: np.ndarray, recent: np.ndarray, out: np.ndarray) -> int:
    """Write the parse to the end of `out`, and return where it starts. `recent` is a ring."""
    longest, shorter, lengths = lattice
    mask = len(recent) - 1
    for t in range(len(longest)):
        chunk = best = longest[t]
        least = np.inf
        while chunk != ABSENT:
            c = np.uint32(chunk)
            cost = recent[np.uint64((t + 1 - lengths[c]) & mask)] + costs[c]
            best = chunk if cost < least else best
            least = min(least, cost)
            chunk = shorter[c]
        recent[np.uint64((t + 1) & mask)], out[t] = least, best
    t = first = len(out)
    while t > 0:
        c = np.uint32(out[np.uint64(t - 1)])
        t, first = t - lengths[c], first - 1
        out[np.uint64(first)] = END if c == len(costs) - 1 else np.int32(c)
    return first
