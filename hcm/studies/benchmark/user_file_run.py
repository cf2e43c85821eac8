"""What a cell keeps about a user's file, besides the metrics."""

from collections import Counter
from itertools import chain, pairwise
from typing import Any

import numpy as np

from hcm.bench.chunk_rule import inside_chunk
from hcm.bench.job import Job
from hcm.bench.metrics import chunk_records
from hcm.chunking.chunk_model import PRIOR_COUNT, Chunk
from hcm.core.capabilities import HasChunks, can
from hcm.data.files.sequences import Reading
from hcm.data.source import Split

_NO_COINCIDENCE = 30  # a held-out sequence this long that training also has is probably a copy
_READ_OFF = 50_000  # symbols of a file from whose surprisal chunks are read


def describe(job: Job, model: Any, split: Split) -> dict[str, Any]:
    """For a fitted model, and a split that has a reading."""
    assert split.reading is not None
    parse = _own_parse if can(model, HasChunks) else _parse_by_surprisal
    return _about_file(split, split.reading) | parse(model, split.reading)


def _about_file(split: Split, reading: Reading) -> dict[str, Any]:
    seen, held = (Counter(chain.from_iterable(part)) for part in (split.train, split.test))
    total = seen.total() + PRIOR_COUNT * len(split.alphabet)
    bits = sum(n * np.log2(total / (seen[symbol] + PRIOR_COUNT)) for symbol, n in held.items())
    learned = {tuple(seq) for seq in split.train if len(seq) >= _NO_COINCIDENCE}
    return {
        "reading": reading.summary(),
        "copied": sum(len(seq) for seq in split.test if tuple(seq) in learned),
        "held_out": held.total(),
        "unigram_bits": bits / held.total() if held else None,
    }


def _own_parse(model: Any, reading: Reading) -> dict[str, Any]:
    parses = [np.asarray(model.encode(seq)).tolist() for seq in reading.sequences]
    return {"parse": {"names": reading.names, "sequences": parses}}


def _parse_by_surprisal(model: Any, reading: Reading) -> dict[str, Any]:
    sequences, room = [], _READ_OFF
    for seq in reading.sequences:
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
    return {
        "read_chunks": chunk_records([Chunk(s, n, n / total) for s, n in counts.items()]),
        "parse": {
            "names": reading.names[: len(pieces)],
            "sequences": [[index[piece] for piece in each] for each in pieces],
        },
    }
