"""What the models found in a user's file."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePath

import pandas as pd

from hcm.report.blocks import Block, Figure, File, Heading, Table, Text
from hcm.report.groups import rows
from hcm.report.hierarchy import Records, chunk_table, draw_hierarchies, graphml, names, symbol_gap
from hcm.results.cell import Cell
from hcm.studies.recordings.own_file.markov import (
    markov_blocks,
    markov_table,
    p_text,
    yardstick_label,
)
from hcm.studies.recordings.own_file.parse import coloured, parse_table

_LISTED = 20


def recording(cell: Cell) -> str:
    """A short name of the cell's data: birds/b1/*.txt is birds_b1, and b1/song.txt is b1_song."""
    path = PurePath(str(cell.settings.get("data.path") or cell.settings.get("data.name", "data")))
    words = [re.sub(r"\W+", "_", part).strip("_") for part in [*path.parent.parts, path.stem]]
    return "_".join([word for word in words if word][-2:]) or "data"


def _families(chunks: Records, table: pd.DataFrame) -> pd.Series:
    """For each longer chunk in use, its name without the number of repeats: abbbc is ab⁺c."""
    used = table.index[(table["length"] > 1) & (table["count"] > 0)]
    runs = {i: [(s, len(list(run))) for s, run in groupby(chunks[i]["symbols"])] for i in used}
    order = {i: tuple(symbol for symbol, _ in each) for i, each in runs.items()}
    repeated = {(order[i], at) for i in used for at, (_, n) in enumerate(runs[i]) if n > 1}
    gap = symbol_gap(chunk["symbols"] for chunk in chunks)

    def family(symbols: tuple[object, ...]) -> str:
        marked = (f"{s}⁺" if (symbols, at) in repeated else str(s) for at, s in enumerate(symbols))
        return gap.join(marked)

    return pd.Series({i: family(order[i]) for i in used}, dtype=object)


def _motifs(table: pd.DataFrame, families: pd.Series) -> pd.DataFrame:
    members = table.loc[families.index].groupby(families.rename("motif"), sort=False)
    motifs = members.agg(
        variants=("chunk", "size"),
        uses=("count", "sum"),
        share=("coverage", "sum"),
        example=("chunk", "first"),
    )
    return motifs.sort_values("share", ascending=False, kind="stable").reset_index()


def _chunk_table(cell: Cell, chunks: Records) -> pd.DataFrame:
    """With every occurrence, and with the Markov test if it was of these very chunks."""
    table = chunk_table(chunks)
    if "occurrences" in cell.result:
        table["occurrences"] = pd.Series(cell.result["occurrences"])
    if (test := cell.result.get("markov")) and not test["relearned"]:
        index = {tuple(chunk["symbols"]): i for i, chunk in enumerate(chunks)}
        tested = markov_table(test)
        tested.index = [index[chunk] for chunk in tested.pop("chunk")]
        table = table.join(tested)
    return table


def _commonest(chunks: Records, top: pd.DataFrame, uses: str) -> Table:
    short, longer = names(chunks, short=True), sum(len(c["symbols"]) > 1 for c in chunks)
    columns = {"chunk": top["chunk"], "in short": [short[i] for i in top.index]}
    caption = (
        f"These {len(top)} of the {longer:,} chunks of two symbols or more cover "
        f"{top['coverage'].sum():.0%} of the symbols. A top-level use is one that is not part of a "
        "longer chunk in the parse."
    )
    if columns["in short"] == top["chunk"].tolist():
        del columns["in short"]
    else:
        caption += " A raised number counts repeats."
    if "occurrences" in top:
        columns["occurrences in the whole file"] = top["occurrences"]
    columns[uses] = top["count"].round()
    columns["share of symbols"] = top["coverage"].map("{:.1%}".format)
    if "q" in top and top["q"].notna().any():
        columns["beyond the Markov chain: q"] = top["q"].map(p_text, na_action="ignore")
    if any(chunks[i]["parts"] for i in top.index):
        columns["made of"] = [" + ".join(short[p] for p in chunks[i]["parts"]) for i in top.index]
    return Table("commonest", pd.DataFrame(columns), caption)


