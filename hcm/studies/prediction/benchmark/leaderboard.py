"""Models ranked on generated hierarchies, and their differences on the same graphs."""

from itertools import combinations

import numpy as np
import pandas as pd

from hcm.report.wording import plus_minus
from hcm.stats.intervals import interval
from hcm.studies.prediction.ranking import paired_verdicts

GOOD_ENOUGH = 0.05  # excess bits
REPLICATE = ["depth", "seed", "graph"]  # what names one random hierarchy


def paired_differences(frame: pd.DataFrame) -> pd.DataFrame:
    """Each model minus each other, on the graphs that both ran on, by depth and over all."""
    found = []
    for metric in ("excess_bits", "kl_paper"):
        wide = frame.pivot_table(metric, ["length", *REPLICATE], "variant")
        for a, b in combinations([v for v in frame.variant.unique() if v in wide], 2):
            difference = (wide[a] - wide[b]).dropna()
            groups = [((length, "all"), each) for length, each in difference.groupby("length")]
            for (length, depth), each in groups + list(difference.groupby(["length", "depth"])):
                mean, low, high = interval(each)
                better = a if high < 0 else b if low > 0 else "tie"
                found.append((metric, a, b, depth, length, len(each), mean, low, high, better))
    names = "metric model minus depth length graphs difference low high better"
    return pd.DataFrame(found, columns=names.split())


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


def final_verdicts(frame: pd.DataFrame) -> pd.Series:
    """Of the models at the greatest length, the best first. The oracle is no entrant."""
    last = frame[(frame.model != "oracle") & (frame.length == frame.length.max())]
    if last.empty:
        return pd.Series(dtype=str)
    return paired_verdicts(last.pivot(index=REPLICATE, columns="variant", values="excess_bits"))


def leaderboard(frame: pd.DataFrame) -> pd.DataFrame:
    """A row per model, at the greatest length that it ran on."""
    found, verdicts = [], final_verdicts(frame)
    for label, own in frame.groupby("variant", sort=False):
        last = own[own.length == own.length.max()]
        row = {
            "model": label,
            "length": own.length.max(),
            "graphs": len(last),
            "excess bits": plus_minus(last.excess_bits, 4),
            "verdict": verdicts.get(label, ""),
            f"symbols to {GOOD_ENOUGH} bits": symbols_needed(
                own.groupby("length").excess_bits.mean()
            ),
            "parameters": np.round(last.parameters.mean()),
            "fit (CPU s)": float(f"{last.fit_cpu_seconds.median():.2g}"),
        }
        found.append((-row["length"], last.excess_bits.mean(), row))
    return pd.DataFrame([row for *_, row in sorted(found, key=lambda each: each[:2])])
