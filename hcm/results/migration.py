"""Reading the cells of earlier format versions."""

import os
from fnmatch import fnmatch
from pathlib import PurePath

from hcm.results.cell import Cell
from hcm.results.parts import Part, short_name

_TABLES = ("participants", "motion", "regions", "events", "scenes")
_PATHS = ("data.path", "study.checkpoint", *(f"data.{table}" for table in _TABLES))
_WITH_TRACKS = (
    *("automata", "benchmark", "chunk_growth", "cohort", "motifs", "noise", "real", "suite"),
    "transfer",
)


def migrate(cell: Cell, version: int) -> None:
    """Bring a cell that was stored in this format version up to date."""
    if version < 2:
        _add_parts_and_places(cell)
    if version < 3 and cell.study in _WITH_TRACKS:
        _add_track(cell)
    if version < 3 and cell.study == "benchmark" and "reading" in cell.result and not cell.axes:
        _move_to_own_file(cell)
    elif version < 3 and cell.study == "benchmark":  # only a file's chunks were tested
        for settings in (cell.settings, cell.parts["study"].defaults):
            settings.pop("study.markov_order", None)


def _move_to_own_file(cell: Cell) -> None:
    """The report on a user's file was part of the study `benchmark`."""
    cell.study, cell.parts["study"].name = "own_file", "OwnFile"
    cell.settings["study._target_"] = "hcm.studies.recordings.own_file.run.OwnFile"
    for settings in (cell.settings, cell.parts["study"].defaults):
        settings.pop("study.kl_sample", None)


def _add_track(cell: Cell) -> None:
    """Only a model with the flag `memory` learned as it read. The track now sets that flag."""
    model = cell.parts.get("model", Part(name=""))
    # MotifHCM had no such flag, and always had that memory.
    memory = (model.defaults | cell.settings).get("model.memory", model.name == "MotifHCM")
    if isinstance(memory, bool):  # in a network, it is the size of a buffer
        cell.settings.pop("model.memory", None)
        model.defaults.pop("model.memory", None)
    # Without `context`, CompressiveHCM had no counts to add to.
    adapted = memory is True and cell.settings.get("model.context") is not False
    cell.track, cell.adaptation = ("adaptive", "counts") if adapted else ("frozen", None)


def _add_parts_and_places(cell: Cell) -> None:
    for group in ("study", "data", "model"):
        if target := cell.settings.get(f"{group}._target_"):
            cell.parts[group] = Part(name=short_name(target))
    given = {key: cell.settings.get(key) for key in _PATHS}
    cell.places = {k: _place(str(path), list(cell.inputs)) for k, path in given.items() if path}
    if cell.settings.get("data._target_", "").endswith((".FileData", ".TrialTables")):
        cell.listed = sorted(cell.inputs)  # these read all that their glob matched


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