def _hierarchy(cell: Cell, chunks: Records) -> Iterator[Block]:
    drawing = draw_hierarchies({f"{cell.label} on {recording(cell)}": chunks})
    caption = "The chunks that cover most, and what they are made of, from left to right."
    yield Figure(f"hierarchy_{recording(cell)}_{cell.label}", drawing, caption)
    yield File(f"hierarchy_{cell.label}.graphml", graphml(chunks), "holds the whole hierarchy.")


def _findings(cell: Cell) -> Iterator[Block]:
    own = "chunks" in cell.result
    chunks, parse = cell.result["chunks" if own else "read_chunks"], cell.result["parse"]
    table, uses = _chunk_table(cell, chunks), "top-level uses in training"
    yield Heading(f"What {cell.label} found")
    if not own:
        uses = "top-level uses in the first sequences"
        yield Text(
            "This model has no chunks of its own. These are read off its surprisal on the first "
            "sequences: a chunk goes on while the next symbol is among the least surprising."
        )
    if "markov" in cell.result:
        gap = symbol_gap(chunk["symbols"] for chunk in chunks)
        yield from markov_blocks(cell.result["markov"], gap, cell.label)
    families = _families(chunks, table)
    longer, motifs = table.loc[families.index], _motifs(table, families)
    if len(motifs) < 0.8 * len(longer):
        shown = motifs.round({"uses": 0}).assign(share=motifs.share.map("{:.1%}".format))
        shown = shown.rename(columns={"uses": uses, "share": "share of symbols"})
        caption = "Motifs: chunks that differ only in how often a symbol marked ⁺ repeats."
        yield Table("motifs", shown, caption, shown=12)
    if longer.empty:
        yield Text("It found no chunk of more than one symbol.")
    else:
        yield _commonest(chunks, longer.head(_LISTED), uses)
    csv = "chunks.csv" if own else "surprisal_chunks.csv"
    caption = f"All chunks and single symbols, where count is the {uses}:"
    yield Table("chunk_table", table.assign(model=cell.label), caption, csv, shown=0)
    if own:
        yield from _hierarchy(cell, chunks)
    yield Text("The first sequences, cut into chunks:")
    yield coloured(parse, names(chunks), families, list(motifs.motif))
    everything = parse_table(parse, chunks, cell.result["rows"][0]["length"])
    times = f", with its start and end in {parse['time_unit']}" if "time_unit" in parse else ""
    caption = (
        f"The parse, a row per chunk{times}. Chunks are longer in the data that they were learned "
        "from, so compare only rows of the same part:"
    )
    yield Table("parse", everything.assign(model=cell.label), caption, "parse.csv", shown=0)


def _scores(cells: list[Cell]) -> Table:
    """The models that were run, and the yardsticks that their cells fitted beside them."""
    columns = ["variant", "bits", "chunks", "parameters", "fit_seconds", "checkpoint"]
    scores = rows(cells)[columns].to_dict("records")
    for cell in cells:
        for peer in cell.result.get("yardsticks", []):
            label = yardstick_label(cell, peer)
            if all((row["variant"], row["bits"]) != (label, peer["bits"]) for row in scores):
                scores.append({"variant": label, "bits": peer["bits"]})
    caption = "Fewer bits mean better prediction. Chunks are those of two symbols or more."
    if (unigram := cells[0].result["unigram_bits"]) is not None:
        caption += f" The symbols' frequencies alone give {unigram:.3f} bits."
    headers = {"variant": "model", "bits": "held-out bits/symbol", "fit_seconds": "fit (s)"}
    return Table(
        "scores", pd.DataFrame(scores).sort_values("bits").rename(columns=headers), caption
    )


def build(cells: list[Cell]) -> Iterator[Block]:
    first, frame = cells[0].result, rows(cells)
    yield Text(
        f"Read {first['reading']}. The models learned from the first {frame['length'].max():,} "
        f"symbols, and {first['held_out']:,} were held out."
    )
    if first["copied"] > 0.05 * first["held_out"]:
        yield Text(
            f"Take care: {first['copied'] / first['held_out']:.0%} of the held-out symbols lie in "
            "long sequences that the training part also has, symbol for symbol. Learning by heart "
            "pays on them. If they are copies, add data.unique=true."
        )
    yield _scores(cells)
    for cell in cells:
        yield from _findings(cell)
