"""Which trials continue a chunk, once practice is taken out of the reaction times.

The paper's rule calls a trial quick if its RT lies in the lowest of three Gaussian components. But
practice makes every response quicker, so by that rule alone the chunks of anyone who practises seem
to grow. Practice is therefore measured on trials that chunks cannot speed up: those whose stimulus
the ones before it do not predict.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from hcm.core.alphabet import Symbol
from hcm.data.files.trials import Participant
from hcm.stats.mixture import inside_chunk

_LIKELY = 0.55  # a stimulus is predictable if it follows the two before it more often than this
_FEWEST_SHARE = 0.15  # of trials that must be unpredictable for practice to be measured on them
_FEWEST_TRIALS = 30  # for a curve of practice
_SLOW = 0.8  # the quantile that the curve follows, as slow trials begin chunks


def predictable(stimuli: Sequence[Symbol]) -> np.ndarray:
    """Whether each stimulus is the usual one after the two before it, by all the other trials."""
    now = pd.Series(pd.factorize(pd.Series(list(stimuli), dtype=object))[0])
    context = [now.shift(1, fill_value=-1), now.shift(2, fill_value=-1)]
    alike, same = (now.groupby(keys).transform("size") - 1 for keys in (context, [*context, now]))
    return (same > _LIKELY * alike).to_numpy()


def _practice_curve(rt: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """For each trial, the slow quantile of the `measured` RTs as a + b·trial + c·log(trial)."""
    from statsmodels.regression.quantile_regression import QuantReg

    if measured.sum() < _FEWEST_TRIALS:
        return np.zeros(len(rt))
    trial = np.arange(len(rt)) / len(rt)
    basis = np.column_stack([np.ones(len(rt)), trial, np.log(trial + 0.02)])
    with warnings.catch_warnings(action="ignore"):  # about its standard errors, which are not used
        return basis @ QuantReg(rt[measured], basis[measured]).fit(_SLOW, p_tol=1e-2).params


def _narrowing(residuals: np.ndarray, measured: np.ndarray) -> float:
    """The change in the logarithm of the RTs' spread from the first trial to the last."""
    thirds = np.array_split(np.flatnonzero(measured), 3)
    if measured.sum() < _FEWEST_TRIALS:
        return np.nan
    early, late = (np.ptp(np.quantile(residuals[each], [1 - _SLOW, _SLOW])) for each in thirds[::2])
    apart = (thirds[2].mean() - thirds[0].mean()) / len(residuals)
    return np.log(late / early) / apart if early and late else np.nan


def quick_trials(people: Sequence[Participant]) -> list[np.ndarray]:
    """For each person, whether each trial continues a chunk. One that is not scored begins one.

    Each person's curve of practice is subtracted from their RTs. Practice also tends to narrow the
    RTs' spread, which is undone too, by the mean over the people as one person's is too noisy. A
    spread that widens is left as it is, since that is what growing chunks do.
    """
    residuals, changes = [], []
    for person in people:
        scored = ~np.isnan(person.rt)
        measured = scored & ~predictable(person.stimuli)
        if measured.sum() < max(_FEWEST_SHARE * scored.sum(), _FEWEST_TRIALS):
            measured = scored
        residuals.append(person.rt - _practice_curve(person.rt, measured))
        changes.append(_narrowing(residuals[-1], measured))
    narrowing = 0.0 if np.isnan(changes).all() else min(float(np.nanmean(changes)), 0.0)
    quick = []
    for own in residuals:
        inside, scored = np.zeros(len(own), dtype=bool), ~np.isnan(own)
        inside[scored] = inside_chunk((own / np.exp(np.linspace(0, narrowing, len(own))))[scored])
        quick.append(inside)
    return quick


def sizes_beyond_practice(stimuli: Sequence[Symbol], inside: np.ndarray, block: int) -> np.ndarray:
    """Each block's mean chunk size without practice, where the quick trials are known but no RTs.

    Practice moves all RTs alike past the threshold for "quick", and so adds the same amount to the
    probit of the quick share of predictable and of unpredictable trials. What the unpredictable
    ones gain is taken from both. NaN if a block lacks either kind.
    """
    count = len(stimuli) // block
    likely = predictable(stimuli)[: count * block].reshape(count, block)
    quick, kinds = inside[: count * block].reshape(count, block), np.array([likely, ~likely])
    trials = kinds.sum(axis=2)
    if not trials.all():
        return np.full(count, np.nan)
    probits = special.ndtri(((kinds & quick).sum(axis=2) + 0.5) / (trials + 1))
    shares = special.ndtr(probits - (probits[1] - probits[1].mean()))
    return 1 / (1 - (shares * trials).sum(axis=0) / block)
