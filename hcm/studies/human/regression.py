"""How well surprisal predicts reaction times."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from hcm.core.errors import InputError
from hcm.data.files.trials import Participant

_OPTIMISERS = ("lbfgs", "bfgs", "powell")  # each alone can stop at a local optimum
_VARIANCES = 4  # of the intercepts, the slopes and the residuals, and one covariance
_DIGITS = 9  # surprisals that differ only by rounding are ties


def rank_correlations(people: Sequence[Participant], bits: Sequence[np.ndarray]) -> np.ndarray:
    """Each participant's Spearman ρ. A surprisal that never varies gets 0."""
    from scipy.stats import rankdata

    found = []
    for person, own in zip(people, bits, strict=True):
        scored = ~np.isnan(person.rt)
        ranks = rankdata([own[scored].round(_DIGITS), person.rt[scored]], axis=1)
        found.append(np.corrcoef(ranks)[0, 1] if np.ptp(ranks, axis=1).all() else 0.0)
    return np.array(found)


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std(ddof=1)


def _mixed(rt: np.ndarray, fixed: np.ndarray, who: np.ndarray, *, reml: bool) -> dict[str, float]:
    """The first two columns of `fixed`, the intercept and surprisal, also vary by participant."""
    from statsmodels.regression.mixed_linear_model import MixedLM

    fits = []
    for optimiser in _OPTIMISERS:
        with warnings.catch_warnings(action="ignore"):
            try:
                fit = MixedLM(rt, fixed, who, fixed[:, :2]).fit(reml=reml, method=optimiser)
            except np.linalg.LinAlgError:
                continue
            if np.isfinite(fit.llf):
                fits.append((fit.llf, fit.fe_params[1], *fit.conf_int()[1]))
    if not fits:
        raise FloatingPointError("no optimiser could fit the mixed-effects regression")
    likelihood, beta, low, high = max(fits)
    bic = -2 * likelihood + (fixed.shape[1] + _VARIANCES) * np.log(len(rt))
    return {"beta": beta, "beta_low": low, "beta_high": high, "bic": bic}


def _design(people: Sequence[Participant], bits: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Of the scored trials: the RT, the participant, and the columns 1, z and the covariates."""
    rt = np.concatenate([person.rt for person in people])
    scored = ~np.isnan(rt)
    who, trial, repeats = np.concatenate(
        [
            (np.full(len(keys), i), np.arange(len(keys)), np.append(0, keys[1:] == keys[:-1]))
            for i, keys in enumerate(np.array(person.stimuli) for person in people)
        ],
        axis=1,
    )[:, scored]
    surprisal = np.concatenate(bits)[scored]
    if not np.isfinite(surprisal).all():
        raise FloatingPointError("the model diverged: its surprisal is not finite")
    if np.ptp(surprisal.round(_DIGITS)) == 0:
        raise InputError("the surprisal is the same on every trial, so it can predict nothing")
    varying = [_standardised(each) for each in (surprisal, trial, repeats) if np.ptp(each)]
    return rt[scored], who, np.column_stack([np.ones(len(who)), *varying])


def as_in_paper(people: Sequence[Participant], bits: Sequence[np.ndarray]) -> dict[str, Any]:
    """The mean ρ, and `rt ~ z + (z | participant)` by REML, where z is standardised surprisal."""
    rt, who, fixed = _design(people, bits)
    return {
        "rho": rank_correlations(people, bits).mean(),
        **_mixed(rt, fixed[:, :2], who, reml=True),
    }


def regress(people: Sequence[Participant], bits: Sequence[np.ndarray]) -> dict[str, Any]:
    """Adds the fits by ML, whose BICs can be compared between predictors, as REML's cannot.

    The `adjusted_` values have the trial's number and the repetition of a key as covariates.
    """
    rt, who, fixed = _design(people, bits)
    adjusted = _mixed(rt, fixed, who, reml=False)
    return {
        **as_in_paper(people, bits),
        "bic_ml": _mixed(rt, fixed[:, :2], who, reml=False)["bic"],
        **{f"adjusted_{name}": value for name, value in adjusted.items()},
    }
