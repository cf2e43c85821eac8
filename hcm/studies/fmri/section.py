"""Figure 6: chunks of brain activity, every count beside that of surrogates."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.groups import rows
from hcm.report.style import colour, panels
from hcm.results.cell import Cell
from hcm.studies.fmri.age import age_blocks
from hcm.studies.fmri.chunks import event_blocks, personal_blocks, recurring_blocks

TITLE = "Chunks of brain activity"
_COUNTS = {
    "chunks": "Chunks per participant",
    "temporal_chunks": "  that span time",
    "mean_size": "Mean chunk size (cells, atoms included)",
    "recurring": "Chunks that recur across people",
    "most_people": "People who share the commonest chunk",
    "locked_uncorrected": "Links of chunk and event per participant, uncorrected",
    "locked": "  corrected",
    "group_locked_uncorrected": "Links of recurring chunk and event, uncorrected",
    "group_locked": "  corrected",
}


def _counts(cells: list[Cell]) -> pd.DataFrame:
    """A row per cell: means over participants, and the counts of the whole group."""
    counts = []
    for cell in cells:
        group = cell.result["group"]
        counts.append(
            {
                **rows([cell]).select_dtypes("number").mean(),
                **{f"group_{name}": n for name, n in group.items()},
                "recurring": group["recurring"],
                "most_people": cell.result["most_people"],
                **cell.axes,
            }
        )
    return pd.DataFrame(counts)


def _beside_surrogates(counts: pd.DataFrame) -> pd.DataFrame:
    table = {"count": [title for name, title in _COUNTS.items() if name in counts]}
    for test, own in counts.groupby("test", sort=False):
        real, shifted = own[own.surrogate == 0], own[own.surrogate > 0]
        names = [name for name in _COUNTS if name in counts]
        table[f"{test} test: real"] = [f"{real[name].mean():.4g}" for name in names]
        table[f"{test} test: surrogates"] = [
            f"{each.mean():.4g} ({each.min():.4g} to {each.max():.4g})" if len(each) else ""
            for each in (shifted[name].round(3) for name in names)
        ]
    return pd.DataFrame(table)


def _verdicts(counts: pd.DataFrame) -> Iterator[str]:
    for test, own in counts.groupby("test", sort=False):
        real, shifted = own[own.surrogate == 0]["chunks"].mean(), own[own.surrogate > 0]["chunks"]
        if len(shifted):
            yield (
                f"With the {test} test a participant has {real:.1f} chunks, and a surrogate "
                f"{shifted.mean():.1f}; {np.sum(shifted >= real)} of {len(shifted)} surrogate data "
                "sets have as many as the real one."
            )


def _histograms(frame: pd.DataFrame, label: str) -> Figure:
    figure, row = panels(frame["test"].nunique(), size=(4.4, 2.4))
    for axes, (test, own) in zip(row, frame.groupby("test", sort=False), strict=True):
        low, high = own["chunks"].min(), own["chunks"].max()
        step = max(1, (high - low) // 30)
        bins = np.arange(low, high + step + 1, step) - 0.5
        for name, part, shade in (
            ("Real", own[own.surrogate == 0], colour(label)),
            ("Surrogates", own[own.surrogate > 0], "#888888"),
        ):
            weights = np.full(len(part), 100 / max(1, len(part)))
            axes.hist(part["chunks"], bins, weights=weights, color=shade, alpha=0.65, label=name)
        axes.set(title=f"The {test} test", xlabel="Chunks learned", ylabel="Participants (%)")
    row[-1].legend()
    return Figure(f"fmri_counts_{label}", figure, "Chunks of two cells or more, per participant.")


def _of_one_model(cells: list[Cell]) -> Iterator[Block]:
    real = [cell for cell in cells if cell.axes["surrogate"] == 0]
    if not real:
        yield Text("The cells of the real data are missing.")
        return
    cells = [cell for cell in cells if cell.axes["test"] in {each.axes["test"] for each in real}]
    frame, counts, label = rows(cells), _counts(cells), cells[0].label
    seconds = frame[frame.surrogate == 0].groupby("test")["fit_cpu_seconds"].sum()
    yield Text(
        f"Read {real[0].result['reading']}. A surrogate shifts each region in time by its own "
        "random lag: it keeps each region's course and breaks the links between regions and to "
        "the events. The uncorrected test of a pair of chunks is the paper's, and the corrected "
        "one divides its level by the number of pairs. The real fits took "
        + " and ".join(f"{s:.1f} CPU seconds ({test})" for test, s in seconds.items())
        + "."
    )
    yield Text(" ".join(_verdicts(counts)))
    caption = (
        f"Surrogates: the mean and range over {counts.surrogate.max()} data sets. A chunk recurs "
        f"if {real[0].result['least_people']} people or more learn it."
    )
    yield Table("counts", _beside_surrogates(counts), caption)
    yield _histograms(frame, label)
    yield from recurring_blocks(cells)
    yield from event_blocks(real)
    yield from age_blocks(frame, label)
    yield from personal_blocks(real)


def build(cells: list[Cell]) -> Iterator[Block]:
    labels = list(dict.fromkeys(cell.label for cell in cells))
    for label in labels:
        if len(labels) > 1:
            yield Heading(label)
        yield from _of_one_model([cell for cell in cells if cell.label == label])
