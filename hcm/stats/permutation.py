"""Whether a term of a design moves any of many measures, and which, by permutation."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

LEVEL = 0.05
PERMUTATIONS = 9_999
_BATCH = 2_000_000  # numbers that are held at a time
_TIE = 1e-10  # statistics that differ only by rounding are equal
_MOST_EXPLAINED = 0.999  # so that a measure that parts the groups perfectly has a finite weight


@dataclass(frozen=True)
class Term:
    """A hypothesis of a linear model: the columns `tested` explain nothing beyond `nuisance`.

    The rows come subject by subject, `block` for each. `kind` says what is compared:

    - between: the subjects' means. Subjects are permuted.
    - within: each subject's deviations from its mean. They are permuted within the subject.
    - mixed: the same deviations, for an interaction of the other two. Subjects are permuted.
    """

    tested: np.ndarray
    nuisance: np.ndarray
    block: int = 1
    kind: Literal["between", "within", "mixed"] = "between"

    def compared(self, values: np.ndarray) -> np.ndarray:
        """The subjects' means or deviations, as `kind` says."""
        blocks = values.reshape(len(values) // self.block, self.block, values.shape[1])
        means = blocks.mean(axis=1, keepdims=True)
        return means[:, 0] if self.kind == "between" else (blocks - means).reshape(values.shape)

    def bases(self) -> tuple[np.ndarray, np.ndarray]:
        """Orthonormal columns for the nuisance, and for what `tested` adds to it."""
        nuisance = basis(self.compared(self.nuisance))
        tested = self.compared(self.tested)
        return nuisance, basis(tested - nuisance @ (nuisance.T @ tested))

    def permutations(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Orders of the rows that are `compared`."""
        rows = np.arange(len(self.tested)).reshape(-1, self.block)
        if self.kind == "within":
            return rng.permuted(np.tile(rows, (count, 1)), axis=1).reshape(count, -1)
        subjects = rng.permuted(np.tile(np.arange(len(rows)), (count, 1)), axis=1)
        return subjects if self.kind == "between" else rows[subjects].reshape(count, -1)


def basis(columns: np.ndarray) -> np.ndarray:
    """Orthonormal columns with the same span. Those given are of order 1, or rounding errors."""
    vectors, sizes, _ = scipy.linalg.svd(columns, full_matrices=False)
    return vectors[:, sizes > 1e-8]


def smallest_p(sizes: Sequence[int], *, within: bool = False, trend: bool = False) -> float:
    """The share of all labellings that tie with the true one, for groups of these sizes.

    Those are the ones that only rename groups or, for a trend, that reverse their order.
    """
    sizes = list(map(int, sizes))
    if within:
        labellings = math.factorial(len(sizes)) ** sizes[0]
    else:
        labellings = math.factorial(sum(sizes)) // math.prod(map(math.factorial, sizes))
    if trend:
        return (2 if sizes == sizes[::-1] else 1) / labellings
    return math.prod(math.factorial(sizes.count(size)) for size in set(sizes)) / labellings


@dataclass(frozen=True)
class Tests:
    """Of one family of measures."""

    family: float  # the p of the one test over all its measures
    p: np.ndarray
    q: np.ndarray
    explained: np.ndarray  # partial R²


def _explained(values: np.ndarray, term: Term, orders: np.ndarray) -> Iterator[np.ndarray]:
    """In batches, for each order and measure: the share of the variance left by the nuisance that
    the tested columns explain. It ranks the orders as the F of an ANOVA does.

    What is permuted is the residuals of the nuisance (Freedman and Lane, 1983). With one factor
    and no covariates, that is the exact test that permutes the groups' labels.
    """
    nuisance, tested = term.bases()
    residuals = term.compared(values)
    residuals = residuals - nuisance @ (nuisance.T @ residuals)
    lengths = np.linalg.norm(residuals, axis=0)
    residuals /= np.where(lengths > _TIE * np.linalg.norm(values, axis=0), lengths, np.inf)

    def projected(columns: np.ndarray, batch: np.ndarray) -> np.ndarray | int:
        return sum((column[batch] @ residuals) ** 2 for column in columns.T)

    for batch in np.array_split(orders, math.ceil(len(orders) * max(residuals.shape) / _BATCH)):
        yield projected(tested, batch) / np.maximum(1 - projected(nuisance, batch), _TIE)


def _share_at_least(scores: np.ndarray) -> float:
    """The first score is the data's own."""
    return float(np.mean(scores >= scores[0] - 1e-7))


def permutation_tests(
    families: Sequence[np.ndarray], term: Term, seed: int
) -> tuple[float, list[Tests]]:
    """The p of one test over all the families, and the tests of each. A measure is a column.

    A measure's weight is -log(1 - R²). A family's sum of weights notices many small effects, and
    their maximum a single large one. Each is standardised over the permutations, and the largest
    of them all is the statistic of the overall test.

    q is the false discovery rate within a family: how many measures reach an R² by permutation,
    over how many do in the data. It is never below p, nor below the overall p, so a measure is
    only found to differ if the groups are.
    """
    permuted = term.permutations(PERMUTATIONS, np.random.default_rng(seed))
    orders = np.vstack([np.arange(permuted.shape[1]), permuted])
    scores, found = [], []
    for values in families:
        observed = next(_explained(values, term, orders[:1]))[0]
        to_reach, summaries = observed - _TIE, []
        own, pooled = np.zeros((2, len(observed)))
        for explained in _explained(values, term, orders):
            own += (explained >= to_reach).sum(axis=0)
            pooled += explained.size - np.searchsorted(np.sort(explained, axis=None), to_reach)
            weights = -np.log1p(-np.minimum(explained, _MOST_EXPLAINED))
            summaries.append(np.column_stack([weights.sum(axis=1), weights.max(axis=1)]))
        both = np.vstack(summaries)
        scores.append(((both - both.mean(axis=0)) / (both.std(axis=0) + 1e-6)).max(axis=1))
        rate = false_discovery_rates(pooled / (len(orders) * len(observed)))
        found.append((own / len(orders), rate, observed))
    overall = _share_at_least(np.max(scores, axis=0))
    return overall, [
        Tests(_share_at_least(score), p, np.maximum(rate, np.maximum(p, overall)), observed)
        for score, (p, rate, observed) in zip(scores, found, strict=True)
    ]


def false_discovery_rates(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's q, as scipy.stats gives it, which takes a second to import."""
    order = np.argsort(p)
    corrected = p[order] * (len(p) / np.arange(1, len(p) + 1))
    return np.minimum.accumulate(corrected[::-1])[::-1][np.argsort(order)]


def holm(p: np.ndarray) -> np.ndarray:
    """These p, corrected so that the chance of any false finding among them is as they say."""
    order = np.argsort(p)
    corrected = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)]
