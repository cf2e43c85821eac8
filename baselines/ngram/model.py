"""An n-gram model with interpolated Kneser-Ney smoothing."""

from typing import Any

import numpy as np

from baselines.ngram import kneser_ney
from baselines.ngram.counts import SEEN, START, SUM, TIME, Counts
from baselines.ngram.predictor import Predictor, draw, predict
from hcm.core.alphabet import END, Corpus
from hcm.core.errors import check_float, check_int
from hcm.core.locking import locked
from hcm.core.streaming import StreamingModel
from hcm.core.tracks import TUNING_SYMBOLS, SurprisalReader, with_ngram_cache

MAX_ORDER = 64
# The orders that `fit` tries. Those in a row share one pass over the data.
_ORDERS = ((1, 2, 3, 4), (5, 6, 8), (10, 12, 16), (24, 32))
_STREAM_ORDER = 6  # the highest that a model tries if it was never fitted
_VALIDATION = 20_000  # symbols, at most
_GAIN = 1.0  # nats by which a higher order must beat a lower one
_PATIENCE = 2  # orders
_MOST_NODES = 4_000_000  # no higher order is tried once the n-grams are this many
_TUNING_SHARE = 0.2  # of the training data, at most, for the adaptive track
_BLOCK = 8192  # symbols of a stream that are scored at once


