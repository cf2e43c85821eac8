"""Chunks as stored records, and those as text, tables, a picture and GraphML."""

import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

import numpy as np
import pandas as pd

from hcm.chunking.chunk_model import Chunk
from hcm.core.alphabet import Symbol

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hcm.report.diagram import Tree


class ChunkRecord(TypedDict):
    """A chunk as cells store it. Only one that varies has the last three keys."""

    symbols: list[Symbol]
    count: float
    probability: float
    parts: list[int]  # indices in the same list of records
    pattern: NotRequired[str]
    forms: NotRequired[list[tuple[list[Symbol], float]]]  # the commonest, with their shares
    mean_length: NotRequired[float]


Records = Sequence[ChunkRecord]
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_FORMS, _RARE = 3, 0.02  # a chunk's forms that are shown: how many, and from which share


def varies(symbols: Sequence[Any], pattern: str | None) -> bool:
    """Whether a chunk's pattern says more than its spelling does."""
    return isinstance(pattern, str) and pattern != " ".join(map(str, symbols))


def chunk_records(chunks: Sequence[Chunk]) -> list[ChunkRecord]:
    index, records = {chunk.symbols: i for i, chunk in enumerate(chunks)}, []
    for chunk in chunks:
        record = ChunkRecord(
            symbols=list(chunk.symbols),
            count=chunk.count,
            probability=chunk.probability,
            parts=[index[part.symbols] for part in chunk.parts],
        )
        forms = getattr(chunk, "forms", {})  # a user's model may have a class of its own
        if (total := sum(forms.values())) and (
            len(forms) > 1 or varies(chunk.symbols, chunk.pattern)
        ):
            record["pattern"] = chunk.pattern
            record["forms"] = [(list(form), n / total) for form, n in islice(forms.items(), _FORMS)]
            record["mean_length"] = sum(len(form) * n for form, n in forms.items()) / total
        records.append(record)
    return records


def symbol_gap(chunks: Iterable[Sequence[Any]]) -> str:
    """What parts the symbols in these chunks' names: nothing, if all are single characters."""
    return "" if all(len(str(s)) == 1 for symbols in chunks for s in symbols) else " "


def name(symbols: Sequence[Any], gap: str, *, short: bool = False) -> str:
    """A chunk as text. `short` writes bbbb as b⁴, and shows a space inside a symbol."""
    if not short:
        return gap.join(map(str, symbols))
    runs = [(str(s).replace(" ", "␣"), len(list(run))) for s, run in groupby(symbols)]
    return gap.join(s + str(n).translate(_RAISED) if n > 3 else gap.join([s] * n) for s, n in runs)


def label(symbols: Sequence[Any], pattern: str | None, gap: str) -> str:
    """A chunk as pages and figures show it: by its pattern, or else by its short name."""
    return str(pattern) if varies(symbols, pattern) else name(symbols, gap, short=True)


def labels(table: pd.DataFrame, gap: str | None = None) -> list[str]:
    """Of each row's `chunk` and, if the table has it, `pattern`."""
    pairs = list(zip(table["chunk"], table.get("pattern", [None] * len(table)), strict=True))
    if gap is None:
        gap = " " if any(varies(*pair) for pair in pairs) else symbol_gap(table["chunk"])
    return [label(*pair, gap) for pair in pairs]


def label_gap(chunks: Records) -> str:
    """Patterns part their symbols by spaces, so the labels beside them do too."""
    if any(varies(chunk["symbols"], chunk.get("pattern")) for chunk in chunks):
        return " "
    return symbol_gap(chunk["symbols"] for chunk in chunks)


def names(chunks: Records, *, short: bool = False) -> list[str]:
    """Each chunk's usual spelling or, with `short`, its `label`."""
    if short:
        gap = label_gap(chunks)
        return [label(chunk["symbols"], chunk.get("pattern"), gap) for chunk in chunks]
    gap = symbol_gap(chunk["symbols"] for chunk in chunks)
    return [name(chunk["symbols"], gap) for chunk in chunks]


def labelled_parts(chunk: ChunkRecord, text: Sequence[str]) -> list[tuple[int, str]]:
    """Its parts, with their labels from `text`. Where its pattern has b+, b b b is that one."""
    parts, places = [], chunk.get("pattern", "").split()
    for part, run in groupby(chunk["parts"]):
        repeated = f"{text[part]}+"
        count = len(list(run))
        parts += (
            [(part, repeated)] if count > 1 and repeated in places else [(part, text[part])] * count
        )
    return parts


