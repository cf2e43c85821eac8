"""Word segmentation, beside chance, other segmenters and the published figures."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from hcm.report.blocks import Answer, Block, Figure, Heading, Table, Text
from hcm.report.groups import rows
from hcm.report.models import readable
from hcm.report.style import DARK_GREY, LIGHT_GREY, colour, panels, printable
from hcm.report.wording import listed
from hcm.results.cell import Cell
from hcm.studies.recordings.words.run import CORPORA, Result
from hcm.studies.recordings.words.scoring import Scores

TITLE = "Word segmentation"
_TITLES = CORPORA | {"file": "Your text"}
_HELD_OUT = ("mboshi", "finnish", "humpback")  # CompressiveHCM was developed on the others
_COLUMNS = ["method", *Scores.__annotations__, "mean_length", "fit_cpu_seconds", "cut_cpu_seconds"]

Cells = list[Cell[Result]]


class Published(NamedTuple):
    """Others' token F on a corpus, which we did not rerun."""

    utterances: int  # in the whole corpus; the figures say nothing of a part
    token_f: dict[str, float]
    source: str


PUBLISHED = {
    "brent": Published(
        9790,
        {
            "Brent (1999)": 0.68,
            "Goldwater et al. (2009)": 0.72,
            "DYMULTI": 0.83,
            "Adaptor grammars (2009)": 0.87,
        },
        "Published figures on Brent are as tabulated by Goriely (2021), except that for adaptor "
        "grammars, which is from Johnson and Goldwater (2009).",
    ),
    "sesotho": Published(
        8502,
        {"Goldwater's model": 0.399, "Adaptor grammars": 0.556, "MBDP-Phon": 0.558},
        "Those on Sesotho are from Blanchard's PHOCUS results page, and leave out the first 800 "
        "utterances.",
    ),
}


def build(cells: Cells) -> Iterator[Block]:
    corpora = {name: [cell for cell in cells if cell.axes["corpus"] == name] for name in _TITLES}
    corpora = {name: own for name, own in corpora.items() if own}
    scores = {name: _scores(own) for name, own in corpora.items()}
    yield _answer(scores)
    yield Text(
        "Each model learns from the text without its spaces, and then cuts that same text. A token "
        'counts if both of its edges are right. "parse" takes a model\'s chunks for words, and '
        '"segment" its word-like units. "told" is "segment" when it is given the true mean length '
        "of the words, which the random baseline knows as well."
    )
    if len(scores) > 1:
        yield _overview(scores)
    yield _bars(scores)
    for name, own in corpora.items():
        yield from _details(name, own, scores[name])


def _untold(scores: pd.DataFrame) -> pd.DataFrame:
    return scores[scores["units"].isin(["segment", "parse"])]


def _answer(scores: dict[str, pd.DataFrame]) -> Answer:
    wins: dict[str, list[str]] = {}
    for name, table in scores.items():
        best = _untold(table).iloc[0]
        wins.setdefault(best["method"], []).append(f"{_TITLES[name]} ({best['token_f']:.2f})")
    said = "; ".join(f"{readable(method)} on {listed(corpora)}" for method, corpora in wins.items())
    return Answer(f"The highest token F without being told the words' length: {said}.")


def _scores(cells: Cells) -> pd.DataFrame:
    """A row for each way to segment one corpus, with the colour of its bar. The best is first."""
    records = [
        {**row, "method": f"{row['variant']}, {row['units']}", "colour": colour(row["variant"])}
        for row in rows(cells).to_dict("records")
    ]
    records.append({"method": "random", "colour": DARK_GREY, **cells[0].result["random"]})
    published = PUBLISHED.get(cells[0].axes["corpus"])
    if published and published.utterances == cells[0].result["size"]["utterances"]:
        records += [
            {"method": name, "token_f": f, "colour": LIGHT_GREY, "source": published.source}
            for name, f in published.token_f.items()
        ]
    table = pd.DataFrame(records).reindex(columns=[*_COLUMNS, "units", "colour", "source"])
    return table.sort_values("token_f", ascending=False, kind="stable")


def _overview(scores: dict[str, pd.DataFrame]) -> Table:
    """A method has a mean only if it was run on all the corpora in it."""
    run = {name: table[table["source"].isna()] for name, table in scores.items()}
    token_f = pd.DataFrame(
        {name: table.groupby("method")["token_f"].mean() for name, table in run.items()}
    )
    means = {"mean": token_f.mean(axis=1, skipna=False)}
    caption = "Token F."
    if held_out := [name for name in _HELD_OUT if name in token_f]:
        means["held-out mean"] = token_f[held_out].mean(axis=1, skipna=False)
        caption += (
            f" Held out: {listed(_TITLES[name] for name in held_out)}. CompressiveHCM's "
            "segmenter was developed on the others, which are no independent test of it."
        )
    table = token_f.rename(columns=_TITLES).assign(**means).sort_values("mean", ascending=False)
    shown = table.round(3).rename_axis("method").reset_index()
    return Table("words_overview", shown, caption, csv="words_overview.csv", latex=True)


def _bars(scores: dict[str, pd.DataFrame]) -> Figure:
    most = max(map(len, scores.values()))
    figure, grid = panels(len(scores), size=(4.4, 0.7 + 0.22 * most))
    for axes, (name, table) in zip(grid, scores.items(), strict=True):
        hatches = ["///" if units == "told" else "" for units in table["units"]]
        bars = axes.barh(
            range(len(table)), table["token_f"], color=table["colour"], hatch=hatches, ec="white"
        )
        axes.bar_label(bars, fmt="%.2f", padding=3)
        methods = [printable(readable(method), 32) for method in table["method"]]
        axes.set_yticks(range(len(table)), methods)
        axes.set(title=_TITLES[name], xlabel="Token F", xlim=(0, 1.1), ylim=(most - 0.4, -0.6))
    sources = [text for table in scores.values() for text in table["source"].dropna().unique()]
    return Figure("words", figure, " ".join(["Higher is better.", *sources]))


def _details(name: str, cells: Cells, scores: pd.DataFrame) -> Iterator[Block]:
    size, chance = cells[0].result["size"], cells[0].result["random"]["token_f"]
    best = _untold(scores).iloc[0]
    yield Heading(_TITLES[name])
    yield Text(
        f"{size['utterances']:,} utterances, {size['words']:,} words, {size['symbols']:,} "
        f"symbols: {size['symbols'] / size['words']:.2f} a word. Told nothing, the best model "
        f"here is {readable(best['method'])}, with a token F of {best['token_f']:.3f}; chance "
        f"gives {chance:.3f}."
    )
    shown = scores[_COLUMNS].dropna(axis=1, how="all").round(3)
    shown.columns = [column.replace("_", " ").replace(" f", " F") for column in shown.columns]
    yield Table(f"words_{name}", shown, csv=f"words_{name}.csv", latex=True)
    yield Table(f"words_{name}_examples", _examples(cells), "From the middle of the text.")


def _examples(cells: Cells) -> pd.DataFrame:
    columns = {"true words": cells[0].result["examples"]["true"]}
    for cell in cells:
        units = cell.result["rows"][0]["units"]
        columns[f"{readable(cell.label)}, {units}"] = cell.result["examples"][units]
    return pd.DataFrame({name: list(map(" ".join, lines)) for name, lines in columns.items()})
