"""Segmenters from other projects, with `fit` and `segment`. They need the extra `words`."""

import io
import math
import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain, groupby, pairwise
from types import ModuleType
from typing import Any, ClassVar, Self

from hcm.core.alphabet import Symbol
from hcm.core.errors import InputError, check_int, import_extra

_FIRST_CHARACTER = 0x20000  # a million characters follow it without a gap
_FIRST_CUTS = 0.3  # Morfessor starts from random cuts: from none, it seldom finds a first morph

Words = list[tuple[Symbol, ...]]


class Peer:
    """Both libraries read text, so each symbol becomes one character."""

    package: ClassVar[str]

    def library(self) -> ModuleType:
        return import_extra(self.package, "words")

    def fit(self, data: Sequence[Sequence[Symbol]], y: Any = None, *, alphabet: Any = None) -> Self:
        self._characters = self._assign(Counter(chain.from_iterable(data)))
        self._learn(list(map(self._text, data)))
        return self

    def _learn(self, texts: list[str]) -> None:
        raise NotImplementedError

    def _assign(self, counts: Counter[Symbol]) -> dict[Symbol, str]:
        return {symbol: chr(_FIRST_CHARACTER + i) for i, symbol in enumerate(counts)}

    def _text(self, seq: Sequence[Symbol]) -> str:
        return "".join(self._characters[symbol] for symbol in seq)

    def _cut(self, seq: Sequence[Symbol], pieces_of: Callable[[str], Iterable[str]]) -> Words:
        """Cut `seq` as the library cuts its text. A symbol that training lacks stands alone."""
        lengths: list[int] = []
        for is_known, symbols in groupby(seq, self._characters.__contains__):
            run = list(symbols)
            lengths += map(len, pieces_of(self._text(run))) if is_known else [1] * len(run)
        return [tuple(seq[start:stop]) for start, stop in pairwise([0, *accumulate(lengths)])]


class Morfessor(Peer):
    """Morfessor Baseline (Creutz and Lagus 2002; Virpioja et al. 2013), by its recursive search.

    That search is made for single words. On a long utterance it is slow and finds almost no cut,
    so it learns from pieces of utterances, and then cuts the whole ones by Viterbi's algorithm.

    Args:
        piece: The most symbols in a piece.
        symbols: It learns from distinct pieces that hold up to so many symbols. None is all.
    """

    package = "morfessor"

    def __init__(self, *, piece: int = 16, symbols: int | None = 100_000, seed: int = 0) -> None:
        self.piece = check_int("model.piece", piece, 2, 500)
        self.symbols = None if symbols is None else check_int("model.symbols", symbols, self.piece)
        self.seed = seed

    def segment(self, seq: Sequence[Symbol]) -> Words:
        return self._cut(seq, lambda text: self._model.viterbi_segment(text, addcount=0)[0])

    def _learn(self, texts: list[str]) -> None:
        pieces = list(dict.fromkeys(chain.from_iterable(map(self._pieces, texts))))
        totals = zip(pieces, accumulate(map(len, pieces)), strict=True)
        kept = [piece for piece, total in totals if total <= (self.symbols or math.inf)]
        morfessor: Any = self.library()
        morfessor.utils.show_progress_bar = False
        self._model = morfessor.BaselineModel(use_skips=True)
        callers_state = random.getstate()  # it draws from Python's global generator
        random.seed(self.seed)
        try:
            self._model.load_data(((1, piece) for piece in kept), init_rand_split=_FIRST_CUTS)
            self._model.train_batch()
        finally:
            random.setstate(callers_state)

    def _pieces(self, text: str) -> list[str]:
        count = math.ceil(len(text) / self.piece)
        return [text[i * len(text) // count : (i + 1) * len(text) // count] for i in range(count)]


class SentencePiece(Peer):
    """SentencePiece's unigram model (Kudo 2018).

    Args:
        vocabulary: The most pieces, besides the single symbols.
    """

    package = "sentencepiece"

    def __init__(self, *, vocabulary: int = 8000) -> None:
        self.vocabulary = check_int("model.vocabulary", vocabulary, 1)

    def segment(self, seq: Sequence[Symbol], *, length: float | None = None) -> Words:
        """With `length`, by the size of vocabulary that comes nearest to that mean length."""
        if length not in self._models:
            self._models[length] = self._nearest(length)
        return self._cut(seq, lambda text: self._models[length].encode(text, out_type=str))

    def _assign(self, counts: Counter[Symbol]) -> dict[Symbol, str]:
        """It misses most pieces if characters share their first bytes in UTF-8.

        So the commonest symbols get one byte, and the others are spread out. It reserves "<" and
        some characters from U+2000 on.
        """
        spread = (0x100 + i * 4099 % 0xD700 for i in range(0xD700))
        free = [chr(code) for code in range(33, 127) if chr(code) != "<"]
        free += [chr(code) for code in spread if not 0x2000 <= code < 0x2600]
        if len(counts) > len(free):
            raise InputError(f"model=sentencepiece takes up to {len(free):,} different symbols")
        return {symbol: free[i] for i, (symbol, _) in enumerate(counts.most_common())}

    def _learn(self, texts: list[str]) -> None:
        self._texts = texts
        self._models: dict[Any, Any] = {None: self._train(self.vocabulary)}

    def _nearest(self, length: Any) -> Any:
        """Bisects the size on a log scale. A larger vocabulary has longer pieces."""
        low, high, symbols = 30, 30_000, sum(map(len, self._texts))
        tried = []
        for _ in range(4):
            size = math.isqrt(low * high)
            model = self._train(size)
            found = symbols / sum(map(len, model.encode(self._texts, num_threads=1)))
            tried.append((abs(found - length), model))
            low, high = (size, high) if found < length else (low, size)
        return min(tried, key=lambda each: each[0])[1]

    def _train(self, size: int) -> Any:
        sentencepiece, written = self.library(), io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(self._texts),
            model_writer=written,
            model_type="unigram",
            vocab_size=size + len(self._characters) + 3,  # it has three control pieces
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            split_by_unicode_script=False,
            split_by_number=False,
            max_sentence_length=2**30,
            num_threads=1,
            minloglevel=2,
        )
        return sentencepiece.SentencePieceProcessor(model_proto=written.getvalue())
