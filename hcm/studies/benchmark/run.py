"""The main study: fit a model on each replicate of the data, and score it on held-out data."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from hcm.bench.chunk_rule import inside_chunk
from hcm.bench.job import Job, Task
from hcm.bench.metrics import KL_SAMPLE, chunk_records, score
from hcm.chunking.chunk_model import PRIOR_COUNT, Chunk
from hcm.core.errors import InputError, check_int
from hcm.data.files.sequences import Reading
from hcm.data.source import Split

_NO_COINCIDENCE = 30  # a held-out sequence this long that training also has is probably a copy
_READ_OFF = 50_000  # symbols of a file from whose surprisal chunks are read


class Benchmark:
    """The options are the keys of conf/study/benchmark.yaml."""

    name, protocol = "benchmark", 1
    not_settings = ("data.depth", "data.length", "data.graphs", "study.checkpoints")

    def __init__(self, *, kl_sample: int = KL_SAMPLE, checkpoints: int = 1) -> None:
        self.kl_sample = check_int("study.kl_sample", kl_sample, 1)
        self.checkpoints = check_int("study.checkpoints", checkpoints, 0)

    def tasks(self, job: Job) -> Iterator[Task]:
        if not hasattr(job.data, "split"):
            raise InputError("study=benchmark needs sequences: use data=generator or data=file")
        for axes in job.data.replicates():
            yield Task(axes, partial(self._run, job, axes), job.data.inputs())

    def _run(self, job: Job, axes: dict[str, Any], key: str) -> dict[str, Any]:
        split, graph = job.data.split(axes, job.seed), axes.get("graph", 0)
        model = job.new_model(*axes.values(), truth=split.truth)
        job.require(model, "fit", "surprisal", "sample")
        checkpoint = key if graph < self.checkpoints else None
        fitting = job.fit(model, split.train, alphabet=split.alphabet, checkpoint=checkpoint)
        seeds = split.seeds | {
            "model": job.stream("model", *axes.values()),
            "evaluation": job.stream("evaluation", axes.get("depth"), graph),
        }
        row = score(model, split, seeds["evaluation"], kl_sample=self.kl_sample) | fitting
        result: dict[str, Any] = {"rows": [row], "seeds": seeds}
        if graph == 0 and hasattr(model, "chunks"):
            result["chunks"] = chunk_records(model.chunks)
            result["true_chunks"] = split.truth and chunk_records(split.truth.chunks)
        if split.reading is not None:
            result |= _about_file(split, split.reading)
            own = hasattr(model, "chunks")
            result |= (_own_parse if own else _parse_by_surprisal)(model, split.reading)
        return result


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
