"""A fitted model's view of sequences, as tables. Sequences and positions count from 0.

For a grid model, all but `chunk_table` give the tables of `hcm.analysis.grids`.
"""

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.finder import Finder, Spelling, column_of
from hcm.analysis.grids import frame_occurrences, frame_parse, frame_surprisal
from hcm.analysis.learners import chunks_of
from hcm.analysis.timeline import Timeline
from hcm.grid.model import FrameModel


def _parse(model: Any, timeline: Timeline) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The chunks that the model cuts the data into, and the first and the last place of each."""
    chunks = [tuple(c.symbols) for seq in timeline.sequences if len(seq) for c in model.parse(seq)]
    lengths = np.fromiter(map(len, chunks), dtype=np.int64)
    last = timeline.places[np.cumsum(lengths) - 1]
    return column_of(chunks), last - lengths + 1, last


def parse_table(model: Any, data: Any) -> pd.DataFrame:
    """The data cut into chunks, a row for each: source, sequence, position, chunk, start, end.

    A symbol that the model does not know stands alone.
    """
    if isinstance(model, FrameModel):
        return frame_parse(model, data)
    timeline = Timeline.of(data)
    chunks_of(model, timeline.alphabet)
    chunks, first, last = _parse(model, timeline)
    return timeline.table(first, last, chunk=chunks, length=last - first + 1)


def occurrences(model: Any, data: Any) -> pd.DataFrame:
    """A row for every occurrence of every chunk, also inside or across other chunks.

    The columns are those of `parse_table`, and `in_parse`: whether the parse uses it there.
    """
    if isinstance(model, FrameModel):
        return frame_occurrences(model, data)
    timeline = Timeline.of(data)
    chunks = chunks_of(model, timeline.alphabet)
    batches = Finder(chunks, timeline.alphabet).batches(timeline.text)
    last, which = map(np.concatenate, zip(*batches, strict=True))
    first = last + 1 - np.array([len(chunk) for chunk in chunks])[which]
    order = np.lexsort((-last, first))
    first, last, which = first[order], last[order], which[order]
    _, parsed_first, parsed_last = _parse(model, timeline)
    parsed_to = np.full(len(timeline.text), -1)
    parsed_to[parsed_first] = parsed_last
    table = timeline.table(first, last, chunk=column_of(chunks)[which], length=last - first + 1)
    return table.assign(in_parse=parsed_to[first] == last)


def chunk_table(model: Any, data: Any) -> pd.DataFrame:
    """A row for each of the model's chunks, those whose uses cover most of `data` first.

    `occurrences` counts every place where its symbols stand, `uses` those where the parse has it
    at top level, and `share` is the share of the symbols that lie in those uses.
    """
    timeline = Timeline.of(data)
    chunks = chunks_of(model, timeline.alphabet)
    used = pd.Series(_parse(model, timeline)[0]).value_counts().to_dict()
    table = pd.DataFrame(
        {
            "chunk": column_of(chunks),
            "length": [len(chunk) for chunk in chunks],
            "occurrences": Finder(chunks, timeline.alphabet).totals(timeline.text)[0],
            "uses": [used.get(chunk, 0) for chunk in chunks],
        }
    )
    table["share"] = table["uses"] * table["length"] / timeline.lengths.sum()
    table["parts"] = [tuple(tuple(part.symbols) for part in c.parts) for c in model.chunks]
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)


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
