"""A model of text as independent words, each either recalled or spelled anew.

With n(w) uses of word w among N: P(w) = (max(n(w) - d, 0) + m Spelling(w)) / N, where m is all
that the discount d took. So a rare long word can stay whole, where a lexicon of chunks must cut it.

The naive twin is `weight` in tests/chunking/compressive/test_segment_kernels.py.
"""

import math
from collections import Counter
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hcm.chunking.compressive.segmentation.spelling import ORDER, Spelling
from hcm.chunking.lattice import Lattice
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.matcher import Matcher
from hcm.core.alphabet import END
from hcm.core.index import ABSENT
from hcm.core.jit import inline_kernel, lean_kernel
from hcm.core.storage import unpack_array

_DISCOUNT = 2
_BLOCK, _MARGIN = 100_000, 1000  # a long text is read in blocks that overlap, to bound the memory


class Vocabulary:
    """`recalled` has the first term of P(w) for each common word, and `novelty` is m / N."""

    def __init__(
        self, atoms: int, recalled: dict[tuple[int, ...], float], novelty: float, spelling: Spelling
    ) -> None:
        if not all(0 < share <= 1 for share in (novelty, *recalled.values())):
            raise ValueError("a word's probability is impossible")
        self._recalled, self._novelty, self._spelling = recalled, novelty, spelling
        lexicon = Lexicon(atoms, (word for word in recalled if len(word) != 1))
        self._matcher = Matcher(lexicon)
        shares = [recalled.get(word, 0.0) for word in lexicon.strings]
        with np.errstate(divide="ignore"):
            self._recall = np.log([*shares, 1.0])  # the last is for END

    @classmethod
    def of(cls, atoms: int, words: np.ndarray, counts: np.ndarray) -> "Vocabulary":
        """`words` holds each word and then END, and `counts` how often each is used."""
        ends = np.flatnonzero(words == END)
        if words.dtype != np.int32 or words.min() < END or words.max() >= atoms or words[-1] != END:
            raise ValueError("a word holds a code outside the alphabet")
        if counts.shape != ends.shape or counts.dtype.kind != "i" or counts.min() < 1:
            raise ValueError("the words and their counts do not match")
        starts, shares = np.append(0, ends[:-1] + 1), (counts - _DISCOUNT) / counts.sum()
        common = np.flatnonzero(shares > 0)
        recalled = {tuple(words[starts[i] : ends[i]].tolist()): float(shares[i]) for i in common}
        novelty = float(np.minimum(counts, _DISCOUNT).sum() / counts.sum())
        # New words are like the rare ones, so a common word counts for less than one of those.
        return cls(atoms, recalled, novelty, Spelling.learn(atoms, words, 1 / np.sqrt(counts)))

    @classmethod
    def count(cls, atoms: int, text: np.ndarray, cuts: np.ndarray) -> "Vocabulary":
        """The words of `text`, if `cuts` says whether one ends between each symbol and the next."""
        ends = np.flatnonzero(cuts | (text[:-1] == END) | (text[1:] == END)) + 1
        symbols, end = text.tobytes(), np.int32(END).tobytes()
        spans = pairwise([0, *(ends * text.itemsize).tolist()])
        counts = Counter(symbols[start:stop] for start, stop in spans)
        del counts[end]
        words = np.frombuffer(end.join(counts) + end, dtype=np.int32)
        return cls.of(atoms, words, np.array(list(counts.values())))

    def probabilities(self, text: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """That a word ends between each symbol and the next, summed over all ways to cut `text`.

        A way weighs the product of its words' probabilities, and of exp(`prior`) at each cut.
        """
        chances = np.empty(len(prior))
        for start in range(0, len(prior), _BLOCK):
            first, last = max(start - _MARGIN, 0), start + _BLOCK + _MARGIN
            block = self._sum_ways(text[first : last + 1], prior[first:last])
            chances[start : start + _BLOCK] = block[start - first :][:_BLOCK]
        return chances

    def _sum_ways(self, text: np.ndarray, prior: np.ndarray) -> np.ndarray:
        symbols, ends = self._spelling.log_probabilities(text)
        symbols[0] += np.log(self._novelty)
        symbols[:, text == END] = -np.inf
        lattice, bonus = Lattice.of(self._matcher, text), np.concatenate([[0.0], prior, [0.0]])
        ways = _Ways(lattice, self._recall, symbols, ends, bonus)
        forward, backward = np.zeros(len(bonus)), np.full(len(bonus), -np.inf)
        _forward(ways, np.full(ORDER + 1, -np.inf), forward)
        _backward(ways, np.full(ORDER + 1, -np.inf), backward)
        return np.exp((forward + backward - bonus - forward[-1])[1:-1]).clip(0, 1)

    def state(self) -> dict[str, Any]:
        """Sorted, as the order in which words were met would spell the start of the data."""
        recalled = [[list(word), share] for word, share in sorted(self._recalled.items())]
        return {"recalled": recalled, "novelty": self._novelty, "spelling": self._spelling.state()}

    @classmethod
    def restore(cls, state: dict[str, Any], atoms: int) -> "Vocabulary":
        if "words" in state:  # version 2 listed every word
            return cls.of(atoms, unpack_array(state["words"]), unpack_array(state["counts"]))
        recalled = {tuple(word): share for word, share in state["recalled"]}
        return cls(atoms, recalled, state["novelty"], Spelling.restore(state["spelling"], atoms))


class _Ways(NamedTuple):
    """What the ways to cut a text weigh, in logs."""

    lattice: Lattice
    recall: np.ndarray  # of each known word
    symbols: np.ndarray  # [j, t]: of symbol t, after j symbols of a new word
    ends: np.ndarray  # [j, t]: of ending such a word before symbol t
    bonus: np.ndarray  # of each cut


@inline_kernel
def _log_add(a: float, b: float) -> float:
    """log(exp(a) + exp(b)), without the work where one of them is negligible."""
    if not abs(a - b) < 25:  # or both are minus infinity
        return max(a, b)
    return max(a, b) + math.log(1 + math.exp(-abs(a - b)))


@lean_kernel
def _forward(ways: _Ways, spelling: np.ndarray, cut: np.ndarray) -> None:
    """Write the log weight of all ways up to a `cut` before each symbol, and after the last.

    `spelling[j]` is that of the ways with j symbols of a new word so far.
    """
    lattice, recall, symbols, ends, bonus = ways
    for t in range(len(bonus) - 1):
        spelling[0] = cut[t]
        longer = spelling[ORDER] + symbols[ORDER, t]
        for j in range(ORDER, 0, -1):
            spelling[j] = spelling[j - 1] + symbols[j - 1, t]
        spelling[ORDER] = _log_add(spelling[ORDER], longer)

        total, word = -np.inf, lattice.longest[t]
        for j in range(1, ORDER + 1):
            total = _log_add(total, spelling[j] + ends[j, t + 1])
        while word != ABSENT:
            total = _log_add(total, cut[t + 1 - lattice.lengths[word]] + recall[word])
            word = lattice.shorter[word]
        cut[t + 1] = total + bonus[t + 1]


@lean_kernel
def _backward(ways: _Ways, spelling: np.ndarray, cut: np.ndarray) -> None:
    """As `_forward`, for the ways from each cut on, and from j symbols of a new word on."""
    lattice, recall, symbols, ends, bonus = ways
    cut[-1] = 0.0
    for t in range(len(bonus) - 2, -1, -1):
        word = lattice.longest[t]
        while word != ABSENT:
            start = t + 1 - lattice.lengths[word]
            cut[start] = _log_add(cut[start], recall[word] + cut[t + 1])
            word = lattice.shorter[word]
        for j in range(1, ORDER + 1):
            spelling[j] = _log_add(spelling[j], ends[j, t + 1] + cut[t + 1])

        for j in range(ORDER + 1):
            spelling[j] = symbols[j, t] + spelling[min(j + 1, ORDER)]
        cut[t] = _log_add(cut[t], spelling[0]) + bonus[t]
