"""What a cell keeps about a user's file, besides the metrics."""

from collections import Counter
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.finder import Finder, Spelling
from hcm.analysis.markov import against_markov, beyond_markov
from hcm.analysis.timeline import Timeline
from hcm.bench.job import Job
from hcm.bench.metrics import mean_bits
from hcm.chunking.chunk_model import PRIOR_COUNT, Chunk
from hcm.chunking.compressive.model import CompressiveHCM
from hcm.core.capabilities import HasChunks, can
from hcm.data.files.reading import Reading
from hcm.data.source import Split
from hcm.report.hierarchy import chunk_records
from hcm.stats.mixture import inside_chunk
from hcm.studies.recordings.own_file.result import MarkovTest, Parse, UserFile, Yardstick

_NO_COINCIDENCE = 30  # a held-out sequence this long that training also has is probably a copy
_READ_OFF = 50_000  # symbols of a file from whose surprisal chunks are read


def describe(job: Job, model: Any, split: Split, *, order: int = 1) -> UserFile:
    """For a fitted model, and a split that has a reading. `order` is that of the Markov chain."""
    assert split.reading is not None
    reading, timeline, own = split.reading, Timeline.of(split.reading), can(model, HasChunks)
    if own:
        chunks, parses = model.chunks, [np.asarray(model.encode(seq)).tolist() for seq in reading]
    else:
        chunks, parses = _parse_by_surprisal(model, reading)
    spellings, seed = [tuple(chunk.symbols) for chunk in chunks], job.stream("markov")
    if split.test:
        learned = spellings if own else _met_in_training(spellings, parses, split)
        tested = against_markov(learned, split.test, order=order, seed=seed)
    else:
        learner = job.new_model("markov") if own else None
        tested = beyond_markov(reading, order=order, model=learner, seed=seed)
    seen = {tuple(seq) for seq in split.train if len(seq) >= _NO_COINCIDENCE}
    result = UserFile(
        reading=reading.summary(),
        copied=sum(len(seq) for seq in split.test if tuple(seq) in seen),
        held_out=sum(map(len, split.test)),
        unigram_bits=_unigram_bits(split),
        parse=_timed(parses, spellings, timeline),
        occurrences=Finder(spellings, timeline.alphabet).totals(timeline.text)[0].tolist(),
        yardsticks=yardsticks(job, model, split),
        markov=markov_record(tested, order, relearned=not split.test),
    )
    if not own:
        result["read_chunks"] = chunk_records(chunks)
    return result


def yardsticks(job: Job, model: Any, split: Split) -> list[Yardstick]:
    """An n-gram and, for CompressiveHCM, the same learner without chunks, fitted on `split`."""
    peers = {"ngram": job.peer("ngram")}
    if isinstance(model, CompressiveHCM) and model.max_length > 1:
        peers[f"{job.model_name} without chunks"] = job.new_model(max_length=1)
    return [
        Yardstick(model=name, bits=bits)
        for name, peer in peers.items()
        if (bits := _held_out_bits(peer, split)) is not None
    ]


def markov_record(tested: pd.DataFrame, order: int, *, relearned: bool) -> MarkovTest:
    chunks = tested.assign(chunk=list(map(list, tested["chunk"]))).to_dict("records")
    return MarkovTest(order=order, relearned=relearned, chunks=chunks)


def _held_out_bits(model: Any, split: Split) -> float | None:
    if not split.test:
        return None
    return mean_bits(model.fit(split.train, alphabet=split.alphabet), split.test)


def _unigram_bits(split: Split) -> float | None:
    seen, held = (Counter(chain.from_iterable(part)) for part in (split.train, split.test))
    total = seen.total() + PRIOR_COUNT * len(split.alphabet)
    bits = sum(n * np.log2(total / (seen[symbol] + PRIOR_COUNT)) for symbol, n in held.items())
    return bits / held.total() if held else None


def _timed(parses: list[list[int]], chunks: list[Spelling], timeline: Timeline) -> Parse:
    parse = Parse(
        names=timeline.names[: len(parses)], sequences=parses, time_unit=timeline.time_unit
    )
    lengths = np.array([len(chunk) for chunk in chunks])[np.concatenate(parses)]
    last = timeline.places[np.cumsum(lengths) - 1]
    met = timeline.table(last + 1 - lengths, last)
    if ((met["start"] != met["position"]) | (met["end"] != met["position"] + lengths)).any():
        parse["starts"], parse["ends"] = met["start"].tolist(), met["end"].tolist()
    return parse


def _met_in_training(
    chunks: list[Spelling], parses: list[list[int]], split: Split
) -> list[Spelling]:
    """Those that the parse uses twice or more before the held-out part."""
    met = np.concatenate(parses)
    ends = np.cumsum(np.array([len(chunk) for chunk in chunks])[met])
    uses = np.bincount(met[ends <= sum(map(len, split.train))])
    return [chunks[i] for i in np.flatnonzero(uses > 1)]


def _parse_by_surprisal(model: Any, reading: Reading) -> tuple[list[Chunk], list[list[int]]]:
    sequences, room = [], _READ_OFF
    for seq in reading:
        if room > 0:
            sequences.append(seq[:room])
            room -= len(seq)
    inside = inside_chunk(np.concatenate([model.surprisal(seq) for seq in sequences]))
    ends = np.cumsum([len(seq) for seq in sequences])[:-1]
    pieces = [
        [tuple(seq[a:b]) for a, b in pairwise([0, *np.flatnonzero(~goes_on[1:]) + 1, len(seq)])]
        for seq, goes_on in zip(sequences, np.split(inside, ends), strict=True)
    ]
    counts = Counter(chain.from_iterable(pieces))
    index, total = {symbols: i for i, symbols in enumerate(counts)}, counts.total()
    chunks = [Chunk(symbols, count, count / total) for symbols, count in counts.items()]
    return chunks, [[index[piece] for piece in each] for each in pieces]
