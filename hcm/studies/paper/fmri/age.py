"""Figure 6e: chunk size against age, with and without head motion as a covariate."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.style import colour, panels
from hcm.stats.association import FEWEST, adjusted, line_with_band, pearson
from hcm.studies.paper.fmri.nulls import KINDS

_MEASURES = {"mean_size": "size of a chunk", "mean_parsed_size": "size in the parse"}
_QUESTIONS = {
    "age": ("age", None),
    "age given motion": ("age", "motion"),
    "motion": ("motion", None),
}


def _adjusted(people: pd.DataFrame, y: str, x: str, given: str | None) -> np.ndarray:
    """The columns x and y of the people who have both, less what `given` explains linearly."""
    values = people[[x, y, *filter(None, [given])]].dropna().to_numpy(float)
    if given is None:
        return values
    return np.column_stack([adjusted(values[:, i], values[:, 2]) for i in (0, 1)])


def correlation(people: pd.DataFrame, y: str, x: str, given: str | None) -> tuple[float, float]:
    """Pearson's r, partial if a covariate is `given`, and its two-sided p."""
    return pearson(*_adjusted(people, y, x, given).T, covariates=int(given is not None))


def _table(frame: pd.DataFrame) -> pd.DataFrame:
    table = []
    for test, own in frame.groupby("test", sort=False):
        sets = dict(list(own.groupby(["kind", "surrogate"])))
        for measure, words in _MEASURES.items():
            for question, (x, given) in _QUESTIONS.items():
                found = {
                    key: correlation(people, measure, x, given) for key, people in sets.items()
                }
                r, p = found["real", 0]
                shifted, phases = (
                    pd.Series([r for key, (r, _) in found.items() if key[0] == kind], dtype=float)
                    for kind in KINDS
                )
                row = {"test": test, "mean": words, "against": question, "r": r, "p": p}
                row |= {"surrogates": shifted.mean(), "lowest": shifted.min()}
                table.append(row | {"highest": shifted.max(), "phases": phases.mean()})
    return pd.DataFrame(table).dropna(subset="r")


def _scatter(axes: Axes, values: np.ndarray, shade: str) -> None:
    """Points, and the least-squares line in its 95% band."""
    x, y = values.T
    axes.scatter(x, y, s=9, color=shade, alpha=0.6, linewidths=0)
    at = np.linspace(x.min(), x.max())
    middle, low, high = line_with_band(x, y, at)
    axes.plot(at, middle, color="black", linewidth=1)
    axes.fill_between(at, low, high, color="black", alpha=0.12, linewidth=0)


def _in_words(row: Any) -> str:
    shifted = "" if np.isnan(row.surrogates) else f", shifted r = {row.surrogates:.2f}"
    return f"{row.against} at r = {row.r:.2f} (p = {row.p:.2g}{shifted})"


def age_blocks(frame: pd.DataFrame, label: str) -> Iterator[Block]:
    yield Heading("Chunk size and age")
    table = _table(frame)
    if not (main := table[table["mean"] == _MEASURES["mean_size"]]).size:
        yield Text(f"This needs the ages of at least {FEWEST} people, and chunk sizes that differ.")
        return
    yield Text("The paper reports r = 0.23 with age, on the MSDL atlas and without a covariate.")
    for test, own in main.groupby("test", sort=False):
        found = "; with ".join(map(_in_words, own.itertuples()))
        yield Text(f"With the {test} test, mean chunk size correlates with {found}.")
    yield Text(
        "A correlation that shifted surrogates share comes from the regions' own time courses, and "
        "not from links between regions."
    )
    figure, grid = panels(len(main), columns=main["against"].nunique(), size=(3.4, 2.7))
    names = {"age": "Age (years)", "motion": "Mean framewise displacement (mm)"}
    for axes, row in zip(grid, main.itertuples(), strict=True):
        x, given = _QUESTIONS[row.against]
        people = frame[(frame.test == row.test) & (frame.surrogate == 0)]
        _scatter(axes, _adjusted(people, "mean_size", x, given), colour(label))
        axes.set(
            title=f"The {row.test} test: r = {row.r:.2f}",
            xlabel=f"{names[x]}, less motion's part" if given else names[x],
            ylabel="Mean chunk size (points)",
        )
    yield Figure(f"fmri_age_{label}", figure, "A point per participant. Bands are 95% intervals.")
    caption = (
        "The size of a chunk is the mean over all of a person's chunks, atoms included. The size "
        "in the parse weights each by its count. The p values are not corrected. Then come the "
        "mean and range of r in shifted surrogates, and its mean with shared random phases."
    )
    rounded = table.round(dict.fromkeys(table.columns.drop("p"), 3))
    yield Table("age", rounded.assign(model=label), caption, csv="fmri_age.csv")
