"""Keeping apart what differs in any setting, so that no section can average it together."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hcm.core.storage import digest
from hcm.report.models import model_order
from hcm.results.cell import Cell
from hcm.results.identity import CommonTerms, canonical, content

_OF_THE_MODEL = ("model.", "trainer.", "callbacks.")


@dataclass
class Group:
    """A study's cells that differ only in their axes, track, seed and `label`."""

    study: str
    condition: str  # the settings that tell it from the study's other groups
    cells: list[Cell]


def _show(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _differences(settings: Sequence[dict[str, Any]]) -> list[str]:
    """For each, its values under the keys on which they do not all agree."""
    keys = dict.fromkeys(key for each in settings for key in each)
    differing = [
        key
        for key in keys
        if len({canonical(each[key]) for each in settings if key in each}) > 1
        or not all(key in each for each in settings)
    ]
    # Another class brings other keys, which say nothing more than that it is another class.
    for name in ("model", "data"):
        if f"{name}._target_" in differing:
            differing = [
                key
                for key in differing
                if not key.startswith(f"{name}.")
                or key.endswith("._target_")
                or len({canonical(each[key]) for each in settings if key in each}) > 1
            ]
    return [
        ", ".join(f"{k.removeprefix('model.')}={_show(each[k])}" for k in differing if k in each)
        for each in settings
    ]


def _but_the_seed(cell: Cell, terms: CommonTerms) -> dict[str, Any]:
    return {key: value for key, value in terms.settings(cell).items() if key != "seed"}


def _condition(cell: Cell, terms: CommonTerms) -> dict[str, Any]:
    shared = {
        k: v for k, v in _but_the_seed(cell, terms).items() if not k.startswith(_OF_THE_MODEL)
    }
    files = {"content": digest(content(cell))[:6]} if cell.inputs else {}
    return {**shared, "protocol": cell.protocol, "data version": cell.version("data"), **files}


def _as_given(cell: Cell, terms: CommonTerms) -> dict[str, Any]:
    """The condition, with its paths as the user wrote them."""
    paths = {key: cell.settings[key] for key in cell.places if not key.startswith(_OF_THE_MODEL)}
    return _condition(cell, terms) | paths


def _label(cells: list[Cell], terms: CommonTerms) -> None:
    by_model = defaultdict(list)
    for cell in cells:
        by_model[cell.model].append(cell)
    for model, peers in by_model.items():
        differences = _differences([_but_the_seed(cell, terms) for cell in peers])
        for cell, own in zip(peers, differences, strict=True):
            marks = [own] if own else []
            if terms.is_older(cell, "model"):
                marks.append(f"older version {cell.version('model')}")
            if cell.stale:
                marks.append("stale")
            cell.label = f"{model} ({', '.join(marks)})" if marks else model


def group(cells: Sequence[Cell]) -> list[Group]:
    """Sort cells into groups, and label them."""
    terms = CommonTerms(cells)
    studies: dict[str, dict[str, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        studies[cell.study][canonical(_condition(cell, terms))].append(cell)
    groups = []
    for study, by_condition in studies.items():
        conditions = _differences([_as_given(each[0], terms) for each in by_condition.values()])
        for condition, members in zip(conditions, by_condition.values(), strict=True):
            _label(members, terms)
            members.sort(
                key=lambda c: (model_order(c.label), _sortable(c.axes), c.seed, c.track != "frozen")
            )
            groups.append(Group(study, condition, members))
    return sorted(groups, key=lambda each: (each.study, each.condition))


def _sortable(axes: dict[str, Any]) -> list[tuple[float, str]]:
    return [(v, "") if isinstance(v, int | float) else (0, str(v)) for v in axes.values()]


def rows(cells: Sequence[Cell], key: str = "rows") -> pd.DataFrame:
    """The cells' rows under `key`, after `model`, `variant` (the cell's label) and the axes.

    The last columns are `track`, in a study that has tracks, and `seed`.
    """
    frame = pd.DataFrame(
        [
            {"model": cell.model, "variant": cell.label, **cell.axes, **row}
            | ({"track": cell.track} if cell.track else {})
            | {"seed": cell.seed}
            for cell in cells
            for row in cell.result.get(key, [])
        ]
    )
    blank = [name for name in frame if frame[name].isna().all()]
    return frame.astype(dict.fromkeys(blank, float))


def by_track(cells: Sequence[Cell]) -> dict[str | None, list[Cell]]:
    """The cells of each track, frozen first."""
    tracks = sorted({cell.track for cell in cells}, key=lambda track: track == "adaptive")
    return {track: [cell for cell in cells if cell.track == track] for track in tracks}


def can_be_averaged(frame: pd.DataFrame) -> bool:
    """Not if each row is a different `measure`, on a scale of its own."""
    return "measure" not in frame


def summary(cells: Sequence[Cell]) -> str:
    """For each track, a line with the means of the cells' main numbers."""
    lines = []
    for track, own in by_track(cells).items():
        frame = rows(own).drop(columns=[*own[0].axes, "length", "seed"], errors="ignore")
        means = frame.select_dtypes("number").mean().dropna()
        shown = ", ".join(
            f"{name} {value:{'.4g' if abs(value) < 1000 else '.0f'}}"
            for name, value in means.head(8).items()
        )
        about = [str(own[0].settings.get("model.name") or own[0].model), track]
        if not can_be_averaged(frame):
            shown = f"{len(frame):,} scores"
        elif len(own) > 1:
            about.append(f"mean of {len(own)} results")
        lines.append(f"{', '.join(filter(None, about))}: {shown}")
    return "\n".join(lines)
