"""Regressions for the slope of one predictor: the second column of `fixed`, after one of ones."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

_OPTIMISERS = ("lbfgs", "bfgs", "powell")  # each alone can stop at a local optimum


class Slope(NamedTuple):
    beta: float
    beta_low: float  # of its 95% interval
    beta_high: float
    bic: float


def _bic(fit: Any, variances: int) -> float:
    return -2 * fit.llf + (fit.model.exog.shape[1] + variances) * np.log(fit.nobs)


def _mixed(y: np.ndarray, fixed: np.ndarray, who: np.ndarray, varying: int, reml: bool) -> Any:
    """The likeliest fit, in which the first `varying` coefficients also vary by `who`."""
    from statsmodels.regression.mixed_linear_model import MixedLM

    fits = []
    for optimiser in _OPTIMISERS:
        with warnings.catch_warnings(action="ignore"):
            try:
                fit = MixedLM(y, fixed, who, fixed[:, :varying]).fit(reml=reml, method=optimiser)
            except np.linalg.LinAlgError:
                continue
            if np.isfinite(fit.llf):
                fits.append(fit)
    if not fits:
        raise FloatingPointError("no optimiser could fit the mixed-effects regression")
    return max(fits, key=lambda fit: fit.llf)


def mixed_slope(y: np.ndarray, fixed: np.ndarray, who: np.ndarray, *, reml: bool) -> Slope:
    """The intercept and the slope also vary by `who`.

    However many rows there are, n subjects give only n slopes. So the interval is Student's with
    n − 1 degrees of freedom, and ML's variance, which is too small by (n − 1) / n, is scaled up.
    """
    fit, subjects = _mixed(y, fixed, who, 2, reml), len(np.unique(who))
    variance = _slope_variance(fixed, who, np.asarray(fit.cov_re), fit.scale)
    if not reml:
        variance *= subjects / (subjects - 1)
    beta, half = fit.fe_params[1], stdtrit(subjects - 1, 0.975) * np.sqrt(variance)
    # The variances of intercepts, slopes and residuals, and one covariance.
    return Slope(beta, beta - half, beta + half, _bic(fit, 4))


def _slope_variance(fixed: np.ndarray, who: np.ndarray, between: np.ndarray, noise: float) -> float:
    """That of generalised least squares, from the covariance `between` subjects and the `noise`.

    statsmodels' own comes from a Hessian that is singular when a variance is estimated as 0, as it
    often is with few subjects.
    """
    information = np.zeros((fixed.shape[1], fixed.shape[1]))
    for subject in np.unique(who):
        products = fixed[who == subject].T @ fixed[who == subject]
        shrunk = np.linalg.solve(noise * np.eye(2) + between @ products[:2, :2], between)
        information += (products - products[:, :2] @ shrunk @ products[:2]) / noise  # by Woodbury
    return float(np.linalg.pinv(information)[1, 1])


def plain_slope(y: np.ndarray, fixed: np.ndarray) -> Slope:
    """By least squares, for rows in order of time. Newey and West's interval allows for errors
    that are correlated over up to √n rows, as those of one person's trials are."""
    from statsmodels.regression.linear_model import OLS

    lags = {"maxlags": int(np.sqrt(len(y))), "use_correction": True}
    fit = OLS(y, fixed).fit(cov_type="HAC", cov_kwds=lags, use_t=True)
    low, high = fit.conf_int()[1]
    return Slope(fit.params[1], low, high, _bic(fit, 1))


def bic_without_slope(y: np.ndarray, fixed: np.ndarray, who: np.ndarray) -> float:
    """By ML, of the same regression without the predictor. The intercept varies by `who`."""
    from statsmodels.regression.linear_model import OLS

    others = np.delete(fixed, 1, axis=1)
    if len(np.unique(who)) == 1:
        return _bic(OLS(y, others).fit(), 1)
    return _bic(_mixed(y, others, who, 1, reml=False), 2)
