"""The suite's ranking within one track, for the report and for the tables of the docs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hcm.studies.prediction.ranking import Losses, by_model, ngram_label, rank, shown


@dataclass(frozen=True)
class TrackRanking:
    rows: pd.DataFrame  # of this track: one for each model, data set and seed
    models: dict[str, Losses]
    unit: Losses | None  # what bits are divided by
    measure: str
    ranking: pd.DataFrame

    @classmethod
    def of(cls, rows: pd.DataFrame, track: str) -> "TrackRanking":
        """Both tracks have one unit, the frozen n-gram model, if it ran on every data set."""
        own = rows[rows["track"] == track]
        models, unit, measure = by_model(own, "bits"), None, "bits per symbol"
        for name in dict.fromkeys(["frozen", track]):
            there = rows[rows["track"] == name]
            if label := ngram_label(there):
                ngram = (models if name == track else by_model(there, "bits"))[label]
                if own["dataset"].isin(ngram.logs.index).all():
                    unit, measure = ngram, f"bits ÷ {name} n-gram"
                    break
        return cls(own, models, unit, measure, rank(models, unit))

    @property
    def bits(self) -> pd.DataFrame:
        """A row per model, the best first, and a column per data set."""
        logs = pd.DataFrame({label: self.models[label].logs for label in self.ranking.index})
        return np.exp(logs.T[self.rows["dataset"].unique()])

    @property
    def ratios(self) -> pd.DataFrame:
        bits = self.bits
        return bits if self.unit is None else bits / np.exp(self.unit.logs[bits.columns])

    @property
    def seconds(self) -> pd.Series:
        """The mean CPU time to fit and score one data set."""
        total = self.rows["fit_cpu_seconds"] + self.rows["score_cpu_seconds"]
        return total.groupby(self.rows["variant"]).mean().clip(1e-3)

    @property
    def parameters(self) -> pd.Series:
        return self.rows.groupby("variant")["parameters"].median().round()

    def table(self) -> pd.DataFrame:
        table, bits = shown(self.ranking, self.measure), self.bits
        table["wins"] = (bits == bits.min()).sum(axis="columns")
        table["CPU s"] = self.seconds.map(lambda value: float(f"{value:.2g}"))
        table["parameters"] = self.parameters
        return table
