"""Finds each study's part of the report: its `section.py`, with `TITLE` and `build(cells)`.

`build` yields blocks. The cells given to it differ only in their axes and their `label`.
"""

import importlib
from collections.abc import Iterator
from importlib.resources import files
from types import ModuleType

from hcm.report.blocks import Block, Table
from hcm.report.groups import rows
from hcm.results.cell import Cell

_FIRST = ("benchmark", "chunk_growth")


def _module(study: str) -> ModuleType | None:
    found = study.isidentifier() and (files("hcm.studies") / study / "section.py").is_file()
    return importlib.import_module(f"hcm.studies.{study}.section") if found else None


def order(study: str) -> int:
    return _FIRST.index(study) if study in _FIRST else len(_FIRST)


def title(study: str, cells: list[Cell]) -> str:
    """`TITLE` is a string, or a function of the cells."""
    given = getattr(_module(study), "TITLE", study)
    return given(cells) if callable(given) else given


def blocks_of(study: str, cells: list[Cell]) -> Iterator[Block]:
    """The study's own blocks, and its rows as CSV. A study without a module shows its rows."""
    module = _module(study)
    name = getattr(module, "CSV", f"{study}.csv")
    table = rows(cells).reindex(columns=getattr(module, "COLUMNS", None))
    yield Table("rows", table, "The numbers behind this section:", name, shown=0 if module else 200)
    yield from module.build(cells) if module else ()
