"""What the sections of these studies are told with."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hcm.report.blocks import Block, Heading
from hcm.report.style import printable
from hcm.results.cell import Cell
from hcm.studies.networks.language_models.result import Scores

BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#999999"


def for_each_model(
    cells: Sequence[Cell], tell: Callable[[dict[str, Any]], Iterable[Block]]
) -> Iterator[Block]:
    """`tell` gets one model's results by stage. A stage that failed or was left out is absent."""
    labels = dict.fromkeys(cell.label for cell in cells)
    for label in labels:
        if len(labels) > 1:
            yield Heading(label)
        yield from tell({c.axes["stage"]: c.result for c in cells if c.label == label})


def scores(result: Scores, method: str, by: str = "component", **only: str) -> pd.DataFrame:
    """A method's rows, indexed by `by`, with the column `score` and one for each control."""
    found: dict[str, dict[str, Any]] = {}
    for row in map(dict, result["rows"]):
        if row["method"] == method and only.items() <= row.items():
            own = found.setdefault(str(row[by]), {"score": row["score"]})
            own[str(row["control_name"])] = row["control"]
    return pd.DataFrame.from_dict(found, orient="index", dtype=float)


def listed(names: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *first, last = list(names) or ["none"]
    return f"{', '.join(first)} and {last}" if first else last


def heat_map(
    axes: Axes, values: Any, columns: Sequence[str], limit: float, *, slanted: bool = False
) -> Any:
    """A row for each layer, the first at the bottom. Returns the image, for a colour bar."""
    values, limit = np.array(values, dtype=float), limit or 1
    image = axes.imshow(values, cmap="RdBu", vmin=-limit, vmax=limit, origin="lower", aspect="auto")
    slant: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(len(columns)), [printable(name, 24) for name in columns], **slant)
    axes.set_yticks(range(0, len(values), -(-len(values) // 16)))
    return image


def bars(axes: Axes, series: Mapping[str, Any], names: Sequence[str], colours: list[str]) -> None:
    """Horizontal bars: a group for each of `names`, from the top down."""
    height = 0.8 / len(series)
    for i, (label, values) in enumerate(series.items()):
        at = np.arange(len(names)) - 0.4 + (i + 0.5) * height
        axes.barh(at, np.array(values, dtype=float), height, label=label, color=colours[i])
    axes.set_yticks(range(len(names)), [printable(name, 40) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.axvline(0, color="black", linewidth=0.6)
