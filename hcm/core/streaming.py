"""The interface of models that learn as they go."""

import copy
from abc import abstractmethod
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from hcm.core.alphabet import END, Alphabet, in_order
from hcm.core.errors import InputError, check_int
from hcm.core.locking import locked
from hcm.core.model import SequenceModel
from hcm.core.sequences import read_sequences, warn_of_lines

_FEW = 20  # the first symbols of a stream are all new, and yet no sign of a mistake


class StreamingModel(SequenceModel):
    """Successive calls of `partial_fit` and `observe` continue one stream.

    A model that was neither fitted nor given an alphabet has an open one: it meets symbols as they
    come, because listing those of a call in advance would look ahead. After t symbols it then
    keeps a probability of 1/(t+1) for "a new symbol".
    """

    _alphabet_can_grow: ClassVar[bool] = True  # if not, the first call fixes the alphabet
    _seen_while_open: int | None = None

    @abstractmethod
    def _begin(self) -> None:
        """Set up a state that has learned nothing."""

    @abstractmethod
    def _learn(self, codes: np.ndarray, size: int, surprisal: np.ndarray | None) -> None:
        """Continue the stream, and fill `surprisal`, if given, with bits among `size` symbols.

        `size` never shrinks, and must not influence what is learned.
        """

    @locked
    def fit(self, data: Any, y: Any = None, *, alphabet: Any = None) -> Self:
        super().fit(data, alphabet=alphabet)
        self._seen_while_open = None
        return self

    @locked
    def partial_fit(self, seq: Any, *, alphabet: Any = None) -> Self:
        """Learn from more of the stream, and return the model. New symbols join the alphabet."""
        codes = self._admit(seq, alphabet, grow=self._alphabet_can_grow)
        if len(codes):
            self._learn(codes, len(self._fitted()), None)
        if self._seen_while_open is not None:
            self._seen_while_open += len(codes)
        return self

    @locked
    def observe(self, seq: Any, *, alphabet: Any = None) -> np.ndarray:
        """Learn symbol by symbol, and return each symbol's surprisal from before it was seen."""
        known = len(self._alphabet or ())
        codes = self._admit(seq, alphabet, grow=False)
        surprisal = np.empty(len(codes))
        if self._seen_while_open is not None:
            self._observe_open(codes, known, self._seen_while_open, surprisal)
        elif len(codes):
            self._learn(codes, len(self._fitted()), surprisal)
        return surprisal

    def _observe_open(self, codes: np.ndarray, known: int, seen: int, out: np.ndarray) -> None:
        sizes = np.maximum.accumulate(np.append(known, codes + 1))
        new = np.flatnonzero(np.diff(sizes))
        for start, stop in pairwise(sorted({0, *new.tolist(), len(codes)})):
            self._learn(codes[start:stop], int(sizes[start + 1]), out[start:stop])
        before = seen + np.arange(len(codes))
        out += np.log2(1 + 1 / np.maximum(before, 1))
        out[new] = np.log2(before[new] + 1)
        self._seen_while_open = seen + len(codes)

    def _admit(self, seq: Any, declared: Any, *, grow: bool) -> np.ndarray:
        """Encode `seq`, and change the model only once all of it is known to be valid."""
        (sequences, several), fresh = read_sequences(seq), self._alphabet is None
        if several:
            raise InputError(
                "partial_fit and observe continue one sequence, and these are several: "
                "fit learns from several, and surprisal scores them"
            )
        if fresh and self._discarded:
            raise self._not_fitted()  # to start afresh in silence would look like going on
        seq = sequences[0]
        alphabet = (self._alphabet or Alphabet()).extended(
            [] if declared is None else in_order(declared)
        )
        is_open = declared is None and (fresh or self._seen_while_open is not None)
        codes = alphabet.lookup(seq)
        if len(codes) and codes.min() == END:
            if is_open or grow:
                if fresh and len(seq) > _FEW:
                    warn_of_lines(seq)
                alphabet = alphabet.extended(in_order(seq))
            codes = alphabet.encode(seq)
        if not len(alphabet):
            return codes
        if not (fresh or self._alphabet_can_grow or alphabet is self._alphabet):
            raise InputError(
                f"a {type(self).__name__} cannot add the symbol "
                f"{alphabet.symbols[len(self._fitted())]!r}: declare it in the first call"
            )
        self._alphabet = alphabet
        if fresh:
            try:
                self._begin()
            except BaseException:
                self._alphabet = None
                raise
        still_open = is_open and self._alphabet_can_grow
        self._seen_while_open = (self._seen_while_open or 0) if still_open else None
        return codes

    @locked
    def __getstate__(self) -> dict[str, Any]:
        """A copy, since another thread may go on learning in place while this is pickled."""
        return copy.deepcopy(vars(self), {id(self): self})

    def _content(self) -> dict[str, Any]:
        return {**super()._content(), "seen_while_open": self._seen_while_open}

    def _take_content(self, body: dict[str, Any]) -> None:
        super()._take_content(body)
        seen = body["seen_while_open"]
        self._seen_while_open = None if seen is None else check_int("the symbols seen", seen, 0)
