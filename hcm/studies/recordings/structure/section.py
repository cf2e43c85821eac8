"""Recovered structure: the models' ranks on each kind of data, and the scores behind them."""

from collections.abc import Iterator, Sequence

import pandas as pd

from hcm.data.catalogue import ENTRIES
from hcm.report.blocks import Answer, Block, Figure, Heading, Table, Text
from hcm.report.groups import rows
from hcm.report.heat_map import heat_map
from hcm.report.models import readable
from hcm.report.style import PAGE, panels
from hcm.report.wording import counted, listed, plus_minus
from hcm.results.cell import Cell
from hcm.studies.recordings.structure.datasets import DATASETS, HELD_OUT, PLANTED, title
from hcm.studies.recordings.structure.run import Result, Row

TITLE = "Recovered structure"
COLUMNS = ["dataset", "model", *Row.__annotations__, "variant", "seed"]
POOLS_SEEDS = True

_NAMES = {
    "span_f": "span F",
    "loose_f": "loose F",
    "token_f": "token F",
    "chunks_used": "chunks used",
    "covered": "share covered",
    "shared_motifs": "motifs shared",
}
_COUNTS = ("recovered", "types", "surplus", "chunks", "chunks_used", "shared_motifs")
_SPAN_SCORES = ["span_f", "loose_f", "recovered", "types", "surplus"]


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    table = rows(cells).reindex(columns=["dataset", "variant", *Row.__annotations__])
    table = table.sort_values("dataset", key=lambda names: names.map(_place), kind="stable")
    is_marked = table["token_f"].notna() & table["dataset"].isin(list(ENTRIES))
    spans = table[table["span_f"].notna() & ~is_marked]
    planted, chain = spans[spans["types"] > 0], spans[spans["types"] == 0]
    marked, halves = table[is_marked], table[table["agreement"].notna()]
    fish = table[table["motifs"].notna()]

    findings = [
        _leader(planted, "span_f", "mean", "On planted templates"),
        _false_chunks(chain, planted),
        _leader(marked, "token_f", "mean", "On real words and phrases"),
        _leader(halves, "agreement", "median", "Between fits on two halves of the data"),
        _leader(fish, "overlap", "mean", "With BASS's motifs on the zebrafish"),
    ]
    yield Answer(" ".join(filter(None, findings)))
    if len(spans):
        yield from _planted(spans, planted)
    if len(marked):
        yield from _marked(marked)
    if len(halves):
        yield from _halves(halves)
    if len(fish):
        yield from _zebrafish(fish)
    yield from _commonest(cells)


def _place(dataset: str) -> int:
    return DATASETS.index(dataset) if dataset in DATASETS else len(DATASETS)


def _ranking(table: pd.DataFrame, score: str, average: str) -> pd.DataFrame:
    """Models by data sets, the best first. A model has an average only if it ran on all of them."""
    wide = table.pivot_table(score, "variant", "dataset", sort=False)
    averages = {average: wide.agg(average, axis=1, skipna=False)}
    if 0 < len(held_out := wide.columns.intersection(HELD_OUT)) < wide.shape[1]:
        averages[f"{average}, held out"] = wide[held_out].agg(average, axis=1, skipna=False)
    wide.columns = [title(name) + (" *" if name in HELD_OUT else "") for name in wide.columns]
    return wide.assign(**averages).sort_values(average, ascending=False, kind="stable")


def _leader(table: pd.DataFrame, score: str, average: str, where: str) -> str:
    if table.empty:
        return ""
    scores, name = _ranking(table, score, average)[average].dropna(), _NAMES.get(score, score)
    if scores.empty:
        return f"{where}, no model ran on all the data."
    if (count := table["dataset"].nunique()) > 1:
        name = f"{name} ({average} of {count})"
    first, *others = (f"{readable(model)} ({value:.2f})" for model, value in scores.items())
    if not others:
        return f"{where}, the {name} of {readable(scores.index[0])} is {scores.iloc[0]:.2f}."
    return f"{where}, the highest {name} is that of {first}; next is {others[0]}."


def _false_chunks(chain: pd.DataFrame, planted: pd.DataFrame) -> str:
    """Of the two best models on templates, since finding no chunk at all would be easy."""
    counts = chain.groupby("variant", sort=False)["chunks_used"].mean()
    if len(planted):
        counts = counts.reindex(_ranking(planted, "span_f", "mean").index[:2]).dropna()
    found = [f"{readable(model)} finds {round(count, 1):g}" for model, count in counts.items()]
    return f"Where there are no templates, {listed(found)} false chunks." if found else ""


def _ranked(name: str, table: pd.DataFrame, score: str, average: str) -> Iterator[Block]:
    """A ranking as a figure, and with its digits as a table."""
    wide = _ranking(table, score, average)
    label = _NAMES.get(score, score)
    caption = f"The {label} of each model; higher is better."
    if table["dataset"].isin(HELD_OUT).any():
        caption += " No learner of ours was developed on the data with a *."
    tall = wide.rename(index=readable).T  # the data's names are long, so they go on the rows
    size = (min(PAGE, 3.2 + 0.6 * len(wide)), 0.6 + 0.27 * len(tall))
    figure, (axes,) = panels(1, size=size)
    texts = tall.map("{:.2f}".format, na_action="ignore").fillna("")
    is_best = (wide == wide.max()).T.to_numpy()
    image = heat_map(
        axes, tall, tall.columns, tall.index, limit=1, signed=False, texts=texts, bold=is_best
    )
    figure.colorbar(image, label=label[0].upper() + label[1:])
    yield Figure(f"{name}_map", figure, f"{caption} The best of each row is bold.")
    shown = wide.round(3).rename_axis("model").reset_index()
    yield Table(name, shown, caption, csv=f"{name}.csv", latex=True)