class NGram(StreamingModel):
    """Predicts from the last `order` - 1 symbols, interpolated with all shorter contexts.

    `fit` chooses the options that are None on the last half of its data, where each symbol is
    predicted from those before it. A model that only ever streams has strength 1 and discount 0.75
    (0 with decay), and predicts with whichever order up to 6 has done best so far.

    Args:
        order: 1 is a unigram model, 2 a bigram model, and so on.
        discount: What each n-gram's count gives up to the shorter context.
        strength: A count that each context gives to the shorter one besides (Teh 2006). The
            textbook's Kneser-Ney has 0.
        decay: All counts are multiplied by this after each symbol.
    """

    adaptation = "counts of the sequence's n-grams"

    def __init__(
        self,
        *,
        order: int | None = None,
        discount: float | None = None,
        strength: float | None = None,
        decay: float = 1.0,
    ) -> None:
        self.order = None if order is None else check_int("order", order, 1, MAX_ORDER)
        self.discount = None if discount is None else check_float("discount", discount, 0, 1)
        self.strength = None if strength is None else check_float("strength", strength, 0)
        self.decay = check_float("decay", decay, 0, 1, ends="(]")

    @property
    @locked
    def chosen_order(self) -> int:
        """The order that the model predicts with."""
        self._fitted()
        return int(self._counts.trie.losses.argmin()) + 1 if self._racing else len(self._smoothing)

    @property
    @locked
    def n_parameters(self) -> int:
        """The number of different n-grams that it predicts from."""
        order = self.chosen_order
        return self._counts.ngrams(order)

    @locked
    def adaptive_reader(self, train: Any) -> SurprisalReader:
        """The model in the adaptive track: it also counts the sequence that it is reading.

        Those counts are kept apart from the training counts, since a repeat within a sequence says
        far more. Their weights are tuned on the end of `train`, with the rest as training counts.
        """
        corpus = None if train is None else Corpus.of(train, self.alphabet)
        if corpus is None or len(corpus) < 2:
            return with_ngram_cache(self, self, [])
        head, held = corpus.split(min(_TUNING_SHARE, TUNING_SYMBOLS / len(corpus)))
        twin = NGram(**self.get_params())
        twin._alphabet = corpus.alphabet
        twin._count(head, self._smoothing[: self.chosen_order])
        return with_ngram_cache(self, twin, list(map(corpus.alphabet.decode, held.sequences())))

    def _start(
        self, smoothing: np.ndarray, *, racing: bool, text: np.ndarray | None = None
    ) -> None:
        """With `racing`, the order is whichever has predicted the stream best so far."""
        self._smoothing, self._racing = smoothing, racing
        self._counts = Counts(len(smoothing), self.decay, text)
        self._frozen: Predictor | None = None

    def _fit(self, corpus: Corpus) -> None:
        self._count(corpus, self._validate(corpus))

    def _count(self, corpus: Corpus, smoothing: np.ndarray) -> None:
        self._start(smoothing, racing=False, text=corpus.text)
        self._counts.add(corpus.text[:-1])  # a stream goes on from the last sequence
        self._counts.check_room()

    def _validate(self, corpus: Corpus) -> np.ndarray:
        """The smoothing of each level of the best order."""
        if None not in (self.order, self.discount, self.strength):
            return np.tile([self.discount, self.strength], (self.order or 1, 1))
        held = min((len(corpus) + 1) // 2, _VALIDATION)
        head, tail = np.split(corpus.text, [np.flatnonzero(corpus.text != END)[-held]])
        least, best, misses = np.inf, np.empty(0), 0
        for orders in _ORDERS if self.order is None else [(self.order,)]:
            counts = Counts(orders[-1], self.decay, corpus.text)
            before = np.zeros((len(tail), orders[-1], TIME))
            counts.add(head)
            counts.add(tail, before)
            nodes = START + 1 + counts.ngrams(orders[-1])
            del counts  # tuning needs the memory
            before = before[tail != END]
            for order in orders:
                loss, smoothing = kneser_ney.tune(
                    before[:, :order], len(corpus.alphabet), self.discount, self.strength
                )
                misses += 1
                if loss < least - _GAIN:
                    least, best, misses = loss, smoothing, 0
            if misses >= _PATIENCE or nodes > _MOST_NODES:
                break
        return best

    def _begin(self) -> None:
        # Under decay the latest occurrence is most of a count, and a discount would take it away.
        usual = kneser_ney.DISCOUNT if self.decay == 1 else 0.0
        discount = usual if self.discount is None else self.discount
        strength = kneser_ney.STRENGTH if self.strength is None else self.strength
        smoothing = np.tile([discount, strength], (self.order or _STREAM_ORDER, 1))
        self._start(smoothing, racing=self.order is None)

    def _learn(self, codes: np.ndarray, size: int, surprisal: np.ndarray | None) -> None:
        self._frozen, self._counts = None, self._counts.unfolded()
        losses = self._counts.trie.losses
        if surprisal is None and not self._racing:
            self._counts.add(codes)
            return
        for start in range(0, len(codes), _BLOCK):
            block = codes[start : start + _BLOCK]
            before = np.zeros((len(block), len(losses), TIME))
            self._counts.add(block, before)
            leader = np.full(len(block), len(losses) - 1)
            if self._racing:
                base = 1 / (before[:, 0, SUM + SEEN] + 1)  # `size` must not sway that choice
                nats = -np.log(kneser_ney.by_order(before, self._smoothing, base))
                running = np.cumsum(np.vstack([losses, nats]), axis=0)
                leader, losses[:] = running[:-1].argmin(axis=1), running[-1]
            if surprisal is not None:
                p = kneser_ney.by_order(before, self._smoothing, 1 / size)
                surprisal[start : start + _BLOCK] = -np.log2(p[np.arange(len(block)), leader])

    def _predictor(self, *, children: bool) -> Predictor:
        size = len(self._fitted())
        if self._frozen is None:
            self._frozen = Predictor.of(self._counts, self._smoothing[: self.chosen_order], size)
        if children:
            self._frozen = self._frozen.with_children()
        return self._frozen._replace(size=size)

    def _predict_proba(self, codes: np.ndarray) -> np.ndarray:
        rows = np.zeros((len(codes), len(self._fitted())))
        predict(self._predictor(children=True), codes, rows)
        return rows

    def _surprisal(self, codes: np.ndarray) -> np.ndarray:
        return -np.log2(predict(self._predictor(children=False), codes, np.empty((0, 0))))

    def _sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return draw(self._predictor(children=True), rng.random(n))

    def _state(self) -> dict[str, Any]:
        return {"smoothing": self._smoothing, "racing": self._racing, **self._counts.state()}

    def _restore(self, state: dict[str, Any]) -> None:
        smoothing = np.array(state["smoothing"], dtype=float).reshape(len(state["losses"]), 2)
        if not np.all((smoothing >= 0) & (smoothing <= [1, np.finfo(float).max])):
            raise ValueError("a discount or a strength is out of range")
        self._start(smoothing, racing=bool(state["racing"]))
        self._counts = Counts.restored(state, self.decay, len(self._fitted()))
