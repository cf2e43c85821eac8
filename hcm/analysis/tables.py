"""A fitted model's view of sequences, as tables. Sequences and positions count from 0.

For a grid model, all but `chunk_table` give the tables of `hcm.analysis.grids`.
"""

from collections import Counter
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.grids import frame_occurrences, frame_parse, frame_surprisal
from hcm.analysis.repertoire import Repertoire, column_of, parse_of
from hcm.analysis.timeline import Timeline
from hcm.chunking.chunk_model import Chunk, Spelling
from hcm.chunking.occurrences import Spans
from hcm.grid.model import FrameModel

_FORMS = 5  # the commonest, which `chunk_table` shows


def _span_table(chunks: list[Chunk], spans: Spans, timeline: Timeline) -> pd.DataFrame:
    return timeline.table(
        spans.first,
        spans.last,
        chunk=column_of([chunk.symbols for chunk in chunks])[spans.chunk],
        length=spans.lengths,
    ).assign(
        pattern=column_of([chunk.pattern for chunk in chunks])[spans.chunk],
        form=column_of(timeline.forms(spans)),
    )


def parse_table(model: Any, data: Any) -> pd.DataFrame:
    """The data cut into chunks: `source, sequence, position, chunk, length, start, end`.

    `chunk` is the usual spelling, and `pattern` says how it varies. `form` and `length` are the
    occurrence's own. A symbol that the model does not know stands alone.
    """
    if isinstance(model, FrameModel):
        return frame_parse(model, data)
    timeline = Timeline.of(data)
    return _span_table(*parse_of(model, timeline), timeline)


def occurrences(model: Any, data: Any) -> pd.DataFrame:
    """A row for every occurrence of every chunk, also inside or across other chunks.

    The columns are those of `parse_table`, and `in_parse`: whether the parse uses it there.
    """
    if isinstance(model, FrameModel):
        return frame_occurrences(model, data)
    timeline = Timeline.of(data)
    chunks, parse = parse_of(model, timeline)
    found = Repertoire.of(model, timeline.alphabet).find(timeline.text)
    found = found.take(np.lexsort((-found.last, found.first)))
    there = parse.take(np.searchsorted(parse.first, found.first, side="right") - 1)
    return _span_table(chunks, found, timeline).assign(in_parse=np.equal(there, found).all(axis=0))


def chunk_table(model: Any, data: Any) -> pd.DataFrame:
    """A row for each of the model's chunks, those whose uses cover most of `data` first.

    `occurrences` counts every place where it is found, `uses` those where the parse has it at top
    level, and `share` is the share of the symbols that lie in those uses. `forms` maps its
    commonest spellings in `data` to their counts.
    """
    timeline = Timeline.of(data)
    repertoire, parse = Repertoire.of(model, timeline.alphabet), parse_of(model, timeline)[1]
    chunks, size = repertoire.chunks, repertoire.size
    covered = np.bincount(parse.chunk, parse.lengths, minlength=size)[:size]
    table = pd.DataFrame(
        {
            **repertoire.columns(),
            "length": [len(chunk) for chunk in chunks],
            "occurrences": repertoire.totals(timeline.text)[0],
            "uses": np.bincount(parse.chunk, minlength=size)[:size],
            "share": covered / timeline.lengths.sum(),
            "parts": [tuple(part.symbols for part in chunk.parts) for chunk in chunks],
            "forms": _commonest_forms(repertoire, timeline),
        }
    )
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)


def _commonest_forms(repertoire: Repertoire, timeline: Timeline) -> list[dict[Spelling, int]]:
    if repertoire.is_exact:
        totals = zip(repertoire.spellings, repertoire.totals(timeline.text)[0], strict=True)
        return [{symbols: int(count)} if count else {} for symbols, count in totals]
    found, forms = repertoire.find(timeline.text), [Counter[Spelling]() for _ in repertoire.chunks]
    for chunk, form in zip(found.chunk.tolist(), timeline.forms(found), strict=True):
        forms[chunk][form] += 1
    return [dict(own.most_common(_FORMS)) for own in forms]


def covering(model: Any, data: Any) -> list[Spelling]:
    """The longer chunks in use, those that cover most first; or the symbols, if there are none."""
    table = chunk_table(model, data).query("uses > 0")
    longer = table[table["length"] > 1]
    return list((longer if len(longer) else table)["chunk"])


def surprisal_table(model: Any, data: Any) -> pd.DataFrame:
    """A row for each symbol, with its `surprisal` in bits, under any sequence model.

    A symbol that the model does not know gets NaN. The model starts anew after it, as it would
    after a missing value.
    """
    if isinstance(model, FrameModel):
        return frame_surprisal(model, data)
    timeline, known = Timeline.of(data), set(model.alphabet)
    places = timeline.places
    symbols = timeline.alphabet.decode(timeline.text[places])
    bits = []
    for seq in timeline.decoded():
        for is_known, run in groupby(seq, known.__contains__):
            piece = list(run)
            bits.append(model.surprisal(piece) if is_known else np.full(len(piece), np.nan))
    return timeline.table(places, places, symbol=symbols).assign(surprisal=np.concatenate(bits))
