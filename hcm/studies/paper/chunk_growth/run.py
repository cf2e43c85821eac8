"""Figure 3b and c: mean chunk size over training, on the sequence that people were shown."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from hcm.bench.job import Job, Task
from hcm.core.capabilities import Parses, can
from hcm.core.errors import InputError, check_int
from hcm.data.generators.hierarchy import Hierarchy
from hcm.stats.mixture import inside_chunk
from hcm.studies.paper.chunk_growth.result import Result, Row


def mean_size(inside: np.ndarray) -> float:
    """Symbols per chunk. The first symbol begins one, whatever its surprisal."""
    return len(inside) / (1 + np.count_nonzero(~inside[1:]))


class ChunkGrowth:
    """Fits afresh on ever longer prefixes, so that batch and online learners are treated alike.

    The options are the keys of conf/study/chunk_growth.yaml.
    """

    name, protocol = "chunk_growth", 1
    not_settings = ("data", "study.graphs")

    def __init__(
        self, *, chunks: Sequence[str], lengths: Sequence[int], test_length: int, graphs: int
    ) -> None:
        if not (isinstance(chunks, list) and isinstance(lengths, list) and chunks and lengths):
            raise InputError("study.chunks and study.lengths must be lists, such as [ABC,D]")
        self.truth = Hierarchy.from_chunks(dict.fromkeys(map(str, chunks), 1))
        self.lengths = sorted({check_int("study.lengths", length, 1) for length in lengths})
        self.test_length = check_int("study.test_length", test_length, 2)
        self.graphs = check_int("data.graphs", graphs, 1)

    def tasks(self, job: Job) -> Iterator[Task]:
        for graph in range(self.graphs):
            yield Task({"graph": graph}, partial(self._run, job, graph))

    def _run(self, job: Job, graph: int, key: str) -> Result:
        train = self.truth.sample(self.lengths[-1], seed=job.stream("growth train", graph))
        test = self.truth.sample(self.test_length, seed=job.stream("growth test", graph))
        own_sizes, surprisals = [], []
        for length in self.lengths:
            model = job.new_model("growth", graph, truth=self.truth)
            job.fit(model, train[:length], alphabet=self.truth.alphabet)
            surprisals.append(model.surprisal(test))
            own_sizes.append(len(test) / len(model.parse(test)) if can(model, Parses) else None)
        # One mixture for the whole of training, as for a person's reaction times.
        inside = inside_chunk(np.concatenate(surprisals)).reshape(len(self.lengths), -1)
        stages = zip(self.lengths, own_sizes, surprisals, inside, strict=True)
        return Result(
            rows=[
                Row(length=length, own_size=own, bits=bits.mean(), size=mean_size(goes_on))
                for length, own, bits, goes_on in stages
            ],
            true_size=sum(len(chunk) * chunk.probability for chunk in self.truth.chunks),
        )
