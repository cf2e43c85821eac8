"""How two variables go together: correlations, and a fitted line."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

FEWEST = 5  # pairs of values, below which a correlation is NaN


def _varies(*columns: np.ndarray) -> bool:
    return len(columns[0]) >= FEWEST and all(column.std() > 1e-9 for column in columns)


def adjusted(values: np.ndarray, covariate: np.ndarray) -> np.ndarray:
    """`values` less what `covariate` explains linearly. Their mean stays."""
    if not _varies(covariate):
        return values
    return values - stats.linregress(covariate, values).slope * (covariate - covariate.mean())


def pearson(x: np.ndarray, y: np.ndarray, *, covariates: int = 0) -> tuple[float, float]:
    """Pearson's r and its two-sided p. It is partial if both were `adjusted` for covariates."""
    if not _varies(x, y):
        return np.nan, np.nan
    r, freedom = float(stats.pearsonr(x, y).statistic), len(x) - 2 - covariates
    # Without a true correlation, r² follows Beta(1/2, freedom/2).
    return r, float(stats.beta.sf(r**2, 0.5, freedom / 2))


def spearman(x: ArrayLike, y: ArrayLike) -> tuple[float, float, float]:
    """Spearman's ρ, and its 95% interval by Fisher's z with Bonett and Wright's variance."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    if not _varies(x, y):
        return np.nan, np.nan, np.nan
    rho = float(np.clip(stats.spearmanr(x, y).statistic, -1 + 1e-12, 1 - 1e-12))
    spread = np.sqrt((1 + rho**2 / 2) / (len(x) - 3))
    low, high = np.tanh(stats.norm.interval(0.95, np.arctanh(rho), spread))
    return rho, float(low), float(high)


def slope(x: ArrayLike, y: ArrayLike) -> float:
    """Of the least-squares line. NaN if a value is missing, or `x` is constant."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    return float(stats.linregress(x, y).slope) if np.ptp(x) and np.isfinite(y).all() else np.nan


def line_with_band(x: np.ndarray, y: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, ...]:
    """The least-squares line at the points `at`, and the lower and upper edge of its 95% band."""
    from statsmodels.regression.linear_model import OLS

    predicted = OLS(y, np.vander(x, 2)).fit().get_prediction(np.vander(at, 2))
    return predicted.predicted_mean, *predicted.conf_int().T
