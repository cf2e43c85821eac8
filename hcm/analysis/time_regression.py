"""How well surprisal predicts reaction times."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from scipy import stats

from hcm.core.errors import InputError
from hcm.data.files.trials import Participant
from hcm.stats.regression import Slope, mixed_slope, plain_slope

_DIGITS = 9  # surprisals that differ only by rounding are ties


class PaperFit(TypedDict):
    """The mean Spearman ρ, and the regression of RT on surprisal: by REML, if it is mixed."""

    rho: float
    beta: float
    beta_low: float
    beta_high: float
    bic: float


class FullFit(PaperFit):
    bic_ml: float
    adjusted_beta: float
    adjusted_beta_low: float
    adjusted_beta_high: float
    adjusted_bic: float


def rank_correlations(people: Sequence[Participant], bits: Sequence[np.ndarray]) -> np.ndarray:
    """Each participant's Spearman ρ. A surprisal that never varies gets 0."""
    found = []
    for person, own in zip(people, bits, strict=True):
        scored = ~np.isnan(person.rt)
        pair = own[scored].round(_DIGITS), person.rt[scored]
        found.append(stats.spearmanr(*pair).statistic if np.ptp(pair, axis=1).all() else 0.0)
    return np.array(found)


def _fit(rt: np.ndarray, fixed: np.ndarray, who: np.ndarray, *, reml: bool) -> Slope:
    """A mixed model, or a plain regression if there is one participant."""
    return mixed_slope(rt, fixed, who, reml=reml) if who.any() else plain_slope(rt, fixed)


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
    varying = [stats.zscore(each, ddof=1) for each in (surprisal, trial, repeats) if np.ptp(each)]
    return rt[scored], who, np.column_stack([np.ones(len(who)), *varying])


def as_in_paper(people: Sequence[Participant], bits: Sequence[np.ndarray]) -> PaperFit:
    """The mean ρ, and `rt ~ z + (z | participant)` by REML, where z is standardised surprisal."""
    rt, who, fixed = _design(people, bits)
    beta, low, high, bic = _fit(rt, fixed[:, :2], who, reml=True)
    rho = rank_correlations(people, bits).mean()
    return PaperFit(rho=rho, beta=beta, beta_low=low, beta_high=high, bic=bic)


def regress(people: Sequence[Participant], bits: Sequence[np.ndarray]) -> FullFit:
    """Adds the fits by ML, whose BICs can be compared between predictors, as REML's cannot.

    The `adjusted_` values have the trial's number and the repetition of a key as covariates.
    """
    rt, who, fixed = _design(people, bits)
    adjusted = _fit(rt, fixed, who, reml=False)
    return {
        **as_in_paper(people, bits),
        "bic_ml": _fit(rt, fixed[:, :2], who, reml=False).bic,
        "adjusted_beta": adjusted.beta,
        "adjusted_beta_low": adjusted.beta_low,
        "adjusted_beta_high": adjusted.beta_high,
        "adjusted_bic": adjusted.bic,
    }
