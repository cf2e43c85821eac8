"""Curves, paired differences and recovery on generated data."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure as Drawing

from hcm.report.blocks import Block, Figure, Heading, Table
from hcm.report.curves import draw_curves, plain_ticks, shared_legend
from hcm.report.groups import rows
from hcm.report.hierarchy import chunk_table, draw_hierarchies
from hcm.report.models import readable
from hcm.report.style import panels
from hcm.report.wording import plus_minus
from hcm.results.cell import Cell
from hcm.studies.prediction.benchmark.claims import claim_blocks
from hcm.studies.prediction.benchmark.leaderboard import (
    REPLICATE,
    final_verdicts,
    leaderboard,
    paired_differences,
    table_by_length,
)
from hcm.studies.prediction.benchmark.run import Result
from hcm.studies.prediction.ranking import leader, standing

LENGTH = "Training length (symbols)"
_CURVES = {
    "excess_bits": (
        "Excess surprisal (bits/symbol)",
        "Held-out surprisal above the true model's. The scale is linear below 0.001.",
    ),
    "kl_paper": (
        "KL, the paper's (bits)",
        "The paper's measure, from a sample as long as the training data. The dashed line is what "
        "the true model scores.",
    ),
    "kl": (
        "KL, long sample (bits)",
        "The same from a long sample, against the truth's own parse. The dashed line is what the "
        "true model scores.",
    ),
}


def curves_by_depth(frame: pd.DataFrame, metric: str, name: str) -> Drawing:
    """A panel per depth. The oracle's line comes from every cell, so it needs no run of its own."""
    floor = frame.drop_duplicates(["length", *REPLICATE]).assign(variant="oracle")
    floor[metric] = floor.get(f"oracle_{metric}", 0.0)
    frame = pd.concat([frame[frame.model != "oracle"], floor], ignore_index=True)
    depths = sorted(frame.depth.unique())
    figure, row = panels(len(depths), columns=2 if len(depths) == 4 else 3, sharey=True)
    means = frame.groupby(["variant", "depth", "length"])[metric].mean()
    for axes, depth in zip(row, depths, strict=True):
        draw_curves(axes, frame[frame.depth == depth], "length", metric, log=True)
        axes.set(xscale="log", title=f"Depth {depth}", xlabel=LENGTH)
        plain_ticks(axes.xaxis)
        if metric == "excess_bits":
            axes.set_yscale("symlog", linthresh=1e-3, linscale=0.5)
            axes.set_ylim(min(-2e-4, means.min()), max(2 * means.max(), 0.01))
        elif means.max() > 0:
            axes.set(yscale="log", ylim=(means[means > 0].min() / 2, means.max() * 2))
        plain_ticks(axes.yaxis, log=axes.get_yscale() == "log")
        if axes.get_subplotspec().is_first_col():
            axes.set_ylabel(name)
    shared_legend(figure)
    return figure


def _comparison(frame: pd.DataFrame) -> Iterator[Block]:
    paired = paired_differences(frame[frame.model != "oracle"])
    if paired.empty:
        return
    yield Heading("Paired differences")
    pooled = paired[(paired.depth == "all") & (paired.metric == "excess_bits")]
    longest = pooled[pooled.length == pooled.length.max()].drop(columns=["metric", "depth"])
    if frame.variant.nunique() > 6:  # too many pairs to read: keep those of the best model
        best = frame[(frame.model != "oracle") & (frame.length == pooled.length.max())]
        best = best.groupby("variant").excess_bits.mean().idxmin()
        longest = longest[(longest.model == best) | (longest.minus == best)]
    caption = (
        "Excess bits of one model minus another's on the same graphs. The 95% intervals are not "
        "corrected for their number."
    )
    yield Table("paired_longest", longest, caption)
    caption = "The same at every depth and length, and for the paper's KL:"
    yield Table("paired", paired, caption, csv="paired.csv", shown=0)


def _recovery(frame: pd.DataFrame, cells: list[Cell[Result]]) -> Iterator[Block]:
    learners = frame[frame.exact.notna() & (frame.model != "oracle")]
    if not learners.empty:
        yield Heading("Recovery of the true chunks")
        figure, row = panels(4, columns=4, size=(2.6, 2.5))
        names = ("Recall", "Precision", "Share of graphs exact", "Chunks learned")
        for axes, metric, name in zip(
            row, ("recall", "precision", "exact", "chunks"), names, strict=True
        ):
            draw_curves(axes, learners.astype({metric: float}), "length", metric)
            axes.set(xscale="log", xlabel=LENGTH, ylabel=name)
            axes.set_ylim((0, None) if metric == "chunks" else (-0.03, 1.03))
            plain_ticks(axes.xaxis)
        shared_legend(figure)
        yield Figure("recovery", figure, "Over all depths; atoms are not counted.")
    drawn = [cell for cell in cells if cell.result.get("true_chunks") and cell.model != "oracle"]
    depths = sorted({cell.axes["depth"] for cell in drawn})
    for label in dict.fromkeys(cell.label for cell in drawn):
        cell = max(
            (cell for cell in drawn if cell.label == label),
            key=lambda c: (c.axes["depth"] == depths[(len(depths) - 1) // 2], c.axes["length"]),
        )
        learned, truth = cell.result["chunks"], cell.result["true_chunks"] or []
        shared = {tuple(c["symbols"]) for c in learned} & {tuple(c["symbols"]) for c in truth}
        figure = draw_hierarchies({"Truth": truth, readable(label): learned}, shaded=shared)
        where = "Graph {graph} of depth {depth}, after {length:,} symbols.".format(**cell.axes)
        yield Figure(f"hierarchy_{label}", figure, f"{where} Shaded chunks are in both.")
        table = chunk_table(learned).assign(variant=label)
        yield Table("chunk_table", table, "Its chunks:", csv="example_chunks.csv", shown=0)


def answer(cells: list[Cell[Result]]) -> str:
    frame = rows(cells)
    if (verdicts := final_verdicts(frame)).empty:
        return ""
    last, best = frame[frame.length == frame.length.max()], verdicts.index[0]
    excess = plus_minus(last.excess_bits[last.variant == best])
    who = f"{leader(verdicts)}. The leader" if len(verdicts) > 1 else readable(best)
    text = (
        f"In the {cells[0].track} track, after {frame.length.max():,} training symbols, {who} "
        f"needs {excess} bits a symbol more than the true model.{standing(verdicts)}"
    )
    if last.groupby("variant").size().nunique() > 1:
        text += " The models did not all run on the same hierarchies: trust the paired differences."
    return text


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame = rows(cells)
    caption = (
        "Excess bits are those that a model needs for a held-out symbol beyond the true model's. "
        "The ranking is at the greatest training length, over all depths. Bands and ± are 95% "
        "intervals over the graphs, which are random hierarchies. A model ties with the best if "
        "the interval of their difference includes 0."
    )
    yield Table("leaderboard", leaderboard(frame), caption, csv="leaderboard.csv", latex=True)
    for metric, (name, caption) in _CURVES.items():
        if frame[metric].isna().all():
            continue
        yield Figure(f"{metric}_curves", curves_by_depth(frame, metric, name), caption)
        if metric != "kl" and frame.length.nunique() > 1:
            caption = f"{name} by training length, over all depths."
            yield Table(f"{metric}_table", table_by_length(frame, metric), caption)
    yield from claim_blocks(cells)
    yield from _comparison(frame)
    yield from _recovery(frame, cells)
