"""Chunks as stored records, and those as text, tables, a picture and GraphML."""

import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import pandas as pd

from hcm.chunking.chunk_model import Chunk
from hcm.core.alphabet import Symbol

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ChunkRecord(TypedDict):
    """A chunk as cells store it."""

    symbols: list[Symbol]
    count: float
    probability: float
    parts: list[int]  # indices in the same list of records


Records = Sequence[ChunkRecord]
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def chunk_records(chunks: Sequence[Chunk]) -> list[ChunkRecord]:
    index = {chunk.symbols: i for i, chunk in enumerate(chunks)}
    return [
        {
            "symbols": list(chunk.symbols),
            "count": chunk.count,
            "probability": chunk.probability,
            "parts": [index[part.symbols] for part in chunk.parts],
        }
        for chunk in chunks
    ]


def symbol_gap(chunks: Iterable[Sequence[Any]]) -> str:
    """What parts the symbols in these chunks' names: nothing, if all are single characters."""
    return "" if all(len(str(s)) == 1 for symbols in chunks for s in symbols) else " "


def name(symbols: Sequence[Any], gap: str, *, short: bool = False) -> str:
    """A chunk as text. `short` writes bbbb as b⁴, and shows a space inside a symbol."""
    if not short:
        return gap.join(map(str, symbols))
    runs = [(str(s).replace(" ", "␣"), len(list(run))) for s, run in groupby(symbols)]
    return gap.join(s + str(n).translate(_RAISED) if n > 3 else gap.join([s] * n) for s, n in runs)


def names(chunks: Records, *, short: bool = False) -> list[str]:
    gap = symbol_gap(chunk["symbols"] for chunk in chunks)
    return [name(chunk["symbols"], gap, short=short) for chunk in chunks]


def _coverage(chunks: Records) -> np.ndarray:
    """The share of all symbols that each chunk accounts for."""
    counts = [chunk["count"] for chunk in chunks]
    weights = counts if any(counts) else [chunk["probability"] for chunk in chunks]
    symbols = np.multiply(weights, [len(chunk["symbols"]) for chunk in chunks], dtype=float)
    return symbols / (symbols.sum() or 1)


def chunk_table(chunks: Records) -> pd.DataFrame:
    """Every chunk, those that account for most symbols first."""
    text = names(chunks)
    table = pd.DataFrame(
        {
            "chunk": text,
            "length": [len(chunk["symbols"]) for chunk in chunks],
            "count": [chunk["count"] for chunk in chunks],
            "probability": [chunk["probability"] for chunk in chunks],
            "parts": [" + ".join(text[part] for part in chunk["parts"]) for chunk in chunks],
            "coverage": _coverage(chunks),
        }
    )
    return table.sort_values("coverage", ascending=False, kind="stable")


def graphml(chunks: Records) -> bytes:
    import networkx as nx

    graph = nx.DiGraph()
    for i, (chunk, text) in enumerate(zip(chunks, names(chunks), strict=True)):
        graph.add_node(
            i,
            label=re.sub(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]", lambda m: ascii(m[0])[1:-1], text),
            length=len(chunk["symbols"]),
            count=float(chunk["count"]),
            probability=float(chunk["probability"]),
        )
    graph.add_edges_from((part, i) for i, chunk in enumerate(chunks) for part in chunk["parts"])
    buffer = io.BytesIO()
    nx.write_graphml(graph, buffer)
    return buffer.getvalue()


def _chosen(chunks: Records, most: int) -> list[int]:
    """The chunks that cover most, with all their parts."""
    chosen: set[int] = set()
    order = np.argsort(-_coverage(chunks), kind="stable").tolist()
    for top in sorted(order, key=lambda i: not chunks[i]["parts"])[: 4 * most]:
        family, waiting = set(), [top]
        while waiting:
            if (i := waiting.pop()) not in family:
                family.add(i)
                waiting += chunks[i]["parts"]
        if len(chosen | family) <= (most if chosen else 2 * most):
            chosen |= family
    return sorted(chosen)


def draw_hierarchies(
    titled: Mapping[str, Records], *, shaded: Collection[tuple[Any, ...]] = (), most: int = 30
) -> "Figure":
    """Hierarchies side by side, atoms on the left, each cut down to about `most` chunks."""
    from hcm.report.diagram import Diagram, draw_diagrams

    diagrams = []
    for title, chunks in titled.items():
        chosen, short = _chosen(chunks, most), names(chunks, short=True)
        longer = sum(len(chunk["symbols"]) > 1 for chunk in chunks)
        shown = sum(len(chunks[i]["symbols"]) > 1 for i in chosen)
        diagrams.append(
            Diagram(
                f"{title} ({shown} of {longer:,} chunks)" if shown < longer else title,
                {i: short[i] for i in chosen},
                [(part, i) for i in chosen for part in dict.fromkeys(chunks[i]["parts"])],
                {i for i in chosen if tuple(chunks[i]["symbols"]) in shaded},
            )
        )
    return draw_diagrams(diagrams)