def commonest_forms(chunks: Records) -> list[str]:
    """For each chunk that varies, as "abbc (61%), abbbc (30%)"."""
    gap = symbol_gap(chunk["symbols"] for chunk in chunks)
    return [
        ", ".join(
            f"{name(form, gap, short=True)} ({share:.0%})"
            for form, share in forms
            if share >= _RARE
        )
        for forms in (chunk.get("forms", []) for chunk in chunks)
    ]


def _coverage(chunks: Records) -> np.ndarray:
    """The share of all symbols that each chunk accounts for."""
    counts = [chunk["count"] for chunk in chunks]
    weights = counts if any(counts) else [chunk["probability"] for chunk in chunks]
    lengths = [chunk.get("mean_length", len(chunk["symbols"])) for chunk in chunks]
    symbols = np.multiply(weights, lengths, dtype=float)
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
    if any("pattern" in chunk for chunk in chunks):
        table.insert(1, "pattern", names(chunks, short=True))
        table["forms"] = commonest_forms(chunks)
    return table.sort_values("coverage", ascending=False, kind="stable")


def _for_xml(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]", lambda m: ascii(m[0])[1:-1], text)


def graphml(chunks: Records) -> bytes:
    import networkx as nx

    graph = nx.DiGraph()
    for i, (chunk, text) in enumerate(zip(chunks, names(chunks), strict=True)):
        graph.add_node(
            i,
            label=_for_xml(text),
            pattern=_for_xml(chunk.get("pattern", text)),
            length=len(chunk["symbols"]),
            count=float(chunk["count"]),
            probability=float(chunk["probability"]),
        )
    graph.add_edges_from((part, i) for i, chunk in enumerate(chunks) for part in chunk["parts"])
    buffer = io.BytesIO()
    nx.write_graphml(graph, buffer)
    return buffer.getvalue()


def _family(chunks: Records, top: int) -> set[int]:
    """A chunk, its parts, their parts and so on."""
    family, waiting = set(), [top]
    while waiting:
        if (i := waiting.pop()) not in family:
            family.add(i)
            waiting += chunks[i]["parts"]
    return family


def _tops(chunks: Records, most: int, first: Collection[int]) -> list[int]:
    """The chunks that cover most, up to `most` with their parts. None is in an earlier one."""
    order = np.argsort(-_coverage(chunks), kind="stable").tolist()
    longer = [i for i in order if len(chunks[i]["symbols"]) > 1]
    longer.sort(key=lambda i: i not in first)
    tops, chosen = list[int](), set[int]()
    for top in (longer or order)[: 4 * most]:
        family = _family(chunks, top)
        if top not in chosen and (len(chosen | family) <= most or not tops):
            tops, chosen = [*tops, top], chosen | family
    return tops


def _trees(
    chunks: Records, tops: list[int], shaded: Collection[tuple[Any, ...]] | None
) -> list["Tree"]:
    from hcm.report.diagram import Tree

    text = names(chunks, short=True)
    trees = [
        Tree(own, shaded=tuple(chunk["symbols"]) in (shaded or ()))
        for own, chunk in zip(text, chunks, strict=True)
    ]
    for tree, chunk in zip(trees, chunks, strict=True):
        if len(chunk["symbols"]) <= 3 or len(set(chunk["symbols"])) > 1:  # a long run stays whole
            parts = labelled_parts(chunk, text)
            tree.parts = [
                replace(trees[i], label=own) if own != text[i] else trees[i] for i, own in parts
            ]
    return [replace(trees[i], shaded=True) if shaded is None else trees[i] for i in tops]


def draw_hierarchies(
    titled: Mapping[str, Records],
    *,
    shaded: Collection[tuple[Any, ...]] | None = None,
    most: int = 30,
    first: Collection[int] = (),
) -> "Figure":
    """Hierarchies side by side, each cut down to about `most` chunks, with their parts below them.

    `shaded` holds the spellings of the chunks to mark, by default those at the top. The chunks
    with the indices `first` come before those that cover more.
    """
    from hcm.report.diagram import draw_trees

    return draw_trees(
        {
            title: _trees(chunks, _tops(chunks, most, first), shaded)
            for title, chunks in titled.items()
        }
    )
