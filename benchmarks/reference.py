"""Make the reference results that come with the package, and the docs' tables and figures of them.

    python benchmarks/reference.py RESULTS    runs every model in that folder, and writes everything
    python benchmarks/reference.py RESULTS experiment=suite model=gru seed=1,2    renews only these
    python benchmarks/reference.py            only writes the docs, from the package's file

A table stands in the docs between the lines `<!-- NAME -->` and `<!-- end -->`.
"""

import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from hcm.core.tracks import TRACKS
from hcm.report.exports import shown
from hcm.report.style import house_style
from hcm.results.store import Store
from hcm.studies.prediction.ranking import ratio
from hcm.studies.prediction.suite import control, figures, reference
from hcm.studies.prediction.suite.ranks import TrackRanking

ROOT = Path(__file__).parents[1]
SMALL, LARGE = 20_000, 200_000
RUNS = (
    ["experiment=suite", "seed=0,1,2"],
    ["experiment=suite", f"model={reference.UNRANKED}"],
    ["experiment=suite_large"],
)
HEADLINE = ["hybrid", "gru_wide", "rnn_tuned", "hcm_compressive", "hcm_flexible", "ngram", "hcm"]


def run(results: str, *only: str) -> None:
    for arguments in [only] if only else RUNS:
        rest = ["study.curves=null", f"results='{results}'"]
        subprocess.run([sys.executable, ROOT / "train.py", *arguments, *rest], check=True)
    write(results)


def write(results: str) -> None:
    cells = [cell for cell in Store(results).contents().cells if "rows" in cell.result]
    made_with = {name: version(name) for name in ("hcm-bench", "torch", "numpy", "numba")}
    text = reference.updated(cells, made_with | {"machine": platform.machine()})
    Path(str(reference.FILE)).write_text(text, encoding="utf-8")


def markdown(table: pd.DataFrame) -> str:
    def line(entries: list[str]) -> str:
        return f"| {' | '.join(entries)} |\n"

    head = line([str(name)[0].upper() + str(name)[1:] for name in table])
    body = [
        [first if first == "mean" else f"`{first}`", *map(shown, rest)]
        for first, *rest in table.astype(object).to_numpy()
    ]
    return head + "|---" * table.shape[1] + "|\n" + "".join(map(line, body))


def tier(rows: pd.DataFrame, symbols: int) -> pd.DataFrame:
    """The rows that are ranked together."""
    return rows[(rows["symbols"] == symbols) & (rows["model"] != reference.UNRANKED)]


def tables() -> Iterator[tuple[str, pd.DataFrame]]:
    about, rows = reference.read()
    small, large = tier(rows, SMALL), tier(rows, LARGE)
    ranked = {track: TrackRanking.of(small, track) for track in TRACKS}
    for track, each in ranked.items():
        table = each.table().drop(columns="rank")
        if track == "adaptive":
            table = table.drop(columns="parameters")
            table["adapts by"] = [about["models"][name]["adaptation"] for name in table.index]
        yield track, table

        same = small[small["dataset"].isin(large["dataset"]) & small["model"].isin(large["model"])]
        before, after = TrackRanking.of(same, track), TrackRanking.of(large, track)
        table = after.table()[["model", after.measure, "verdict", "CPU s"]]
        table[f"at {SMALL:,}"] = before.ranking["mean"].map("{:.3f}".format)
        table[f"rank at {SMALL:,}"] = before.ranking["rank"]
        yield f"large {track}", table

        names = [name for name in each.ranking.index if name in HEADLINE]
        means = each.ranking["mean"][names].map("{:.2f}".format)
        columns = {"model": names, each.measure: means, "verdict": each.ranking["verdict"][names]}
        yield f"headline {track}", pd.DataFrame(columns)

    savings = {}
    for track, each in ranked.items():
        for label, without in control.controls(each.models).items():
            above, below = each.models[label], each.models[without]
            own = (1 - np.exp(above.logs - below.logs)).map("{:+.1%}".format)
            savings[f"`{label}`, {track}"] = {**own, "mean": control.saving(ratio(above, below))}
    yield "chunks", pd.DataFrame(savings).reset_index(names="data set")

    apart = {}
    for track in TRACKS:
        own = TrackRanking.of(rows[rows["symbols"] == SMALL], track).ratios.loc[reference.UNRANKED]
        apart[track.capitalize()] = {**own, "mean": np.exp(np.log(own).mean())}
    yield "unranked", pd.DataFrame(apart).map("{:.2f}".format).reset_index(names="data set")


def pages() -> Iterator[tuple[Path, str]]:
    """Each page, with its tables as the package's file gives them."""
    made = {name: markdown(table) for name, table in tables()}
    marked = re.compile(rf"(<!-- ({'|'.join(made)}) -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in (ROOT / "README.md", ROOT / "docs/suite.md"):
        text = page.read_text(encoding="utf-8")
        yield page, marked.sub(lambda found: f"{found[1]}\n{made[found[2]]}\n{found[3]}", text)


def draw() -> None:
    rows = tier(reference.read()[1], SMALL)
    with house_style():
        for track in TRACKS:
            ranked = TrackRanking.of(rows, track)
            drawing = figures.ratio_map(ranked.ratios, ranked.measure.capitalize())
            drawing.savefig(ROOT / f"docs/figures/suite_{track}.png")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        run(*sys.argv[1:])
    for page, text in list(pages()):
        page.write_text(text, encoding="utf-8")
    draw()
