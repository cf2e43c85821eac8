"""The results of our own models that come with the package, so that a user need not run them.

`benchmarks/reference.py` writes reference.json from the cells of a run.
"""

import json
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import pandas as pd

from hcm.core.errors import InputError
from hcm.report.groups import rows
from hcm.results.cell import Cell
from hcm.results.identity import canonical

FILE = files(__package__) / "reference.json"
# Our corpora are public, and may be in this model's pretraining. Its rows join no ranking.
UNRANKED = "pretrained"
# Rows are comparable if they agree in these, and in the protocol and the caps.
_SAME_DATA = ["dataset", "version", "train_symbols", "test_symbols"]
_KEY = ["symbols", "model", "track", "dataset", "seed"]
_DIGITS = {"bits": 5, "bits_low": 4, "bits_high": 4, "fit_cpu_seconds": 2, "score_cpu_seconds": 2}
_TIMES = ["fit_cpu_seconds", "score_cpu_seconds"]


def identity(cell: Cell) -> dict[str, Any]:
    """What makes a cell's model the same as another: its class, changed options and versions."""
    part = cell.parts["model"]
    changed = {
        key: value
        for key, value in cell.settings.items()
        if key.startswith(("model.", "trainer.", "callbacks."))
        and key not in ("model._target_", "trainer.device")
        and not (key in part.defaults and canonical(part.defaults[key]) == canonical(value))
    }
    return {"class": part.name, "version": part.version, "options": changed, "uses": cell.uses}


def updated(cells: Sequence[Cell], made_with: dict[str, str]) -> str:
    """The file's text with the scores of these cells, a line each, and the versions that made them.

    Earlier rows stay, unless their model, data set or protocol is now another.
    """
    (protocol,) = {cell.protocol for cell in cells}
    models: dict[str, dict[str, Any]] = {}
    for cell in sorted(cells, key=lambda cell: cell.track != "adaptive"):
        known = models.setdefault(cell.model, identity(cell) | {"adaptation": cell.adaptation})
        if not identity(cell).items() <= known.items():
            raise InputError(f"the results of {cell.model} differ in their version or options")
    table = rows(cells).assign(symbols=[cell.settings["study.symbols"] for cell in cells])
    about, earlier = read()
    if about["protocol"] == protocol:
        same = [name for name, then in about["models"].items() if models.get(name, then) == then]
        table = pd.concat([earlier[earlier["model"].isin(same)], table], ignore_index=True)
        models = about["models"] | models
    table = table[table["version"] == table.groupby("dataset")["version"].transform("max")]
    table = table.drop_duplicates(_KEY, keep="last").sort_values(_KEY).round(_DIGITS)
    columns = [*_KEY, *_DIGITS, "parameters"]
    head = {
        "protocol": protocol,
        "made_with": made_with,
        "models": dict(sorted(models.items())),
        "data": table[["symbols", *_SAME_DATA]].drop_duplicates().to_dict("records"),
        "columns": columns,
        "rows": "ROWS",
    }
    lines = json.loads(table[columns].convert_dtypes().to_json(orient="values"))
    body = ",\n".join(json.dumps(line, separators=(",", ":")) for line in lines)
    return json.dumps(head, indent=1).replace('"ROWS"', f"[\n{body}\n]") + "\n"


def read() -> tuple[dict[str, Any], pd.DataFrame]:
    """What the file says of how it was made, and its rows in the form of `rows(cells)`."""
    about = json.loads(FILE.read_text(encoding="utf-8"))
    table = pd.DataFrame(about.pop("rows"), columns=about.pop("columns"))
    table = table.merge(pd.DataFrame(about["data"]))
    adaptation = table["model"].map(lambda name: about["models"][name]["adaptation"])
    table["adaptation"] = adaptation.where(table["track"] == "adaptive", "none")
    return about, table.assign(variant=table["model"], reference=True)


def with_reference(cells: Sequence[Cell]) -> pd.DataFrame:
    """The cells' rows, and ours wherever the data, the caps and the protocol are the same.

    Where the user ran one of our models unchanged, their rows take the place of ours. Our times
    are left out, since they come from another machine.
    """
    own = rows(cells).assign(
        reference=False,
        adaptation=[cell.adaptation or "none" for cell in cells],
        parts=[cell.result["blocks"]["bits"] for cell in cells],
    )
    about, ours = read()
    if cells[0].protocol != about["protocol"]:
        return own
    ours = ours[ours["symbols"] == cells[0].settings.get("study.symbols")]
    ours = ours[ours["model"] != UNRANKED]
    ours = ours.drop(columns=["symbols", *_TIMES]).merge(own[_SAME_DATA].drop_duplicates())
    if ours.empty:
        return own
    for at, cell in enumerate(cells):
        if (known := about["models"].get(cell.model)) is None:
            continue
        if identity(cell).items() <= known.items():
            own.loc[at, "variant"] = cell.model
        elif cell.label == cell.model:
            own.loc[at, "variant"] = f"{cell.model} (your settings)"
    slot = ["variant", "dataset", "track"]
    ours = ours[~ours.set_index(slot).index.isin(own.set_index(slot).index)]
    return pd.concat([own, ours], ignore_index=True)
