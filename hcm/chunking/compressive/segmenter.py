"""Cuts sequences into word-like units, which it learns from a hierarchy and its parse."""

from itertools import pairwise
from typing import Any

import numpy as np

from hcm.chunking.compressive.segment_cues import unfold
from hcm.chunking.compressive.segment_model import WordModel
from hcm.chunking.compressive.segment_v1 import WordList
from hcm.chunking.lexicon import Lexicon
from hcm.core.alphabet import END, Alphabet, Symbol, as_symbol
from hcm.core.errors import check_float
from hcm.core.sequences import as_sequence

_MOST_SYMBOLS = 500_000  # that it learns from


class Segmenter:
    """Learns when it is first used or saved, so that a fit does not pay for it."""

    def __init__(
        self, chunks: Lexicon, parse: np.ndarray, learned: WordModel | WordList | None = None
    ) -> None:
        self._chunks, self._parse, self._learned = chunks, parse[:_MOST_SYMBOLS].copy(), learned

    def segment(
        self, alphabet: Alphabet, seq: Any, length: float | None = None
    ) -> list[tuple[Symbol, ...]]:
        """Units of about the mean `length`, if given. A symbol outside the alphabet is alone."""
        length = None if length is None else check_float("length", length, 1)
        seq = as_sequence(seq)
        codes = alphabet.lookup(seq)
        if not len(codes):
            return []
        symbols = alphabet.decode(codes)
        for i in np.flatnonzero(codes == END):
            symbols[i] = as_symbol(seq[i])
        cuts = np.flatnonzero(self._model().cuts(codes, length)) + 1
        spans = pairwise([0, *cuts.tolist(), len(codes)])
        return [tuple(symbols[start:stop]) for start, stop in spans]

    def boundary_proba(self, alphabet: Alphabet, seq: Any) -> np.ndarray:
        """Entry i is the probability that a word ends between symbols i and i + 1."""
        codes = alphabet.lookup(as_sequence(seq))
        return self._model().probabilities(codes) if len(codes) else np.empty(0)

    def state(self) -> dict[str, Any]:
        return self._model().state()

    def __getstate__(self) -> dict[str, Any]:
        """Learn first, so that a pickle does not hold the training data either."""
        self._model()
        return vars(self)

    def _model(self) -> WordModel | WordList:
        if self._learned is None:
            text, follows = unfold(self._chunks, self._parse, _MOST_SYMBOLS)
            self._learned = WordModel.learn(self._chunks, text, follows)
            self._parse = self._parse[:0].copy()
        return self._learned


def restore_segmenter(state: dict[str, Any], chunks: Lexicon) -> Segmenter:
    """From a model's state, which holds what `Segmenter.state` gave, now or in release 0.1."""
    restore = WordModel.restore if "segmenter" in state else WordList
    return Segmenter(chunks, np.empty(0, dtype=np.int32), restore(state, chunks))
