"""Figure 4: learning in a second environment, with and without a first."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.curves import draw_curves, shared_legend
from hcm.report.groups import rows
from hcm.report.hierarchy import ChunkRecord, draw_hierarchies
from hcm.report.models import readable
from hcm.report.style import GREY, colour, line_style, panels, printable
from hcm.report.wording import plus_minus, with_interval
from hcm.results.cell import Cell
from hcm.stats.association import spearman
from hcm.stats.intervals import interval
from hcm.studies.paper.transfer.run import Result

POOLS_SEEDS = True
TITLE = "Transfer between environments"
_LEARNERS = {"trained": "-", "naive": "--", "given": ":"}
_OVERLAPS = {"overlap": "the first hierarchy", "learned_overlap": "the model's learned chunks"}


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame, pairs, settings = rows(cells), rows(cells, "pairs"), cells[0].settings
    yield Text(
        f"A trained learner is fitted on {settings['study.first_length']:,} symbols of a first "
        "environment, and goes on in a second. A naive one starts there, on the same symbols. A "
        "given one starts with the first environment's true chunks, but has seen no data. The "
        "score is the excess bits per symbol on held-out data of the second environment. The gain "
        "is the naive learner's score minus the trained one's: above zero, the past helps."
    )
    if not frame.empty:
        yield from _gains(frame)
        yield from _curves(frame)
        yield from _hierarchies(
            [c for c in cells if "drawings" in c.result and c.seed == cells[0].seed]
        )
    if not (authors := rows(cells, "authors")).empty:
        yield from _authors(authors)
    if not pairs.empty:
        yield from _overlap(pairs, settings["study.pair_length"])


def _effect(gains: pd.Series) -> str:
    _, low, high = interval(gains)
    return "helps" if low > 0 else "hinders" if high < 0 else "no clear effect"


def _gains(frame: pd.DataFrame) -> Iterator[Block]:
    first, last, lines = frame["length"].min(), frame["length"].max(), []
    for (label, environment), own in frame.groupby(["variant", "environment"], sort=False):
        early = own["gain"][own["length"] == first]
        means = own.groupby(["seed", "graph"])[["naive", "given", "gain"]].mean()
        lines.append(
            {
                "model": label,
                "environment": environment,
                "seeds": len(means),
                f"gain after {first}": plus_minus(early),
                "at first, the past": _effect(early),
                f"gain after {last}": plus_minus(own["gain"][own["length"] == last]),
                "mean gain": plus_minus(means["gain"]),
                "on average, the past": _effect(means["gain"]),
                "mean gain from given chunks": plus_minus(means["naive"] - means["given"]),
            }
        )
    yield Table("gains", pd.DataFrame(lines), "Bits per symbol, with paired 95% intervals.")


def _authors(frame: pd.DataFrame) -> Iterator[Block]:
    yield Heading("The authors' protocol")
    yield Text(
        "The authors set the trained learner's chunks by hand to the first environment's true "
        "ones, draw the second's weights from a flat Dirichlet distribution, and score by the "
        "paper's KL. The gain is the naive learner's KL minus that learner's."
    )
    first, lines = frame["length"].min(), []
    for (label, environment), own in frame.groupby(["variant", "environment"], sort=False):
        early, means = (
            own["gain"][own["length"] == first],
            own.groupby(["seed", "graph"])["gain"].mean(),
        )
        lines.append(
            {
                "model": label,
                "environment": environment,
                f"gain after {first}": plus_minus(early),
                "at first, the past": _effect(early),
                "mean gain": plus_minus(means),
                "on average, the past": _effect(means),
            }
        )
    yield Table("authors_gains", pd.DataFrame(lines), "KL in bits, with paired 95% intervals.")
    yield Table("authors", frame, "Each seed:", "transfer_authors.csv", shown=0)


def _curves(frame: pd.DataFrame) -> Iterator[Block]:
    labels = list(frame["variant"].unique())
    for environment, own in frame.groupby("environment", sort=False):
        figure, row = panels(len(labels) + 1, size=(3.4, 3.0))
        for axes, label in zip(row, labels, strict=False):
            for learner, dashes in _LEARNERS.items():
                runs = own[own["variant"] == label].dropna(subset=learner).groupby("length")
                if len(runs):
                    at, mean, low, high = np.array([(n, *interval(v)) for n, v in runs[learner]]).T
                    axes.plot(at, mean, dashes, color=colour(label), label=learner, marker=".")
                    axes.fill_between(at, low, high, color=colour(label), alpha=0.15, linewidth=0)
            title = printable(readable(label), 40)
            axes.set(title=title, ylabel="Excess bits per symbol", ylim=(0, None))
            axes.legend()
        draw_curves(row[-1], own, "length", "gain")
        row[-1].axhline(0, color=GREY, linewidth=0.8, zorder=0)
        row[-1].set(title="Paired difference", ylabel="Gain (bits per symbol)")
        row[-1].legend(fontsize=8, handlelength=4)
        for axes in row:
            axes.set_xlabel("Symbols since the switch")
        figure.suptitle(printable(f"Second environment: {environment}"))
        yield Figure(f"transfer_{environment}", figure, "Bands are 95% intervals over seeds.")


def _hierarchies(cells: list[Cell[Result]]) -> Iterator[Block]:
    if not cells:
        return
    yield Heading("Hierarchies")
    first, drawings = cells[0].result["first"], cells[0].result["drawings"]
    truths = {f"Second: {name}": each["truth"] for name, each in drawings.items()}
    shared = _longer(first) & set().union(*map(_longer, truths.values()))
    figure = draw_hierarchies({"First environment": first, **truths}, shaded=shared)
    caption = "The true chunks. Shaded: those that the first environment shares with a second."
    yield Figure("transfer_environments", figure, caption)
    for cell in cells:
        for name, each in cell.result["drawings"].items():
            if "reused" in each:
                titled = {"Before the switch": each["before"], f"After: {name}": each["after"]}
                reused = set(map(tuple, each["reused"]))
                yield Figure(
                    f"transfer_{name}_chunks_{cell.label}",
                    draw_hierarchies(titled, shaded=reused, most=18),
                    f"{readable(cell.label)}, first seed. Shaded: learned before the switch, and "
                    f"used to parse the second environment ({len(reused)} of "
                    f"{len(_longer(each['before']))} chunks).",
                )


def _longer(records: list[ChunkRecord]) -> set[tuple[Any, ...]]:
    return {tuple(record["symbols"]) for record in records if record["parts"]}


def _overlap(pairs: pd.DataFrame, length: int) -> Iterator[Block]:
    yield Heading("Does overlap predict transfer?")
    yield Text(
        "Random pairs of hierarchies share from none to all of their joins, and each has its own "
        "probabilities. Overlap is the share of the second one's symbols that lie in chunks, of "
        f"two symbols or more, that were known before. The gain is the mean over {length} symbols."
    )
    known = {name: source for name, source in _OVERLAPS.items() if pairs[name].notna().any()}
    figure, row = panels(len(known), size=(4.2, 3.2), sharey=True)
    lines = []
    for axes, (name, source) in zip(row, known.items(), strict=True):
        for label, own in pairs.dropna(subset=name).groupby("variant", sort=False):
            style = line_style(str(label), pairs["variant"].unique())
            fill = None if style["linestyle"] == "-" else "none"
            axes.plot(own[name], own["gain"], **style | {"linestyle": ""}, markerfacecolor=fill)
            lines.append(
                {
                    "model": label,
                    "overlap with": source,
                    "pairs": len(own),
                    "mean gain": plus_minus(own["gain"]),
                    "Spearman ρ with the gain": with_interval(
                        spearman(own[name], own["gain"]), ".2f"
                    ),
                }
            )
        axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)
        axes.set(xlabel=f"Overlap with {source}", xlim=(-0.03, 1.03))
    row[0].set_ylabel("Gain (bits per symbol)")
    shared_legend(figure)
    yield Figure("transfer_overlap", figure, "A point is a pair.")
    yield Table("overlap", pd.DataFrame(lines), "With 95% intervals.")
    yield Table("pairs", pairs, "Each pair:", "transfer_pairs.csv", shown=0)
