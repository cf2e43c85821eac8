"""Several hidden Markov models, averaged."""

from typing import Any

import numpy as np

from baselines.hmm.baum_welch import emitters
from baselines.hmm.model import HMM
from baselines.hmm.search import Kind, Run, Search, probabilities
from hcm.core.alphabet import END, Corpus
from hcm.core.errors import check_float, check_int, check_seed
from hcm.core.model import Cursor, SequenceModel

# Each kind of start, and the work by the end of its sizes, in budgets of a single `HMM`.
_KINDS: dict[Kind, float] = {"tied": 0.5, "cloned": 0.8, "dense": 1.3}
_MOST_WORK = 2.5  # by the end of the restarts
_FINALISTS, _FINAL_WORK = 4, 0.5  # the best runs, which go on until they converge; the work of each
_RIVAL = 1.005  # a kind whose loss is more than this times the best gets no further starts
_NEAR = 10  # nats on the validation part: runs that are closer than this get similar weights
_LEAST_WEIGHT = 0.1  # of the heaviest's: a lighter member is dropped


class HMMEnsemble(SequenceModel):
    """The weighted mean of several HMMs' predictions of each symbol.

    EM ends in another local optimum from each start, and their errors partly cancel. The ensemble
    tries sizes of dense, cloned and tied models, and starts again at the best size of the best
    kind, and of any kind that comes close. It trains the four best runs further, and then weighs
    all runs on the validation part.

    Args:
        restarts: The most starts at those sizes.
        effort: Scales the work after which no more sizes or starts are tried.
        seed: Of the starts. None asks for a fresh one.
    """

    def __init__(self, *, restarts: int = 12, effort: float = 1.0, seed: int | None = 0) -> None:
        self.restarts = check_int("restarts", restarts, 0)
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
        for kind, share in _KINDS.items():
            search.try_sizes(kind, share)
        for turn in range(self.restarts):
            best_of_kind: dict[Kind, Run] = {}
            for run in sorted(search.runs, key=lambda run: run.loss):
                best_of_kind.setdefault(run.kind, run)
            leaders = [
                run for run in best_of_kind.values() if run.loss <= _RIVAL * search.best.loss
            ]
            search.restart(leaders[turn % len(leaders)], _MOST_WORK)
        runs = sorted(search.runs, key=lambda run: run.loss)
        for i, run in enumerate(runs[:_FINALISTS]):
            runs[i] = search.em.converge(run, _FINAL_WORK * search.budget)
        weights = _weigh(runs, search.em.held)
        kept = np.flatnonzero(weights >= _LEAST_WEIGHT * weights.max())
        self._members: list[HMM] = []
        self._weights = weights[kept] / weights[kept].sum()
        for run in (runs[i] for i in kept):
            self._new_member()._adopt(search.em.finish(run.model, run.kind, corpus))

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


def _weigh(runs: list[Run], held: np.ndarray) -> np.ndarray:
    """EM for the weights of a mixture, stopped early so that chance does not pick one run.

    A step multiplies a weight by about 1 + (its run's lead in nats) / (the number of symbols).
    """
    each = [probabilities(r.model, emitters(r.model.emission), r.opening, held) for r in runs]
    chances, weights = np.array(each)[:, held != END], np.full(len(runs), 1 / len(runs))
    for _ in range(max(chances.shape[1] // _NEAR, 100)):
        weights *= chances @ (1 / (weights @ chances)) / chances.shape[1]
    return weights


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
