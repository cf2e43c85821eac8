"""The interface of every sequence model: symbols outside, integer codes inside."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self

import numpy as np

from hcm.core.alphabet import END, MAX_SYMBOLS, Alphabet, Corpus, Symbol, as_symbol
from hcm.core.errors import InputError, check_int, check_seed
from hcm.core.locking import locked
from hcm.core.persistence import Persistent
from hcm.core.sequences import Symbols, as_sequence, read_sequences, warn_of_lines

MAX_MATRIX = 500_000_000  # entries of `predict_proba`: 4 GB


class Cursor(Protocol):
    """Reads one sequence a symbol at a time, as sampling must."""

    def row(self) -> np.ndarray:
        """The distribution of the next symbol."""

    def take(self, code: int) -> None:
        """Read that symbol."""


class Rereading:
    """A `Cursor` for any model: `predict_proba` is shown the last 64 codes, again and again."""

    def __init__(self, predict_proba: Callable[[np.ndarray], np.ndarray]) -> None:
        self._predict_proba = predict_proba
        self._past: deque[int] = deque(maxlen=64)

    def row(self) -> np.ndarray:
        return self._predict_proba(np.array([*self._past, 0], dtype=np.int32))[-1]

    def take(self, code: int) -> None:
        self._past.append(code)


class SequenceModel(Persistent):
    """Checks input and encodes it, so that a subclass deals in int32 codes alone.

    A subclass writes `_fit`, `_predict_proba`, `_state` and `_restore`. It overrides `_surprisal`,
    `_surprisals`, `_cursor` and `_sample` when it has a faster way than through `_predict_proba`.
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

    def _surprisals(self, sequences: list[np.ndarray]) -> list[np.ndarray]:
        """`_surprisal` of each of one or more sequences, none of which is empty."""
        return [self._surprisal(codes) for codes in sequences]

    def _sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        codes, cursor = np.zeros(n, dtype=np.int32), self._cursor()
        for t, draw in enumerate(rng.random(n)):
            cumulative = cursor.row().cumsum()
            codes[t] = np.searchsorted(cumulative, draw * cumulative[-1])
            cursor.take(codes[t])
        return codes

    def _cursor(self) -> Cursor:
        return Rereading(self._predict_proba)

    @locked
    def fit(self, data: Any, y: Any = None, *, alphabet: Any = None) -> Self:
        """Learn from scratch, and return the model.

        `data` is one sequence: a string, or a list, 1-D array or tensor of strings or integers.
        Or it is several: a list of lists or arrays, a torch Dataset of them, or a 2-D array or
        tensor with a sequence in each row (a single column is one sequence).
        `alphabet` declares symbols that `data` may lack. If fitting fails, the model keeps what
        it knew. `y` is there because scikit-learn passes it, and is not used.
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

    @locked
    def predict_proba(self, seq: Any) -> Any:
        """A row per symbol of `seq`: its distribution, given the symbols before it.

        Several sequences give a list of such matrices.
        """
        (sequences, several), size = self._encode_all(seq), len(self._fitted())
        if (length := sum(map(len, sequences))) * size > MAX_MATRIX:
            raise InputError(
                f"{length:,} × {size:,} probabilities are more than the limit of "
                f"{MAX_MATRIX:,}: use surprisal, which builds no matrix"
            )
        rows = [self._predict_proba(c) if len(c) else np.empty((0, size)) for c in sequences]
        return rows if several else rows[0]

    @locked
    def surprisal(self, seq: Any) -> Any:
        """-log2 of the probability of each symbol, given the symbols before it in its sequence.

        One sequence gives an array, and several give a list of arrays.
        """
        sequences, several = self._encode_all(seq)
        filled = [codes for codes in sequences if len(codes)]
        scored = iter(self._surprisals(filled) if filled else ())
        bits = [next(scored) if len(codes) else np.empty(0) for codes in sequences]
        return bits if several else bits[0]

    def score(self, data: Any, y: Any = None) -> float:
        """Minus the mean bits per symbol of one or several sequences, so that higher is better.

        `y` is there because scikit-learn passes it, and is not used.
        """
        bits = self.surprisal(data)
        each = bits if isinstance(bits, list) else [bits]
        if not any(map(len, each)):
            raise InputError("the data to score are empty")
        return -float(np.concatenate(each).mean())

    @locked
    def sample(self, n: int, *, seed: int | None = None) -> list[Symbol]:
        """Draw a sequence of exactly `n` symbols."""
        return self._fitted().decode(self._draw(n, seed))

    @locked
    def _draw(self, n: int, seed: int | None) -> np.ndarray:
        n, rng = check_int("n", n, 0, MAX_SYMBOLS), np.random.default_rng(check_seed(seed))
        return self._sample(n, rng) if n else np.empty(0, dtype=np.int32)

    def __sklearn_is_fitted__(self) -> bool:
        return self._alphabet is not None

    def _fitted(self) -> Alphabet:
        if self._alphabet is None:
            raise self._not_fitted()
        return self._alphabet

    def _encode_all(self, data: Any) -> tuple[list[np.ndarray], bool]:
        """The codes of each sequence, and whether `data` is a collection of sequences."""
        alphabet, (sequences, several) = self._fitted(), read_sequences(data)
        encoded: list[np.ndarray] = []
        try:
            for seq in sequences:
                encoded.append(alphabet.encode(seq))
        except InputError as error:
            if several:
                raise InputError(f"in sequence {len(encoded)}, {error}") from None
            raise
        return encoded, several

    @locked
    def _for_each(self, data: Any, function: Callable[[Symbols], Any]) -> Any:
        """`function` of one sequence, or a list for several. Their symbols may be unknown."""
        alphabet, (sequences, several) = self._fitted(), read_sequences(data)
        if several:
            return [function(seq) for seq in sequences]
        if len(sequences[0]) and alphabet.lookup(sequences[0][:1])[0] == END:
            warn_of_lines(sequences[0])
        return function(sequences[0])

    def _content(self) -> dict[str, Any]:
        return {"alphabet": self.alphabet, **super()._content()}

    def _take_content(self, body: dict[str, Any]) -> None:
        self._alphabet = Alphabet(map(as_symbol, body["alphabet"]))
        if not 0 < len(self._alphabet) == len(body["alphabet"]):
            raise ValueError("the alphabet is empty, or lists a symbol twice")
        super()._take_content(body)


def sample_codes(model: Any, n: int, seed: int, symbols: Sequence[Symbol]) -> np.ndarray:
    """`model.sample(n, seed=seed)` as int32 indices into `symbols`, for any model.

    The codes of a `SequenceModel` are renumbered, and never become symbols.
    """
    target = Alphabet(symbols)
    if getattr(type(model), "sample", None) is SequenceModel.sample:
        renumbered = target.lookup(list(model.alphabet))
        if renumbered.min() != END:
            return renumbered[model._draw(n, seed)]
    return target.encode(as_sequence(model.sample(n, seed=seed)))
