"""Interpolated Kneser-Ney: from counts to probabilities, and the choice of its smoothing.

At each level, P(x) = (count − discount · seen + (strength + discount · Σ seen) · P'(x)) /
(Σ count + strength), where P' is the level below. The top level counts occurrences, and the others
count the different symbols that came before. `smoothing[level]` is (discount, strength).
"""

import numpy as np

from baselines.ngram.counts import CONTINUED, COUNT, SEEN, SUM
from hcm.chunking.chain import NOISE

DISCOUNT, STRENGTH = 0.75, 1.0  # where nothing is tuned, and the centre of the prior where it is
TINY = 1e-100  # added to the strength, so that a context without counts passes P' on
_PRIOR_SD = 3.0  # of logit(discount) and log(strength)


def _weights(
    own: np.ndarray, sums: np.ndarray, top: np.ndarray | bool, smoothing: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """P = mass + backoff · P'. Returns mass, backoff and their denominator."""
    discount, strength = smoothing[..., 0], smoothing[..., 1] + TINY
    total = np.where(top, sums[..., COUNT], sums[..., CONTINUED]) + strength
    count = np.where(top, own[..., COUNT], own[..., CONTINUED])
    mass = np.maximum(count - discount * own[..., SEEN], 0) / total
    return mass, (strength + discount * sums[..., SEEN]) / total, total


def by_order(before: np.ndarray, smoothing: np.ndarray, base: np.ndarray | float) -> np.ndarray:
    """Column k is the probability of each symbol under order k + 1. See `Counts.add`."""
    out, lower = np.empty(before.shape[:2]), base
    for level, values in enumerate(before.swapaxes(0, 1)):
        mass, backoff, _ = _weights(values, values[:, SUM:], True, smoothing[level])
        out[:, level] = mass + backoff * lower
        mass, backoff, _ = _weights(values, values[:, SUM:], False, smoothing[level])
        lower = mass + backoff * lower
    return np.minimum(out * (1 - NOISE) + NOISE * np.reshape(base, (-1, 1)), 1)


def tune(
    before: np.ndarray, size: int, discount: float | None, strength: float | None
) -> tuple[float, np.ndarray]:
    """The loss in nats on `before`, prior included, and the smoothing that minimises it.

    With T for a level's denominator, dP/d(discount) = (Σ seen · P' − seen) / T, and
    dP/d(strength) = (P' − P) / T. Its P reaches the top multiplied by each backoff above it.
    The search is over logit(discount) and log(strength), for those that are None.
    """
    from scipy.optimize import minimize

    order = before.shape[1]
    levels = np.ascontiguousarray(before.transpose(1, 2, 0)).swapaxes(1, 2)
    free = np.array([discount is None, strength is None])
    centre = np.array([np.log(DISCOUNT / (1 - DISCOUNT)), np.log(STRENGTH)])

    def smoothing_at(point: np.ndarray) -> np.ndarray:
        odds = np.exp(centre + point.reshape(order, 2))
        odds[:, 0] /= 1 + odds[:, 0]
        return np.where(free, odds, [discount or 0, strength or 0])

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        smoothing, steps = smoothing_at(point), []
        p = np.full(len(before), 1 / size)
        for level, values in enumerate(levels):
            top = level == order - 1
            mass, backoff, total = _weights(values, values[:, SUM:], top, smoothing[level])
            lower, p = p, mass + backoff * p
            steps.append(
                (backoff, total, values[:, SUM + SEEN] * lower - values[:, SEEN], lower - p)
            )
        p += NOISE / size
        slope, gradient = -1 / p, np.empty((order, 2))
        for level, (backoff, total, *changes) in reversed(list(enumerate(steps))):
            gradient[level] = [(slope * change / total).sum() for change in changes]
            slope *= backoff
        # By its logit, a discount d has the slope d (1 − d). By its log, a strength s has s.
        gradient *= free * smoothing * (1 - smoothing * [1, 0])
        prior = point / _PRIOR_SD**2
        return -np.log(p).sum() + (prior * point).sum() / 2, gradient.ravel() + prior

    bounds, options = [(-12, 12)] * (2 * order), {"maxiter": 40, "ftol": 1e-5}
    best = minimize(loss, np.zeros(2 * order), jac=True, bounds=bounds, options=options)
    return float(best.fun), smoothing_at(best.x)
