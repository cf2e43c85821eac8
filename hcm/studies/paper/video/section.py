"""Figure 5c: chunks in a video, or in any frames of the user's."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure as Drawing

from hcm.core.storage import unpack_array
from hcm.report.blocks import Answer, Block, Figure, Heading, Html, Table, Text
from hcm.report.grid_pictures import (
    Painter,
    animation,
    chunk_frames,
    chunk_name,
    named_hierarchy,
    painter,
)
from hcm.report.groups import rows
from hcm.report.models import readable
from hcm.report.style import LIGHT_GREY, MANY, panels, printable
from hcm.report.wording import counted
from hcm.results.cell import Cell
from hcm.studies.paper.video.run import Result

_OWNERS = to_rgba_array(MANY)
_COLUMNS = {
    "scene": "scene",
    "variant": "model",
    "frames": "frames",
    "bits": "held-out bits per frame",
    "independent_bits": "with each point alone",
    "chunks": "chunks",
    "largest_chunk": "points of the largest",
    "fit_cpu_seconds": "CPU seconds",
    "peak_megabytes": "peak MB",
}


def _title(cells: list[Cell[Result]]) -> str:
    given = next((cell for cell in cells if "reading" in cell.result), cells[0])
    return f"Chunks in space and time: {given.axes['scene']}"


TITLE = _title


def _owner_colours(owners: np.ndarray) -> np.ndarray:
    """White for an empty cell, grey for an atom, and a colour for each chunk, largest first."""
    _, inverse, sizes = np.unique(np.maximum(owners, 0), return_inverse=True, return_counts=True)
    if owners.min() <= 0:  # empty cells and atoms take no colour, so they rank last
        sizes[0] = 0
    colours = _OWNERS[np.argsort(np.argsort(-sizes, kind="stable"))[inverse] % len(_OWNERS)]
    colours[owners == 0], colours[owners < 0] = (0.8, 0.8, 0.8, 1), 1
    return colours


def _map(result: Result, frames: np.ndarray, paint: Painter) -> Drawing:
    """The frames, and under them which chunk explains each cell, at each size of chunk."""
    layers = {"Data": paint(frames)}
    for nth, each in enumerate(result["maps"]):
        title = f"Parts of up to\n{each['most']:,} points" if nth else "The parse"
        layers[title] = _owner_colours(unpack_array(each["owners"]))
    first = result["first"]
    if frames.ndim == 3:
        tall = 1.2 * min(max(frames.shape[1] / frames.shape[2], 0.8), 2)
        figure, grid = panels(len(layers) * len(frames), columns=len(frames), size=(1.25, tall))
        for nth, axes in enumerate(grid):
            (title, pictures), t = list(layers.items())[nth // len(frames)], nth % len(frames)
            axes.imshow(pictures[t], interpolation="none")
            axes.set(xticks=[], yticks=[], ylabel=title if t == 0 else "")
            axes.set_title(f"Frame {first + t:,}" if nth == t else "")
            axes.spines[:].set(visible=True, color=LIGHT_GREY)
        return figure
    count, names = frames.shape[1], result["channels"]
    figure, grid = panels(len(layers), columns=1, size=(10, min(0.8 + 0.13 * count, 3.6)))
    for axes, (title, picture) in zip(grid, layers.items(), strict=True):
        extent = (first - 0.5, first + len(frames) - 0.5, count - 0.5, -0.5)
        axes.imshow(picture.swapaxes(0, 1), aspect="auto", interpolation="none", extent=extent)
        axes.set(title=title.replace("\n", " "), xlabel="Frame", ylabel="Channel")
        if count <= 24:
            text = [printable(str(name), 24) for name in names or range(count)]
            axes.set_yticks(range(count), text, fontsize=8)
    return figure


def _chunks(cell: Cell[Result]) -> Iterator[Block]:
    result, frames = cell.result, unpack_array(cell.result["frames"])
    yield Heading(f"What {readable(cell.label)} learned")
    if not result["listed"]:
        yield Text(
            "No points occur together often enough to make a chunk. Play a short loop more often "
            "(data.repeat), or use fewer colours or levels (data.palette, data.step)."
        )
        return
    values = np.append(frames, [c[-1] for chunk in result["listed"] for c in chunk["cells"]])
    paint, empty = painter(result["colours"], values), cell.settings.get("model.empty", 0)
    galleries = result["galleries"] if frames.ndim == 3 else {}  # channels make no pictures
    for title, chunks in galleries.items():
        clips = [chunk_frames(cells, frames.shape[1:], empty) for cells in chunks]
        shown = Markup("").join(
            animation(
                paint(clip),
                f"{len(cells):,} points in {len(clip)}\N{NO-BREAK SPACE}"
                + ("frames" if len(clip) > 1 else "frame"),
            )
            for clip, cells in zip(clips, chunks, strict=True)
        )
        if chunks:
            yield Html(Markup("<p>{}:</p><div>{}</div>").format(title, shown))
    caption = (
        "Which chunk explains each point. White is empty, grey is in no chunk, and within a row a "
        f"chunk keeps one of {len(_OWNERS)} colours."
    )
    if result["colours"] is None:
        caption += " In the data, red is above 0 and blue below."
    yield Figure(f"video_map_{cell.label}", _map(result, frames, paint), caption)
    if frames.ndim == 2 and result["family"]:
        drawing = named_hierarchy(result["family"], result["channels"])
        caption = "Leading chunks and their parts. Each arrow puts a point a frame after the start."
        yield Figure(f"video_hierarchy_{cell.label}", drawing, caption)
    table = pd.DataFrame(result["listed"]).assign(model=cell.label)
    table["chunk"] = [
        chunk_name(cells, result["channels"]) + (", …" if size > len(cells) else "")
        for cells, size in zip(table["cells"], table["size"], strict=True)
    ]
    yield Table(
        "chunks",
        table[["model", "chunk", "size", "duration", "count"]],
        "The chunks that explain most points. The model's checkpoint holds all of them in full.",
        csv="grid_chunks.csv",
        shown=15 if frames.ndim == 2 else 0,
    )


def _answer(frame: pd.DataFrame, *, replayed: bool) -> str:
    frame = frame.reindex(columns=list(_COLUMNS)).set_index("variant").rename(readable)
    sentences = [
        f"{name} found {counted(int(count), 'chunk')}."
        for name, count in frame["chunks"].dropna().items()
    ]
    if len(bits := frame["bits"].dropna()):
        who = "It" if sentences and len(frame) == 1 else bits.idxmin()
        verb = "has the shortest code:" if len(bits) > 1 else "needs"
        sentences.append(
            f"{who} {verb} {bits.min():,.4g} bits a held-out frame, against "
            f"{frame['independent_bits'].mean():,.4g} with each point coded alone."
        )
        if replayed:
            sentences.append("Those frames are further showings of the loop, so this is recall.")
    return " ".join(sentences) or "No frames were held out, so there is no score."


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    frame = rows(cells).sort_values("scene", key=lambda scene: scene == "crowd", kind="stable")
    given = [cell for cell in cells if "reading" in cell.result]
    if given:
        yield Answer(_answer(rows(given), replayed=given[0].result["replayed"]))
    table = frame.reindex(columns=list(_COLUMNS)).dropna(axis=1, how="all").rename(columns=_COLUMNS)
    caption = "Peak memory is that of the whole process so far, PyTorch included."
    if len(given) < len(cells):
        side, noise = (cells[0].settings[f"study.crowd_{name}"] for name in ("side", "noise"))
        caption += (
            f" The crowd is {side} × {side} pixels of copies that pause at random, with "
            f"{noise:.1%} of the pixels recoloured."
        )
    for cell in given:
        if "listed" in cell.result:
            yield from _chunks(cell)
    yield Heading("Scores")
    yield Table("scores", table, caption)
    if given:
        yield Heading("What was read")
        yield Text(f"{given[0].result['reading']}.")
