"""Figure 5b: the parts and wholes of still images."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Drawing

from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.curves import plus_minus
from hcm.report.grid_pictures import draw_image_hierarchy, layout
from hcm.report.groups import rows
from hcm.report.style import panels
from hcm.results.cell import Cell
from hcm.stats.intervals import interval
from hcm.studies.paper.visual.result import Result

TITLE = "Parts and wholes of images"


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
    bits = frame.pivot_table("bits", ["hierarchy", "graph"], "variant")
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
    caption = f"Over {frame['graph'].nunique()} draws of each kind, with 95% intervals."
    yield Table("scores", _scores(frame), caption)
    yield from _ranking(frame)
    shown = [cell for cell in cells if "stages" in cell.result]
    if shown:
        yield Figure(
            "visual_images", _truth(shown[0]), "The first draw, and how often each was seen."
        )
    for cell in shown:
        yield Heading(f"What {cell.label} learned")
        caption = "Lines run up from parts to their whole. The true images are blue, and named."
        yield Figure(f"visual_hierarchy_{cell.label}", _stages(cell), caption)
