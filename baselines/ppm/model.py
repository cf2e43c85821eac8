"""Prediction by partial matching (Cleary and Witten 1984), with escapes that are learned."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from baselines.ppm import blend
from baselines.ppm.counts import (
    NODES,
    START,
    Ngrams,
    Trie,
    count_all,
    training_trie,
    trie_of,
    visible,
)
from baselines.ppm.reader import Reader, new_reader
from hcm.chunking.stored_counts import pack_integers, packed_text, unpack_integers, unpacked_text
from hcm.core.alphabet import END, Corpus
from hcm.core.errors import InputError, NewerFormatError, check_flag, check_int
from hcm.core.model import SequenceModel
from hcm.core.storage import pack_array, unpack_array

MAX_ORDER = 64
MAX_TRAINING = 16_000_000  # symbols, whose counts take 2.2 GB
_REHEARSED, _MOST_REHEARSED = 0.9, 40_000  # the share of the symbols, and their number at most
_PIECES = 6  # a sequence is rehearsed in pieces of at most this part of what is rehearsed
_STEPS, _LEAST_PASSES, _MOST_PASSES = 30_000, 4, 10
_LARGEST_WEIGHT = 1e6
_STATE_VERSION = 2


class PPM(SequenceModel):
    """Blends counts of every order from training with those of the sequence that it is reading.

    It is causal, and forgets a sequence at its end. How far to trust each count, as against
    escaping to a shorter context, is learned by rehearsal: the end of the training data is read
    piece by piece, each as a new sequence, with only the data before it as training.
    It keeps no passage that occurs just once in the training data.

    Args:
        order: The longest n-gram, as for `NGram`: it predicts from at most `order` - 1 symbols.
        memory: Count the sequence that is being read. Without this, only training counts.
    """

    track_options: ClassVar = {"frozen": {"memory": False}, "adaptive": {"memory": True}}

    _known: Ngrams | np.ndarray  # what is saved of the training data; from an older file, the text

    def __init__(self, *, order: int = 32, memory: bool = True) -> None:
        self.order = check_int("order", order, 1, MAX_ORDER)
        self.memory = check_flag("memory", memory)

    @property
    def adaptation(self) -> str | None:
        """How it learns from a sequence as it reads it, if it does."""
        return "counts" if self.memory else None

    @property
    def n_parameters(self) -> int:
        """The number of different n-grams from training, and of weights."""
        self._fitted()
        return int(self._trie.sizes[NODES]) - START - 1 + sum(w.size for w in self._weights)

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
        self._known, self._weights = visible(trie), weights
        self._trie = trie_of(self.order, self._known)

    def _new_trie(self, text: np.ndarray, *, private: bool = True) -> Trie:
        if (symbols := int(np.count_nonzero(text != END))) > MAX_TRAINING:
            raise InputError(
                f"{symbols:,} symbols are more than PPM's limit of {MAX_TRAINING:,}: train on fewer"
            )
        return training_trie(self.order, symbols, private=private)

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
        state = {name: pack_array(array) for name, array in self._weights._asdict().items()}
        if not isinstance(self._known, Ngrams):
            return state | {"text": packed_text(self._known)}
        ngrams = {name: pack_integers(array) for name, array in self._known._asdict().items()}
        return state | {"version": _STATE_VERSION, "ngrams": ngrams}

    def _restore(self, state: dict[str, Any]) -> None:
        if state.get("version", 1) > _STATE_VERSION:
            raise NewerFormatError("a later release saved this PPM: upgrade hcm-bench")
        self._weights, atoms = blend.Weights.usual(self.order), len(self._fitted())
        for name, array in self._weights._asdict().items():
            stored = unpack_array(state[name])
            if stored.shape != array.shape or not np.all(np.abs(stored) < _LARGEST_WEIGHT):
                raise ValueError("the weights do not fit the settings, or are not finite")
            array[:] = stored
        if "text" in state:
            self._known = text = unpacked_text(state["text"], atoms)
            self._trie = self._new_trie(text, private=False)
            count_all(self._trie, text)
        else:
            ngrams = Ngrams(*(unpack_integers(state["ngrams"][name]) for name in Ngrams._fields))
            ngrams.check(atoms)
            self._known, self._trie = ngrams, trie_of(self.order, ngrams)


def _pieces(text: np.ndarray, longest: int) -> Iterator[np.ndarray]:
    """Each sequence with its END, in even pieces of at most `longest` symbols."""
    for seq in np.split(text, np.flatnonzero(text == END)[:-1] + 1):
        yield from np.array_split(seq, -(-(len(seq) - 1) // longest))
