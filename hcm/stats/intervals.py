"""Confidence intervals of means."""

from collections.abc import Iterable

import numpy as np
from scipy.special import stdtrit


def interval(values: Iterable[float], *, comparisons: int = 1) -> tuple[float, float, float]:
    """The mean and its 95% t interval, which is NaN for fewer than two values.

    With several `comparisons`, it is widened so that all of them hold together (Bonferroni).
    """
    sample = np.array(list(values), dtype=float)
    sample = sample[~np.isnan(sample)]
    if len(sample) < 2:
        return (float(sample[0]) if len(sample) else np.nan), np.nan, np.nan
    quantile = stdtrit(len(sample) - 1, 1 - 0.025 / comparisons)
    half = quantile * sample.std(ddof=1) / np.sqrt(len(sample))
    return float(sample.mean()), float(sample.mean() - half), float(sample.mean() + half)
