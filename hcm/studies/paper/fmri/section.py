"""Figure 6: chunks of brain activity, every count beside that of surrogates."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.groups import rows
from hcm.report.models import readable
from hcm.report.style import GREY, ORANGE, colour, panels
from hcm.results.cell import Cell
from hcm.studies.paper.fmri.age import age_blocks
from hcm.studies.paper.fmri.chunks import event_blocks, personal_blocks, recurring_blocks
from hcm.studies.paper.fmri.nulls import KINDS
from hcm.studies.paper.fmri.run import Result

TITLE = "Chunks of brain activity"
_COUNTS = {
    "chunks": "Chunks per participant",
    "pair_chunks": "  of two points",
    "temporal_chunks": "  that span time",
    "mean_size": "Mean chunk size (points, atoms included)",
    "recurring": "Chunks that recur across people",
    "most_people": "People who share the commonest chunk",
    "locked_uncorrected": "Links of chunk and event per participant, uncorrected",
    "locked": "  corrected",
    "group_locked_uncorrected": "Links of recurring chunk and event, uncorrected",
    "group_locked": "  corrected",
}


def _kind(cell: Cell[Result]) -> str:
    """Cells of protocol 1 have only shifted surrogates, and do not say so."""
    return cell.axes.get("kind", "shifted" if cell.axes["surrogate"] else "real")


def _counts(cells: list[Cell[Result]]) -> pd.DataFrame:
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
                "kind": _kind(cell),
            }
        )
    return pd.DataFrame(counts)


def _beside_surrogates(counts: pd.DataFrame) -> pd.DataFrame:
    """Of one test's counts."""
    names = [name for name in _COUNTS if name in counts]
    table = {"count": [_COUNTS[name] for name in names]}
    table["real"] = [f"{counts[counts.kind == 'real'][name].mean():.4g}" for name in names]
    for kind, title in KINDS.items():
        if len(own := counts[counts.kind == kind][names].round(3)):
            table[title] = [
                f"{each.mean():.4g} ({each.min():.4g} to {each.max():.4g})"
                for _, each in own.items()
            ]
    return pd.DataFrame(table)


def verdict(real: float, surrogates: pd.Series, level: float) -> str:
    """Whether the real count is higher than chance, by its rank among the surrogates'."""
    as_many = int(np.sum(surrogates >= real))
    if 1 / (1 + len(surrogates)) > level:
        judgement = "too few surrogates to judge"
    elif (1 + as_many) / (1 + len(surrogates)) <= level:
        judgement = "brains have more"
    else:
        judgement = "brains are not clearly ahead"
    return f"{surrogates.mean():.1f} ({as_many} of {len(surrogates)} have as many: {judgement})"


def _verdicts(counts: pd.DataFrame, level: float) -> Iterator[str]:
    for test, own in counts.groupby("test", sort=False):
        real = own[own.kind == "real"]["chunks"].mean()
        yield f"With the {test} test a participant has {real:.1f} chunks."
        for kind, title in KINDS.items():
            if len(surrogates := own[own.kind == kind]["chunks"]):
                yield f"Surrogates with {title} have {verdict(real, surrogates, level)}."


def _histograms(frame: pd.DataFrame, label: str) -> Figure:
    figure, row = panels(frame["test"].nunique(), size=(4.4, 2.4))
    for axes, (test, own) in zip(row, frame.groupby("test", sort=False), strict=True):
        low, high = own["chunks"].min(), own["chunks"].max()
        step = max(1, (high - low) // 30)
        bins = np.arange(low, high + step + 1, step) - 0.5
        for name, part, shade in (
            ("Real", own[own.kind == "real"], colour(label)),
            (KINDS["shifted"].capitalize(), own[own.kind == "shifted"], GREY),
            (KINDS["phases"].capitalize(), own[own.kind == "phases"], ORANGE),
        ):
            if part.empty:
                continue
            weights = np.full(len(part), 100 / max(1, len(part)))
            axes.hist(part["chunks"], bins, weights=weights, color=shade, alpha=0.55, label=name)
        axes.set(title=f"The {test} test", xlabel="Chunks learned", ylabel="Participants (%)")
    row[-1].legend()
    return Figure(f"fmri_counts_{label}", figure, "Chunks of two points or more, per participant.")


def _of_one_model(cells: list[Cell[Result]]) -> Iterator[Block]:
    real = [cell for cell in cells if cell.axes["surrogate"] == 0]
    if not real:
        yield Text("The results on the real data are missing.")
        return
    cells = [cell for cell in cells if cell.axes["test"] in {each.axes["test"] for each in real}]
    counts, label = _counts(cells), cells[0].label
    frame = pd.concat([rows([cell]).assign(kind=_kind(cell)) for cell in cells], ignore_index=True)
    seconds = frame[frame.surrogate == 0].groupby("test")["fit_cpu_seconds"].sum()
    yield Text(
        f"Read {real[0].result['reading']}. Shifting each region in time by its own random lag "
        "breaks every link between regions, so it is a weak null. Shared random phases keep all "
        "linear covariance, so only chunks beyond that null show more than correlation. The "
        "uncorrected test of a pair of chunks is the paper's, and the corrected one divides its "
        "level by the number of pairs. The real fits took "
        + " and ".join(f"{s:.1f} CPU seconds ({test})" for test, s in seconds.items())
        + "."
    )
    yield Text(" ".join(_verdicts(counts, cells[0].settings["study.level"])))
    caption = (
        f"Surrogates: the mean and range over {counts.surrogate.max()} data sets. A chunk recurs "
        f"if {real[0].result['least_people']} people or more learn it."
    )
    for test, own in counts.groupby("test", sort=False):
        yield Table(f"counts_{test}", _beside_surrogates(own), f"The {test} test. {caption}")
    yield _histograms(frame, label)
    yield from recurring_blocks(cells)
    yield from event_blocks(real)
    yield from age_blocks(frame, label)
    yield from personal_blocks(real)


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    labels = list(dict.fromkeys(cell.label for cell in cells))
    for label in labels:
        if len(labels) > 1:
            yield Heading(readable(label))
        yield from _of_one_model([cell for cell in cells if cell.label == label])
