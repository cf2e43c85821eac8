"""A hidden Markov model with categorical emissions, trained by EM."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from baselines.hmm.baum_welch import Tables, draw, emitters, predict
from baselines.hmm.trainer import GAIN, Trainer, probabilities
from hcm.core.alphabet import Corpus
from hcm.core.errors import InputError, check_float, check_int, check_seed
from hcm.core.model import SequenceModel
from hcm.core.storage import pack_array, unpack_array

MAX_STATES = 1024
MAX_EMISSIONS = 20_000_000  # states × symbols
_LADDER = (1, 2, 4, 8, 16, 32, 64)  # states that may emit each symbol
_COSTLY = 16  # two rungs that bring nothing end the climb, and from this one on, one does
_VALIDATION, _MOST_VALIDATION = 0.2, 20_000  # the share of the symbols, and their number at most
_WORK_PER_SYMBOL, _LEAST_WORK, _MOST_WORK = 1.5e5, 4e8, 2e10  # the budget, in units of `Fit.work`
_STARTS = ((True, 0.35), (False, 0.8))  # cloned or not, and the budget's share by the climb's end


class HMM(SequenceModel):
    """Baum-Welch from random starts. The best on the last fifth of the data learns that part too.

    There are two kinds of start. In one, every state may emit every symbol. In the other, each
    state emits one symbol only, which affords far more states and has fewer poor optima on data
    made of chunks (a cloned HMM; Dedieu et al. 2019).

    Args:
        states: The number of hidden states. None doubles it for as long as validation improves.
        restarts: The number of starts at the best size.
        effort: Scales the work after which `states=None` tries no more sizes or restarts.
        seed: Of the starts. None asks for a fresh one.
    """

    def __init__(
        self,
        *,
        states: int | None = None,
        restarts: int = 4,
        effort: float = 1.0,
        seed: int | None = 0,
    ) -> None:
        self.states = None if states is None else check_int("states", states, 1, MAX_STATES)
        self.restarts = check_int("restarts", restarts, 1)
        self.effort = check_float("effort", effort, 0, ends="(]")
        self.seed = check_seed(seed)

    @property
    def tables(self) -> Tables:
        """The arrays `start[state]`, `transition[state, next]` and `emission[symbol, state]`."""
        self._fitted()
        return Tables(*(array.copy() for array in self._model))

    @property
    def n_parameters(self) -> int:
        """The number of free probabilities. Those fixed at 0 or 1 do not count."""
        start, transition, emission = self.tables
        return transition.size + int(np.count_nonzero(emission)) - len(start) - 1

    def _fit(self, corpus: Corpus) -> None:
        size = len(corpus.alphabet)
        if (self.states or 1) * size > MAX_EMISSIONS:
            raise InputError(
                f"{self.states:,} states × {size:,} symbols are more than the limit of "
                f"{MAX_EMISSIONS:,}: lower states"
            )
        aside = min(_VALIDATION, _MOST_VALIDATION / len(corpus))
        train, held = corpus.split(aside) if len(corpus) > 1 else (corpus, corpus)
        trainer = Trainer(train, held, np.random.default_rng(self.seed))
        budget = self.effort * np.clip(_WORK_PER_SYMBOL * len(corpus), _LEAST_WORK, _MOST_WORK)

        best, winner, spent = None, (1, False), 0.0
        for cloned, share in _STARTS:
            least, misses = np.inf, 0
            for rung, states in self._sizes(size, cloned):
                fit = trainer.train(trainer.random(states, cloned=cloned))
                if best is None or fit.loss < best.loss - GAIN:
                    best, winner = fit, (states, cloned)
                if fit.loss < least - GAIN:
                    least, misses = fit.loss, 0
                else:
                    misses += 1
                spent += fit.work
                if misses >= (2 if rung < _COSTLY else 1) or spent + 2 * fit.work > share * budget:
                    break
        assert best is not None
        for _ in range(self.restarts - 1):
            if self.states is None and spent + best.work > budget:
                break
            fit = trainer.train(trainer.random(winner[0], cloned=winner[1]))
            spent += fit.work
            if fit.loss < best.loss:
                best = fit
        self._adopt(trainer.finish(best.model, corpus))

    def _sizes(self, symbols: int, cloned: bool) -> Iterator[tuple[int, int]]:
        """The rungs to climb, each with its number of states. Clones need a state per symbol."""
        for rung in _LADDER if self.states is None else [1]:
            states = self.states or rung * (symbols if cloned else 1)
            fits = states <= MAX_STATES and states * symbols <= MAX_EMISSIONS
            if fits and (states >= symbols or not cloned):
                yield rung, states

    def _adopt(self, model: Tables) -> None:
        self._model, self._spans = model, emitters(model.emission)

    def _predict_proba(self, codes: np.ndarray) -> np.ndarray:
        rows = predict(self._model, self._spans, codes)
        return np.minimum(rows, 1, out=rows)

    def _surprisal(self, codes: np.ndarray) -> np.ndarray:
        return -np.log2(probabilities(self._model, self._spans, self._model.start, codes))

    def _sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        start, transition, emission = self._model
        onward = np.vstack([transition, start]).cumsum(axis=1)
        return draw(onward, np.ascontiguousarray(emission.cumsum(axis=0).T), rng.random((n, 2)))

    def _state(self) -> dict[str, Any]:
        return {name: pack_array(array) for name, array in self._model._asdict().items()}

    def _restore(self, state: dict[str, Any]) -> None:
        model = Tables(*(unpack_array(state[name]).astype(float) for name in Tables._fields))
        states, size = len(model.start), len(self._fitted())
        sums = [model.start.sum(), *model.transition.sum(axis=1), *model.emission.sum(axis=0)]
        if not (
            [array.shape for array in model] == [(states,), (states, states), (size, states)]
            and all(np.all(array >= 0) for array in model)
            and np.allclose(sums, 1)
        ):
            raise ValueError("the tables are not distributions over the states and symbols")
        self._adopt(model)
