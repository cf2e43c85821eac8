"""Intervals of ratios: within one data set by the bootstrap, and over data sets."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import stats

from hcm.stats.intervals import interval

_RESAMPLES = 2000


def ratio_of_sums(above: Sequence[float], below: Sequence[float]) -> tuple[float, float, float]:
    """`sum(above) / sum(below)` and its 95% interval, from drawing the pairs with replacement.

    With few pairs the usual percentiles are too close, so they are moved out as far as Student's
    t lies beyond the normal distribution (the expanded percentile interval; Hesterberg 2015).
    """
    ratio, n = float(np.sum(above) / np.sum(below)), len(above)
    if n < 2:
        return ratio, np.nan, np.nan
    tail = stats.norm.sf(np.sqrt(n / (n - 1)) * stats.t.ppf(0.975, n - 1))
    drawn = np.random.default_rng(0).integers(n, size=(_RESAMPLES, n))
    ratios = np.take(above, drawn).sum(axis=1) / np.take(below, drawn).sum(axis=1)
    low, high = np.quantile(ratios, [tail, 1 - tail])
    return ratio, float(low), float(high)


def geometric_mean(ratios: Iterable[float]) -> tuple[float, float, float]:
    """The geometric mean and its 95% interval: the t interval of the logarithms."""
    mean, low, high = np.exp(interval(np.log(list(ratios))))
    return float(mean), float(low), float(high)
