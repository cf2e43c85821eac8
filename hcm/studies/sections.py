"""Finds each study's part of the report: a module with `TITLE` and `build(cells)`.

`build` yields blocks. The cells given to it differ only in their axes and their `label`, so it
cannot rank across tracks. The module may ask for more: with `POOLS_SEEDS = True` they also differ
in their `seed`, and with `BOTH_TRACKS = True` in their `track`. Its `table(cells)`, if it has
one, is its CSV file in place of the cells' rows, and `CSV = None` asks for no such file. Its
`answer(cells)`, if it has one, sums up one track, and the section opens with that of each track.
"""

import importlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from hcm.report.models import readable
from hcm.results.cell import Cell

if TYPE_CHECKING:
    from hcm.report.blocks import Block

_FIRST = ("own_file", "benchmark", "chunk_growth")
TRACK_RULES = {
    "frozen": "In the frozen track, a model may carry a state through a held-out sequence, "
    "but learns nothing from it.",
    "adaptive": "In the adaptive track, a model may also learn from the past of the held-out "
    "sequence that it is reading, and forgets that before the next.",
}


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
    return "" if study in ("own_file", "benchmark") else f"{study}/"


def title(study: str, cells: list[Cell]) -> str:
    """`TITLE` is a string, or a function of the cells."""
    given = getattr(_module(study), "TITLE", study)
    return given(cells) if callable(given) else given


def blocks_of(study: str, cells: list[Cell]) -> Iterator["Block"]:
    """The study's own blocks, and its rows as CSV. A study without a module shows its rows."""
    from hcm.report.blocks import Table  # matplotlib is slow to load, and most jobs draw nothing
    from hcm.report.groups import rows

    module = _module(study)
    if module:
        yield from _built(module, cells)
    if not (name := getattr(module, "CSV", f"{study}.csv")):
        return
    table = getattr(module, "table", rows)(cells)
    last = [column for column in ("track", "seed") if column in table]
    if columns := getattr(module, "COLUMNS", None):
        table = table.reindex(columns=list(dict.fromkeys([*columns, *cells[0].axes, *last])))
    yield Table("rows", table, "All numbers of this section:", name, shown=0 if module else 200)


def _built(module: ModuleType, cells: list[Cell]) -> Iterator["Block"]:
    """Build the section once for each track and seed that the module does not take together."""
    from hcm.report.blocks import Answer, Text
    from hcm.report.groups import by_track

    tracks = {None: cells} if getattr(module, "BOTH_TRACKS", False) else by_track(cells)
    seeds = sorted({cell.seed for cell in cells})
    if hasattr(module, "answer"):
        yield from map(Answer, filter(None, map(module.answer, tracks.values())))
    for track, in_track in tracks.items():
        marks: dict[str, Any] = {"track": track} if len(tracks) > 1 else {}
        if len(seeds) == 1 or getattr(module, "POOLS_SEEDS", False):
            yield from _marked(module.build(in_track), marks, track)
        else:
            yield from _marked(_over_seeds(in_track), marks, track)
            for seed in seeds:
                if own := [cell for cell in in_track if cell.seed == seed]:
                    yield from _marked(module.build(own), marks | {"seed": seed}, track)
        if track:
            yield Text(" ".join([TRACK_RULES[track], *_adaptations(in_track)]))


def _marked(
    blocks: Iterable["Block"], marks: dict[str, Any], track: str | None
) -> Iterator["Block"]:
    """Tell a part of a section from the others: by a heading, its files' names, and CSV columns."""
    from hcm.report.blocks import Figure, Heading, Table

    if marks:
        words = (f"the {v} track" if k == "track" else f"{k} {v}" for k, v in marks.items())
        yield Heading(", ".join(words).capitalize())
    suffix = "_adaptive" if marks.get("track") == "adaptive" else ""
    suffix += f"_seed{marks['seed']}" if "seed" in marks else ""
    for block in blocks:
        if isinstance(block, Table) and block.csv:
            columns = marks | ({"track": track} if track and block.latex else {})
            block.frame = block.frame.assign(**columns)
        if isinstance(block, Table | Figure):
            block.name += suffix
        yield block


def _over_seeds(cells: list[Cell]) -> Iterator["Block"]:
    """The held-out bits of a section that shows one fit at a time, pooled over the seeds."""
    from hcm.report.blocks import Table
    from hcm.report.groups import rows
    from hcm.report.wording import plus_minus

    if "bits" in (frame := rows(cells)) and frame["bits"].notna().any():
        by_model = frame.groupby(["variant", "seed"])["bits"].mean().groupby("variant")
        table = by_model.agg(mean="mean", bits=plus_minus, seeds="size").sort_values("mean")
        caption = "Held-out bits: the mean over seeds, with its 95% interval. Each seed follows."
        shown = table.drop(columns="mean").reset_index(names="model")
        yield Table("over_seeds", shown, caption, "over_seeds.csv", latex=True)


def _adaptations(cells: list[Cell]) -> list[str]:
    ways: dict[str, dict[str, None]] = {}
    for cell in cells:
        if cell.adaptation not in (None, "none"):
            ways.setdefault(str(cell.adaptation), {})[readable(cell.label)] = None
    each = "; ".join(f"{', '.join(labels)}: {way}" for way, labels in ways.items())
    return [f"How each adapts. {each}."] if ways else []
