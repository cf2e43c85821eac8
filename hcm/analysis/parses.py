"""A parse as a cell stores it, and the parse of a model that has no chunks of its own."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd

from hcm.analysis.repertoire import column_of
from hcm.analysis.timeline import Timeline
from hcm.chunking.chunk_model import Chunk
from hcm.chunking.occurrences import Spans
from hcm.core.alphabet import Symbol
from hcm.stats.mixture import inside_chunk

_READ_OFF = 50_000  # symbols from whose surprisal chunks are read


class StoredParse(TypedDict):
    """`forms`, `starts` and `ends` have an entry for each span of all the sequences in turn."""

    names: list[str]
    sequences: list[list[int]]  # indices of chunks
    forms: NotRequired[list[list[Symbol] | None]]  # None, or no list at all, for the usual spelling
    time_unit: NotRequired[str]
    starts: NotRequired[list[float]]  # not stored if they are the positions
    ends: NotRequired[list[float]]


def stored_parse(chunks: Sequence[Chunk], spans: Spans, timeline: Timeline) -> StoredParse:
    """Of what `parse_of` or `parse_by_surprisal` gives."""
    met = timeline.table(spans.first, spans.last)
    sizes = np.bincount(met["sequence"])
    parse = StoredParse(
        names=timeline.names[: len(sizes)],
        sequences=[own.tolist() for own in np.split(spans.chunk, np.cumsum(sizes)[:-1])],
        time_unit=timeline.time_unit,
    )
    pairs = zip(spans.chunk.tolist(), timeline.forms(spans), strict=True)
    forms = [None if form == chunks[i].symbols else list(form) for i, form in pairs]
    if any(forms):
        parse["forms"] = forms
    if ((met["start"] != met["position"]) | (met["end"] != met["position"] + spans.lengths)).any():
        parse["starts"], parse["ends"] = met["start"].tolist(), met["end"].tolist()
    return parse


def stored_spans(parse: StoredParse, spellings: Sequence[Sequence[Symbol]]) -> pd.DataFrame:
    """A row per span: `sequence, position, chunk, form, length, start, end`, counted from 0.

    `chunk` is an index of `spellings`, which are those of the chunks that the parse refers to.
    """
    sizes = [len(own) for own in parse["sequences"]]
    chunk = list(chain.from_iterable(parse["sequences"]))
    varied = parse.get("forms", [None] * len(chunk))
    forms = [tuple(form or spellings[i]) for i, form in zip(chunk, varied, strict=True)]
    table = pd.DataFrame(
        {
            "sequence": np.repeat(np.arange(len(sizes)), sizes),
            "chunk": chunk,
            "form": column_of(forms),
            "length": list(map(len, forms)),
        }
    )
    table.insert(1, "position", table.groupby("sequence")["length"].cumsum() - table["length"])
    table["start"] = parse.get("starts", table["position"])
    table["end"] = parse.get("ends", table["position"] + table["length"])
    return table


def parse_by_surprisal(model: Any, timeline: Timeline) -> tuple[list[Chunk], Spans]:
    """As `parse_of`, for the start of the data and any model that predicts.

    A chunk is a surprising symbol with the unsurprising ones after it, as in the paper.
    """
    sequences, room = [], _READ_OFF
    for seq in timeline.decoded():
        if seq and room > 0:
            sequences.append(seq[:room])
            room -= len(seq)
    inside = inside_chunk(np.concatenate([model.surprisal(seq) for seq in sequences]))
    ends = np.cumsum([len(seq) for seq in sequences])[:-1]
    pieces = [
        tuple(seq[first:stop])
        for seq, goes_on in zip(sequences, np.split(inside, ends), strict=True)
        for first, stop in pairwise([0, *np.flatnonzero(~goes_on[1:]) + 1, len(seq)])
    ]
    counts = Counter(pieces)
    number = {symbols: i for i, symbols in enumerate(counts)}
    chunks = [Chunk(symbols, count, count / len(pieces)) for symbols, count in counts.items()]
    return chunks, timeline.end_to_end(
        np.array([number[piece] for piece in pieces]), np.array(list(map(len, pieces)))
    )
