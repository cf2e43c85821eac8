"""Reading the stages' results, and drawing them, for the sections of the report."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hcm.report.blocks import Block, Heading
from hcm.report.groups import rows
from hcm.report.style import printable
from hcm.results.cell import Cell
from hcm.studies.networks.language_models.stages import StageResult


def for_each_model(
    cells: Sequence[Cell], section: Callable[[dict[str, Any]], Iterable[Block]]
) -> Iterator[Block]:
    """`section` gets one model's results by stage, without those that failed or were left out."""
    for label, name in {cell.label: _label(cell) for cell in cells}.items():
        yield Heading(f"The model: {name}")
        yield from section({c.axes["stage"]: c.result for c in cells if c.label == label})


def _name(cell: Cell) -> str:
    """That of the language model, which `model.name` may have changed from the config's."""
    return str(cell.settings.get("model.name", cell.model))


def _label(cell: Cell) -> str:
    """The name, and any other setting that tells the model from its peers."""
    others = re.sub(rf"name={re.escape(_name(cell))}(, )?", "", cell.label.removeprefix(cell.model))
    return _name(cell) + others.replace(", )", ")").removesuffix(" ()")


def named_rows(cells: Sequence[Cell]) -> pd.DataFrame:
    """A study's CSV file, with the name of the language model as `model`."""
    return rows([replace(cell, model=_name(cell), label=_label(cell)) for cell in cells])


def scores(result: StageResult, method: str, by: str = "component", **only: str) -> pd.DataFrame:
    """A method's rows, indexed by `by`, with the column `score` and one for each control."""
    found: dict[str, dict[str, Any]] = {}
    for row in map(dict, result["rows"]):
        if row["method"] == method and only.items() <= row.items():
            own = found.setdefault(str(row[by]), {"score": row["score"]})
            own[str(row["control_name"])] = row["control"]
    return pd.DataFrame.from_dict(found, orient="index", dtype=float)


def bars(axes: Axes, series: Mapping[str, Any], names: Sequence[str], colours: list[str]) -> None:
    """Horizontal bars: a group for each of `names`, from the top down."""
    height = 0.8 / len(series)
    for i, (label, values) in enumerate(series.items()):
        at = np.arange(len(names)) - 0.4 + (i + 0.5) * height
        axes.barh(at, np.array(values, dtype=float), height, label=label, color=colours[i])
    axes.set_yticks(range(len(names)), [printable(name, 40) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.axvline(0, color="black", linewidth=0.6)
