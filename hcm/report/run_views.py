"""What wandb is told: scores, one leaderboard, and the settings that give nothing away.

A job on a user's own data must not spell those data or name their subjects. Settings can do both,
as in `data.path=bird7.txt`, so only those that are known to be harmless are shown.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from hcm.report.groups import Group, by_track, can_be_averaged, group, rows
from hcm.results.cell import Cell
from hcm.results.parts import flatten

HIDDEN = "hidden"
_HARMLESS = {  # by the last word of a key
    *("_target_", "architecture", "correction", "accelerator", "precision", "format", "unit"),
    *("holdout", "min_run", "gap", "length", "depth", "graphs"),
    *("track", "seed", "shard", "force", "model_name", "study_name", "model", "study"),
}
_OF_NUMBERS = ("model", "study", "trainer", "callbacks")  # groups whose numbers are mere settings
_SYMBOLS = ("empty", "initial_chunks")
_SCORES = ("gap", "excess_bits", "bits")  # a leaderboard ranks by the first that the study has
_COSTS = ("fit_cpu_seconds", "parameters")


def _is_harmless(key: str, value: Any) -> bool:
    first, *rest = words = key.split(".")
    if value is None or isinstance(value, bool):
        return True
    if first == "data" and len(rest) > 1:  # a column and its values, as in data.where
        return False
    is_number = isinstance(value, int | float) and words[-1] not in _SYMBOLS
    return words[-1] in _HARMLESS or (is_number and first in _OF_NUMBERS)


def without_data(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """`config`, with HIDDEN for each value that could spell data or name a subject."""
    shown: dict[str, Any] = {}
    for name, value in config.items():
        if isinstance(value, dict) and prefix != "data.":
            shown[name] = without_data(value, f"{prefix}{name}.")
        else:
            shown[name] = value if _is_harmless(f"{prefix}{name}", value) else HIDDEN
    return shown


def harmless_overrides(overrides: list[str], config: Mapping[str, Any], number: int) -> list[str]:
    """For the name of a job, which its `number` tells apart where a value is hidden."""
    values, shown = dict(flatten(config)), []
    for override in overrides:
        key, _, text = override.partition("=")
        is_harmless = _is_harmless(key, values.get(key, text))
        shown.append(override if is_harmless else f"{key}=#{number}")
    return shown


def curves(cells: list[Cell], prefix: str) -> list[dict[str, float]]:
    """Means over replicates: a point per training length, or one if the study has no lengths."""
    points: dict[float, dict[str, float]] = defaultdict(dict)
    for track, own in by_track(cells).items():
        if not can_be_averaged(frame := rows(own)):
            continue
        axes = {"seed", *(axis for cell in own for axis in cell.axes)} - {"length"}
        numbers = frame.select_dtypes(["number", "bool"]).drop(columns=axes, errors="ignore")
        start = prefix + ("adaptive/" if track == "adaptive" else "")
        parts = {start: numbers}
        if not prefix and "depth" in frame:
            parts |= {f"{start}depth_{at}/": part for at, part in numbers.groupby(frame["depth"])}
        for name, part in parts.items():
            by_length = part.groupby("length" if "length" in part else lambda _: 0)
            for length, means in by_length.mean().iterrows():
                points[length] |= means.dropna().add_prefix(name).to_dict()
    return [point | ({"length": at} if at else {}) for at, point in sorted(points.items())]


def leaderboards(cells: list[Cell], *, hide: bool) -> dict[str, pd.DataFrame]:
    """For each track, the models of each study and condition in the order of their scores."""
    boards = defaultdict(list)
    for number, each in enumerate(group(cells), 1):
        if hide:
            _hide_labels(each, number)
        for track, own in by_track(each.cells).items():
            for board in _ranked(own) if track else ():
                boards[str(track)].append(board.assign(study=each.study, condition=each.condition))
    return {track: pd.concat(parts, ignore_index=True) for track, parts in boards.items()}


def _hide_labels(each: Group, number: int) -> None:
    each.condition = each.condition and f"#{number}"
    labels = list(dict.fromkeys(cell.label for cell in each.cells))
    for cell in each.cells:
        hidden = (key for key, value in cell.settings.items() if not _is_harmless(key, value))
        if any(f"{key.removeprefix('model.')}=" in cell.label for key in hidden):
            cell.label = f"{cell.model} (#{labels.index(cell.label) + 1})"


def _ranked(cells: list[Cell]) -> Iterator[pd.DataFrame]:
    """At the greatest length. A model that lacks one of the replicates gets no rank."""
    frame = rows(cells)
    if not (scores := [name for name in _SCORES if name in frame and frame[name].notna().any()]):
        return
    if "length" in cells[0].axes:
        frame = frame[frame["length"] == frame["length"].max()]
    by_model = frame.groupby("variant", sort=False)
    board = by_model[[*scores, *(name for name in _COSTS if name in frame)]].mean()
    if "dataset" in frame and "bits" in scores:  # data sets count alike, whatever their entropy
        board["bits"] = by_model["bits"].agg(lambda bits: np.exp(np.log(bits.clip(1e-9)).mean()))
    board["cells"], board["seeds"] = by_model.size(), by_model["seed"].nunique()
    complete = board["cells"] == board["cells"].max()
    board.insert(0, "rank", board[scores[0]].where(complete).rank(method="min"))
    yield board.sort_values("rank").reset_index(names="model")
