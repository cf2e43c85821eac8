"""Cuts sequences into word-like units, which it learns from a hierarchy and its parse."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from hcm.chunking.compressive.words import Words
from hcm.chunking.lexicon import Lexicon
from hcm.core.alphabet import END, Alphabet, Symbol, as_sequence, as_symbol
from hcm.core.storage import pack_array, unpack_array


class Segmenter:
    """Learns on first use, so that a fit does not pay for it."""

    def __init__(self, chunks: Lexicon, parse: np.ndarray) -> None:
        self._chunks, self._parse = chunks, parse

    @cached_property
    def _words(self) -> Words:
        return Words.learn(self._chunks, self._parse)

    def segment(
        self, alphabet: Alphabet, seq: Any, length: float | None = None
    ) -> list[tuple[Symbol, ...]]:
        if length is not None:
            raise NotImplementedError
        seq = as_sequence(seq)
        codes = alphabet.lookup(seq)
        symbols = alphabet.decode(codes)
        for i in np.flatnonzero(codes == END):
            symbols[i] = as_symbol(seq[i])
        ends = self._words.ends(codes)
        return [tuple(symbols[start:stop]) for start, stop in pairwise([0, *ends])]

    def boundary_proba(self, alphabet: Alphabet, seq: Any) -> np.ndarray:
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        words = self._words
        return {
            "words": [list(word) for word in words.lexicon.strings[words.lexicon.atoms :]],
            "reliability": pack_array(words.reliability),
        }


def restore_segmenter(state: dict[str, Any], chunks: Lexicon) -> Segmenter:
    segmenter = Segmenter(chunks, np.empty(0, dtype=np.int32))
    lexicon = Lexicon(chunks.atoms, state["words"])
    segmenter._words = Words(lexicon, unpack_array(state["reliability"]))
    return segmenter
