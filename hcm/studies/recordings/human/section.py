"""Figure 3: reaction times and chunk sizes, of people and of the models that watched them."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from hcm.analysis.group_figures import draw_times
from hcm.analysis.time_regression import explains
from hcm.data.files.trials import SCORED
from hcm.report.blocks import Answer, Block, Figure, Heading, Table, Text
from hcm.report.diagram import WIDE_COLUMN
from hcm.report.groups import rows
from hcm.report.models import readable
from hcm.report.style import GREY, colour, panels, printable
from hcm.report.wording import counted, listed, plus_minus, with_interval
from hcm.results.cell import Cell
from hcm.stats.intervals import interval
from hcm.stats.permutation import PERMUTATIONS
from hcm.studies.recordings.human.growth import growth_blocks, growth_verdict
from hcm.studies.recordings.human.people import (
    group_blocks,
    groups_verdict,
    people_blocks,
    predictor,
    trial_table,
)
from hcm.studies.recordings.human.result import Result, StoredFit
from hcm.studies.recordings.own_file.methods import OUTDATED, model_methods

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
    fits["explains"] = [explains(fit) for cell in cells for fit in cell.result["rows"]]
    rho = people.pivot(index="participant", columns="predictor", values="rho")
    leading = _best(fits, rho) or fits["predictor"].iloc[0]
    lead = next(c for c in cells if c.label in set(fits["variant"][fits["predictor"] == leading]))
    is_current, growth = cells[0].protocol >= 3, rows(cells, "growth")
    answer = [_verdict(fits, rho)]
    if "groups" in first:
        answer.append(groups_verdict(lead.result["groups"]))
    if len(growth) and is_current:
        answer.append(growth_verdict(growth))
    yield Answer(" ".join(filter(None, answer)))
    if not is_current:
        yield Text(OUTDATED)
    if "people" in first:
        last = fits.drop_duplicates("variant", keep="last")["predictor"]
        caption = (
            "Mean RT in bins of surprisal, with 95% intervals. Participants' differences in mean "
            "RT are taken out. A tuned model is shown in place of the one that it was tuned from."
        )
        drawing = draw_times(trial_table(cells), {f"surprisal {name}": name for name in last})
        yield Figure("human_times", drawing, caption)
    yield from _regressions(cells, fits, people, rho)
    if first["stored"]:
        yield _stored(first["stored"])
    if "groups" in first:
        yield from group_blocks(lead)
    if len(growth):
        yield from growth_blocks(growth, first["chunks_given"])
    if "people" in first:
        yield from people_blocks(cells)
    yield Heading("What was read")
    if first["notes"]:
        yield Text(" ".join(first["notes"]))
    caption = (
        "Every row of the data. Models also see the trials that are not scored, except repeated "
        "rows and those without a stimulus."
    )
    ledger = pd.DataFrame(first["ledger"].items(), columns=["rows", "count"])
    yield Table("trials", ledger, caption, csv="human_trials.csv")
    if is_current:
        yield Heading("Methods")
        yield Text(" ".join(_methods(cells, len(rho))))


def _named(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(predictor=list(map(predictor, frame["variant"], frame["settings"])))


def _beta(fit: Any, prefix: str = "") -> tuple[float, float, float]:
    return fit[f"{prefix}beta"], fit[f"{prefix}beta_low"], fit[f"{prefix}beta_high"]


def _best(fits: pd.DataFrame, rho: pd.DataFrame) -> str | None:
    """The predictor with the highest mean ρ, of those that explain RTs at all."""
    passing = fits["predictor"][fits["explains"]]
    return rho[passing].mean().idxmax() if len(passing) else None


def _verdict(fits: pd.DataFrame, rho: pd.DataFrame) -> str:
    who = counted(len(rho), "participant")
    if (best := _best(fits, rho)) is None:
        text = (
            f"No model's surprisal explains the reaction times of {who}: with practice and "
            "repetition allowed for, none shows that surprising trials are slower."
        )
        if len(reverse := fits["predictor"][fits["adjusted_beta_high"] < 0]):
            text += f" By {_named_list(reverse)}, it is the predictable trials that are slower."
        return text
    fit = fits.set_index("predictor").loc[best]
    text = (
        f"In {who}, surprising trials are slower, by "
        f"{with_interval(_beta(fit, 'adjusted_'), '.1f')} ms per standard deviation of the "
        f"surprisal of {_named_list([best])}."
    )
    if len(fits) == 1:
        return text
    passing = fits[fits["explains"]].set_index("predictor")
    if len(passing) == 1:
        return f"{text} No other model's surprisal explains the reaction times."
    correlation = f"{'mean ' * (len(rho) > 1)}ρ = {rho[best].mean():.3f}"
    text += f" Of the models, it correlates best with the reaction times ({correlation})"
    if len(rho) > 1:
        others = passing.index.drop(best)
        tied = [name for name in others if not interval(rho[best] - rho[name])[1] > 0]
        text += (
            f", but cannot be told from {_named_list(tied)}" if tied else ", and beats all others"
        )
    return f"{text}. The lowest BIC is that of {_named_list([passing['adjusted_bic'].idxmin()])}."


def _named_list(names: Iterable[str]) -> str:
    """A list of predictors, whose own names may hold a comma."""
    return listed(readable(name).replace(", tuned", " (tuned)") for name in names)


def _regressions(
    cells: list[Cell[Result]], fits: pd.DataFrame, people: pd.DataFrame, rho: pd.DataFrame
) -> Iterator[Block]:
    yield Heading("Surprisal and reaction time")
    best, alone = _best(fits, rho), len(rho) == 1
    table = pd.DataFrame(
        {
            "model": fit["predictor"],
            "ρ": plus_minus(rho[fit["predictor"]]),
            "behind the best": (
                plus_minus(rho[best] - rho[fit["predictor"]])
                if best not in (None, fit["predictor"])
                else ""
            ),
            "β (ms)": with_interval(_beta(fit), ".1f"),
            "BIC (REML)": f"{fit['bic']:,.1f}",
            "BIC (ML)": f"{fit['bic_ml']:,.1f}",
            "β with covariates": with_interval(_beta(fit, "adjusted_"), ".1f"),
            "BIC with covariates (ML)": f"{fit['adjusted_bic']:,.1f}",
            "explains RTs": "yes" if fit["explains"] else "no",
        }
        for _, fit in fits.iterrows()
    )
    table = table.drop(columns=["BIC (REML)"] * alone + ["behind the best"] * (best is None))
    caption = (
        f"{_PLAIN if alone else _MIXED} The covariates stand for practice and repetition. "
        "Intervals are 95%. Compare BICs by ML only: lower is better."
    )
    if "covariates_bic" in fits:
        caption += f" The covariates alone have a BIC of {fits['covariates_bic'].iloc[0]:,.1f}."
    yield Table("regression", table, caption, latex=True)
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
    figure, row = panels(2, size=(WIDE_COLUMN / 2, 0.22 * len(fits) + 0.3), sharey=True)
    for place, (_, fit) in enumerate(fits.iterrows()):
        spans = [interval(rho[fit["predictor"]]), _beta(fit, "adjusted_")]
        for axes, (mean, low, high) in zip(row, spans, strict=True):
            axes.hlines(place, low, high, color=colour(fit["variant"]))
            axes.plot(mean, place, "o", color=colour(fit["variant"]), markersize=5)
    for axes, label in zip(row, ("Spearman ρ", "β with covariates\n(ms per SD)"), strict=True):
        axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
        axes.set_xlabel(label)
    names = [printable(readable(name), 32) for name in fits["predictor"]]
    row[0].set_yticks(range(len(names)), names)
    row[0].set_ylim(len(fits) - 0.5, -0.5)
    return figure


def _stored(fits: list[StoredFit]) -> Table:
    table = pd.DataFrame(
        {
            "the authors' model": fit["source"],
            "β (ms)": with_interval(_beta(fit), ".2f"),
            "BIC (REML)": f"{fit['bic']:,.1f}",
            "ρ": f"{fit['rho']:.3f}",
            "in the paper: β; BIC; ρ": _PAPER.get(fit["source"]),
        }
        for fit in fits
    )
    caption = "A test of the statistics: the same regression on the authors' stored probabilities."
    return Table("stored", table, caption, csv="human_stored.csv")


def _methods(cells: list[Cell[Result]], participants: int) -> Iterator[str]:
    result, settings = cells[0].result, cells[0].settings
    limit, ledger = settings.get("data.max_rt"), result["ledger"]
    yield (
        f"A new copy of {model_methods(cells)} watched the stimuli of each participant, so that "
        f"its surprisal at a trial depended on earlier trials alone. Of {sum(ledger.values()):,} "
        f"rows from {counted(participants, 'participant')}, {ledger.get(SCORED, 0):,} were scored"
        + ("." if limit is None else f", none with an RT over {limit:,} ms.")
    )
    regression = "by least squares, with Newey and West's intervals"
    if participants > 1:
        regression = (
            "in a mixed model with a random intercept and slope for each participant, and t "
            f"intervals on {counted(participants - 1, 'degree')} of freedom"
        )
    yield (
        "RT was regressed on standardised surprisal, with the trial's number, its logarithm and "
        f"stimulus repetition as covariates, {regression}. A model was said to explain RTs if its "
        "slope's 95% interval lay above 0 and its BIC below that of the covariates alone. Such "
        "models were ranked by Spearman's ρ."
    )
    if any(cell.result["chosen"] for cell in cells):
        yield f"Settings were cross-validated over {settings['study.folds']} folds of participants."
    if result["chunks_given"]:
        yield (
            "People's chunks were those that came with the data. To take practice out of their "
            "size, the gain in the probit of the share of quick trials among unpredictable stimuli "
            "was subtracted from that among all."
        )
    else:
        yield (
            "Practice was taken out of each participant's RTs by a quantile regression (0.8) on "
            "the trial's number and its logarithm, fitted to the unpredictable stimuli. A trial "
            "continued a chunk if what was left lay in the lowest of three Gaussian components."
        )
    yield f"Growth is the slope of mean chunk size over blocks of {settings['study.block']} trials."
    if "groups" in result:
        where = "within" if result["groups"]["paired"] else "between"
        yield (
            f"Groups were compared in mean RT, slope and chunk size by {PERMUTATIONS:,} "
            f"permutations {where} participants."
        )
