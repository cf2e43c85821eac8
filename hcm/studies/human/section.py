"""Figure 3: reaction times and chunk sizes, of people and of the models that watched them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.curves import draw_curves, plain_ticks, plus_minus, shared_legend
from hcm.report.groups import rows
from hcm.report.style import colour, panels, printable
from hcm.results.cell import Cell
from hcm.stats.intervals import interval

TITLE = "People's reaction times and chunks"
# Section 4 of the paper: β, BIC and τ.
_PAPER = {"hcm": "16.74, 313,586.5, 0.165", "rnn": "9.24, 314,236.4, 0.085"}
_SIZES = {"size": "Read off the surprisal", "own_size": "The model's own parse"}
_LINEAR_UP_TO = 10  # where stimuli are deterministic, one chunk can fill a block


def build(cells: list[Cell]) -> Iterator[Block]:
    first = cells[0].result
    fits, people = (_named(rows(cells, key)) for key in ("rows", "participants"))
    ledger = pd.DataFrame(first["ledger"].items(), columns=["rows", "count"])
    yield Text(
        f"{people['participant'].nunique()} participants. A new model watches the stimuli of each, "
        "and its surprisal at a trial depends on the earlier trials alone. "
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
    if first["growth"]:
        yield from _growth(rows(cells, "growth"), first["chunks_given"])


def _named(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(
        predictor=frame["variant"] + np.where(frame["settings"] == "tuned", ", tuned", "")
    )


def _beta(fit: Any, prefix: str = "") -> str:
    beta, low, high = (fit[f"{prefix}beta{end}"] for end in ("", "_low", "_high"))
    return f"{beta:.2f} [{low:.2f}, {high:.2f}]"


def _reaction_times(cells: list[Cell], fits: pd.DataFrame, people: pd.DataFrame) -> Iterator[Block]:
    yield Heading("Surprisal and reaction time")
    rho = people.pivot(index="participant", columns="predictor", values="rho")
    best = rho.mean().idxmax()
    behind = rho.drop(columns=best).rsub(rho[best], axis=0)
    if len(behind.columns):
        tied = [name for name in behind if not interval(behind[name])[1] > 0]
        yield Text(
            f"The highest mean ρ is that of {best} ({rho[best].mean():.3f}). In a paired test, "
            + (f"it cannot be told from: {'; '.join(tied)}. " if tied else "it beats all others. ")
            + f"The lowest BIC is that of {fits['predictor'][fits['bic_ml'].idxmin()]}, and with "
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
    caption = (
        "ρ is the mean of the participants' Spearman correlations. β is the change in RT per "
        "standard deviation z of surprisal, in rt ~ z + (z | participant). The covariates are the "
        "trial's number and whether the stimulus repeats the last. Intervals are 95%. Compare BICs "
        "by ML only: lower is better."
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


def _stored(fits: list[dict[str, Any]]) -> Table:
    table = pd.DataFrame(
        {
            "the authors' model": fit["source"],
            "β (ms)": _beta(fit),
            "BIC (REML)": f"{fit['bic']:,.1f}",
            "ρ": f"{fit['rho']:.3f}",
            "in the paper": _PAPER.get(fit["source"]),
        }
        for fit in fits
    )
    caption = "A test of the statistics: the same regression on the authors' stored probabilities."
    return Table("stored", table, caption, csv="human_stored.csv")


def _slopes(frame: pd.DataFrame, size: str) -> pd.Series:
    """Each participant's least-squares gain in size per 100 trials."""
    runs = frame.dropna(subset=size).groupby("participant")
    fitted = {n: np.polyfit(run["trial"], run[size], 1)[0] for n, run in runs if len(run) > 1}
    return 100 * pd.Series(fitted, dtype=float)


def _growth(frame: pd.DataFrame, given: bool) -> Iterator[Block]:
    yield Heading("Chunk size")
    theirs = frame[frame["variant"] == frame["variant"].iloc[0]]
    theirs = theirs.assign(variant="people", size=theirs["people_size"], own_size=np.nan)
    source = "are those that the study's authors inferred" if given else "are read off their RTs"
    yield Text(
        f"The chunks of {theirs['participant'].nunique()} participants {source}: a trial continues "
        "a chunk if its RT lies in the lowest of three Gaussian components. The same rule reads "
        "chunks off each model's surprisal on the same stimuli. Bands are 95% intervals."
    )
    runs = dict(list(pd.concat([theirs, frame]).groupby("variant", sort=False)))
    slopes = {name: _slopes(run, "size") for name, run in runs.items()}
    figure, row = panels(3, size=(3.4, 3.2))
    at, mean, low, high = np.array(
        [(t, *interval(v)) for t, v in theirs.groupby("trial")["size"]]
    ).T
    for axes, (size, title) in zip(row, _SIZES.items(), strict=False):
        axes.plot(at, mean, "o-", color="black", label="people", zorder=3)
        axes.fill_between(at, low, high, color="black", alpha=0.12, linewidth=0)
        draw_curves(axes, frame, "trial", size)
        axes.set(title=title, xlabel="Training trials", ylabel="Mean chunk size (trials)")
        if axes.get_ylim()[1] > _LINEAR_UP_TO:
            axes.set_yscale("log")
            axes.set_ylim(0.9, None)
            plain_ticks(axes.yaxis)
    for place, (name, own) in enumerate(slopes.items()):
        rate, least, most = interval(own)
        row[2].barh(place, rate, color=colour(name) if place else "#555")
        row[2].hlines(place, least, most, color="black", linewidth=1)
    row[2].set_yticks(range(len(slopes)), [printable(name, 24) for name in slopes])
    row[2].set(title="Rate of growth", xlabel="Size gained per 100 trials")
    row[2].invert_yaxis()
    shared_legend(figure)
    yield Figure("human_growth", figure, "Models that learn the same chunks share a parse's line.")
    table = pd.DataFrame(
        {
            "": name,
            "first block": plus_minus(run["size"][run["trial"] == at[0]], 2),
            "last block": plus_minus(run["size"][run["trial"] == at[-1]], 2),
            "growth per 100": plus_minus(slopes[name]),
            "minus people's": plus_minus(slopes[name] - slopes["people"]) if place else "",
            "growth per 100, own parse": plus_minus(_slopes(run, "own_size")),
        }
        for place, (name, run) in enumerate(runs.items())
    ).rename(columns={"": "learner"})
    yield Table("growth", table, "Growth is each participant's least-squares slope.")
    yield Table("sizes", frame, "Each participant's sizes:", "human_growth.csv", shown=0)
