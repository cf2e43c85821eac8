"""Word segmentation, beside chance, other segmenters and the published figures."""

from collections.abc import Iterator

import pandas as pd

from hcm.data.catalogue.words import WORD_CORPORA
from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.groups import rows
from hcm.report.style import colour, panels, printable
from hcm.results.cell import Cell
from hcm.studies.recordings.words.published import PUBLISHED
from hcm.studies.recordings.words.result import Result, Scores

TITLE = "Word segmentation"
_TITLES = {name: corpus.title for name, corpus in WORD_CORPORA.items()} | {"file": "Your text"}
_HELD_OUT = ("mboshi", "finnish", "humpback")  # CompressiveHCM was developed on the others
_COLUMNS = ["method", *Scores.__annotations__, "mean_length", "fit_cpu_seconds", "cut_cpu_seconds"]
_CHANCE_COLOUR, _PUBLISHED_COLOUR = "#444444", "#bbbbbb"

Cells = list[Cell[Result]]


def build(cells: Cells) -> Iterator[Block]:
    corpora = {name: [cell for cell in cells if cell.axes["corpus"] == name] for name in _TITLES}
    corpora = {name: own for name, own in corpora.items() if own}
    scores = {name: _scores(own) for name, own in corpora.items()}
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


def _scores(cells: Cells) -> pd.DataFrame:
    """A row for each way to segment one corpus, with the colour of its bar. The best is first."""
    records = [
        {**row, "method": f"{row['variant']}, {row['units']}", "colour": colour(row["variant"])}
        for row in rows(cells).to_dict("records")
    ]
    records.append({"method": "random", "colour": _CHANCE_COLOUR, **cells[0].result["random"]})
    published = PUBLISHED.get(cells[0].axes["corpus"])
    if published and published.utterances == cells[0].result["size"]["utterances"]:
        records += [
            {"method": name, "token_f": f, "colour": _PUBLISHED_COLOUR, "source": published.source}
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
            f" Held out: {', '.join(_TITLES[name] for name in held_out)}. CompressiveHCM's "
            "segmenter was developed on the others, which are no independent test of it."
        )
    table = token_f.rename(columns=_TITLES).assign(**means).sort_values("mean", ascending=False)
    shown = table.round(3).rename_axis("method").reset_index()
    return Table("words_overview", shown, caption, csv="words_overview.csv")


def _bars(scores: dict[str, pd.DataFrame]) -> Figure:
    most = max(map(len, scores.values()))
    figure, grid = panels(len(scores), size=(4.4, 0.7 + 0.22 * most))
    for axes, (name, table) in zip(grid, scores.items(), strict=True):
        hatches = ["///" if units == "told" else "" for units in table["units"]]
        bars = axes.barh(
            range(len(table)), table["token_f"], color=table["colour"], hatch=hatches, ec="white"
        )
        axes.bar_label(bars, fmt="%.2f", padding=3)
        axes.set_yticks(range(len(table)), [printable(text, 32) for text in table["method"]])
        axes.set(title=_TITLES[name], xlabel="Token F", xlim=(0, 1.1), ylim=(most - 0.4, -0.6))
    sources = [text for table in scores.values() for text in table["source"].dropna().unique()]
    return Figure("words", figure, " ".join(["Higher is better.", *sources]))


def _details(name: str, cells: Cells, scores: pd.DataFrame) -> Iterator[Block]:
    size, chance = cells[0].result["size"], cells[0].result["random"]["token_f"]
    best = scores[scores["units"].isin(["segment", "parse"])].iloc[0]
    yield Heading(_TITLES[name])
    yield Text(
        f"{size['utterances']:,} utterances, {size['words']:,} words, {size['symbols']:,} "
        f"symbols: {size['symbols'] / size['words']:.2f} a word. Told nothing, the best model "
        f"here is {best['method']}, with a token F of {best['token_f']:.3f}; chance gives "
        f"{chance:.3f}."
    )
    shown = scores[_COLUMNS].dropna(axis=1, how="all").round(3)
    shown.columns = [column.replace("_", " ").replace(" f", " F") for column in shown.columns]
    yield Table(f"words_{name}", shown, csv=f"words_{name}.csv")
    yield Table(f"words_{name}_examples", _examples(cells), "From the middle of the text.")


def _examples(cells: Cells) -> pd.DataFrame:
    columns = {"true words": cells[0].result["examples"]["true"]}
    for cell in cells:
        units = cell.result["rows"][0]["units"]
        columns[f"{cell.label}, {units}"] = cell.result["examples"][units]
    return pd.DataFrame({name: list(map(" ".join, lines)) for name, lines in columns.items()})
