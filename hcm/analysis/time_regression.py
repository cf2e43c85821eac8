"""How well surprisal predicts reaction times."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np
from scipy import stats

from hcm.core.errors import InputError
from hcm.data.files.trials import Participant
from hcm.stats.regression import Slope, bic_without_slope, mixed_slope, plain_slope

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
    covariates_bic: NotRequired[float]  # of the covariates alone; cells of protocol 2 lack it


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


def covariates(person: Participant) -> np.ndarray:
    """A column each for what changes RTs without any learning of the sequence.

    Practice pays most at first, just when a new model's surprisal falls fastest. So it takes two:
    the trial's number and its logarithm. The third says whether the stimulus repeats the last.
    """
    keys, trial = np.array(person.stimuli), np.arange(len(person.stimuli))
    return np.column_stack([trial, np.log1p(trial), np.append(0, keys[1:] == keys[:-1])])


def _design(people: Sequence[Participant], bits: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Of the scored trials: the RT, the participant, and the columns 1, z and the covariates."""
    rt = np.concatenate([person.rt for person in people])
    scored = ~np.isnan(rt)
    who = np.repeat(np.arange(len(people)), [len(person.rt) for person in people])[scored]
    surprisal = np.concatenate(bits)[scored]
    if not np.isfinite(surprisal).all():
        raise FloatingPointError("the model diverged: its surprisal is not finite")
    if np.ptp(surprisal.round(_DIGITS)) == 0:
        raise InputError("the surprisal is the same on every trial, so it can predict nothing")
    columns = [surprisal, *np.concatenate(list(map(covariates, people)))[scored].T]
    varying = [stats.zscore(each, ddof=1) for each in columns if np.ptp(each)]
    return rt[scored], who, np.column_stack([np.ones(len(who)), *varying])


def as_in_paper(people: Sequence[Participant], bits: Sequence[np.ndarray]) -> PaperFit:
    """The mean ρ, and `rt ~ z + (z | participant)` by REML, where z is standardised surprisal."""
    rt, who, fixed = _design(people, bits)
    beta, low, high, bic = _fit(rt, fixed[:, :2], who, reml=True)
    rho = rank_correlations(people, bits).mean()
    return PaperFit(rho=rho, beta=beta, beta_low=low, beta_high=high, bic=bic)


def regress(people: Sequence[Participant], bits: Sequence[np.ndarray]) -> FullFit:
    """Adds the fits by ML, whose BICs can be compared between predictors, as REML's cannot.

    The `adjusted_` values have the `covariates` too.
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
        "covariates_bic": bic_without_slope(rt, fixed, who),
    }


def explains(fit: FullFit) -> bool:
    """Whether surprising trials are slower, and surprisal adds to what the covariates explain."""
    adds = fit["adjusted_bic"] < fit.get("covariates_bic", np.inf)
    return bool(adds and fit["adjusted_beta_low"] > 0)
