"""Ranking models by a loss that each has on several data sets."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from hcm.stats.bootstrap import geometric_mean

REFERENCE = "ngram"


def with_interval(estimate: Iterable[float], form: str = ".3f") -> str:
    """As "0.891 (0.802 to 0.990)", or the value alone if it has no interval."""
    value, low, high = estimate
    if np.isnan(low) or low == high:
        return f"{value:{form}}"
    return f"{value:{form}} ({low:{form}} to {high:{form}})"


def reference_label(frame: pd.DataFrame) -> str | None:
    """The label of the n-gram model among a study's rows, if it is there."""
    labels = frame.loc[frame["model"] == REFERENCE, "variant"]
    return labels.value_counts(sort=False).idxmax() if len(labels) else None


def rank(losses: pd.DataFrame, reference: str | None) -> pd.DataFrame:
    """`losses` has a row per model, and a column per data set. The best model comes first.

    `mean`, `low` and `high` are the geometric mean of the ratios to the reference's row, or of the
    losses themselves without one. Means over different data sets do not compare, so a model that
    lacks one of the reference's comes last, without a `rank`.
    """
    ratios = losses
    if reference is not None:
        ratios = (losses / losses.loc[reference]).dropna(axis="columns", how="all")
    table = pd.DataFrame(
        [geometric_mean(row) for _, row in ratios.iterrows()],
        index=ratios.index,
        columns=["mean", "low", "high"],
    )
    table["count"] = ratios.count(axis="columns")
    table["rank"] = table["mean"].where(table["count"] == ratios.shape[1]).rank(method="min")
    return table.sort_values(["rank", "mean"], kind="stable")


def against_the_first(losses: pd.DataFrame, ranking: pd.DataFrame) -> list[str]:
    """Each model's ratio to the first, paired over data sets, in the order of the ranking."""
    ratios = (losses / losses.loc[ranking.index[0]]).loc[ranking.index[1:]]
    return ["", *(with_interval(geometric_mean(row)) for _, row in ratios.iterrows())]
