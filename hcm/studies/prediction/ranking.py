"""Ranking models by a loss that each has on several data sets, and with several seeds.

The mean of a model is geometric: over its seeds within each data set, and then over data sets.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from hcm.report.models import is_ours, readable
from hcm.report.wording import listed, with_interval
from hcm.stats.bootstrap import ratio_of_sums
from hcm.stats.intervals import interval

LEAST = 1e-9  # stands for no loss at all, in logarithms and ratios
Estimate = tuple[float, float, float]  # a value, and the ends of its 95% interval
MOST_PLACED = 3  # models whose places an answer gives
_STANDING = {
    "best": "",
    "tie": ", but not significantly behind the leader",
    "behind": ", significantly behind the leader",
    "untested": "",
}


@dataclass(frozen=True)
class Losses:
    """One model's losses. Each series is indexed by data set."""

    logs: pd.Series  # the mean logarithm over seeds
    spread: pd.Series  # the variance of that logarithm between seeds
    seeds: pd.Series  # how many there are
    parts: Mapping[object, Sequence[float]]  # the loss on each part of the test, where it is known

    @classmethod
    def of(cls, rows: pd.DataFrame, loss: str, dataset: str = "dataset") -> "Losses":
        """From a row for each data set and seed."""
        logs = np.log(rows[loss].clip(lower=LEAST)).groupby(rows[dataset], sort=False)
        known = rows.dropna(subset="parts").groupby(dataset) if "parts" in rows else []
        parts = {name: np.mean(list(own["parts"]), axis=0) for name, own in known}
        return cls(logs.mean(), logs.var().fillna(0), logs.size(), parts)

    def on(self, dataset: object) -> "Losses":
        """Those on one data set."""
        return replace(self, logs=self.logs[[dataset]])


def by_model(rows: pd.DataFrame, loss: str, dataset: str = "dataset") -> dict[str, Losses]:
    models = rows.groupby("variant", sort=False)
    return {str(label): Losses.of(own, loss, dataset) for label, own in models}


def ratio(above: Losses, below: Losses | None) -> Estimate:
    """The mean ratio of two models' losses on the data sets that both have, or one's mean loss.

    Over several data sets the interval is a paired t interval. Averaging over seeds would hide
    most of their spread, so that part of the variance is added back: a model gets the same
    interval, on average, whether it ran with one seed or with many.
    """
    sides = [above] if below is None else [above, below]
    logs = (above.logs if below is None else above.logs - below.logs).dropna()
    if above is below or logs.empty:
        return (np.nan if logs.empty else 1.0), np.nan, np.nan
    if len(logs) > 1:
        hidden = sum((side.spread * (1 - 1 / side.seeds))[logs.index].mean() for side in sides)
        half = stdtrit(len(logs) - 1, 0.975) * np.sqrt((logs.var() + hidden) / len(logs))
    else:
        half = _half_width_within(logs.index[0], sides)
    mean, low, high = np.exp(logs.mean() + np.array([0, -half, half]))
    return float(mean), float(low), float(high)


def _half_width_within(dataset: object, sides: list[Losses]) -> float:
    """On one data set: from drawing the test's parts again, and from the seeds."""
    halves = [
        stdtrit(side.seeds[dataset] - 1, 0.975) * np.sqrt((side.spread / side.seeds)[dataset])
        for side in sides
        if side.spread[dataset] > LEAST
    ]
    if len(sides) == 2 and all(dataset in side.parts for side in sides):
        above, below = (np.maximum(side.parts[dataset], LEAST).tolist() for side in sides)
        _, low, high = ratio_of_sums(above, below)
        halves.append(np.log(high / low) / 2)
    return float(np.linalg.norm(halves)) if halves else np.nan


