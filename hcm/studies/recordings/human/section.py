"""Figure 3: reaction times and chunk sizes, of people and of the models that watched them."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.curves import plus_minus
from hcm.report.groups import rows
from hcm.report.style import colour, panels, printable
from hcm.results.cell import Cell
from hcm.stats.intervals import interval
from hcm.studies.recordings.human.growth import growth_blocks
from hcm.studies.recordings.human.people import people_blocks, predictor
from hcm.studies.recordings.human.result import Result, StoredFit
from hcm.studies.recordings.human.statistics import ranking

TITLE = "People's reaction times and chunks"
# Section 4 of the paper, which writes τ for ρ.
_PAPER = {"hcm": "16.74; 313,586.5; 0.165", "rnn": "9.24; 314,236.4; 0.085"}
_MIXED = (
    "ρ is the mean of the participants' Spearman correlations. β is the change in RT per standard "
    "deviation z of surprisal, in rt ~ z + (z | participant)."
)
_PLAIN = (
    "ρ is Spearman's correlation. β is the change in RT per standard deviation z of surprisal, in "
    "the plain regression rt ~ z. Its interval allows for the likeness of neighbouring trials "
    "(Newey and West), and speaks of this person alone."
)


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    first = cells[0].result
    fits, people = (_named(rows(cells, key)) for key in ("rows", "participants"))
    ledger = pd.DataFrame(first["ledger"].items(), columns=["rows", "count"])
    count = people["participant"].nunique()
    who = f"{count} participants. A new model watches the stimuli of each"
    if count == 1:
        who = "One participant, so no settings are tuned. A new model watches the stimuli"
    yield Text(
        f"{who}, and its surprisal at a trial depends on the earlier trials alone. "
        + " ".join(first["notes"])
    )
    caption = (
        "Every row of the data. Models also see the trials that are not scored, except repeated "
        "rows and those without a stimulus."
    )
    yield Table("trials", ledger, caption, csv="human_trials.csv")
    yield from _reaction_times(cells, fits, people)
    if first["stored"]:
        yield _stored(first["stored"])
    if "people" in first:
        yield from people_blocks(cells)
    if first["growth"]:
        yield from growth_blocks(rows(cells, "growth"), first["chunks_given"])


def _named(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(predictor=list(map(predictor, frame["variant"], frame["settings"])))


def _beta(fit: Any, prefix: str = "") -> str:
    beta, low, high = (fit[f"{prefix}beta{end}"] for end in ("", "_low", "_high"))
    return f"{beta:.2f} [{low:.2f}, {high:.2f}]"


def _reaction_times(
    cells: list[Cell[Result]], fits: pd.DataFrame, people: pd.DataFrame
) -> Iterator[Block]:
    yield Heading("Surprisal and reaction time")
    rho = people.pivot(index="participant", columns="predictor", values="rho")
    best, behind, tied = ranking(rho)
    alone = len(rho) == 1
    if len(behind.columns):
        test = f"it cannot be told from: {'; '.join(tied)}" if tied else "it beats all others"
        paired = "" if alone else f"In a paired test, {test}. "
        yield Text(
            f"The highest mean ρ is that of {best} ({rho[best].mean():.3f}). {paired}"
            f"The lowest BIC is that of {fits['predictor'][fits['bic_ml'].idxmin()]}, and with "
            f"covariates that of {fits['predictor'][fits['adjusted_bic'].idxmin()]}."
        )
    table = pd.DataFrame(
        {
            "model": fit["predictor"],
            "ρ": plus_minus(rho[fit["predictor"]]),
            "behind the best": plus_minus(behind.get(fit["predictor"], [])),
            "β (ms)": _beta(fit),
            "BIC (REML)": f"{fit['bic']:,.1f}",
            "BIC (ML)": f"{fit['bic_ml']:,.1f}",
            "β with covariates": _beta(fit, "adjusted_"),
            "BIC with covariates (ML)": f"{fit['adjusted_bic']:,.1f}",
        }
        for _, fit in fits.iterrows()
    )
    if alone:
        table = table.drop(columns="BIC (REML)")
    caption = (
        f"{_PLAIN if alone else _MIXED} The covariates are the trial's number and whether the "
        "stimulus repeats the last. Intervals are 95%. Compare BICs by ML only: lower is better."
    )
    yield Table("regression", table, caption)
    yield Figure("human_regression", _forest(fits, rho), "Lines are 95% intervals.")
    chosen = [
        {"model": cell.label, "settings": settings, "participants": count}
        for cell in cells
        for settings, count in cell.result["chosen"].items()
    ]
    if chosen:
        caption = (
            f"Tuned: participants are split into {cells[0].settings['study.folds']} folds, and "
            "each is scored under the settings with the best ρ in the others."
        )
        yield Table("chosen", pd.DataFrame(chosen), caption)
    each = people.drop(columns="predictor")
    yield Table("participants", each, "Each participant's ρ:", "human_participants.csv", shown=0)


def _forest(fits: pd.DataFrame, rho: pd.DataFrame) -> Any:
    figure, row = panels(3, size=(3.4, 0.26 * len(fits) + 0.6), sharey=True)
    for place, (_, fit) in enumerate(fits.iterrows()):
        betas = [[fit[f"{p}beta{end}"] for end in ("", "_low", "_high")] for p in ("", "adjusted_")]
        spans = [interval(rho[fit["predictor"]]), *betas]
        for axes, (mean, low, high) in zip(row, spans, strict=True):
            axes.hlines(place, low, high, color=colour(fit["variant"]))
            axes.plot(mean, place, "o", color=colour(fit["variant"]), markersize=5)
    labels = ("Mean Spearman ρ", "β (ms per SD of surprisal)", "β with covariates (ms per SD)")
    for axes, label in zip(row, labels, strict=True):
        axes.axvline(0, color="#999", linewidth=0.8, zorder=0)
        axes.set_xlabel(label)
    row[0].set_yticks(range(len(fits)), [printable(name, 40) for name in fits["predictor"]])
    row[0].set_ylim(len(fits) - 0.5, -0.5)
    return figure


def _stored(fits: list[StoredFit]) -> Table:
    table = pd.DataFrame(
        {
            "the authors' model": fit["source"],
            "β (ms)": _beta(fit),
            "BIC (REML)": f"{fit['bic']:,.1f}",
            "ρ": f"{fit['rho']:.3f}",
            "in the paper: β; BIC; ρ": _PAPER.get(fit["source"]),
        }
        for fit in fits
    )
    caption = "A test of the statistics: the same regression on the authors' stored probabilities."
    return Table("stored", table, caption, csv="human_stored.csv")
