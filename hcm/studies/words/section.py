"""Word segmentation, beside chance and the published figures."""

from collections.abc import Iterator

import pandas as pd

from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.groups import rows
from hcm.report.style import colour, panels, printable
from hcm.results.cell import Cell

TITLE = "Word segmentation"
_NAMES = {"brent": "Brent corpus", "moby_dick": "Moby Dick", "file": "Your text"}
_SCORES = [
    f"{level}_{measure}"
    for level in ("token", "boundary", "lexicon")
    for measure in ("precision", "recall", "f")
]
_BRENT_UTTERANCES = 9790
_PUBLISHED = {  # token F on the whole Brent corpus
    "Brent (1999)": 0.68,
    "Goldwater et al. (2009)": 0.72,
    "DYMULTI": 0.83,
    "Adaptor grammars (2009)": 0.87,
}
_SOURCES = (
    " Published figures are as tabulated by Goriely (2021), except that for adaptor grammars, "
    "which is from Johnson and Goldwater (2009)."
)


def _scores(cells: list[Cell]) -> pd.DataFrame:
    """A row for each way to segment one corpus, with the colour of its bar."""
    frame = rows(cells)
    records = [
        {**row, "method": f"{row['variant']}, {row['units']}", "colour": colour(row["variant"])}
        for row in frame.to_dict("records")
    ]
    records.append({"method": "random", "colour": "#444444", **cells[0].result["random"]})
    whole = cells[0].result["size"]["utterances"] == _BRENT_UTTERANCES
    if cells[0].axes["corpus"] == "brent" and whole:
        records += [
            {"method": name, "token_f": f, "colour": "#bbbbbb"} for name, f in _PUBLISHED.items()
        ]
    return pd.DataFrame(records).sort_values("token_f", ascending=False, kind="stable")


def _examples(cells: list[Cell]) -> pd.DataFrame:
    columns = {"true words": cells[0].result["examples"]["true"]}
    for cell in cells:
        units = cell.result["rows"][0]["units"]
        columns[f"{cell.label}, {units}"] = cell.result["examples"][units]
    return pd.DataFrame({name: list(map(" ".join, lines)) for name, lines in columns.items()})


def build(cells: list[Cell]) -> Iterator[Block]:
    names = sorted({cell.axes["corpus"] for cell in cells})
    corpora = {name: [cell for cell in cells if cell.axes["corpus"] == name] for name in names}
    scores = {name: _scores(own) for name, own in corpora.items()}
    yield Text(
        "Each model learns from the text without its spaces, and then cuts that same text. A token "
        'counts if both of its edges are right. "parse" takes a model\'s chunks for words, and '
        '"segment" its word-like units. The random baseline knows how many words there are.'
    )
    most = max(map(len, scores.values()))
    figure, row = panels(len(scores), size=(4.8, 0.6 + 0.27 * most))
    for axes, (name, table) in zip(row, scores.items(), strict=True):
        bars = axes.barh(range(len(table)), table["token_f"], color=table["colour"])
        axes.bar_label(bars, fmt="%.2f", padding=3)
        axes.set_yticks(range(len(table)), [printable(text, 32) for text in table["method"]])
        axes.set(title=_NAMES[name], xlabel="Token F", xlim=(0, 1.05), ylim=(most - 0.4, -0.6))
    published = any(table["token_recall"].isna().any() for table in scores.values())
    yield Figure("words", figure, "Higher is better." + _SOURCES * published)
    for name, table in scores.items():
        size, best = corpora[name][0].result["size"], table.dropna(subset="variant").iloc[0]
        chance = corpora[name][0].result["random"]["token_f"]
        yield Heading(_NAMES[name])
        yield Text(
            f"{size['utterances']:,} utterances, {size['words']:,} words, {size['symbols']:,} "
            f"symbols. The best model here is {best['method']}, with a token F of "
            f"{best['token_f']:.3f}; chance gives {chance:.3f}."
        )
        shown = table[["method", *_SCORES, "fit_cpu_seconds"]].round(3)
        shown.columns = [c.replace("_", " ").replace(" f", " F") for c in shown.columns]
        yield Table(f"words_{name}", shown, csv=f"words_{name}.csv")
        yield Table(
            f"words_{name}_examples", _examples(corpora[name]), "From the middle of the text."
        )
