"""Interpolated Kneser-Ney: from counts to probabilities, and the choice of its smoothing.

At each level, P(x) = (count − discount · seen + (strength + discount · Σ seen) · P'(x)) /
(Σ count + strength), where P' is the level below. The top level counts occurrences, and the others
count the different symbols that came before. `smoothing[level]` is (discount, strength).
"""

from typing import NamedTuple

import numpy as np

from baselines._ngram_counts import CONTINUED, COUNT, ROOT, SEEN, START, SUM, Counts
from hcm.chunking.chain import NOISE
from hcm.core.index import ABSENT, find
from hcm.core.jit import inline_kernel, kernel

DISCOUNT, STRENGTH = 0.75, 1.0  # where nothing is tuned, and the centre of the prior where it is
_TINY = 1e-100  # added to the strength, so that a context without counts passes P' on
_PRIOR_SD = 3.0  # of logit(discount) and log(strength)


def _weights(
    own: np.ndarray, sums: np.ndarray, top: np.ndarray | bool, smoothing: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """P = mass + backoff · P'. Returns mass, backoff and their denominator."""
    discount, strength = smoothing[..., 0], smoothing[..., 1] + _TINY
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
    """The loss in nats on `before`, prior included, and the smoothing that minimises it."""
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
        gradient *= free * smoothing * (1 - smoothing * [1, 0])
        prior = point / _PRIOR_SD**2
        return -np.log(p).sum() + (prior * point).sum() / 2, gradient.ravel() + prior

    bounds, options = [(-12, 12)] * (2 * order), {"maxiter": 40, "ftol": 1e-5}
    best = minimize(loss, np.zeros(2 * order), jac=True, bounds=bounds, options=options)
    return float(best.fun), smoothing_at(best.x)


class Predictor(NamedTuple):
    """The counts of one moment as probabilities. Node c's children are `child[row[c]:row[c+1]]`."""

    edges: np.ndarray
    mass: np.ndarray
    backoff: np.ndarray
    symbol: np.ndarray
    row: np.ndarray
    child: np.ndarray
    order: int
    size: int

    @classmethod
    def of(cls, counts: Counts, smoothing: np.ndarray, size: int) -> "Predictor":
        (links, values), last = counts.now(), len(smoothing) - 1
        parent, symbol, length = np.ascontiguousarray(links.T)
        own, above = np.clip(length, 0, last), np.clip(length - 1, 0, last)
        mass = _weights(values, values[parent, SUM:], above == last, smoothing[above])[0]
        backoff = _weights(values, values[:, SUM:], own == last, smoothing[own])[1]
        child = np.argsort(parent[START + 1 :], kind="stable") + START + 1
        row = np.searchsorted(parent[child], np.arange(len(links) + 1))
        return cls(counts.table.edges, mass, backoff, symbol, row, child, last + 1, size)


@inline_kernel
def _advance(model: Predictor, path: np.ndarray, depth: int, symbol: int) -> int:
    """Move `path` on by one symbol. Returns how many of its contexts have occurred."""
    known = depth + 1
    for level in range(depth - 1, -1, -1):
        path[level + 1] = find(model.edges, path[level], symbol)
        if path[level + 1] == ABSENT:
            known = level + 1
    return min(known, model.order)


@kernel
def predict(model: Predictor, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The probability of each code. If `rows` has rows, add the whole distributions to them."""
    path, out = np.full(model.order + 1, START), np.empty(len(codes))
    path[0], depth = ROOT, min(model.order, 2)
    for t, code in enumerate(codes):
        weight, total = 1 - NOISE, 0.0
        for context in path[:depth][::-1]:
            node = find(model.edges, context, code)
            total += 0.0 if node == ABSENT else weight * model.mass[node]
            if len(rows):
                for node in model.child[model.row[context] : model.row[context + 1]]:
                    rows[t, model.symbol[node]] += weight * model.mass[node]
            weight *= model.backoff[context]
        rest = (weight + NOISE) / model.size
        for column in range(rows.shape[1]):
            rows[t, column] += rest
        out[t], depth = min(total + rest, 1.0), _advance(model, path, depth, code)
    return out


@kernel
def draw(model: Predictor, cumulative: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """A symbol for each uniform number. `cumulative[i]` is the mass of the first i in `child`."""
    path, out = np.full(model.order + 1, START), np.empty(len(uniform), np.int32)
    path[0], depth = ROOT, min(model.order, 2)
    for t, left in enumerate(uniform):
        level = depth - 1
        while level >= 0 and left < model.backoff[path[level]]:
            left /= model.backoff[path[level]]
            level -= 1
        if level < 0 or model.row[path[level]] == model.row[path[level] + 1]:
            out[t] = min(int(left * model.size), model.size - 1)
        else:
            low, high = model.row[path[level]], model.row[path[level] + 1] - 1
            target = cumulative[low] + left - model.backoff[path[level]]
            while low < high:
                middle = (low + high) // 2
                low, high = (
                    (middle + 1, high) if cumulative[middle + 1] <= target else (low, middle)
                )
            out[t] = model.symbol[model.child[low]]
        depth = _advance(model, path, depth, out[t])
    return out
