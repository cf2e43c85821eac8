"""Reading the cells of format version 1, which had neither `parts` nor `places`."""

import os
from fnmatch import fnmatch
from pathlib import PurePath
from typing import Any

from hcm.results.cell import Cell
from hcm.results.parts import Part, short_name

_TABLES = ("participants", "motion", "regions", "events", "scenes")
_PATHS = ("data.path", "study.checkpoint", *(f"data.{table}" for table in _TABLES))


def migrate(body: dict[str, Any]) -> Cell:
    cell: Cell = Cell(**body)
    for group in ("study", "data", "model"):
        if target := cell.settings.get(f"{group}._target_"):
            cell.parts[group] = Part(name=short_name(target))
    given = {key: cell.settings.get(key) for key in _PATHS}
    cell.places = {k: _place(str(path), list(cell.inputs)) for k, path in given.items() if path}
    if cell.settings.get("data._target_", "").endswith((".FileData", ".TrialTables")):
        cell.listed = sorted(cell.inputs)  # these read all that their glob matched
    return cell


def _place(given: str, inputs: list[str]) -> str:
    """The absolute form of a path, whose working folder is found from the files that were read."""
    parts = PurePath(os.path.normpath(given)).parts
    tail = PurePath(*(part for part in parts if part not in ("..", "~")))
    for path in inputs:
        for folder in PurePath(path).parents:
            place = str(folder / tail)
            if place in (path, str(PurePath(path).parent)) or fnmatch(path, place):
                return place
    return given
