"""The competition's score."""

import numpy as np
from scipy.special import log_softmax


def perplexity(solution: np.ndarray, bits: np.ndarray) -> float:
    """2^(−Σ p log2 q), where `bits` is a model's surprisal at each whole test string.

    The truth's p and the model's q are each normalised over the test strings. That is done in
    logarithms, as a long string's probability can be too small for a float.
    """
    log_q = log_softmax(-np.log(2) * bits)
    return float(np.exp(-np.dot(solution / solution.sum(), log_q)))


def best_possible(solution: np.ndarray) -> float:
    """The score of the true probabilities, which no model can beat."""
    return perplexity(solution, -np.log2(solution))
