"""Models ranked on generated hierarchies."""

import numpy as np
import pandas as pd

from hcm.report.wording import plus_minus

GOOD_ENOUGH = 0.05  # excess bits


def symbols_needed(curve: pd.Series) -> str:
    """The length from which a curve by length stays at or below GOOD_ENOUGH.

    Between two lengths that were run, the curve is taken as straight on log-log axes.
    """
    lengths, values = curve.index.to_numpy(), curve.to_numpy()
    above = np.flatnonzero(values > GOOD_ENOUGH)
    if not len(above):
        return f"≤ {lengths[0]:,}"
    if (last := above[-1]) == len(values) - 1:
        return f"> {lengths[-1]:,}"
    ends = [last + 1, last]
    log = np.interp(np.log(GOOD_ENOUGH), np.log(values[ends].clip(1e-4)), np.log(lengths[ends]))
    return f"{float(f'{np.exp(log):.2g}'):,.0f}"


def table_by_length(frame: pd.DataFrame, metric: str) -> pd.DataFrame:
    table = frame.groupby(["variant", "length"], sort=False)[metric].apply(plus_minus).unstack()
    table = table.sort_index(axis=1).rename(columns="{:,}".format).fillna("")
    return table.rename_axis("model").reset_index()


def leaderboard(frame: pd.DataFrame) -> pd.DataFrame:
    """A row per model, at the greatest length that it ran on."""
    found = []
    for label, own in frame.groupby("variant", sort=False):
        last = own[own.length == own.length.max()]
        row = {
            "model": label,
            "length": own.length.max(),
            "graphs": len(last),
            "excess bits": plus_minus(last.excess_bits, 4),
            f"symbols to {GOOD_ENOUGH} bits": symbols_needed(
                own.groupby("length").excess_bits.mean()
            ),
            "parameters": np.round(last.parameters.mean()),
            "fit (CPU s)": float(f"{last.fit_cpu_seconds.median():.2g}"),
        }
        found.append((-row["length"], last.excess_bits.mean(), row))
    return pd.DataFrame([row for *_, row in sorted(found, key=lambda each: each[:2])])
