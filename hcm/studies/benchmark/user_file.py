"""What the models found in a user's file."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from hcm.report.blocks import Block, Figure, File, Heading, Html, Table, Text
from hcm.report.groups import rows
from hcm.report.hierarchy import chunk_table, draw_hierarchies, graphml, names, symbol_gap
from hcm.results.cell import Cell

# Paul Tol's light colours, for the chunks that cover most. The rest are grey.
_FILLS = ("#77AADD", "#EE8866", "#EEDD88", "#FFAABB", "#99DDFF", "#44BB99", "#BBCC33", "#C9B3E6")
_SHOWN_SEQUENCES, _SHOWN_CHUNKS, _LISTED = 12, 150, 20


def _parse_table(parse: dict[str, Any], chunks: list[dict[str, Any]]) -> pd.DataFrame:
    """A row per chunk met: its sequence, and the position of its first symbol, from 1."""
    sizes = [len(each) for each in parse["sequences"]]
    ids = np.concatenate(parse["sequences"]).astype(int)
    table = pd.DataFrame(
        {
            "sequence": np.repeat(np.arange(1, len(sizes) + 1), sizes),
            "source": np.repeat(np.array(parse["names"], dtype=object), sizes),
            "chunk": np.array(names(chunks), dtype=object)[ids],
            "length": np.array([len(chunk["symbols"]) for chunk in chunks])[ids],
        }
    )
    table.insert(2, "position", table.groupby("sequence")["length"].cumsum() - table["length"] + 1)
    return table


def _families(chunks: list[dict[str, Any]], table: pd.DataFrame) -> pd.Series:
    """For each longer chunk in use, its name without the number of repeats: abbbc is ab⁺c."""
    used = table.index[(table["length"] > 1) & (table["count"] > 0)]
    runs = {i: [(s, len(list(run))) for s, run in groupby(chunks[i]["symbols"])] for i in used}
    order = {i: tuple(symbol for symbol, _ in each) for i, each in runs.items()}
    repeated = {(order[i], at) for i in used for at, (_, n) in enumerate(runs[i]) if n > 1}
    gap = symbol_gap(chunk["symbols"] for chunk in chunks)
    return pd.Series(
        {
            i: gap.join(f"{s}{'⁺' * ((order[i], at) in repeated)}" for at, s in enumerate(order[i]))
            for i in used
        },
        dtype=object,
    )


def _motifs(table: pd.DataFrame, families: pd.Series) -> pd.DataFrame:
    members = table.loc[families.index].groupby(families.rename("motif"), sort=False)
    motifs = members.agg(
        chunks=("chunk", "size"),
        times=("count", "sum"),
        share=("coverage", "sum"),
        example=("chunk", "first"),
    )
    return motifs.sort_values("share", ascending=False, kind="stable").reset_index()


def _coloured(parse: dict[str, Any], text: list[str], families: pd.Series, top: list[str]) -> Html:
    fill = dict(zip(top, _FILLS, strict=False))
    box = Markup('<span style="background:{}">{}</span>')

    def span(i: int) -> Markup:
        return box.format(fill.get(families[i], "#e2e2e2") if i in families else "none", text[i])

    def line(name: str, ids: list[int]) -> Markup:
        spans = Markup("<wbr>").join(map(span, ids[:_SHOWN_CHUNKS]))
        more = " …" if len(ids) > _SHOWN_CHUNKS else ""
        return Markup('<p class="parse"><small>{}</small>{}{}</p>').format(name, spans, more)

    shown = list(zip(parse["names"], parse["sequences"], strict=True))[:_SHOWN_SEQUENCES]
    swatches = Markup("<wbr>").join(box.format(colour, motif) for motif, colour in fill.items())
    key = [Markup('<p class="parse"><small>key</small>{}</p>').format(swatches)] if fill else []
    return Html(Markup("").join(key + [line(name, ids) for name, ids in shown]))


def _findings(cell: Cell) -> Iterator[Block]:
    own = "chunks" in cell.result
    chunks, parse = cell.result["chunks" if own else "read_chunks"], cell.result["parse"]
    table = chunk_table(chunks)
    yield Heading(f"What {cell.label} found")
    if not own:
        yield Text(
            "This model has no chunks of its own. These are read off its surprisal on the first "
            "sequences: a chunk goes on while the next symbol is among the least surprising."
        )
    families = _families(chunks, table)
    longer, motifs = table.loc[families.index], _motifs(table, families)
    if len(motifs) < 0.8 * len(longer):
        shown = motifs.round({"times": 0}).assign(share=motifs.share.map("{:.1%}".format))
        caption = "Motifs: chunks that differ only in how often a symbol marked ⁺ repeats."
        yield Table(
            "motifs", shown.rename(columns={"share": "share of symbols"}), caption, shown=12
        )
    if longer.empty:
        yield Text("It found no chunk of more than one symbol.")
    else:
        short = names(chunks, short=True)
        top = longer.head(_LISTED)
        yield Table(
            "commonest",
            pd.DataFrame(
                {
                    "chunk": top.chunk,
                    "in short": [short[i] for i in top.index],
                    "times": top["count"].round(),
                    "share of symbols": top.coverage.map("{:.1%}".format),
                    "made of": [
                        " + ".join(short[p] for p in chunks[i]["parts"]) for i in top.index
                    ],
                }
            ).drop(columns=[] if own else "made of"),
            f"These {len(top)} of {len(longer):,} chunks in use cover {top.coverage.sum():.0%} of "
            "the symbols. A raised number counts repeats.",
        )
    csv = "chunks.csv" if own else "surprisal_chunks.csv"
    yield Table("chunk_table", table.assign(model=cell.label), "All chunks:", csv, shown=0)
    if own:
        caption = "The chunks that cover most, and what they are made of, from left to right."
        yield Figure(f"hierarchy_{cell.label}", draw_hierarchies({cell.label: chunks}), caption)
        yield File(f"hierarchy_{cell.label}.graphml", graphml(chunks), "holds the whole hierarchy.")
    yield Text("The first sequences, cut into chunks:")
    yield _coloured(parse, names(chunks), families, list(motifs.motif))
    everything = _parse_table(parse, chunks).assign(model=cell.label)
    yield Table("parse", everything, "The parse, a row per chunk:", "parse.csv", shown=0)


def build(cells: list[Cell]) -> Iterator[Block]:
    first, frame = cells[0].result, rows(cells).sort_values("bits")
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
    scores = frame[["variant", "bits", "chunks", "parameters", "fit_seconds", "checkpoint"]]
    headers = {"variant": "model", "bits": "held-out bits/symbol", "fit_seconds": "fit (s)"}
    caption = "Fewer bits mean better prediction."
    if first["unigram_bits"] is not None:
        caption += f" The symbols' frequencies alone give {first['unigram_bits']:.3f}."
    yield Table("scores", scores.rename(columns=headers), caption)
    for cell in cells:
        yield from _findings(cell)
