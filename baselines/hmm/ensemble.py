"""Several hidden Markov models, averaged."""

from typing import Any

import numpy as np

from baselines.hmm.baum_welch import emitters
from baselines.hmm.model import HMM
from baselines.hmm.search import Search, probabilities
from hcm.core.alphabet import END, Corpus
from hcm.core.errors import check_float, check_int, check_seed
from hcm.core.gate import Gate, Predictions
from hcm.core.model import Cursor, SequenceModel

_MORE_WORK = 4  # times what a single `HMM` may spend
_LEAST_WEIGHT = 0.1  # of the heaviest's: a lighter member is dropped


class HMMEnsemble(SequenceModel):
    """The weighted mean of several HMMs' predictions of each symbol.

    EM ends in another local optimum from each start, and their errors partly cancel. The ensemble
    tries sizes as `HMM` does, starts again at the best, and weighs all runs on the validation part.

    Args:
        starts: The number of starts at the best size.
        effort: Scales the work after which no more sizes or starts are tried.
        seed: Of the starts. None asks for a fresh one.
    """

    def __init__(self, *, starts: int = 10, effort: float = 1.0, seed: int | None = 0) -> None:
        self.starts = check_int("starts", starts, 1)
        self.effort = check_float("effort", effort, 0, ends="(]")
        self.seed = check_seed(seed)

    @property
    def members(self) -> list[tuple[HMM, float]]:
        """Each fitted model, with its weight."""
        self._fitted()
        return list(zip(self._members, self._weights.tolist(), strict=True))

    @property
    def n_parameters(self) -> int:
        return sum(member.n_parameters + 1 for member, _ in self.members) - 1

    def _fit(self, corpus: Corpus) -> None:
        search = Search(corpus, self.effort, self.seed)
        search.try_sizes(None)
        search.restart(self.starts - 1, _MORE_WORK * search.budget)
        runs, held = search.runs, search.em.held
        each = [probabilities(m, emitters(m.emission), opening, held) for _, m, _, opening in runs]
        chances = np.column_stack(each)[held != END]
        found = Predictions.without_cues(chances)
        weights = Gate(np.zeros((len(runs), 1)), 0.0).tuned([found]).weights(found)[0]
        kept = np.flatnonzero(weights >= _LEAST_WEIGHT * weights.max())
        self._members, self._weights = [], weights[kept] / weights[kept].sum()
        for i in kept:
            self._new_member()._adopt(search.em.finish(runs[i].model, corpus))

    def _new_member(self) -> HMM:
        self._members.append(HMM())
        self._members[-1]._alphabet = self._alphabet
        return self._members[-1]

    def _predict_proba(self, codes: np.ndarray) -> np.ndarray:
        rows = sum(weight * member._predict_proba(codes) for member, weight in self.members)
        return np.minimum(rows, 1)

    def _surprisal(self, codes: np.ndarray) -> np.ndarray:
        chances = np.exp2([-member._surprisal(codes) for member in self._members])
        return -np.log2(np.minimum(self._weights @ chances, 1))

    def _cursor(self) -> Cursor:
        return _Filter(self._members, self._weights)

    def _state(self) -> dict[str, Any]:
        return {"members": [each._state() for each in self._members], "weights": self._weights}

    def _restore(self, state: dict[str, Any]) -> None:
        self._members, self._weights = [], np.array(state["weights"], dtype=float)
        for stored in state["members"]:
            self._new_member()._restore(stored)
        fits = self._weights.shape == (len(self._members),) and np.all(self._weights > 0)
        if not (fits and abs(self._weights.sum() - 1) < 1e-9):
            raise ValueError("the weights are not a distribution over the members")


class _Filter:
    """The ensemble's `Cursor`: each member's distribution over its next state."""

    def __init__(self, members: list[HMM], weights: np.ndarray) -> None:
        self._members, self._weights = members, weights
        self._states = [member._model.start for member in members]

    def row(self) -> np.ndarray:
        pairs = zip(self._members, self._states, strict=True)
        return self._weights @ [member._model.emission @ state for member, state in pairs]

    def take(self, code: int) -> None:
        for i, member in enumerate(self._members):
            able = slice(*member._spans[code])
            belief = self._states[i][able] * member._model.emission[code, able]
            self._states[i] = belief / belief.sum() @ member._model.transition[able]
