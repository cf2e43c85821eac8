"""Whether groups differ in any of many measures, and in which, by permuting the groups' labels."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats

LEVEL = 0.05
PERMUTATIONS = 9_999
_BATCH = 2_000_000  # permuted statistics that are held at a time
_TIE = 1e-10  # statistics that differ only by rounding are equal


@dataclass(frozen=True)
class Design:
    """The group of each row of measures, numbered from 0.

    In a paired design, the rows come subject by subject, each with every group in order.
    """

    groups: np.ndarray
    paired: bool = False

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.groups)

    def smallest_p(self) -> float:
        """The share of all labellings that only rename the groups, and so tie with the true one."""
        sizes = self.sizes.tolist()
        if self.paired:
            return 1 / math.factorial(len(sizes)) ** (sizes[0] - 1)
        labellings = math.factorial(sum(sizes)) // math.prod(map(math.factorial, sizes))
        return math.prod(math.factorial(sizes.count(size)) for size in set(sizes)) / labellings

    def permuted(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Rows of labels. In a paired design, they move within each subject."""
        block = len(self.sizes) if self.paired else len(self.groups)
        blocks = np.tile(self.groups, count).reshape(-1, block)
        return rng.permuted(blocks, axis=1).reshape(count, -1)

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Less the mean of all rows or, in a paired design, of the subject's."""
        block = len(self.sizes) if self.paired else len(self.groups)
        blocks = values.reshape(-1, block, values.shape[1])
        return (blocks - blocks.mean(axis=1, keepdims=True)).reshape(values.shape)


@dataclass(frozen=True)
class Tests:
    overall: float  # the p of the one test over all measures
    p: np.ndarray
    q: np.ndarray
    explained: np.ndarray  # R²


def _explained(scaled: np.ndarray, labels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each labelling and measure: R², the share of its variance that lies between groups.

    The columns of `scaled` have sum 0 and length 1, so R² = Σ (a group's sum)² / its size.
    """
    return np.sum([((labels == g) @ scaled) ** 2 / size for g, size in enumerate(sizes)], axis=0)


def _share_at_least(values: np.ndarray) -> np.ndarray:
    return 1 - np.searchsorted(np.sort(values), values - _TIE) / len(values)


def permutation_tests(values: np.ndarray, design: Design, seed: int) -> Tests:
    """`values` has a column per measure. R² orders labellings as the F of an ANOVA does.

    The sum of R² notices many small effects, and its maximum a single large one. The overall test
    permutes the product of their p's (Pesarin's nonparametric combination), and so is exact.

    q is the false discovery rate: how many measures reach an R² by permutation, over how many do
    in the data. It is never below p, nor below the overall p, so a measure is only found to differ
    if the groups are.
    """
    centred = design.centred(values)
    lengths = np.linalg.norm(centred, axis=0)
    varies = lengths > _TIE * np.linalg.norm(values, axis=0)
    scaled = centred / np.where(varies, lengths, np.inf)
    permuted = design.permuted(PERMUTATIONS, np.random.default_rng(seed))
    labels = np.vstack([design.groups, permuted])
    observed = _explained(scaled, labels[:1], design.sizes)[0]
    to_reach = observed - _TIE
    own, pooled = np.zeros((2, len(to_reach)))
    sums, maxima = [], []
    for batch in np.array_split(labels, math.ceil(len(labels) * len(to_reach) / _BATCH)):
        explained = _explained(scaled, batch, design.sizes)
        own += (explained >= to_reach).sum(axis=0)
        pooled += explained.size - np.searchsorted(np.sort(explained, axis=None), to_reach)
        sums.append(explained.sum(axis=1))
        maxima.append(explained.max(axis=1))
    both = _share_at_least(np.concatenate(sums)) * _share_at_least(np.concatenate(maxima))
    overall, p = float(np.mean(both <= both[0] * (1 + _TIE))), own / len(labels)
    rate = stats.false_discovery_control(pooled / (len(labels) * len(p)))
    return Tests(overall, p, np.maximum(rate, np.maximum(p, overall)), observed)


@dataclass(frozen=True)
class Contrasts:
    """For each measure, the mean of the group `later` minus that of the group `earlier`."""

    means: np.ndarray  # a row per group
    earlier: np.ndarray
    later: np.ndarray
    effect: np.ndarray
    low: np.ndarray
    high: np.ndarray


def widest_contrasts(values: np.ndarray, design: Design) -> Contrasts:
    """Of the two groups that lie farthest apart, with Welch's or the paired 95% t interval.

    With more than two groups, the interval allows for that choice by Bonferroni's rule.
    """
    count, measures = len(design.sizes), np.arange(values.shape[1])
    members = [values[design.groups == g] for g in range(count)]
    means = np.array([each.mean(axis=0) for each in members])
    order = np.argsort(means, axis=0, kind="stable")
    earlier, later = np.sort(order[[0, -1]], axis=0)
    if design.paired:
        stacked = np.array(members)
        differences = stacked[later, :, measures] - stacked[earlier, :, measures]
        variance = differences.var(axis=1, ddof=1) / design.sizes[0]
        freedom = design.sizes[0] - 1
    else:
        of_means = np.array([each.var(axis=0, ddof=1) / len(each) for each in members])
        parts, sizes = of_means[[earlier, later], measures], design.sizes[[earlier, later]]
        variance = parts.sum(axis=0)
        spread = (parts**2 / (sizes - 1)).sum(axis=0)
        freedom = np.divide(variance**2, spread, out=np.ones(len(measures)), where=spread > 0)
    half = stats.t.isf(LEVEL / 2 / math.comb(count, 2), freedom) * np.sqrt(variance)
    effect = means[later, measures] - means[earlier, measures]
    return Contrasts(means, earlier, later, effect, effect - half, effect + half)
