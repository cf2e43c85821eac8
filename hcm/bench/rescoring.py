"""Scoring a stored model on other data, and writing what it makes of them."""

import copy
import dataclasses
import logging
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.tables import occurrences, parse_table, surprisal_table
from hcm.analysis.timeline import some
from hcm.bench.metrics import measure
from hcm.core import tracks
from hcm.core.capabilities import GivesProbabilities, HasChunks, can
from hcm.core.errors import InputError
from hcm.core.storage import plain, replacing
from hcm.data.files.grids import GridData
from hcm.data.files.reading import Reading
from hcm.data.files.recipe import kept_recipe
from hcm.data.source import SequenceSource, Source, Split, split_of, stream
from hcm.grid.model import FrameModel
from hcm.report.exports import csv_bytes
from hcm.report.hierarchy import name, symbol_gap
from hcm.results.parts import construct, options_of

log = logging.getLogger(__name__)

Tables = Iterator[tuple[str, pd.DataFrame]]  # by file name, each made only when it is asked for


def data_for(checkpoint: Path, factory: partial[Any], typed: Collection[str] = ()) -> Any:
    """The data that `factory` names, read as the checkpoint's training data were.

    The user's own options win: those `typed` on the command line, and those that a config changed.
    """
    recipe, source = kept_recipe(checkpoint), factory.func
    if recipe is None or recipe.source not in (
        base.__name__ for base in getattr(source, "__mro__", ())
    ):
        data = construct(factory)
        if isinstance(data, GridData) and data.like is None and data.grid.coding.measures:
            log.warning(
                "%s does not keep the colours or scales of its training file. Unless this is that "
                "file, name it with data.like=FILE, or the model takes one value for another.",
                checkpoint.name,
            )
        return data
    defaults = {name: plain(each.default) for name, each in options_of(source).items()}
    own = {
        name: value
        for name, value in factory.keywords.items()
        if name in typed or name not in defaults or plain(value) != defaults[name]
    }
    inherited = source.inherited(recipe, own)  # type: ignore[attr-defined]
    kept = {name: value for name, value in inherited.items() if name not in own}
    said = " ".join(f"data.{name}={value}" for name, value in kept.items() if name != "like")
    if said:
        log.info("Reading as in training: %s", said)
    try:
        return construct(factory, **kept)
    except InputError as error:
        if not said:
            raise
        raise InputError(
            f"{error}. The checkpoint set {said}; give other values to override them"
        ) from error


def rescore(
    model: Any, data: Any, seed: int, results: Path | None = None, *, track: str | None = None
) -> pd.DataFrame:
    """A row of metrics per replicate of `data`. A file is scored whole.

    Symbols that the model does not know are counted, and the rest are scored. The folder `results`
    gets surprisal.csv and, for a model with chunks, parse.csv and occurrences.csv. The `track` is
    frozen by default, unless the model was fitted to learn as it reads.
    """
    if track is None:
        frozen = tracks.track_options(model, "frozen").items()
        track = (
            "frozen" if all(getattr(model, key) == value for key, value in frozen) else "adaptive"
        )
    track = tracks.check_track(track)
    log.info("Scoring in the %s track", track)
    if isinstance(model, FrameModel) and isinstance(data, GridData):
        if track != "frozen":
            raise InputError("frames are scored in the frozen track only: leave out track=")
        scored = [_frames(model, data)]
    elif can(model, GivesProbabilities) and isinstance(data, SequenceSource):
        splits = (split_of(data, axes, seed) for axes in data.replicates())
        unseen = data.unseen(seed) if isinstance(data, Source) else splits
        scored = [_sequences(model, split, seed, track) for split in unseen]
    else:
        wanted = "data=grid" if isinstance(model, FrameModel) else "data=file or data=generator"
        raise InputError(f"a {type(model).__name__} cannot score these data: use {wanted}")
    if results is not None:
        for replicates in zip(*(tables for _, tables in scored), strict=True):
            path = Path(results) / replicates[0][0]
            with replacing(path) as scratch:
                scratch.write_bytes(csv_bytes(pd.concat(table for _, table in replicates)))
            log.info("Wrote %s", path)
    return pd.DataFrame([row for row, _ in scored]).dropna(axis=1, how="all")


