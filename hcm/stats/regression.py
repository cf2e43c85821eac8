"""The slope of one predictor. It is the second column of `fixed`, after a column of ones."""

import warnings
from typing import NamedTuple

import numpy as np

_OPTIMISERS = ("lbfgs", "bfgs", "powell")  # each alone can stop at a local optimum
_VARIANCES = 4  # of the intercepts, the slopes and the residuals, and one covariance


class Slope(NamedTuple):
    beta: float
    beta_low: float  # of its 95% interval
    beta_high: float
    bic: float


def mixed_slope(y: np.ndarray, fixed: np.ndarray, who: np.ndarray, *, reml: bool) -> Slope:
    """The intercept and the slope also vary by `who`."""
    from statsmodels.regression.mixed_linear_model import MixedLM

    fits = []
    for optimiser in _OPTIMISERS:
        with warnings.catch_warnings(action="ignore"):
            try:
                fit = MixedLM(y, fixed, who, fixed[:, :2]).fit(reml=reml, method=optimiser)
            except np.linalg.LinAlgError:
                continue
            if np.isfinite(fit.llf):
                fits.append((fit.llf, fit.fe_params[1], *fit.conf_int()[1]))
    if not fits:
        raise FloatingPointError("no optimiser could fit the mixed-effects regression")
    likelihood, beta, low, high = max(fits)
    return Slope(beta, low, high, -2 * likelihood + (fixed.shape[1] + _VARIANCES) * np.log(len(y)))


def plain_slope(y: np.ndarray, fixed: np.ndarray) -> Slope:
    """By least squares, for rows in order of time. Newey and West's interval allows for errors
    that are correlated over up to √n rows, as those of one person's trials are."""
    from statsmodels.regression.linear_model import OLS

    lags = {"maxlags": int(np.sqrt(len(y))), "use_correction": True}
    fit = OLS(y, fixed).fit(cov_type="HAC", cov_kwds=lags, use_t=True)
    low, high = fit.conf_int()[1]
    return Slope(fit.params[1], low, high, -2 * fit.llf + (fixed.shape[1] + 1) * np.log(len(y)))
