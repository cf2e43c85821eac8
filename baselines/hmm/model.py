"""A hidden Markov model with categorical emissions, trained by EM."""

from typing import Any

import numpy as np

from baselines.hmm.baum_welch import Parameters, draw, emitters, predict
from baselines.hmm.search import MAX_EMISSIONS, MAX_STATES, Search, probabilities
from hcm.core.alphabet import Corpus
from hcm.core.errors import InputError, check_float, check_int, check_seed
from hcm.core.model import SequenceModel
from hcm.core.storage import pack_array, unpack_array


class HMM(SequenceModel):
    """Baum-Welch from random starts. The best on the last fifth of the data learns that part too.

    The starts are dense or cloned, as `baselines.hmm.search` describes.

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
    def tables(self) -> Parameters:
        """The arrays `start[state]`, `transition[state, next]` and `emission[symbol, state]`."""
        self._fitted()
        return Parameters(*(array.copy() for array in self._model))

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
        search = Search(corpus, self.effort, self.seed)
        search.try_sizes("cloned", 0.35, self.states)
        search.try_sizes("dense", 0.8, self.states)
        for _ in range(self.restarts - 1):
            search.restart(search.best, 1 if self.states is None else np.inf)
        self._adopt(search.em.finish(search.best.model, search.best.kind, corpus))

    def _adopt(self, model: Parameters) -> None:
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
        model = Parameters(
            *(unpack_array(state[name]).astype(float) for name in Parameters._fields)
        )
        states, size = len(model.start), len(self._fitted())
        sums = [model.start.sum(), *model.transition.sum(axis=1), *model.emission.sum(axis=0)]
        if not (
            [array.shape for array in model] == [(states,), (states, states), (size, states)]
            and all(np.all(array >= 0) for array in model)
            and np.allclose(sums, 1)
        ):
            raise ValueError("the tables are not distributions over the states and symbols")
        self._adopt(model)
