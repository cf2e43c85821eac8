"""The segmenter in models that were saved by release 0.1: a list of words."""

from typing import Any, NoReturn

import numpy as np

from hcm.chunking.compressive.segment_model import cuts_of_parse
from hcm.chunking.lattice import Lattice
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.matcher import Matcher
from hcm.core.errors import InputError
from hcm.core.storage import pack_array, unpack_array


class WordList:
    """A word's reliability is the share of its occurrences that were taken for a word."""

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
