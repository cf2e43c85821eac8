"""Chunks in space and time as names, pictures, animations and hierarchies.

A chunk here is a stored record: `cells`, `count`, and `parts` as indices.
"""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from PIL import Image

from hcm.report.style import BLUE, DARK_GREY, GREY, printable

Cells = Sequence[Sequence[int]]
Records = Sequence[Mapping[str, Any]]
Painter = Callable[[np.ndarray], np.ndarray]
_EDGE: dict[str, Any] = {"color": GREY, "linewidth": 0.6, "zorder": 1}


def cell_name(cell: Sequence[int], channels: Sequence[str] | None) -> str:
    _, *position, value = cell
    where = channels[position[0]] if channels else f"({', '.join(map(str, position))})"
    return f"{where} {value:+d}" if len(position) == 1 else f"{where}={value}"


def chunk_name(cells: Cells, channels: Sequence[str] | None) -> str:
    """As in A +1, B +1 → C -2, where an arrow is a step in time."""
    frames = {dt: list(own) for dt, own in groupby(cells, key=lambda cell: cell[0])}
    return " → ".join(
        ", ".join(cell_name(cell, channels) for cell in frames.get(dt, ())) or "…"
        for dt in range(max(frames) + 1)
    )


def painter(colours: Any, values: np.ndarray) -> Painter:
    """From values to RGB bytes: the images' own `colours`, or blue below 0 and red above."""
    if colours is not None:
        rgba = np.array(colours, np.uint8)
        rgb = np.where(rgba[:, 3:] > 0, rgba[:, :3], np.uint8(255))  # transparent is white
        return lambda x: rgb[x]
    top = max(1, int(np.abs(values).max()))
    return lambda x: colormaps["RdBu_r"](0.5 + x / top / 2, bytes=True)[..., :3]


def chunk_frames(cells: Cells, shape: tuple[int, ...], empty: int = 0) -> np.ndarray:
    *place, value = np.array(cells).T
    frames = np.full((place[0].max() + 1, *shape), empty)
    frames[tuple(place)] = value
    return frames


def animation(frames: np.ndarray, caption: str, *, pause: bool = True) -> Markup:
    """RGB frames as a looping GIF inside the page. With `pause`, it rests on the last one."""
    pictures, buffer = [Image.fromarray(frame) for frame in frames], io.BytesIO()
    times = [200] * (len(frames) - 1) + [700 if pause else 200]
    options = {"save_all": True, "append_images": pictures[1:], "duration": times, "loop": 0}
    pictures[0].save(buffer, "GIF", **options if len(frames) > 1 else {})
    return Markup(
        '<figure style="display:inline-block;margin:.3em .4em .3em 0;vertical-align:top;'
        'width:125px"><img width="125" style="image-rendering:pixelated;outline:1px solid #ccc" '
        'alt="{0}" src="data:image/gif;base64,{1}"><figcaption>{0}</figcaption></figure>'
    ).format(caption, base64.b64encode(buffer.getvalue()).decode())


def layout(chunks: Records) -> dict[int, tuple[int, float]]:
    """For each chunk: its height above the atoms, and a place from 0 to 1 near its parts."""
    members, height = range(len(chunks)), dict[int, int]()
    for i in members:  # parts come before their wholes
        height[i] = 1 + max((height[part] for part in chunks[i]["parts"]), default=-1)
    order: dict[int, int] = {}

    def visit(i: int) -> None:
        if i not in order:
            for part in chunks[i]["parts"]:
                visit(part)
            order[i] = len(order)

    for i in reversed(members):
        visit(i)
    places: dict[int, tuple[int, float]] = {}
    for level in sorted(set(height.values())):
        row = [i for i in members if height[i] == level]
        row.sort(key=lambda i: np.mean([places[p][1] for p in chunks[i]["parts"]] or [order[i]]))
        places |= {i: (level, (nth + 0.5) / len(row)) for nth, i in enumerate(row)}
    return places


def draw_image_hierarchy(
    axes: Axes,
    chunks: Records,
    places: dict[int, tuple[int, float]],
    shape: tuple[int, ...],
    names: dict[int, str],
) -> None:
    """Still chunks as pictures, atoms at the bottom. Those in `names` are marked."""
    for i, (level, x) in places.items():
        for part in chunks[i]["parts"]:
            axes.plot([places[part][1], x], [places[part][0], level], **_EDGE)
        ink = (0, 114, 178) if i in names else (60, 60, 60)
        filled = np.hstack(list(chunk_frames(chunks[i]["cells"], shape)))[..., None] != 0
        picture = OffsetImage(np.where(filled, ink, 255).astype(np.uint8), zoom=22 / max(shape))
        picture.image.set_interpolation("none")
        frame = {"edgecolor": GREY, "linewidth": 0.6}
        axes.add_artist(AnnotationBbox(picture, (x, level), pad=0.12, bboxprops=frame))
        if i in names:
            beside: dict[str, Any] = {
                "xytext": (14, 0),
                "textcoords": "offset points",
                "va": "center",
            }
            axes.annotate(names[i], (x, level), color=BLUE, fontsize=8, **beside)
    axes.set(xlim=(0, 1), ylim=(-0.5, max((p[0] for p in places.values()), default=0) + 0.5))
    axes.set_axis_off()


def _arrows(steps: int) -> str:
    return "→ " * steps if steps <= 3 else f"{steps}×→ "


def named_hierarchy(chunks: Records, channels: Sequence[str] | None, most: int = 32) -> Figure:
    """The largest chunks that fit in `most` lines, each as a tree with its atoms on the left."""
    nodes: list[tuple[int, float, str]] = []  # height above the atoms, line and text
    edges, drawn, lines = list[tuple[int, int]](), set[int](), 0

    def grow(i: int) -> int:
        nonlocal lines
        parts, cells = [grow(part) for part in chunks[i]["parts"]], chunks[i]["cells"]
        drawn.add(i)
        edges.extend((part, len(nodes)) for part in parts)
        level = 1 + max((nodes[part][0] for part in parts), default=-1)
        text = [_arrows(c[0]) + printable(cell_name(c, channels), 26) for c in cells]
        if not parts:
            lines += 1
        nodes.append((level, lines - len(cells) / 2, "\n".join(text)))
        return len(nodes) - 1

    for i in sorted(range(len(chunks)), key=lambda i: -len(chunks[i]["cells"])):
        if i not in drawn and chunks[i]["parts"] and lines + len(chunks[i]["cells"]) <= most:
            grow(i)
    levels = 1 + max(level for level, _, _ in nodes)
    wide = 0.065 * max(len(line) for *_, text in nodes for line in text.split("\n")) + 0.15
    figure = Figure(figsize=((wide + 0.3) * levels, 0.23 * lines + 0.1))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, levels - 0.5), ylim=(lines + 0.2, -0.2))
    for part, whole in edges:
        (left, y, _), (right, to, _) = nodes[part], nodes[whole]
        axes.plot([left, right - 0.5, right - 0.5, right], [y, y, to, to], **_EDGE)
    box = {"boxstyle": "round,pad=0.3", "facecolor": "white", "edgecolor": DARK_GREY, "lw": 0.7}
    for level, y, text in nodes:
        axes.text(level, y, text, ha="center", va="center", fontsize=7.5, bbox=box)
    axes.set_axis_off()
    return figure
