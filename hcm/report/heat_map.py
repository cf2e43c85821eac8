"""The one heat map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from hcm.report.style import printable

_MOST_ROW_NUMBERS = 16


def heat_map(
    axes: Axes,
    values: Any,
    columns: Sequence[object] | None = None,
    rows: Sequence[object] | None = None,
    *,
    limit: float | None = None,
    signed: bool = True,
    texts: Any = None,
    bold: Any = None,
) -> AxesImage:
    """Draw a matrix: blue below zero and red above, or shades of blue unless it is `signed`.

    Colours end at `limit`, by default the largest size. Named `rows` run from the top down, and
    others are numbered from the bottom up, as layers are. `texts` are written in the squares,
    in bold where `bold` is true. Returns the image, for a colour bar.
    """
    values = np.array(values, dtype=float)
    limit = limit or float(np.nanmax(np.abs(values), initial=0)) or 1
    image = axes.imshow(
        values,
        cmap="RdBu_r" if signed else "Blues",
        vmin=-limit if signed else 0,
        vmax=limit,
        origin="lower" if rows is None else "upper",
        aspect="auto",
    )
    if columns is not None:
        names = [printable(str(name), 30) for name in columns]
        slant: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(names)), names, **(slant if max(map(len, names)) > 6 else {}))
    if rows is None:
        axes.set_yticks(range(0, len(values), -(-len(values) // _MOST_ROW_NUMBERS)))
    else:
        axes.set_yticks(range(len(rows)), [printable(str(name)) for name in rows])
    if texts is not None:
        for (row, column), text in np.ndenumerate(np.asarray(texts, dtype=object)):
            axes.text(
                column,
                row,
                text,
                color="white" if abs(values[row, column]) > 0.6 * limit else "black",
                weight="bold" if bold is not None and bold[row, column] else "normal",
                ha="center",
                va="center",
                size=8.5,
            )
    axes.spines[:].set_visible(False)
    return image
