"""Rows of counts, each drawn from its own distribution, which lies near an expected one.

Most places of a template err as all others do, and a few have habits of their own: a slot, or a
step that is often left out. So a row's prior is a mixture of Dirichlet distributions around the
expected one, from loose to tight, and the rows together set the mixture's weights.
"""

import numpy as np
from scipy.special import gammaln

_STRENGTHS = np.array([1.5, 12.0, 400.0])[:, None]


class Rows:
    """`counts` and `expected` have the same shape. `nats` is what each row costs to send."""

    def __init__(self, counts: np.ndarray, expected: np.ndarray) -> None:
        self.counts, self._expected, self.totals = counts, expected, counts.sum(axis=1)
        row, column = np.nonzero(counts)
        prior = _STRENGTHS * expected[row, column]
        self._evidence = _sums(row, _rise(prior, counts[row, column]), len(counts))
        self._evidence -= _rise(_STRENGTHS, self.totals)
        shares, used = np.full((len(_STRENGTHS), 1), 1 / len(_STRENGTHS)), self.totals > 0
        for _ in range(4):
            posterior = _posterior(self._evidence[:, used] + np.log(shares))
            shares = (posterior.sum(axis=1, keepdims=True) + 1) / (used.sum() + len(shares))
        self._evidence += np.log(shares)
        self.nats = -np.logaddexp.reduce(self._evidence)

    def probabilities(self) -> np.ndarray:
        """Of each row's next outcome."""
        weights = _posterior(self._evidence) / (self.totals + _STRENGTHS)
        own, shared = weights.sum(axis=0), (weights * _STRENGTHS).sum(axis=0)
        return own[:, None] * self.counts + shared[:, None] * self._expected

    def added_nats(
        self, change: np.ndarray, row: np.ndarray, column: np.ndarray, changes: int
    ) -> np.ndarray:
        """What each of several changes would cost by itself. Each entry adds one to a count."""
        rows, columns = self.counts.shape
        keys, more = np.unique((change * rows + row) * columns + column, return_counts=True)
        touched, which = np.unique(keys // columns, return_inverse=True)
        cell, row = (keys // columns % rows, keys % columns), touched % rows
        before = _STRENGTHS * self._expected[cell] + self.counts[cell]
        evidence = self._evidence[:, row] + _sums(which, _rise(before, more), len(row))
        evidence -= _rise(_STRENGTHS + self.totals[row], np.bincount(which, more))
        nats = -np.logaddexp.reduce(evidence) - self.nats[row]
        return np.bincount(touched // rows, nats, changes)


def without_lone(counts: np.ndarray) -> np.ndarray:
    """Drop a count of 1 if it is the only one in its row, since it could give away a sequence."""
    once = counts == 1
    return counts - (once & (once.sum(axis=1, keepdims=True) == 1))


def _rise(count: np.ndarray, more: np.ndarray) -> np.ndarray:
    return gammaln(count + more) - gammaln(count)


def _sums(row: np.ndarray, terms: np.ndarray, rows: int) -> np.ndarray:
    return np.array([np.bincount(row, each, rows) for each in terms], dtype=float)


def _posterior(evidence: np.ndarray) -> np.ndarray:
    weights = np.exp(evidence - evidence.max(axis=0))
    return weights / weights.sum(axis=0)
