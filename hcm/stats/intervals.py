"""Confidence intervals of means."""

from collections.abc import Iterable

import numpy as np
from scipy.special import stdtrit


def interval(values: Iterable[float]) -> tuple[float, float, float]:
    """The mean and its 95% t interval, which is NaN for fewer than two values."""
    sample = np.array(list(values), dtype=float)
    sample = sample[~np.isnan(sample)]
    if len(sample) < 2:
        return (float(sample[0]) if len(sample) else np.nan), np.nan, np.nan
    half = stdtrit(len(sample) - 1, 0.975) * sample.std(ddof=1) / np.sqrt(len(sample))
    return float(sample.mean()), float(sample.mean() - half), float(sample.mean() + half)