def _name_unknown(unknown: Counter[Any], anything_scored: bool, what: str) -> None:
    listed = some(f"{symbol!r} ({count:,}×)" for symbol, count in unknown.most_common())
    if not anything_scored:
        raise InputError(f"the model can score none of the data, as its training lacked {listed}")
    if unknown:
        log.warning("Training lacked these %s: %s", what, listed)


def _sequences(
    model: Any, split: Split, seed: int, track: tracks.Track
) -> tuple[dict[str, Any], Tables]:
    spelling = {str(symbol): symbol for symbol in model.alphabet}  # a file's "1" is a model's 1
    test = [[spelling.get(str(symbol), symbol) for symbol in seq] for seq in split.test]
    known = set(model.alphabet)
    pieces = [list(run) for seq in test for kept, run in groupby(seq, known.__contains__) if kept]
    unknown = Counter(symbol for seq in test for symbol in seq if symbol not in known)
    _name_unknown(unknown, bool(pieces), "symbols, so they are not scored")
    if split.truth is None:
        scored = dataclasses.replace(split, test=pieces)
    elif unknown:
        raise InputError("excess bits need a model that knows all of the generator's symbols")
    else:
        scored = split
    evaluation = stream(seed, "evaluation", split.axes.get("depth"), split.axes.get("graph", 0))
    scores = dict(measure(model, scored, evaluation, track=track))
    del scores["length"]
    if split.reading is not None and split.reading == split.test:
        timed = copy.copy(split.reading)
        timed[:] = test
        test = timed
    sizes = {"symbols": sum(map(len, test)), "unknown": unknown.total()}
    reader = tracks.reader(model, track, split.train or None)
    return split.axes | sizes | scores, _sequence_tables(model, reader, test, split.axes)


def _sequence_tables(model: Any, reader: Any, data: Any, axes: dict[str, Any]) -> Tables:
    """In the manner of the report's parse.csv: chunks are text, and numbers start from 1."""
    surprisal = surprisal_table(reader, data)
    gap = symbol_gap([model.alphabet, surprisal["symbol"].unique()])

    def for_file(table: pd.DataFrame) -> pd.DataFrame:
        if isinstance(data, Reading):
            table["source"] = np.array(data.names, dtype=object)[table["sequence"]]
        for title in table.columns.intersection(["chunk", "form"]):
            table[title] = [name(symbols, gap) for symbols in table[title]]
        table[["sequence", "position"]] += 1
        return table.assign(**axes)

    yield "surprisal.csv", for_file(surprisal)
    if can(model, HasChunks):
        yield "parse.csv", for_file(parse_table(model, data))
        yield "occurrences.csv", for_file(occurrences(model, data))


def _frames(model: Any, data: GridData) -> tuple[dict[str, Any], Tables]:
    frames = data.grid.frames
    surprisal = surprisal_table(model, frames)
    unknown = Counter(frames[~np.isin(frames, model.alphabet)].tolist())
    bits = surprisal["surprisal"]
    _name_unknown(unknown, bits.notna().any(), "values, so frames with them are not scored")

    def tables() -> Tables:
        yield "surprisal.csv", surprisal
        if can(model, HasChunks):
            yield "parse.csv", parse_table(model, frames)
            yield "occurrences.csv", occurrences(model, frames)
            cells = pd.Series([chunk.cells for chunk in model.chunks], name="cells")
            yield "chunks.csv", cells.rename_axis("chunk").reset_index()

    return {"frames": len(frames), "unknown": bits.isna().sum(), "bits": bits.mean()}, tables()
