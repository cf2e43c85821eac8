"""The figures of the interpretability study."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from hcm.report.curves import shared_legend
from hcm.report.models import readable
from hcm.report.style import DARK_GREY, LIGHT_GREY, MANY, line_style, panels, printable
from hcm.stats.intervals import interval
from hcm.studies.networks.interpret.verdicts import MEASURES, LayerScores

if TYPE_CHECKING:
    from hcm.studies.networks.interpret.run import TrueChunk

_CHUNK_MARKERS = "os^vDP<>"
_CONTROL = {"color": DARK_GREY, "marker": "o", "markerfacecolor": "white"}


def scores_figure(found: dict[tuple[str, str], dict[str, list[LayerScores]]]) -> Figure:
    """A panel per measure, with a line per model and layer."""
    lines = max(sum(map(len, models.values())) for models in found.values())
    figure, row = panels(len(found), columns=4, size=(2.7, 0.95 + 0.21 * lines))
    figure.set_layout_engine("constrained", h_pad=0.09)
    for axes, (key, models) in zip(row, found.items(), strict=True):
        names: list[str] = []
        for label, layers in models.items():
            own = line_style(label) | {"linestyle": ""}
            for each in layers:
                control = _CONTROL | {"linestyle": "", "label": "the highest control"}
                for values, style, shift in (
                    (each.controls[each.hardest], control, 0.15),
                    (each.scores, own, -0.15),
                ):
                    mean, low, high = interval(values)
                    axes.hlines(len(names) + shift, low, high, color=style["color"], linewidth=1.2)
                    axes.plot(mean, len(names) + shift, **style)
                level = re.sub(r"^layers\.(\d+).*", r"\1", each.layer)
                names.append(f"{printable(readable(label), 18)} {printable(level, 12)}".strip())
        axes.set_yticks(range(len(names)), names, fontsize=8)
        axes.set(title=": ".join(key), xlabel=MEASURES[key][0], ylim=(len(names) - 0.4, -0.6))
        low, high = axes.get_xlim()
        axes.set_xlim(min(low, 0), max(high, 1.04))
    shared_legend(figure)
    return figure


def pca_figure(pictures: dict[str, dict[str, Any]], chunks: list[TrueChunk]) -> Figure:
    """A row per model. The longer chunks that occur most have a colour each."""
    columns = max(map(len, pictures.values()))
    figure, grid = panels(columns * len(pictures), columns=columns, size=(2.7, 2.5))
    for row, (label, layers) in enumerate(pictures.items()):
        own = grid[row * columns : (row + 1) * columns]
        for axes, (layer, picture) in zip(own, layers.items(), strict=False):
            points, labels = np.array(picture["points"])[:, [0, -1]], np.array(picture["chunks"])
            by_count = np.argsort(-np.bincount(labels), kind="stable")
            shown = [i for i in by_count if chunks[i]["length"] > 1 and i in labels]
            shown = shown[: len(_CHUNK_MARKERS)]
            rest = points[~np.isin(labels, shown)]
            axes.plot(
                *rest.T, ".", color=LIGHT_GREY, markersize=3, label="single symbols and others"
            )
            for i, colour, marker in zip(shown, MANY, _CHUNK_MARKERS, strict=False):
                name = f"chunk {printable(chunks[i]['name'], 16)}"
                axes.plot(*points[labels == i].T, marker, color=colour, markersize=2.5, label=name)
            title = f"{printable(readable(label), 18)}, {printable(layer, 24)}"
            axes.set(title=title, xlabel="Component 1", ylabel="Component 2")
        for spare in own[len(layers) :]:
            spare.remove()
    shared_legend(figure)
    return figure
