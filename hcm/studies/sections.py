"""Finds each study's part of the report: its `section.py`, with `TITLE` and `build(cells)`.

`build` yields blocks. The cells given to it differ only in their axes and their `label`.
"""

import importlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from hcm.results.cell import Cell

if TYPE_CHECKING:
    from hcm.report.blocks import Block

_FIRST = ("benchmark", "chunk_growth")


@cache
def modules() -> dict[str, str]:
    """Where each study's section is: `FAMILY/NAME.py`, or `FAMILY/NAME/section.py`."""
    here = Path(__file__).parent
    found = {path.stem: path for path in here.glob("*/[!_]*.py")}
    found |= {path.parent.name: path for path in here.glob("*/*/section.py")}
    return {
        name: ".".join(["hcm.studies", *path.relative_to(here).with_suffix("").parts])
        for name, path in found.items()
    }


def _module(study: str) -> ModuleType | None:
    name = modules().get(study)
    return importlib.import_module(name) if name else None


def order(study: str) -> int:
    return _FIRST.index(study) if study in _FIRST else len(_FIRST)


def metric_prefix(study: str) -> str:
    """What stands before the names of a study's metrics in wandb."""
    return "" if study == "benchmark" else f"{study}/"


def title(study: str, cells: list[Cell]) -> str:
    """`TITLE` is a string, or a function of the cells."""
    given = getattr(_module(study), "TITLE", study)
    return given(cells) if callable(given) else given


def blocks_of(study: str, cells: list[Cell]) -> Iterator["Block"]:
    """The study's own blocks, and its rows as CSV. A study without a module shows its rows."""
    from hcm.report.blocks import Table  # matplotlib is slow to load, and most jobs draw nothing
    from hcm.report.groups import rows

    module, table = _module(study), rows(cells)
    name = getattr(module, "CSV", f"{study}.csv")
    if columns := getattr(module, "COLUMNS", None):
        table = table.reindex(columns=list(dict.fromkeys([*columns, *cells[0].axes])))
    if module:
        yield from module.build(cells)
    yield Table("rows", table, "All numbers of this section:", name, shown=0 if module else 200)
