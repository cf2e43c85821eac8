"""The interface of every sequence model: symbols outside, integer codes inside."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from hcm.core.alphabet import MAX_SYMBOLS, Alphabet, Corpus, Symbol, as_sequence, as_symbol
from hcm.core.errors import InputError, check_int, check_seed
from hcm.core.persistence import Persistent

MAX_MATRIX = 500_000_000  # entries of `predict_proba`: 4 GB


class SequenceModel(Persistent):
    """Checks input and encodes it, so that a subclass deals in int32 codes alone.

    A subclass writes `_fit`, `_predict_proba`, `_state` and `_restore`. It overrides `_surprisal`
    and `_sample` when it can do them faster than by asking `_predict_proba`.
    """

    _alphabet: Alphabet | None = None

    @abstractmethod
    def _fit(self, corpus: Corpus) -> None:
        """Learn from scratch."""

    @abstractmethod
    def _predict_proba(self, codes: np.ndarray) -> np.ndarray:
        """Row t is the distribution of `codes[t]` given `codes[:t]`. `codes` is not empty."""

    def _surprisal(self, codes: np.ndarray) -> np.ndarray:
        return -np.log2(self._predict_proba(codes)[np.arange(len(codes)), codes])

    def _sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Draw from `_predict_proba`, which is shown the last 64 symbols."""
        codes = np.zeros(n, dtype=np.int32)
        for t, draw in enumerate(rng.random(n)):
            cumulative = self._predict_proba(codes[max(0, t - 64) : t + 1])[-1].cumsum()
            codes[t] = np.searchsorted(cumulative, draw * cumulative[-1])
        return codes

    def fit(self, data: Any, *, alphabet: Any = None) -> Self:
        """Learn from scratch, and return the model.

        `data` is a string, a list, 1-D array or tensor of strings or integers, or a list of such
        lists or arrays (several sequences). `alphabet` declares symbols that `data` may lack.
        If fitting fails, the model keeps what it knew.
        """
        corpus = Corpus.of(data, alphabet)
        before = dict(vars(self))
        self._alphabet = corpus.alphabet
        try:
            self._fit(corpus)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    @property
    def alphabet(self) -> tuple[Symbol, ...]:
        """The symbols, in the order of the columns of `predict_proba`."""
        return self._fitted().symbols

    def predict_proba(self, seq: Any) -> np.ndarray:
        """A row per symbol of `seq`: its distribution, given the symbols before it."""
        codes, size = self._encode(seq), len(self._fitted())
        if len(codes) * size > MAX_MATRIX:
            raise InputError(
                f"{len(codes):,} × {size:,} probabilities are more than the limit of "
                f"{MAX_MATRIX:,}: use surprisal, which builds no matrix"
            )
        return self._predict_proba(codes) if len(codes) else np.empty((0, size))

    def surprisal(self, seq: Any) -> np.ndarray:
        """-log2 of the probability of each symbol, given the symbols before it."""
        codes = self._encode(seq)
        return self._surprisal(codes) if len(codes) else np.empty(0)

    def sample(self, n: int, *, seed: int | None = None) -> list[Symbol]:
        """Draw a sequence of exactly `n` symbols."""
        alphabet, n = self._fitted(), check_int("n", n, 0, MAX_SYMBOLS)
        rng = np.random.default_rng(check_seed(seed))
        return alphabet.decode(self._sample(n, rng)) if n else []

    def _fitted(self) -> Alphabet:
        if self._alphabet is None:
            raise InputError(f"this {type(self).__name__} is not fitted: call fit first")
        return self._alphabet

    def _encode(self, seq: Any) -> np.ndarray:
        return self._fitted().encode(as_sequence(seq))

    def _content(self) -> dict[str, Any]:
        return {"alphabet": self.alphabet, **super()._content()}

    def _take_content(self, body: dict[str, Any]) -> None:
        self._alphabet = Alphabet(map(as_symbol, body["alphabet"]))
        super()._take_content(body)
