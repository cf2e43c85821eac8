"""Boxes joined from left to right. Graphviz places them and routes the edges; matplotlib draws.

All lengths are in points.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pygraphviz
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from hcm.report.style import printable

_INCH = 72
_FONT, _TITLE_FONT = 9, 10
_BOX_HEIGHT, _PADDING, _MARGIN, _TITLE_HEIGHT = 16, 5, 14, 22


@dataclass
class Diagram:
    title: str
    labels: dict[int, str]  # by node
    edges: list[tuple[int, int]]
    shaded: set[int]


def _width(text: str, size: int) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size), False)[0]


def _points(text: str) -> np.ndarray:
    """Graphviz writes points as "x,y x,y"."""
    return np.array([point.split(",") for point in text.split()], dtype=float)


def _laid_out(labels: dict[int, str], edges: list[tuple[int, int]]) -> pygraphviz.AGraph:
    """Graphviz gets sizes and no text, so it needs no fonts and parses nothing of the user's."""
    graph = pygraphviz.AGraph(directed=True, rankdir="LR", ranksep=1.0, nodesep=0.14)
    graph.node_attr.update(shape="box", label="", fixedsize=True, height=_BOX_HEIGHT / _INCH)
    graph.edge_attr.update(arrowhead="none", tailport="e", headport="w")
    for node, label in labels.items():
        graph.add_node(node, width=(1.04 * _width(label, _FONT) + 2 * _PADDING) / _INCH)
    graph.add_edges_from(edges)
    graph.add_subgraph(sorted(set(labels) - {head for _, head in edges}), rank="source")
    graph.layout("dot")
    return graph


def _draw(axes: Axes, diagram: Diagram, corner: tuple[float, float]) -> tuple[float, float]:
    """Draw below and to the right of `corner`. Returns the width and the height."""
    labels = {node: printable(label, 32) for node, label in diagram.labels.items()}
    graph, title = _laid_out(labels, diagram.edges), printable(diagram.title, 100)
    *_, width, height = _points(graph.graph_attr["bb"])[0]
    room = max(width, 1.04 * _width(title, _TITLE_FONT))
    axes.text(corner[0] + room / 2, corner[1], title, ha="center", va="top", size=_TITLE_FONT)
    shift = np.add(corner, ((room - width) / 2, -height - _TITLE_HEIGHT))
    centres = {int(node): _points(node.attr["pos"])[0] + shift for node in graph.nodes()}
    widths = {int(node): float(node.attr["width"]) * _INCH for node in graph.nodes()}
    for edge in graph.edges():
        spline, (part, whole) = _points(edge.attr["pos"]) + shift, map(int, edge)
        spline[0] = np.add(centres[part], (widths[part] / 2, 0))  # Graphviz stops a point short
        spline[-1] = np.add(centres[whole], (-widths[whole] / 2, 0))
        path = Path(spline, [Path.MOVETO, *[Path.CURVE4] * (len(spline) - 1)])
        axes.add_artist(PathPatch(path, fill=False, edgecolor="#777", linewidth=0.7))
    for node, label in labels.items():
        (x, y), across = centres[node], widths[node]
        box = FancyBboxPatch(
            (x - across / 2, y - _BOX_HEIGHT / 2),
            across,
            _BOX_HEIGHT,
            boxstyle="round,pad=0,rounding_size=3",
            facecolor="#9ad9c4" if node in diagram.shaded else "white",
            edgecolor="#444",
            linewidth=0.7,
        )
        axes.add_artist(box)
        axes.text(x, y, label, ha="center", va="center_baseline", size=_FONT)
    return room, height + _TITLE_HEIGHT


def draw_diagrams(diagrams: Sequence[Diagram]) -> Figure:
    """Side by side, in a figure of just their size."""
    figure = Figure()
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1))
    right, depth = float(_MARGIN), 0.0
    for diagram in diagrams:
        width, height = _draw(axes, diagram, (right, -_MARGIN))
        right, depth = right + width + 2 * _MARGIN, max(depth, height + 2 * _MARGIN)
    axes.set(xlim=(0, right - _MARGIN), ylim=(-depth, 0))
    axes.set_axis_off()
    figure.set_size_inches((right - _MARGIN) / _INCH, depth / _INCH)
    return figure
