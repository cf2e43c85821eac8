"""Prediction by partial matching (Cleary and Witten 1984), with escapes that are learned."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from baselines.ppm import blend
from baselines.ppm.counts import NODES, START, Trie, count_all, training_trie
from baselines.ppm.reader import Reader, new_reader
from hcm.core.alphabet import END, Corpus
from hcm.core.errors import InputError, check_flag, check_int
from hcm.core.model import SequenceModel
from hcm.core.storage import pack_array, unpack_array

MAX_ORDER = 64
MAX_TRAINING = 16_000_000  # symbols, whose counts take 2.2 GB
_REHEARSED, _MOST_REHEARSED = 0.9, 40_000  # the share of the symbols, and their number at most
_PIECES = 6  # a sequence is rehearsed in pieces of at most this part of what is rehearsed
_STEPS, _LEAST_PASSES, _MOST_PASSES = 30_000, 4, 10
_LARGEST_WEIGHT = 1e6


class PPM(SequenceModel):
    """Blends counts of every order from training with those of the sequence that it is reading.

    It is causal, and forgets a sequence at its end. How far to trust each count, as against
    escaping to a shorter context, is learned by rehearsal: the end of the training data is read
    piece by piece, each as a new sequence, with only the data before it as training.

    Args:
        order: The longest n-gram, as for `NGram`: it predicts from at most `order` - 1 symbols.
        memory: Count the sequence that is being read. Without this, only training counts.
    """

    def __init__(self, *, order: int = 32, memory: bool = True) -> None:
        self.order = check_int("order", order, 1, MAX_ORDER)
        self.memory = check_flag("memory", memory)

    @property
    def n_parameters(self) -> int:
        """The number of different n-grams from training, and of weights."""
        self._fitted()
        return int(self._trie.tally[NODES]) - START - 1 + sum(w.size for w in self._weights)

    def _fit(self, corpus: Corpus) -> None:
        trie, held = self._new_trie(corpus.text), int(_REHEARSED * len(corpus))
        held = min(max(held, 1), _MOST_REHEARSED)
        head, tail = np.split(corpus.text, [np.flatnonzero(corpus.text != END)[-held]])
        count_all(trie, head)
        rows, ends, done = blend.Rows.empty(held * self.order), np.zeros(held + 1, np.int64), 0
        for piece in _pieces(tail, longest=max(held // _PIECES, 1)):
            codes = piece[piece != END]
            blend.collect(new_reader(trie, len(codes), self.memory), codes, rows, ends[done:])
            count_all(trie, piece)
            done += len(codes)

        weights, rng = blend.Weights.usual(self.order), np.random.default_rng(0)
        passes = min(max(_STEPS // held, _LEAST_PASSES), _MOST_PASSES)
        turns = np.concatenate([rng.permutation(held) for _ in range(passes)])
        blend.learn(weights, rows, ends, turns, len(corpus.alphabet))
        self._text, self._trie, self._weights = corpus.text, trie, weights

    def _new_trie(self, text: np.ndarray) -> Trie:
        if (symbols := int(np.count_nonzero(text != END))) > MAX_TRAINING:
            raise InputError(
                f"{symbols:,} symbols are more than PPM's limit of {MAX_TRAINING:,}: train on fewer"
            )
        return training_trie(self.order, symbols)

    def _reading(self, symbols: int) -> tuple[Reader, blend.Weights, blend.Rows]:
        reader = new_reader(self._trie, symbols, self.memory)
        return reader, self._weights, blend.Rows.empty(self.order)

    def _predict_proba(self, codes: np.ndarray) -> np.ndarray:
        matrix = np.empty((len(codes), len(self._fitted())))
        blend.predict(*self._reading(len(codes)), codes, len(self._fitted()), matrix)
        return matrix

    def _surprisal(self, codes: np.ndarray) -> np.ndarray:
        size, no_matrix = len(self._fitted()), np.empty((0, 0))
        return -np.log2(blend.predict(*self._reading(len(codes)), codes, size, no_matrix))

    def _sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return blend.draw(*self._reading(n), rng.random(n), len(self._fitted()))

    def _state(self) -> dict[str, Any]:
        """The training data are far smaller than their counts, which loading makes again."""
        text = self._text.astype(np.min_scalar_type(-len(self._fitted())))
        arrays = {"text": text, **self._weights._asdict()}
        return {name: pack_array(array) for name, array in arrays.items()}

    def _restore(self, state: dict[str, Any]) -> None:
        text, weights = unpack_array(state["text"]), blend.Weights.usual(self.order)
        if not (text.ndim == 1 and text.min() == END and 0 <= text.max() < len(self._fitted())):
            raise ValueError("the training data are not made of the alphabet")
        for name, array in weights._asdict().items():
            stored = unpack_array(state[name])
            if stored.shape != array.shape or not np.all(np.abs(stored) < _LARGEST_WEIGHT):
                raise ValueError("the weights do not fit the settings, or are not finite")
            array[:] = stored
        self._text, self._weights = text.astype(np.int32), weights
        self._trie = self._new_trie(self._text)
        count_all(self._trie, self._text)


def _pieces(text: np.ndarray, longest: int) -> Iterator[np.ndarray]:
    """Each sequence with its END, in even pieces of at most `longest` symbols."""
    for seq in np.split(text, np.flatnonzero(text == END)[:-1] + 1):
        yield from np.array_split(seq, -(-(len(seq) - 1) // longest))
