"""The statistics over participants that the report needs."""

import pandas as pd
from scipy import stats

from hcm.stats.intervals import interval


def ranking(rho: pd.DataFrame) -> tuple[str, pd.DataFrame, list[str]]:
    """From participants × predictors: the best, how far each other is behind it, and those whose
    paired interval does not rule out a tie."""
    best = rho.mean().idxmax()
    behind = rho.drop(columns=best).rsub(rho[best], axis=0)
    return best, behind, [name for name in behind if not interval(behind[name])[1] > 0]


def slopes_of(frame: pd.DataFrame, size: str) -> pd.Series:
    """Each participant's least-squares gain in size per 100 trials."""
    runs = frame.dropna(subset=size).groupby("participant")
    fitted = {n: stats.linregress(run["trial"], run[size]).slope for n, run in runs if len(run) > 1}
    return 100 * pd.Series(fitted, dtype=float)
