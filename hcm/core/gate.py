"""Mixing several predictors of the next symbol, with weights that follow cues from the past.

Predictor k gets the weight softmax(Σ_c coefficient[k, c] · cue[t, k, c]) at symbol t. Cue 0 is 1
where the predictor has something to say. Where it is 0, the predictor gets no weight.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hcm.core.jit import kernel

_RATES = (0.0, 0.003, 0.01, 0.03, 0.1, 0.3)  # of the online steps, among which `tuned` chooses
_LARGEST_SCORE = 30.0  # no weight rounds to zero, and so no probability does


class Predictions(NamedTuple):
    """What several predictors say about one sequence."""

    chances: np.ndarray  # (time, predictor): the probability of the symbol that came
    cues: np.ndarray  # (time, predictor, cue): known before that symbol came
    mix_rows: Callable[[np.ndarray], np.ndarray]  # from weights to the mixture's distributions


class Gate(NamedTuple):
    """The coefficients that each sequence starts with, and the rate at which they then move."""

    coefficients: np.ndarray  # (predictor, cue)
    rate: float

    def weights(self, predictions: Predictions) -> np.ndarray:
        """(time, predictor). Row t depends on the symbols before t alone."""
        return _follow(self.coefficients, self.rate, predictions.chances, predictions.cues)

    def surprisal(self, predictions: Predictions) -> np.ndarray:
        mixed = (self.weights(predictions) * predictions.chances).sum(axis=1)
        return -np.log2(np.minimum(mixed, 1))

    def bits(self, sequences: Sequence[Predictions]) -> float:
        return sum(float(self.surprisal(each).sum()) for each in sequences)

    def predict_proba(self, predictions: Predictions) -> np.ndarray:
        return predictions.mix_rows(self.weights(predictions))

    def tuned(self, held_out: Sequence[Predictions], spread: float | np.ndarray = 1.0) -> "Gate":
        """The gate that predicts these sequences best. A rate of 0 stays 0.

        The coefficients have a normal prior around the present ones, with the standard deviation
        `spread` (one number, or one for each cue), so a few symbols change little.
        """
        from scipy.optimize import minimize

        if not held_out:
            return self
        chances = np.concatenate([each.chances for each in held_out])
        cues = np.concatenate([each.cues for each in held_out])

        def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
            coefficients = self.coefficients + change.reshape(self.coefficients.shape)
            weights = _follow(coefficients, 0.0, chances, cues)
            mixed = (weights * chances).sum(axis=1, keepdims=True)
            slope = np.einsum("tk,tkc->kc", weights * (1 - chances / mixed), cues).ravel()
            prior = (change.reshape(self.coefficients.shape) / spread**2).ravel()
            return prior @ change / 2 - np.log(mixed).sum(), slope + prior

        start, options = np.zeros(self.coefficients.size), {"maxiter": 60, "ftol": 1e-6}
        change = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
        coefficients = self.coefficients + change.reshape(self.coefficients.shape)
        gates = [Gate(coefficients, rate) for rate in (_RATES[1:] if self.rate else _RATES[:1])]
        return min(gates, key=lambda gate: gate.bits(held_out))


@kernel
def _follow(start: np.ndarray, rate: float, chances: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """The weights at each symbol. After the symbol, the coefficients take a gradient step on it.

    Its naive twin is `naive_weights` in tests/core/test_gate.py.
    """
    coefficients, weights = start.copy(), np.zeros(chances.shape)
    predictors, width = start.shape
    for t in range(len(chances)):
        total = mixed = 0.0
        for k in range(predictors):
            if cues[t, k, 0]:
                score = 0.0
                for c in range(width):
                    score += coefficients[k, c] * cues[t, k, c]
                weights[t, k] = np.exp(min(max(score, -_LARGEST_SCORE), _LARGEST_SCORE))
                total += weights[t, k]
        for k in range(predictors):
            weights[t, k] /= total
            mixed += weights[t, k] * chances[t, k]
        if rate and mixed > 0:
            for k in range(predictors):
                step = rate * weights[t, k] * (chances[t, k] / mixed - 1)
                for c in range(width):
                    coefficients[k, c] += step * cues[t, k, c]
    return weights
