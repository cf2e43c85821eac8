"""Figure 5b: parts and wholes in images that are drawn independently from a hierarchy."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Drawing

from hcm.bench import Fitted, Job, Task, held_out
from hcm.bench.frame_scores import GridRecord, check_frame_model, chunk_records, independent_bits
from hcm.core.errors import check_int
from hcm.data.generators.image_hierarchy import ImageHierarchy
from hcm.grid.chunk import GridChunk
from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.grid_pictures import draw_image_hierarchy, layout
from hcm.report.groups import rows
from hcm.report.models import readable
from hcm.report.style import panels
from hcm.report.wording import plus_minus
from hcm.results.cell import Cell
from hcm.stats.intervals import interval

ALPHABET = np.array([0, 1])
_HIERARCHIES = {"paper": ImageHierarchy.paper, "random": ImageHierarchy.random}
POOLS_SEEDS = True
TITLE = "Parts and wholes of images"


class Found(TypedDict, total=False):
    """Of a model with chunks."""

    frequent_images: int
    found_images: int
    temporal_chunks: int
    chunks: int
    chunks_in_use: int


class Row(Found, Fitted):
    bits: float
    excess_bits: float
    independent_bits: float


class Truth(TypedDict):
    names: Sequence[str]
    images: Any  # images × rows × columns
    counts: Any  # how often each was seen


class Stage(TypedDict):
    frames: int
    chunks: list[GridRecord]


class Result(TypedDict):
    rows: list[Row]
    seeds: dict[str, int]
    truth: NotRequired[Truth]  # this and the next: of the first draw of the paper's images
    stages: NotRequired[list[Stage]]


def _as_chunk(image: np.ndarray) -> GridChunk:
    return GridChunk(tuple((0, row, column, 1) for row, column in np.argwhere(image).tolist()))


def _fitted(job: Job, frames: np.ndarray) -> Any:
    job.fit(model := job.new_model(), frames)
    return model


class Visual:
    """The options are the keys of conf/study/visual.yaml."""

    name, protocol = "visual", 1
    not_settings = ("data", "study.graphs")

    def __init__(
        self, *, frames: int = 2000, test_frames: int = 2000, graphs: int = 10, frequent: int = 20
    ) -> None:
        self.frames = check_int("study.frames", frames, 40, 1_000_000)
        self.test_frames = check_int("study.test_frames", test_frames, 1, 1_000_000)
        self.graphs = check_int("study.graphs", graphs, 1)
        self.frequent = check_int("study.frequent", frequent, 1)

    def tasks(self, job: Job) -> Iterator[Task]:
        for hierarchy in _HIERARCHIES:
            for graph in range(self.graphs):
                axes = {"hierarchy": hierarchy, "graph": graph}
                yield Task(axes, partial(self._run, job, hierarchy, graph))

    def _run(self, job: Job, hierarchy: str, graph: int, key: str) -> Result:
        has_chunks = check_frame_model(job)
        seeds = {name: job.stream(name, hierarchy, graph) for name in ("graph", "train", "test")}
        truth = _HIERARCHIES[hierarchy](seed=seeds["graph"])
        seen = truth.draw(self.frames, seed=seeds["train"])
        held = truth.draw(self.test_frames, seed=seeds["test"])
        train, test = truth.images[seen], truth.images[held]
        model, shown = job.new_model(hierarchy, graph), (hierarchy, graph) == ("paper", 0)
        fitting = job.fit(model, train, alphabet=ALPHABET, checkpoint=key if shown else None)
        bits = float(held_out(model, [test]).surprisals[0].mean())
        counts, found = np.bincount(seen, minlength=len(truth.images)), Found()
        if has_chunks:
            chunks = set(model.chunks)
            frequent = [_as_chunk(image) for image in truth.images[1:][counts[1:] >= self.frequent]]
            found = Found(
                frequent_images=len(frequent),
                found_images=len(chunks.intersection(frequent)),
                temporal_chunks=sum(chunk.duration > 1 for chunk in chunks),
                chunks=sum(len(chunk) > 1 for chunk in chunks),
                chunks_in_use=sum(len(chunk) > 1 and chunk.count >= 1 for chunk in chunks),
            )
        row: Row = {
            "bits": bits,
            "excess_bits": bits + np.log2(truth.probabilities[held]).mean(),
            "independent_bits": independent_bits(train, test, ALPHABET),
            **found,
            **fitting,
        }
        result = Result(rows=[row], seeds=seeds)
        if has_chunks and shown:
            result["truth"] = Truth(names=truth.names, images=truth.images, counts=counts)
            result["stages"] = [
                Stage(frames=n, chunks=chunk_records(_fitted(job, train[:n]).chunks))
                for n in (self.frames // 20, self.frames // 5, self.frames)
            ]
        return result


def _scores(frame: pd.DataFrame) -> pd.DataFrame:
    table = []
    for (hierarchy, label), own in frame.groupby(["hierarchy", "variant"], sort=False):
        row = {
            "images": hierarchy,
            "model": label,
            "bits per frame": plus_minus(own["bits"], 2),
            "above the truth": plus_minus(own["excess_bits"]),
            "CPU seconds": own["fit_cpu_seconds"].mean().round(3),
        }
        if "chunks" in own and own["chunks"].notna().all():
            found, frequent = own["found_images"].sum(), own["frequent_images"].sum()
            row["frequent images found"] = f"{found:.0f} of {frequent:.0f}"
            row["chunks that span time"] = own["temporal_chunks"].sum()
            row["chunks in use"] = own["chunks_in_use"].mean().round(1)
        table.append(row)
    return pd.DataFrame(table).sort_values("images", kind="stable")


def _ranking(frame: pd.DataFrame) -> Iterator[Text]:
    bits = frame.pivot_table("bits", ["hierarchy", "seed", "graph"], "variant")
    bits = bits.rename(columns=readable)
    best, *others = bits.mean().sort_values().index
    gaps = []
    for other in others:
        mean, low, _ = interval(bits[other] - bits[best])
        gaps.append(f"{other} needs {mean:.3f} more" + ("" if low > 0 else " (not significant)"))
    yield Text(
        f"{best} has the shortest code, {bits[best].mean():.2f} bits per held-out frame"
        f"{': ' if gaps else ''}{'; '.join(gaps)}. Coding each pixel alone takes "
        f"{frame['independent_bits'].mean():.1f}."
    )


def _truth(cell: Cell[Result]) -> Drawing:
    truth = cell.result["truth"]
    figure, row = panels(len(truth["names"]), columns=14, size=(0.74, 0.6))
    for axes, name, image, count in zip(
        row, truth["names"], truth["images"], truth["counts"], strict=True
    ):
        axes.imshow(image, cmap="Greys", vmin=0, vmax=1.3, interpolation="none")
        axes.set(title=name, xlabel=f"{count:,}×", xticks=[], yticks=[])
        axes.spines[:].set_visible(True)
    return figure


def _stages(cell: Cell[Result]) -> Drawing:
    truth, stages = cell.result["truth"], cell.result["stages"]
    images = {
        tuple((0, *pixel, 1) for pixel in np.argwhere(image).tolist()): name
        for name, image in zip(truth["names"], truth["images"], strict=True)
    }
    layouts = [layout(stage["chunks"]) for stage in stages]
    heights = [2 + max((level for level, _ in each.values()), default=0) for each in layouts]
    figure = Drawing(figsize=(10.4, 0.5 * sum(heights)))
    margins = {"left": 0.01, "right": 0.99, "bottom": 0.01, "top": 1 - 0.6 / sum(heights)}
    column = figure.subplots(
        len(stages), height_ratios=[h - 1 for h in heights], gridspec_kw=margins | {"hspace": 0.12}
    )
    for axes, stage, places in zip(column, stages, layouts, strict=True):
        cells = {i: tuple(map(tuple, stage["chunks"][i]["cells"])) for i in places}
        names = {i: images[own] for i, own in cells.items() if own in images}
        draw_image_hierarchy(axes, stage["chunks"], places, np.shape(truth["images"])[1:], names)
        axes.set_title(f"After {stage['frames']:,} frames", loc="left")
    return figure


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame, settings = rows(cells), cells[0].settings
    yield Text(
        f"Each model learns from {settings['study.frames']:,} images of 5 × 5 pixels, drawn "
        "independently from the empty image, five parts and their unions: those of the paper, or "
        f"random ones. An image is frequent if it was seen {settings['study.frequent']} times or "
        "more. Any chunk that spans time is false."
    )
    caption = (
        f"Over {frame.groupby(['seed', 'graph']).ngroups} draws of each kind, with 95% intervals."
    )
    yield Table("scores", _scores(frame), caption, latex=True)
    yield from _ranking(frame)
    shown = [cell for cell in cells if "stages" in cell.result and cell.seed == cells[0].seed]
    if shown:
        yield Figure(
            "visual_images", _truth(shown[0]), "The first draw, and how often each was seen."
        )
    for cell in shown:
        yield Heading(f"What {readable(cell.label)} learned")
        caption = "Lines run up from parts to their whole. The true images are blue, and named."
        yield Figure(f"visual_hierarchy_{cell.label}", _stages(cell), caption)