def _details(name: str, table: pd.DataFrame, scores: Sequence[str], caption: str) -> Table:
    """A row for each data set and model, with the best by the first score on top."""
    records = []
    for dataset, own in table.groupby("dataset", sort=False):
        models = own.groupby("variant", sort=False)
        for model in models[scores[0]].mean().sort_values(ascending=False, kind="stable").index:
            texts = {_NAMES.get(s, s): _mean(models.get_group(model)[s]) for s in scores}
            records.append({"data": title(dataset), "model": model, **texts})
    return Table(name, pd.DataFrame(records), caption, f"{name}.csv", len(records), latex=True)


def _mean(values: pd.Series) -> str:
    if values.name not in _COUNTS:
        return plus_minus(values, 2)
    return "" if values.isna().all() else f"{values.mean():,.1f}".removesuffix(".0")


def _planted(spans: pd.DataFrame, planted: pd.DataFrame) -> Iterator[Block]:
    yield Heading("Planted templates")
    yield Text(
        "A model is fitted on data with known templates, and parses those data. Its occurrences of "
        "chunks are compared with the true ones. Span F needs both ends right, and loose F more "
        "than half of the union shared. A template is recovered if one chunk has a loose F of 0.7 "
        "with it. All other chunks in the parse are surplus."
    )
    if len(planted):
        yield from _ranked("structure_planted", planted, "span_f", "mean")
    replicates = counted(spans.groupby(["dataset", "variant"]).size().max(), "replicate")
    caption = f"Means of {replicates}, ± half the 95% interval. Types are the true templates."
    yield _details("structure_planted_scores", spans, _SPAN_SCORES, caption)


def _marked(marked: pd.DataFrame) -> Iterator[Block]:
    yield Heading("Real words and phrases")
    yield Text(
        "Token F counts the words or phrases that have both ends right. It is that of a model's "
        '"segment" if it has one, and else that of its parse. The other scores are those of the '
        "parse's chunks, as for planted templates."
    )
    yield from _ranked("structure_marked", marked, "token_f", "mean")
    scores = ["token_f", *_SPAN_SCORES, "chunks"]
    caption = "Types are the different true words or phrases, where the data name them."
    yield _details("structure_marked_scores", marked, scores, caption)


def _halves(halves: pd.DataFrame) -> Iterator[Block]:
    yield Heading("Agreement between halves")
    yield Text(
        "No true units are known here. One model is fitted on the odd sequences and one on the "
        "even, and both parse them all. Agreement is the span F between the two parses. Only "
        "chunks of two or more different symbols count. A model can agree with itself by using "
        "few chunks that cover little, so read the three scores together."
    )
    yield from _ranked("structure_agreement", halves, "agreement", "median")
    scores = ["agreement", "chunks_used", "covered"]
    if halves["dataset"].nunique() > 1:
        means = halves.groupby(["variant", "dataset"])[scores].mean()
        medians = means.groupby("variant").median()
        is_whole = means.groupby("variant").size() == halves["dataset"].nunique()
        shown = medians[is_whole].sort_values("agreement", ascending=False).round(2)
        shown = shown.rename(columns=_NAMES).rename_axis("model").reset_index()
        name = "structure_agreement_medians"
        yield Table(name, shown, "Medians over the data sets.", f"{name}.csv", latex=True)
    caption = "The chunks used and the share of the symbols in them are means of the two fits."
    yield _details("structure_agreement_scores", halves, scores, caption)


def _zebrafish(fish: pd.DataFrame) -> Iterator[Block]:
    yield Heading("Overlap with BASS on the zebrafish")
    caption = (
        f"BASS (Reddy et al. 2022) found {fish['motifs'].max():.0f} motifs in all four of its "
        "runs. A motif is shared if it is the usual spelling of a chunk. Overlap is twice the "
        "shared motifs, divided by the motifs and chunks together. BASS is a model too, so a high "
        "overlap need not be right."
    )
    yield _details("structure_zebrafish", fish, ["overlap", "shared_motifs", "chunks"], caption)


def _commonest(cells: list[Cell[Result]]) -> Iterator[Block]:
    """Of the real data, as planted templates mean nothing to a reader."""
    real = [cell for cell in cells if cell.axes["dataset"] not in (*PLANTED, "planted")]
    chunks = {
        (cell.axes["dataset"], cell.label): "; ".join(cell.result["commonest"])
        for cell in sorted(real, key=lambda cell: _place(cell.axes["dataset"]))
    }
    if chunks:
        yield Heading("The commonest chunks")
        records = [(title(dataset), model, text) for (dataset, model), text in chunks.items()]
        frame = pd.DataFrame(records, columns=["data", "model", "chunks"])
        yield Table("structure_chunks", frame, csv="structure_chunks.csv", shown=len(frame))