def rank(models: Mapping[str, Losses], unit: Losses | None) -> pd.DataFrame:
    """A row per model, the best first. `mean`, `low` and `high` are its ratio to `unit`.

    `to_best` and its ends are its ratio to the best model, with which it ties if they include 1.
    Means over different data sets do not compare, so a model that lacks one comes last, unranked.
    """
    datasets = set().union(*(each.logs.index for each in models.values()))
    table = pd.DataFrame(
        [ratio(each, unit) for each in models.values()],
        index=pd.Index(list(models), name="variant"),
        columns=["mean", "low", "high"],
    )
    table["count"] = [len(each.logs) for each in models.values()]
    table["seeds"] = [each.seeds.min() for each in models.values()]
    table["rank"] = table["mean"].where(table["count"] == len(datasets)).rank(method="min")
    table = table.sort_values(["rank", "mean"], kind="stable")
    best = models[table.index[0]]
    table[["to_best", "to_best_low", "to_best_high"]] = [
        ratio(models[label], best) for label in table.index
    ]
    table["verdict"] = [
        "not ranked" if np.isnan(row.rank) else _verdict(row.to_best_low - 1) if at else "best"
        for at, row in enumerate(table.itertuples())
    ]
    return table


def _verdict(low: float) -> str:
    """From the low end of the interval of how much worse than the best a model is."""
    return "untested" if np.isnan(low) else "behind" if low > 0 else "tie"


def paired_verdicts(losses: pd.DataFrame) -> pd.Series:
    """Best, tie or behind, from a row for each replicate and a column for each model."""
    best, *others = losses.mean().sort_values(kind="stable").index
    behind = {label: _verdict(interval(losses[label] - losses[best])[1]) for label in others}
    return pd.Series({best: "best", **behind})


def pairs(models: Mapping[str, Losses]) -> pd.DataFrame:
    """Each model's ratio to each other, and whether they tie."""
    found = [(a, b, *ratio(models[a], models[b])) for a in models for b in models if a != b]
    table = pd.DataFrame(found, columns=["variant", "against", "ratio", "low", "high"])
    return table.assign(tie=~((table["low"] > 1) | (table["high"] < 1)))


def shown(ranking: pd.DataFrame, measure: str, form: str = ".3f") -> pd.DataFrame:
    """The columns that every ranking's table starts with."""
    to_best = ranking[["to_best", "to_best_low", "to_best_high"]].to_numpy()
    columns = {
        "rank": ranking["rank"],
        "model": ranking.index,
        measure: [with_interval(own, form) for own in ranking[["mean", "low", "high"]].to_numpy()],
        "ratio to the best": ["", *map(with_interval, to_best[1:])],
        "verdict": ranking["verdict"],
        "seeds": ranking["seeds"],
    }
    return pd.DataFrame(columns, index=ranking.index)


def leader(verdicts: pd.Series) -> str:
    """As "GRU leads, in a tie with PPM and HMM", from the verdicts by model, the best first."""
    verdicts = verdicts.rename(readable)
    ranked, tied = verdicts.index[verdicts != "not ranked"], verdicts.index[verdicts == "tie"]
    if len(ranked) < 2:
        return f"only {ranked[0]} has every score" if len(ranked) else "no model has every score"
    others = listed(tied) if len(tied) <= 4 else f"{len(tied)} others"
    return f"{ranked[0]} leads" + (f", in a tie with {others}" if len(tied) else "")


def standing(
    verdicts: pd.Series, own: Iterable[str] | None = None, to_best: pd.Series | None = None
) -> str:
    """Where the user's models stand, as sentences to follow that on the `leader`.

    They are those in `own`, and by default those that are not ours. `to_best` has the ratios of
    their bits to the leader's.
    """
    more = {} if to_best is None else (to_best - 1).iloc[1:].map(" with {:.1%} more bits".format)
    ranked = verdicts[verdicts != "not ranked"]
    labels = {label for label in verdicts.index if not is_ours(label)} if own is None else set(own)
    if len(verdicts) < 2:
        return ""
    sentences = [
        f" Your {readable(label)} is number {place} of {len(ranked)}{more.get(label, '')}"
        f"{_STANDING[verdict]}."
        for place, (label, verdict) in enumerate(ranked.items(), 1)
        if label in labels
    ]
    sentences += [
        f" Your {readable(label)} lacks some scores, and is not ranked."
        for label in verdicts.index.difference(ranked.index)
        if label in labels
    ]
    return "".join(sentences[:MOST_PLACED])


def ngram_label(rows: pd.DataFrame) -> str | None:
    """The label of the n-gram model among these rows, if it is there."""
    labels = rows.loc[rows["model"] == "ngram", "variant"]
    return labels.value_counts(sort=False).idxmax() if len(labels) else None
