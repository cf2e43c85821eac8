"""Cuts sequences into word-like units, which it learns from a hierarchy and its parse."""

from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from hcm.chunking.compressive.segmentation.cues import unfold
from hcm.chunking.compressive.segmentation.word_model import WordModel, cuts_of_parse
from hcm.chunking.lattice import Lattice
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.matcher import Matcher
from hcm.core.alphabet import END, Alphabet, Symbol, as_symbol
from hcm.core.errors import InputError, check_float
from hcm.core.sequences import as_sequence
from hcm.core.storage import pack_array, unpack_array

_MOST_SYMBOLS = 500_000  # that it learns from


class WordList:
    """The segmenter in files of version 1: a list of words.

    A word's reliability is the share of its occurrences that were taken for a word.
    """

    def __init__(self, state: dict[str, Any], chunks: Lexicon) -> None:
        self._lexicon = Lexicon(chunks.atoms, state["words"])
        self._reliability = shares = unpack_array(state["reliability"])
        if shares.shape != (len(self._lexicon),) or not (np.isfinite(shares) & (shares >= 0)).all():
            raise ValueError("the words and their reliabilities do not match")
        self._matcher = Matcher(self._lexicon)

    def probabilities(self, codes: np.ndarray) -> np.ndarray:
        _refuse("boundary_proba")

    def cuts(self, codes: np.ndarray, length: float | None) -> np.ndarray:
        """Cut so that the most symbols are expected to lie in true words."""
        if length is not None:
            _refuse("length=")
        lattice = Lattice.of(self._matcher, codes)
        return cuts_of_parse(lattice, -self._reliability * self._lexicon.lengths)

    def state(self) -> dict[str, Any]:
        longer = self._lexicon.strings[self._lexicon.atoms :]
        return {"words": list(map(list, longer)), "reliability": pack_array(self._reliability)}


def _refuse(wanted: str) -> NoReturn:
    raise InputError(f"this model was saved by a release without {wanted}: fit it again")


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
    """From a model's state, which holds what `Segmenter.state` gave, in any version."""
    restore = WordModel.restore if "segmenter" in state else WordList
    return Segmenter(chunks, np.empty(0, dtype=np.int32), restore(state, chunks))
